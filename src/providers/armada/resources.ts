import type { Resource } from '../../sdk/kube/objects.ts';

const apiVersion = 'armada.airshipit.org/v1alpha1';

export const CHARTS: Resource = { apiVersion, kind: 'ArmadaChart', plural: 'armadacharts' };
export const GROUPS: Resource = { apiVersion, kind: 'ArmadaChartGroup', plural: 'armadachartgroups' };
export const MANIFESTS: Resource = { apiVersion, kind: 'ArmadaManifest', plural: 'armadamanifests' };

export const SERVICE_ACCOUNTS: Resource = {
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  plural: 'serviceaccounts',
};
export const JOBS: Resource = { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs' };
export const CRON_JOBS: Resource = { apiVersion: 'batch/v1', kind: 'CronJob', plural: 'cronjobs' };
export const DAEMON_SETS: Resource = { apiVersion: 'apps/v1', kind: 'DaemonSet', plural: 'daemonsets' };

/** What the replaced operator put on its objects, by kind. */
export const OLD_FINALIZERS: Record<string, string> = {
  [CHARTS.kind]: 'uninstall-helm-release',
  [GROUPS.kind]: 'uninstall-acg',
  [MANIFESTS.kind]: 'uninstall-amf',
};
