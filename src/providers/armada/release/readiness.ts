import { findCondition, isTrue, type Condition } from '../../../sdk/kube/conditions.ts';
import { groupOf, type KubeObject } from '../../../sdk/kube/objects.ts';

/** Why an object is not ready. A `broken` one will not become so by waiting. */
export interface Unready {
  why: string;
  broken?: boolean;
}

/** A count, or a percentage such as `80%`. */
export type MinReady = number | string;

interface WorkloadSpec {
  replicas?: number;
  completions?: number;
  minReadySeconds?: number;
  updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
}

interface WorkloadStatus {
  observedGeneration?: number;
  conditions?: Condition[];
  phase?: string;
  succeeded?: number;
  replicas?: number;
  updatedReplicas?: number;
  readyReplicas?: number;
  availableReplicas?: number;
  desiredNumberScheduled?: number;
  updatedNumberScheduled?: number;
  numberAvailable?: number;
}

interface Workload {
  spec: WorkloadSpec;
  status: WorkloadStatus;
  /** Whether the status is about the present spec. */
  current: boolean;
  minReady: MinReady;
}

const JUDGES: Record<string, (workload: Workload) => Unready | undefined> = {
  'apps/Deployment': deployment,
  'apps/StatefulSet': statefulSet,
  'apps/DaemonSet': daemonSet,
  'batch/Job': job,
  '/Pod': pod,
  '/PersistentVolumeClaim': claim,
  'argoproj.io/Workflow': workflow,
  'apiextensions.k8s.io/CustomResourceDefinition': ({ status }) =>
    isTrue(status, 'Established') ? undefined : { why: 'is not established' },
};

export function isWorkload(object: Pick<KubeObject, 'apiVersion' | 'kind'>): boolean {
  return `${groupOf(object)}/${object.kind}` in JUDGES;
}

/** Undefined when it is ready, as every other built-in object is. */
export function unready(object: KubeObject, minReady: MinReady = '100%'): Unready | undefined {
  const status = (object.status ?? {}) as WorkloadStatus;
  const current = (status.observedGeneration ?? 0) >= (object.metadata.generation ?? 1);
  const judge = JUDGES[`${groupOf(object)}/${object.kind}`];
  if (!judge && groupOf(object).includes('.')) return customResource(object, status);
  return judge?.({ spec: object.spec ?? {}, status, current, minReady });
}

/** For a kind that is known to get this condition, so that having no status yet does not pass. */
export function lacking({ metadata, status }: KubeObject, type: string): Unready | undefined {
  const { conditions, observedGeneration } = (status ?? {}) as WorkloadStatus;
  const condition = findCondition({ conditions }, type);
  const isCurrent = (condition?.observedGeneration ?? observedGeneration ?? 0) >= (metadata.generation ?? 0);
  return isCurrent && condition?.status === 'True' ? undefined : { why: `is not ${type.toLowerCase()}` };
}

/** By the rules of kstatus. A controller's message may quote the values, so it is left out. */
function customResource({ metadata }: KubeObject, status: WorkloadStatus): Unready | undefined {
  if (metadata.deletionTimestamp) return { why: 'is being deleted' };
  const { observedGeneration = metadata.generation } = status;
  // Nothing makes a custom resource's conditions a list.
  const conditions = Array.isArray(status.conditions) ? status.conditions.filter(Boolean) : [];
  const readiness = findCondition({ conditions }, 'Ready');
  const isStale = [observedGeneration, readiness?.observedGeneration].some(
    (seen) => typeof seen === 'number' && seen < (metadata.generation ?? 0),
  );
  if (isStale) return { why: 'has not been seen by its controller since it changed' };
  if (isTrue({ conditions }, 'Stalled')) return { why: 'is stalled', broken: true };
  if (isTrue({ conditions }, 'Reconciling')) return { why: 'is being reconciled' };
  return readiness && readiness.status !== 'True' ? { why: 'is not ready' } : undefined;
}

function claim({ status }: Workload): Unready | undefined {
  if (status.phase === 'Lost') return { why: 'has lost its volume', broken: true };
  return status.phase === 'Bound' ? undefined : { why: 'is not bound' };
}

function deployment(workload: Workload): Unready | undefined {
  const { spec, status, current } = workload;
  if (current && findCondition(status, 'Progressing')?.reason === 'ProgressDeadlineExceeded') {
    return { why: 'has passed its progress deadline', broken: true };
  }
  const wanted = spec.replicas ?? 1;
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status;
  // Old replicas count as available too, so the figure means little until they are gone.
  if (current && updatedReplicas >= wanted && replicas > updatedReplicas) {
    return { why: 'still has old replicas' };
  }
  return rollout(workload, {
    wanted,
    toUpdate: wanted,
    updated: updatedReplicas,
    available: availableReplicas,
  });
}

function statefulSet(workload: Workload): Unready | undefined {
  const { spec, status } = workload;
  const wanted = spec.replicas ?? 1;
  const { type, rollingUpdate } = spec.updateStrategy ?? {};
  return rollout(workload, {
    wanted,
    toUpdate: type === 'OnDelete' ? 0 : wanted - (rollingUpdate?.partition ?? 0),
    updated: status.updatedReplicas ?? 0,
    available: (spec.minReadySeconds ? status.availableReplicas : status.readyReplicas) ?? 0,
  });
}

function daemonSet(workload: Workload): Unready | undefined {
  const { spec, status } = workload;
  const wanted = status.desiredNumberScheduled ?? 0;
  return rollout(workload, {
    wanted,
    toUpdate: spec.updateStrategy?.type === 'OnDelete' ? 0 : wanted,
    updated: status.updatedNumberScheduled ?? 0,
    available: status.numberAvailable ?? 0,
  });
}

function rollout(
  { current, minReady }: Workload,
  { wanted, toUpdate, updated, available }: Record<'wanted' | 'toUpdate' | 'updated' | 'available', number>,
): Unready | undefined {
  if (!current) return { why: 'has not begun its rollout' };
  if (updated < toUpdate) return { why: `has ${updated} of ${toUpdate} replicas updated` };
  const isShare = typeof minReady === 'string' && minReady.endsWith('%');
  const needed = isShare ? Math.ceil((wanted * parseInt(minReady)) / 100) : Number(minReady);
  return available < needed ? { why: `has ${available} of ${needed} replicas available` } : undefined;
}

/** A failed Pod is no failed Job: it may have tries left. */
function job({ spec, status }: Workload): Unready | undefined {
  if (isTrue(status, 'Failed')) return { why: 'has failed', broken: true };
  const done = isTrue(status, 'Complete') || (status.succeeded ?? 0) >= (spec.completions ?? 1);
  return done ? undefined : { why: 'has not completed' };
}

function pod({ status }: Workload): Unready | undefined {
  if (status.phase === 'Failed') return { why: 'has failed', broken: true };
  const done = status.phase === 'Succeeded' || (status.phase === 'Running' && isTrue(status, 'Ready'));
  return done ? undefined : { why: 'is not ready' };
}

function workflow({ status }: Workload): Unready | undefined {
  if (status.phase === 'Failed' || status.phase === 'Error') return { why: 'has failed', broken: true };
  return status.phase === 'Succeeded' ? undefined : { why: 'has not succeeded' };
}
