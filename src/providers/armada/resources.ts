import { clusterScoped, isA, resourceOf, type Resource } from '../../sdk/kube/objects.ts';

const apiVersion = 'armada.airshipit.org/v1alpha1';

export const CHARTS = resourceOf(apiVersion, 'ArmadaChart');
export const GROUPS = resourceOf(apiVersion, 'ArmadaChartGroup');
export const MANIFESTS = resourceOf(apiVersion, 'ArmadaManifest');
/** The kind of airshipit/armada-operator. Its CRD has the same name as that of `CHARTS`. */
export const V1_CHARTS = resourceOf('armada.airshipit.org/v1', 'ArmadaChart');
export const SERVICE_ACCOUNTS = resourceOf('v1', 'ServiceAccount');
export const STORAGE_CLASSES = clusterScoped('storage.k8s.io/v1', 'StorageClass', 'storageclasses');
export const JOBS = resourceOf('batch/v1', 'Job');
export const CRON_JOBS = resourceOf('batch/v1', 'CronJob');
export const DAEMON_SETS = resourceOf('apps/v1', 'DaemonSet');

const OLD_FINALIZERS: Record<string, string> = {
  [CHARTS.kind]: 'uninstall-helm-release',
  [GROUPS.kind]: 'uninstall-acg',
  [MANIFESTS.kind]: 'uninstall-amf',
};

/** What the replaced operator put on its objects. */
export function oldFinalizerOf(object: Pick<Resource, 'apiVersion' | 'kind'>): string | undefined {
  return isA(object, V1_CHARTS) ? 'finalizers.armada.airshipit.org' : OLD_FINALIZERS[object.kind];
}
