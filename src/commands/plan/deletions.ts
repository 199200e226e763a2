import type { Runtime } from '../../engine/io.ts';
import { runScript } from '../../engine/run-script.ts';
import { list } from '../../sdk/kube/client.ts';
import { isA, timestamp, type AnyObject, type KubeObject } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import { checkSpec } from '../../sdk/validation.ts';
import type { Verdict } from '../../sdk/verdict.ts';
import { inParallel } from '../in-parallel.ts';
import { keyOf, merged } from './applying.ts';
import { planOne, withoutSteps, type PlannedObject } from './objects.ts';
import { pretending } from './overlay.ts';
import { withoutFinalizing, type Pretended } from './removed.ts';
import type { Subject } from './subjects.ts';

/** Long enough ago that no finalizer is still waiting a moment for others to be deleted too. */
const DELETED_SINCE = 60 * 60_000;
/** Far more than the longest chain of owners. */
const MAX_ROUNDS = 20;

export function terminating(object: AnyObject, now: number): AnyObject {
  const { deletionTimestamp = timestamp(now - DELETED_SINCE) } = object.metadata;
  return { ...object, metadata: { ...object.metadata, deletionTimestamp } };
}

/**
 * Plays the deletions through, in memory. One deletion bears on another: a list deletes its members, a retained
 * queue marks its vhost, and the garbage collector takes what an object owned. So each round asks the finalizers,
 * and pretends that what they would do to other objects is done, until nothing more follows.
 * @param start the objects as they are once the files are applied.
 * @param doubts for the objects whose finalizers cannot be asked.
 */
export async function planDeletions(
  kinds: readonly ServedKind[],
  removed: readonly Subject[],
  start: Pretended,
  doubts: ReadonlyMap<string, Verdict>,
  runtime: Runtime,
): Promise<PlannedObject[]> {
  const objects: Pretended = new Map(start);
  const doomed = new Map<string, Subject>();
  const plans = new Map<string, PlannedObject>();
  const goneUids = new Set<string>();
  let deleted: readonly KubeObject[] = [];
  const current = (object: KubeObject): AnyObject => objects.get(keyOf(object)) ?? (object as AnyObject);

  function doom(subject: Subject): void {
    const key = keyOf(subject.object);
    if (doomed.has(key)) return;
    doomed.set(key, subject);
    objects.set(key, terminating(current(subject.object), runtime.io.now()));
  }
  function doomWith(owner: PlannedObject, object: KubeObject): void {
    const kind = kinds.find(({ resource }) => isA(object, resource));
    if (kind) doom({ kind, object: current(object), origin: owner.origin, deletedWith: owner.object });
  }
  async function plan(subject: Subject, within: Runtime): Promise<PlannedObject> {
    const doubt = doubts.get(keyOf(subject.object));
    const now = { ...subject, object: current(subject.object), live: undefined };
    return (
      withoutFinalizing(now) ??
      (doubt ? withoutSteps(now, 'unknown', doubt) : planOne(now, within, { deleted }))
    );
  }

  removed.forEach(doom);
  for (let round = 0, isMoving = true; isMoving && round < MAX_ROUNDS; round++) {
    const open = [...doomed].filter(([key]) => !isSettled(plans.get(key)));
    const before = { ...runtime, io: pretending(runtime.io, new Map(objects)) };
    const results = await inParallel(open, ([, subject]) => plan(subject, before));
    for (const result of results) plans.set(keyOf(result.object), result);

    // What is decided for an object that another is about to change does not count: that may be a `retain`.
    const changed = new Set(
      results.flatMap(({ affects = [] }) =>
        affects.filter(({ deletes }) => !deletes).map(({ object }) => keyOf(object)),
      ),
    );
    const firm = results.filter(({ object }) => !changed.has(keyOf(object)));
    const gone = firm.filter(letsGo);
    const doomedBefore = doomed.size;
    let isChanged = false;
    for (const result of firm) {
      for (const { object, metadata, deletes } of result.affects ?? []) {
        objects.set(keyOf(object), withMetadata(current(object), metadata));
        if (deletes) doomWith(result, object);
        else plans.delete(keyOf(object));
        isChanged ||= !deletes;
      }
    }
    deleted = deleted.concat(
      gone
        .filter(({ isDestructive, isLeft }) => isDestructive && !isLeft)
        .map(({ kind, object }) => ({ ...object, spec: checkSpec(kind, object.spec).spec })),
    );
    for (const { object } of gone) {
      objects.set(keyOf(object), undefined);
      goneUids.add(object.metadata.uid);
    }
    const owners = new Map(gone.map((owner) => [owner.object.metadata.uid, owner]));
    for (const object of await runScript(
      neighboursOf(gone, kinds),
      pretending(runtime.io, new Map(objects)),
    )) {
      const uids = object.metadata.ownerReferences?.map(({ uid }) => uid) ?? [];
      const [owner] = uids.flatMap((uid) => owners.get(uid) ?? []);
      if (owner && uids.every((uid) => goneUids.has(uid))) doomWith(owner, object);
    }
    isMoving = isChanged || gone.length > 0 || doomed.size > doomedBefore;
    if (isMoving) continue;
    // A deletion that takes its time, such as a cluster's, ends too, and others may be waiting for that.
    const slow = [...plans].filter(([key, { isDestructive }]) => isDestructive && objects.get(key));
    for (const [key] of slow) objects.set(key, undefined);
    isMoving = slow.length > 0;
  }

  // An owner that deletes nothing itself is as destructive as what the garbage collector takes after it.
  for (const { deletedWith, isDestructive } of [...plans.values()].toReversed()) {
    const owner = deletedWith && plans.get(keyOf(deletedWith));
    if (owner && isDestructive) owner.isDestructive = true;
  }
  return [...plans.values()];
}

/** Whatever waits may be waiting for another of the deletions, so it is asked again. */
function isSettled(plan: PlannedObject | undefined): boolean {
  return plan !== undefined && (plan.state !== 'deleting' || letsGo(plan) || plan.isDestructive === true);
}

function letsGo({ state, verdict }: PlannedObject): boolean {
  return state === 'skipped' || (state === 'deleting' && verdict?.state === 'ready');
}

/** All that these objects could own. */
function* neighboursOf(owners: readonly Subject[], kinds: readonly ServedKind[]): Reads<KubeObject[]> {
  const lists: KubeObject[][] = [];
  for (const { resource, provider } of kinds) {
    const namespaces = owners
      .filter(({ kind }) => kind.provider === provider)
      .map(({ object }) => object.metadata.namespace);
    for (const namespace of new Set(namespaces)) lists.push(yield* list(resource, { namespace }));
  }
  return lists.flat();
}

/** As a merge patch would leave it. */
function withMetadata(object: AnyObject, patch: Partial<AnyObject['metadata']> = {}): AnyObject {
  const { labels, annotations } = object.metadata;
  const { ownerReferences = object.metadata.ownerReferences } = patch;
  const maps = { labels: merged(labels, patch.labels), annotations: merged(annotations, patch.annotations) };
  return { ...object, metadata: { ...object.metadata, ...maps, ownerReferences: ownerReferences ?? [] } };
}
