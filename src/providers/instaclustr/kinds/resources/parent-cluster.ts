import type { Json } from '../../../../data/json.ts';
import type { Access, Action, Decision, Prerequisite, Related, Snapshot } from '../../../../sdk/kind.ts';
import { isSameNamespace, nameOf, SECRETS, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { orProblem, type Reads, type Script } from '../../../../sdk/requests.ts';
import { immutableOnceSet, type Rule } from '../../../../sdk/schema.ts';
import { invalidSpec, Problem, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { connect, notFound, type Api } from '../../api.ts';
import { covers, ownedId, provenId } from '../../ownership.ts';
import { givenId, type ClusterChoice, type ParentField } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { APPLICATIONS } from '../applications/all.ts';
import type { Application } from '../applications/application.ts';
import type { ClusterObject } from '../clusters/context.ts';
import { isListed, readCluster } from '../clusters/remote.ts';
import { getReferred, listClusterObjects, mayRefer, requireConsent, withholder } from '../consent.ts';

/** The cluster that a resource or a backup belongs to. */
export interface ParentCluster {
  id: string;
  api: Api;
  /** As its object last saw it. Unknown for a cluster that is named by its id. */
  state?: string;
  /** The one that a reference picks, once the cluster's object shows it. */
  dataCentreId?: string;
}

/** There is no cluster to ask: its object does not exist, or has none that it may change. */
export class NoParentCluster extends Problem {
  /** The cluster object that would cure it. */
  readonly awaited: string | undefined;

  constructor(verdict: Verdict, awaited?: string) {
    super(verdict);
    this.awaited = awaited;
  }
}

/** The engine runs nothing that awaits. Listing what is to come lets `plan` see a set of new objects as a whole. */
export function onceCreated(
  cluster: string,
  summary: string,
): { awaits: Prerequisite[]; action: Action<never> } {
  function* run(): Script<void> {
    throw new Problem(waiting('WaitingForCluster', `${cluster} has no cluster yet`));
  }
  return { awaits: [{ key: cluster, name: `the cluster of ${cluster}` }], action: { summary, run } };
}

/** The decision for a new resource whose cluster is yet to be created. Any other problem is thrown on. */
export function createLater(problem: Problem, missing: string): Decision<never> {
  if (!(problem instanceof NoParentCluster) || !problem.awaited) throw problem;
  const { awaits, action } = onceCreated(problem.awaited, `create ${missing}`);
  const identity = { key: `${problem.awaited} ${missing}` };
  return { verdict: problem.verdict, missing, identity, awaits, actions: [{ ...action, fixes: [] }] };
}

type ChildObject = KubeObject<ClusterChoice>;

export const namesItsParent = (field: ParentField): Rule<ClusterChoice> => ({
  cel: `has(self.${field}) || self.?clusterRef.?name.hasValue()`,
  message: `${field} or clusterRef.name is required`,
  holds: (spec) => Boolean(givenId(spec) || spec.clusterRef?.name),
});

export const NAMES_A_CLUSTER = namesItsParent('clusterId');

/** It may still be added or removed, to go between an id and a reference. */
export const KEEPS_ITS_CLUSTER = immutableOnceSet('clusterId');

export function parentClusterAccess(apps: Application[]): Access[] {
  return [
    { resource: SECRETS, verbs: ['get'], related: true },
    ...apps.map(({ resource }): Access => ({ resource, verbs: ['get', 'list'], related: true })),
  ];
}

export function relatedToParentCluster(apps: Application[], { metadata, spec }: ChildObject): Related[] {
  const { name = '', namespace } = spec.clusterRef ?? {};
  const app = applicationOf(apps, spec);
  return [
    { resource: SECRETS, namespace: metadata.namespace, names: [spec.credentialsSecretRef?.name ?? ''] },
    ...(app ? [{ resource: app.resource, namespace: namespace || metadata.namespace, names: [name] }] : []),
  ];
}

/** @param knownId where the object was before, for a reference to a kind that Hawser does not serve. */
export function* findParentCluster(
  options: Options,
  apps: Application[],
  child: ChildObject,
  knownId?: string,
): Reads<ParentCluster> {
  const { metadata, spec } = child;
  const { name, namespace, cdcName } = spec.clusterRef ?? {};
  const app = applicationOf(apps, spec);
  if (!name || !app) {
    const id = name ? knownId : givenId(spec);
    if (id) return yield* parentById(options, apps, child, id);
    throw new NoParentCluster(stalled('UnsupportedCluster', whichKinds(apps)));
  }

  const reference = { name, namespace: namespace || metadata.namespace };
  const label = nameOf({ kind: app.resource.kind, metadata: reference });
  const cluster = yield* getReferred<ClusterObject>(options, child, app.resource, reference);
  if (!cluster) throw new NoParentCluster(waiting('WaitingForCluster', `${label} does not exist`), label);
  const id = ownedId(cluster);
  const unborn = waiting('WaitingForCluster', `${label} has not created or adopted its cluster yet`);
  if (id === undefined) throw new NoParentCluster(unborn, label);
  const dataCentreId = pickDataCentre(cluster, cdcName);
  const api = yield* connect(options, cluster);
  if (provenId(cluster) !== id) yield* requireConsent(options, apps, child, id);
  return { id, api, state: cluster.status?.state ?? 'GENESIS', dataCentreId };
}

export function whichKinds(apps: Application[]): string {
  const kinds = apps.map(({ resource }) => resource.kind).join(' or ');
  return `spec.clusterRef.clusterKind must be ${kinds}; name any other cluster by its id`;
}

/** The replaced operator's status is in the API's order, so the first is found by its name. */
function pickDataCentre(cluster: ClusterObject, cdcName: string | undefined): string | undefined {
  const shown = cluster.status?.dataCentres ?? [];
  const stated = (cluster.spec as ClusterObject['spec'] | undefined)?.dataCentres ?? [];
  if (!cdcName) return (shown.find(({ name }) => name === stated[0]?.name) ?? shown[0])?.id;
  const names = [...new Set([...stated, ...shown].flatMap(({ name }) => name ?? []))];
  if (shown.length === 0 || names.includes(cdcName)) return shown.find(({ name }) => name === cdcName)?.id;
  throw invalidSpec(
    `spec.clusterRef.cdcName is ${cdcName}, but ${nameOf(cluster)} has only ${names.join(', ')}`,
  );
}

/**
 * The cluster that an object's record names. A tenant can edit that, so it is reached only in a way that the
 * spec could have asked for. Undefined when there is none.
 * @param named the cluster that the spec names.
 */
export function* recordedParentCluster(
  options: Options,
  apps: Application[],
  child: ChildObject,
  named: ParentCluster,
  id: string,
): Reads<ParentCluster | undefined> {
  if (id === named.id) return named;
  const { namespace } = child.metadata;
  const clusters = yield* listClusterObjects(apps);
  if (withholder(options, namespace, id, clusters)) return undefined;
  const owner = clusters.find((one) => covers(provenId, one, id) && mayRefer(options, namespace, one));
  if (owner) return { id, api: yield* connect(options, owner) };
  if ((child.spec.clusterRef?.namespace || namespace) === namespace) return { ...named, id };
  const api = yield* orProblem(connect(options, child));
  if (!(api instanceof Problem)) return { id, api };
  if (api.verdict.state === 'stalled') return undefined;
  throw api;
}

function* parentById(
  options: Options,
  apps: Application[],
  child: ChildObject,
  id: string,
): Reads<ParentCluster> {
  const api = yield* connect(options, child);
  yield* requireConsent(options, apps, child, id);
  return { id, api };
}

/** Those whose word counts for the object: of its namespace, named by it, or known to have access. */
export function* objectsOwning(
  apps: Application[],
  child: ChildObject,
  id: string,
  maxAge?: number,
): Reads<ClusterObject[]> {
  const { name, namespace } = child.spec.clusterRef ?? {};
  const counts = (object: ClusterObject): boolean =>
    isSameNamespace(object, child) ||
    (object.metadata.name === name && object.metadata.namespace === namespace) ||
    covers(provenId, object, id);
  return (yield* listClusterObjects(apps, maxAge)).filter(
    (object) => covers(ownedId, object, id) && counts(object),
  );
}

/** One of the cluster's lists. A wrong address answers 404 too, so that is an empty list only if the cluster is gone. */
export function* readList({ api, id }: ParentCluster, purpose: string, target: string): Reads<Json> {
  const body = yield* api.lookUp(purpose, target);
  if (body !== undefined) return body;
  if (yield* isListed(api, id)) throw notFound(purpose);
  // A new cluster takes a while to be listed.
  for (const app of APPLICATIONS) if (yield* readCluster(api, app, id)) throw notFound(purpose);
  return [];
}

export function requireRunning({ id, state = 'RUNNING' }: ParentCluster): void {
  if (state !== 'RUNNING') throw new Problem(waiting('WaitingForCluster', `Cluster ${id} is ${state}`));
}

export function* hasClusterObject(
  apps: Application[],
  { object, objectOptions }: Snapshot<ClusterChoice>,
  { id, state }: ParentCluster,
): Reads<boolean> {
  return state !== undefined || (yield* objectsOwning(apps, object, id, objectOptions.interval)).length > 0;
}

export function applicationOf(apps: Application[], { clusterRef }: ClusterChoice): Application | undefined {
  if (!clusterRef?.clusterKind) return apps.length === 1 ? apps[0] : undefined;
  return apps.find(({ resource }) => resource.kind === clusterRef.clusterKind);
}
