import type { KubeObject } from '../../sdk/kube/objects.ts';
import { memoryOf } from '../../sdk/memory.ts';

export type Owner = KubeObject<unknown, { id?: string; state?: string; dataCentres?: { id?: string }[] }>;

/** The cluster that an object stands for. The replaced operator's objects have only their status to say. */
export function namedId(cluster: KubeObject<unknown, { id?: string }>): string | undefined {
  return memoryOf(cluster).id ?? (cluster.status?.id || undefined);
}

/** The cluster that an object may change: none, for a copy that has not adopted it. */
export function ownedId(cluster: KubeObject<unknown, { id?: string }>): string | undefined {
  return memoryOf(cluster).inherited ? undefined : namedId(cluster);
}

/**
 * The cluster that an object owns and was seen to have access to. Whoever may edit an object may edit its
 * memory, but not its status, so only this counts in another namespace.
 */
export function provenId(cluster: Owner): string | undefined {
  const { id, state } = cluster.status ?? {};
  // A cluster of another account looks deleted.
  return state !== 'DELETED' && id === ownedId(cluster) ? id : undefined;
}

/** Whether an id is that of the object's cluster, as `idOf` tells it, or of one of that cluster's data centres. */
export function covers(idOf: (cluster: Owner) => string | undefined, cluster: Owner, id: string): boolean {
  const own = idOf(cluster);
  return (
    own === id || (own !== undefined && (cluster.status?.dataCentres ?? []).some((one) => one.id === id))
  );
}
