import { VISIBILITY_DELAY } from '../../../../sdk/kind.ts';
import { list } from '../../../../sdk/kube/client.ts';
import { annotateCommand, isSameNamespace, isSameObject, nameOf } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { Problem, stall, waiting } from '../../../../sdk/verdict.ts';
import { listedButNotShown, requireAccount, type Api } from '../../api.ts';
import { ownedId, provenId } from '../../ownership.ts';
import type { ClusterObject, Context } from './context.ts';
import { MARKER_TAG, markerOf } from './fields.ts';
import { isListed, readCluster, searchClusters, WHILE_BUSY, type RemoteCluster } from './remote.ts';
import { restoreOf } from './spec.ts';

type Lookup =
  | { is: 'found'; remote: RemoteCluster }
  | { is: 'deleted'; id: string }
  /** `namesakes` have the wanted name, and are someone else's. */
  | { is: 'absent'; namesakes: RemoteCluster[] };

const HOW_TO_MOVE = 'to move it here, annotate that one hawser.dev/deletion-policy=retain and delete it';

export const knownId = ({ memory, object }: Context): string | undefined =>
  memory.id ?? (object.status?.id || undefined);
export const hasOpenCreate = ({ memory }: Context): boolean => memory.claims.create?.state === 'open';

export function wantedName({ spec, metadata }: ClusterObject): string {
  return restoreOf(spec)?.restoredClusterName || spec.name || metadata.name;
}

/** Finds the object's cluster: by its id, by the id that it may adopt, or else by a search. */
export function* locate(context: Context, api: Api): Reads<Lookup> {
  const { adopt } = context.objectOptions;
  const id = knownId(context);
  if (id === undefined) return adopt ? yield* adopted(context, api, adopt) : yield* search(context, api);
  if (context.memory.inherited && adopt === id) yield* requireUnmanaged(context, id);
  if (!context.memory.inherited && (yield* isManagedElsewhere(context, id))) throw managedElsewhere();

  const lookup = yield* locateById(context, api, id);
  if (!adopt || adopt === id) return lookup;
  if (lookup.is === 'deleted') return yield* adopted(context, api, adopt);
  const message = `Annotation hawser.dev/adopt names ${adopt}, but this object manages cluster ${id}; remove the annotation`;
  throw stall('InvalidAnnotation', message);
}

export function* locateById(context: Context, api: Api, id: string): Reads<Lookup> {
  const remote = yield* readCluster(api, context.app, id);
  if (remote) return { is: 'found', remote };
  // The replaced operator had one account, so its clusters are not of one that an object names for itself.
  const assumed = context.object.spec.credentialsSecretRef ? 'the default account' : undefined;
  requireAccount(api, context.memory.facts.account ?? assumed, `cluster ${id}`);
  if (context.object.status?.state !== 'DELETED') yield* confirmGone(context, api, id);
  return { is: 'deleted', id };
}

/**
 * A wrong address answers 404 too, and so may a cluster that is too new. Taking either for a deletion
 * would leave a cluster on the bill without its object, and delete the disks of one on premises.
 */
function* confirmGone(context: Context, api: Api, id: string): Reads<void> {
  const { object, memory, now } = context;
  const wasSeen = object.status?.state !== undefined || context.memory.facts.deleteSentAt !== undefined;
  if (!wasSeen && now < (memory.claims.create?.at ?? -Infinity) + VISIBILITY_DELAY)
    throw new Problem(waiting('Creating', `Cluster ${id} was requested, and does not show yet`, WHILE_BUSY));
  if (yield* isListed(api, id)) throw listedButNotShown(`cluster ${id}`);
}

