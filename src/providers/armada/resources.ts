import { resourceOf } from '../../sdk/kube/objects.ts';

const apiVersion = 'armada.airshipit.org/v1alpha1';

export const CHARTS = resourceOf(apiVersion, 'ArmadaChart');
export const GROUPS = resourceOf(apiVersion, 'ArmadaChartGroup');
export const MANIFESTS = resourceOf(apiVersion, 'ArmadaManifest');
export const SERVICE_ACCOUNTS = resourceOf('v1', 'ServiceAccount');
export const STORAGE_CLASSES = { ...resourceOf('storage.k8s.io/v1', 'StorageClass'), clusterScoped: true };
export const JOBS = resourceOf('batch/v1', 'Job');
export const CRON_JOBS = resourceOf('batch/v1', 'CronJob');
export const DAEMON_SETS = resourceOf('apps/v1', 'DaemonSet');

/** What the replaced operator put on its objects, by kind. */
export const OLD_FINALIZERS: Record<string, string> = {
  [CHARTS.kind]: 'uninstall-helm-release',
  [GROUPS.kind]: 'uninstall-acg',
  [MANIFESTS.kind]: 'uninstall-amf',
};
