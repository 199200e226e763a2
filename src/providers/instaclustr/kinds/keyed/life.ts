import { digest } from '../../../../data/digest.ts';
import { textIn } from '../../../../data/json.ts';
import { valueAt } from '../../../../data/paths.ts';
import { secretsIn } from '../../../../resource/field-map.ts';
import { VISIBILITY_DELAY, type Action, type Decision } from '../../../../sdk/kind.ts';
import { list } from '../../../../sdk/kube/client.ts';
import { isOlder, nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { markSecret, orProblem, remember, type Reads } from '../../../../sdk/requests.ts';
import { checkSpec } from '../../../../sdk/validation.ts';
import { invalidSpec, Problem, ready, stall, stalled, waiting } from '../../../../sdk/verdict.ts';
import { requireAccount, unconfirmed } from '../../api.ts';
import type { Options } from '../../settings.ts';
import { unlessRefused } from '../consent.ts';
import { finalizeResource } from '../resources/delete.ts';
import {
  hasClusterObject,
  NoParentCluster,
  recordedParentCluster,
  requireRunning,
  type ParentCluster,
} from '../resources/parent-cluster.ts';
import {
  addressOf,
  cannotFit,
  idOf,
  inCluster,
  parentOf,
  unmatched,
  type ClusterResource,
  type ResourceSnapshot,
} from '../resources/scope.ts';
import { takeTurn } from '../turns.ts';
import { keyOf, type Collection, type Context, type Spec } from './collection.ts';
import { locate, saysDeleted, search } from './remote.ts';

type Scoped = ClusterResource<Spec>;
type Snapshot = ResourceSnapshot<Spec>;

export const idIn = ({ idField = 'id' }: Collection, { status }: KubeObject): string =>
  textIn(valueAt(status, idField));

/** The create that may have made something which no read has shown yet. */
function unseenCreate({ memory: { facts, claims }, now }: Pick<Snapshot, 'memory' | 'now'>) {
  const claim = claims.create;
  if (!facts.asked || !claim || claim.state === 'refused') return undefined;
  return {
    ...facts.asked,
    isAccepted: claim.state === 'done',
    mayYetShow: now < claim.at + VISIBILITY_DELAY,
  };
}

/** Where to look for what the object has, or has asked for, whatever the spec says by now. */
function onRecord(
  collection: Collection,
  scoped: Scoped,
  snapshot: Snapshot,
  parent: ParentCluster,
): Context {
  const [address, unseen] = [addressOf(scoped, snapshot.object), unseenCreate(snapshot)];
  // The replaced operator's status may have an id, and no word of the parent.
  const key = address
    ? address.clusterId === parent.id
      ? address.key
      : ''
    : idIn(collection, snapshot.object);
  return { ...inCluster(snapshot, parent, key), sought: unseen?.parentId === parent.id ? [unseen.key] : [] };
}

export function* decideById(
  collection: Collection,
  scoped: Scoped,
  options: Options,
  snapshot: Snapshot,
): Reads<Decision<object>> {
  const { object } = snapshot;
  yield* markSecret(...secretsIn(collection.fields, 'spec', object.spec));
  const flaw = collection.unusable?.(object.spec);
  if (flaw) throw invalidSpec(flaw);
  const unseen = unseenCreate(snapshot);
  const home = unseen?.parentId ?? addressOf(scoped, object)?.clusterId;
  const parent = yield* parentOf(scoped, options, object, home);
  requireRunning(parent);
  const former =
    home && home !== parent.id && (yield* recordedParentCluster(options, scoped.apps, object, parent, home));
  if (
    former &&
    (unseen?.mayYetShow || (yield* locate(collection, onRecord(collection, scoped, snapshot, former))))
  )
    throw stall(
      'Conflict',
      `This object's ${collection.noun} belongs to ${home}, and cannot move: undo the edit, and make a new object`,
    );

  const recorded = onRecord(collection, scoped, snapshot, parent);
  const wish = collection.prepare ? yield* collection.prepare(recorded, options) : recorded;
  if ('verdict' in wish) return wish;
  const context = {
    ...recorded,
    spec: wish.spec,
    sought: [...(recorded.sought ?? []), keyOf(collection, wish.spec)],
  };
  const decision = yield* scoped.handlers.decide(context);
  const facts = {
    account: parent.api.account,
    hasClusterObject: (yield* hasClusterObject(scoped.apps, snapshot, parent)) || null,
  };
  if (decision.missing) {
    const next = yield* decideMissing(collection, scoped, options, context, decision);
    return { ...next, remember: { ...next.remember, facts } };
  }

  const key = idIn(collection, { ...object, status: decision.status });
  const isTakeover = key !== context.key && !unseen;
  // Someone else made it and it cannot be made to fit, so deleting the object must not delete it.
  if (isTakeover && cannotFit(snapshot, decision))
    return {
      verdict: ready(),
      fields: unmatched(snapshot, decision),
      conflict: decision.conflict,
      isTakeover: false,
    };
  return {
    ...decision,
    isTakeover,
    actions: decision.actions?.map((action) => (action.fixes ? { ...action, event: 'Updated' } : action)),
    remember: {
      id: idOf({ clusterId: parent.id, key }),
      facts: { ...facts, asked: null, turnTakenAt: null },
      claims: unseen && { create: 'done' },
    },
  };
}

function* decideMissing(
  collection: Collection,
  scoped: Scoped,
  options: Options,
  context: Context,
  decision: Decision<object>,
): Reads<Decision<object>> {
  const { object, memory, parent, key, spec } = context;
  const { missing, actions = [] } = decision;
  const unseen = unseenCreate(context);
  if (key || unseen) requireAccount(parent.api, memory.facts.account, `the ${missing}`);
  if (unseen?.isAccepted && unseen.mayYetShow) return { verdict: unconfirmed(`create ${missing}`) };

  const anew = 'Delete this object and apply it again for a new one';
  if (key && collection.isFinal) {
    const verdict = stalled(
      'ExternalDeleted',
      `The ${collection.noun} ${key} is gone, and is not made again, since ${collection.isFinal}. ${anew}`,
    );
    return {
      verdict,
      missing,
      status: { ...scoped.whileMissing, [collection.idField ?? 'id']: key },
      remember: { id: idOf({ clusterId: parent.id, key }) },
    };
  }
  if (memory.id === undefined && saysDeleted({ ...object.status } as Spec))
    return {
      verdict: stalled(
        'ExternalDeleted',
        `The Instaclustr operator found the ${missing} deleted, so it is not made again. ${anew}`,
      ),
      missing,
    };
  const fault = collection.fault?.(spec);
  if (fault) throw invalidSpec(fault);
  const isRival = (other: KubeObject<Spec>): Reads<boolean> =>
    wantsSame(collection, scoped, options, context, other);
  if (!context.dryRun) yield* yieldToElder(scoped, object, isRival);

  const claimed = (create: Action<object>): Action<object> => ({
    ...create,
    event: 'Created',
    // By generation, since the body may hold a password and a digest of it could be guessed against.
    once: {
      key: 'create',
      subject: digest([object.metadata.generation, parent.api.account]),
      ifUnsure: 'search',
      replaces: memory.id,
    },
    *run(held) {
      yield* takeTurn(context, scoped.resource, isRival);
      yield* remember({ facts: { asked: { parentId: parent.id, key: keyOf(collection, spec) } } });
      return yield* create.run(held);
    },
  });
  const identity = { key: digest([parent.api.account, parent.id, missing]) };
  return { ...decision, identity, status: scoped.whileMissing, actions: actions.map(claimed) };
}

/** Within a namespace the older will have the say, so it is also the one to create. */
function* yieldToElder(
  { resource }: Scoped,
  object: KubeObject,
  isRival: (other: KubeObject<Spec>) => Reads<boolean>,
): Reads<void> {
  for (const other of yield* list<KubeObject<Spec>>(resource, { namespace: object.metadata.namespace })) {
    if (other.metadata.deletionTimestamp || !isOlder(other, object) || !(yield* isRival(other))) continue;
    throw stall(
      'NamedTwice',
      `${nameOf(other)} names the same external resource and is older, so only it may create it. Delete either object`,
    );
  }
}

/** Whether another object asks for the same key of the same parent, and has access to that. */
function* wantsSame(
  collection: Collection,
  scoped: Scoped,
  options: Options,
  { object, parent, sought }: Context,
  other: KubeObject<Spec>,
): Reads<boolean> {
  const isValid = checkSpec(scoped as never, other.spec).faults.length === 0;
  if (!isValid || !scoped.asksForSame?.(object.spec, other.spec)) return false;
  function* hasParent(): Reads<boolean> {
    const theirs = yield* parentOf(scoped, options, other);
    if (theirs.id !== parent.id || theirs.api.account !== parent.api.account) return false;
    // A user name is no secret, so only a read shows that the key is right.
    yield* search(collection, theirs, { sought });
    return true;
  }
  return (yield* unlessRefused(hasParent())) === true;
}

/** A deletion goes by the id on record, so first that is found for whatever the object may have without one. */
export function* finalizeById(
  collection: Collection,
  scoped: Scoped,
  options: Options,
  snapshot: Snapshot,
): Reads<Decision<object>> {
  const { object, memory } = snapshot;
  const unseen = unseenCreate(snapshot);
  const isUnrecorded = unseen ?? (idIn(collection, object) && !addressOf(scoped, object));
  const named =
    isUnrecorded &&
    !memory.inherited &&
    (yield* orProblem(parentOf(scoped, options, object, unseen?.parentId)));
  if (!named || named instanceof NoParentCluster) return yield* finalizeResource(scoped, options, snapshot);
  if (named instanceof Problem) throw named;

  const parent = yield* recordedParentCluster(
    options,
    scoped.apps,
    object,
    named,
    unseen?.parentId ?? named.id,
  );
  const remote = parent && (yield* locate(collection, onRecord(collection, scoped, snapshot, parent)));
  if (parent && remote) {
    const id = idOf({ clusterId: parent.id, key: remote.id });
    if (snapshot.dryRun)
      return yield* finalizeResource(scoped, options, { ...snapshot, memory: { ...memory, id } });
    const verdict = waiting(
      'Deleting',
      `Waiting until Instaclustr has deleted the ${scoped.describe(remote.id)}`,
    );
    return { verdict, remember: { id, facts: { asked: null }, claims: { create: 'done' } } };
  }
  if (parent) requireAccount(parent.api, memory.facts.account, `the ${collection.noun}`);
  const searching =
    'A create was sent and nothing shows yet; searching for up to 15 minutes, to delete what it made';
  return { verdict: parent && unseen?.mayYetShow ? waiting('AwaitingOutcome', searching) : ready() };
}
