import { get, list, listAcross } from '../../../sdk/kube/client.ts';
import { allowsNamespace, nameOf, type KubeObject, type Resource } from '../../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { Problem, stall } from '../../../sdk/verdict.ts';
import { covers, provenId, type Owner } from '../ownership.ts';
import type { ObjectReference } from '../schema.ts';
import type { Options } from '../settings.ts';
import type { Application } from './applications/application.ts';
import type { ClusterObject } from './clusters/context.ts';

// What one namespace may do with another's clusters, users and Secrets.

/** Every object that names its cluster by id reads that list, so they share it. */
const OWNERS_MAX_AGE = 10_000;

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

/** An id needs the consent that a reference to its cluster's object would. */
export function* requireConsent(
  options: Options,
  apps: Application[],
  { metadata: { namespace } }: KubeObject,
  id: string,
): Reads<void> {
  if (withholder(options, namespace, id, yield* listClusterObjects(apps, OWNERS_MAX_AGE)))
    throw withheldFrom(namespace);
}

/** @param has tells the cluster objects that have what `from` names by its id. */
export function* requireOwnersConsent(
  options: Options,
  { metadata: { namespace } }: KubeObject,
  resources: Resource[],
  has: (cluster: ClusterObject) => boolean,
): Reads<void> {
  for (const resource of resources) {
    const owners = (yield* list<ClusterObject>(resource)).filter((one) => provenId(one) && has(one));
    if (owners.length > 0 && !owners.some((owner) => mayRefer(options, namespace, owner)))
      throw withheldFrom(namespace);
  }
}

/** A look with another object's access. An outage is no refusal, and is thrown. */
export function* unlessRefused<T>(look: Reads<T>): Reads<T | 'refused'> {
  const seen = yield* orProblem(look);
  if (!(seen instanceof Problem)) return seen;
  if (['Unreachable', 'InstaclustrError', 'KubernetesError'].includes(seen.verdict.reason)) throw seen;
  return 'refused';
}

export function listClusterObjects(apps: Application[], maxAge?: number): Reads<ClusterObject[]> {
  return listAcross<ClusterObject>(
    apps.map(({ resource }) => resource),
    { maxAge },
  );
}

function withheldFrom(namespace: string): Problem {
  const message = `An object of another namespace manages that cluster, and must list ${namespace} in hawser.dev/allowed-namespaces`;
  return stall('ReferenceNotAllowed', message);
}