/** Never cached, since an empty result is what allows a create. */
export function* search(context: Context, api: Api): Reads<Lookup> {
  const { app, object } = context;
  const name = wantedName(object);
  const restoring = hasOpenCreate(context) ? restoredName(context) : undefined;
  const terms = new Set([markerTerm(context), nameTerm(name), nameTerm(restoring ?? name)]);
  const candidates = yield* searchClusters(api, app, [...terms]);
  const found = candidates.filter((each) => isMarked(context, each) || each.name === restoring);
  const managed = found.length > 0 ? yield* managers(context) : undefined;
  const [first, ...more] = found.filter(({ id }) => !managed?.has(id));

  if (first && more.length > 0) {
    const ids = [first, ...more].map(({ id }) => id).join(', ');
    const choose = annotateCommand(app.resource, object, 'hawser.dev/adopt=<id>');
    const message = `Several clusters were created for this object: ${ids}. Delete all but one in the console, or choose one with: ${choose}`;
    throw stall('DuplicateClusters', message);
  }
  // A candidate may come from the cache, so whatever is acted on is read again.
  const remote = first && (yield* readCluster(api, app, first.id));
  if (remote) return { is: 'found', remote };
  if (hasOpenCreate(context))
    requireAccount(api, context.memory.facts.account, 'a cluster that may have been created');
  return { is: 'absent', namesakes: candidates.filter((each) => each.name === name) };
}

/** Other clusters made for this object. Looked for only after a create went unaccounted for. */
export function* findDuplicates(context: Context, api: Api, remote: RemoteCluster): Reads<string[]> {
  if (!context.memory.facts.createInDoubt) return [];
  const restored = restoredName(context);
  const term = restored ? nameTerm(restored) : markerTerm(context);
  const candidates = yield* searchClusters(api, context.app, [term], 10 * context.objectOptions.interval);
  const others = candidates.filter(
    (each) => each.id !== remote.id && (restored ? each.name === restored : isMarked(context, each)),
  );
  // A restore may copy its source's marker, and then has an object of its own.
  const managed = others.length > 0 ? yield* managers(context) : undefined;
  return others.map(({ id }) => id).filter((id) => !managed?.has(id));
}

function* adopted(context: Context, api: Api, id: string): Reads<Lookup> {
  const remote = yield* readCluster(api, context.app, id);
  if (!remote) {
    const message = `Annotation hawser.dev/adopt names ${id}, but this account has no such ${context.object.kind} cluster; correct or remove the annotation`;
    throw stall('ClusterNotFound', message);
  }
  yield* requireUnmanaged(context, id);
  return { is: 'found', remote };
}

function* requireUnmanaged(context: Context, id: string): Reads<void> {
  const manager = (yield* managers(context)).get(id);
  if (!manager) return;
  if (!isSameNamespace(manager, context.object)) throw managedElsewhere();
  throw stall('AlreadyManaged', `${nameOf(manager)} manages cluster ${id}; ${HOW_TO_MOVE}`);
}

/** A tenant can write any id into its object's memory, and one account may serve several namespaces. */
export function* isManagedElsewhere(context: Context, id: string): Reads<boolean> {
  if (provenId(context.object) === id) return false;
  const manager = (yield* managers(context)).get(id);
  return manager !== undefined && !isSameNamespace(manager, context.object);
}

const managedElsewhere = (): Problem =>
  stall('AlreadyManaged', `An object of another namespace manages that cluster; ${HOW_TO_MOVE}`);

/** The other objects of this kind, by the id of the cluster that each owns. */
function* managers({ app, object }: Context): Reads<Map<string | undefined, ClusterObject>> {
  const others = (yield* list<ClusterObject>(app.resource)).filter((other) => !isSameObject(other, object));
  return new Map(
    others.map((other) => [(isSameNamespace(other, object) ? ownedId : provenId)(other), other]),
  );
}

function restoredName(context: Context): string | undefined {
  const { restoring } = context.memory.facts;
  return restoring?.uid === context.object.metadata.uid ? restoring.name : undefined;
}

const isMarked = ({ object }: Context, cluster: RemoteCluster): boolean =>
  markerOf(cluster) === object.metadata.uid;
const markerTerm = ({ object }: Context): string => `tag:${MARKER_TAG}:${object.metadata.uid}`;
/** Any part of a name finds it, and this part cannot be read as another term. */
export const nameTerm = (name: string): string => `name:${/[\w-]+/.exec(name)?.[0] ?? '-'}`;
