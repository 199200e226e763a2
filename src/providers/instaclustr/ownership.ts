import { get } from '../../sdk/kube/client.ts';
import { allowsNamespace, nameOf, type KubeObject, type Resource } from '../../sdk/kube/objects.ts';
import { memoryOf } from '../../sdk/memory.ts';
import { orProblem, type Reads } from '../../sdk/requests.ts';
import { Problem } from '../../sdk/verdict.ts';
import { stall } from './api.ts';
import type { ObjectReference } from './schema.ts';
import type { Options } from './settings.ts';

type Owner = KubeObject<unknown, { id?: string; state?: string; dataCentres?: { id?: string }[] }>;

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

/** The object whose consent a namespace needs for the cluster or data centre of this id, and lacks. */
export function withholder<T extends Owner>(
  options: Options,
  namespace: string,
  id: string,
  clusters: T[],
): T | undefined {
  const owners = clusters.filter((cluster) => covers(provenId, cluster, id));
  return owners.some((owner) => mayRefer(options, namespace, owner)) ? undefined : owners[0];
}

/** A look with another object's access. An outage is no refusal, and is thrown. */
export function* unlessRefused<T>(look: Reads<T>): Reads<T | 'refused'> {
  const seen = yield* orProblem(look);
  if (!(seen instanceof Problem)) return seen;
  if (['Unreachable', 'InstaclustrError', 'KubernetesError'].includes(seen.verdict.reason)) throw seen;
  return 'refused';
}

export function mayRefer(options: Options, namespace: string, target: KubeObject): boolean {
  return options.allowsCrossNamespace || allowsNamespace(target, namespace);
}

/** Undefined if it does not exist. Across namespaces that is a refusal too, so that a tenant cannot learn what another has. */
export function* getReferred<T extends KubeObject>(
  options: Options,
  from: KubeObject,
  resource: Resource,
  { name, namespace }: ObjectReference,
): Reads<T | undefined> {
  const own = from.metadata.namespace;
  const target = yield* get<T>(resource, namespace, name);
  if (namespace === own || (target ? mayRefer(options, own, target) : options.allowsCrossNamespace))
    return target;
  const label = nameOf({ kind: resource.kind, metadata: { name, namespace } });
  throw stall('ReferenceNotAllowed', `${label} must exist, and list ${own} in hawser.dev/allowed-namespaces`);
}
