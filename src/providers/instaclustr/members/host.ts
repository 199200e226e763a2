import type { Json } from '../../../engine/json.ts';
import type { Access, Action, Prerequisite, Related } from '../../../engine/kind.ts';
import { get, list } from '../../../engine/kube.ts';
import { nameOf, SECRETS } from '../../../engine/objects.ts';
import type { KubeObject } from '../../../engine/objects.ts';
import type { Reads, Script } from '../../../engine/requests.ts';
import { immutableOnceSet } from '../../../engine/schema.ts';
import type { Rule } from '../../../engine/schema.ts';
import { invalidSpec, Problem, stalled, waiting } from '../../../engine/verdict.ts';
import type { Verdict } from '../../../engine/verdict.ts';
import { connect, notFound } from '../api.ts';
import type { Api } from '../api.ts';
import { APPLICATIONS } from '../clusters/applications.ts';
import type { Application } from '../clusters/applications.ts';
import type { ClusterObject } from '../clusters/context.ts';
import { isListed, readCluster } from '../clusters/remote.ts';
import { mayRefer, ownedId } from '../ownership.ts';
import type { ClusterChoice } from '../schema.ts';
import type { Options } from '../settings.ts';

/** The cluster that a topic, an ACL, a rule or a backup belongs to. */
export interface Host {
  id: string;
  api: Api;
  /** As its object last saw it. Unknown for a cluster that is named by its id. */
  state?: string;
}

/** There is no cluster to ask: its object does not exist, or has none that it may change. */
export class NoHost extends Problem {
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
): { awaits: Prerequisite[]; actions: [Action<never>] } {
  function* run(): Script<void> {
    throw new Problem(waiting('WaitingForCluster', `${cluster} has no cluster yet`));
  }
  return { awaits: [{ key: cluster, name: `the cluster of ${cluster}` }], actions: [{ summary, run }] };
}

type Guest = KubeObject<ClusterChoice>;

export const NAMES_A_CLUSTER: Rule<ClusterChoice> = {
  cel: 'has(self.clusterId) || self.?clusterRef.?name.hasValue()',
  message: 'clusterId or clusterRef.name is required',
  holds: ({ clusterId, clusterRef }) => Boolean(clusterId || clusterRef?.name),
};

/** It may still be added or removed, to go between an id and a reference. */
export const KEEPS_ITS_CLUSTER = immutableOnceSet('clusterId');

export function hostAccess(apps: Application[]): Access[] {
  return [SECRETS, ...apps.map(({ resource }) => resource)].map((resource) => ({
    resource,
    verbs: ['get'],
    related: true,
  }));
}

export function relatedToHost(apps: Application[], { metadata, spec }: Guest): Related[] {
  const { name = '', namespace } = spec.clusterRef ?? {};
  const app = applicationOf(apps, spec);
  return [
    { resource: SECRETS, namespace: metadata.namespace, names: [spec.credentialsSecretRef?.name ?? ''] },
    ...(app ? [{ resource: app.resource, namespace: namespace || metadata.namespace, names: [name] }] : []),
  ];
}

/** @param knownId where the object was before, for a reference to a kind that Hawser does not serve. */
export function* findHost(
  options: Options,
  apps: Application[],
  guest: Guest,
  knownId?: string,
): Reads<Host> {
  const { metadata, spec } = guest;
  const { name, namespace, cdcName } = spec.clusterRef ?? {};
  const app = applicationOf(apps, spec);
  if (!name || !app) {
    const id = name ? knownId : spec.clusterId;
    if (id) return { id, api: yield* connect(options, guest) };
    const kinds = apps.map(({ resource }) => resource.kind).join(' or ');
    throw new NoHost(
      stalled(
        'UnsupportedCluster',
        `spec.clusterRef.clusterKind must be ${kinds}; name any other cluster by spec.clusterId`,
      ),
    );
  }

  const where = namespace || metadata.namespace;
  const label = nameOf({ kind: app.resource.kind, metadata: { name, namespace: where } });
  const cluster = yield* get<ClusterObject>(app.resource, where, name);
  if (!cluster) throw new NoHost(waiting('WaitingForCluster', `${label} does not exist`), label);
  if (!mayRefer(options, metadata.namespace, cluster)) {
    throw new Problem(
      stalled(
        'ReferenceNotAllowed',
        `${label} must list ${metadata.namespace} in hawser.dev/allowed-namespaces`,
      ),
    );
  }
  const id = ownedId(cluster);
  if (id === undefined)
    throw new NoHost(
      waiting('WaitingForCluster', `${label} has not created or adopted its cluster yet`),
      label,
    );
  const centre = cluster.status?.dataCentres?.[0]?.name;
  if (cdcName && centre && cdcName !== centre) {
    throw invalidSpec(`spec.clusterRef.cdcName is ${cdcName}, but the data centre of ${label} is ${centre}`);
  }
  return { id, api: yield* connect(options, cluster), state: cluster.status?.state ?? 'GENESIS' };
}

export function* objectsOwning(apps: Application[], id: string, maxAge?: number): Reads<ClusterObject[]> {
  const objects: ClusterObject[] = [];
  for (const { resource } of apps) objects.push(...(yield* list<ClusterObject>(resource, { maxAge })));
  return objects.filter((object) => ownedId(object) === id);
}

/** One of the cluster's lists. A wrong address answers 404 too, so that is an empty list only if the cluster is gone. */
export function* readList({ api, id }: Host, purpose: string, target: string): Reads<Json> {
  const body = yield* api.lookUp(purpose, target);
  if (body !== undefined) return body;
  if (yield* isListed(api, id)) throw notFound(purpose);
  // A new cluster takes a while to be listed.
  for (const app of APPLICATIONS) if (yield* readCluster(api, app.name, id)) throw notFound(purpose);
  return [];
}

export function notRunning({ id, state = 'RUNNING' }: Host): Verdict | undefined {
  return state === 'RUNNING' ? undefined : waiting('WaitingForCluster', `Cluster ${id} is ${state}`);
}

function applicationOf(apps: Application[], { clusterRef }: ClusterChoice): Application | undefined {
  if (!clusterRef?.clusterKind) return apps.length === 1 ? apps[0] : undefined;
  return apps.find(({ resource }) => resource.kind === clusterRef.clusterKind);
}
