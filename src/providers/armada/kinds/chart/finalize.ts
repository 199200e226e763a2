import { listSome } from '../../../../data/words.ts';
import { lossOf, type Action, type Decision, type Loss } from '../../../../sdk/kind.ts';
import { get, KubeRefusal, remove } from '../../../../sdk/kube/client.ts';
import { findCondition } from '../../../../sdk/kube/conditions.ts';
import { LEASES } from '../../../../sdk/kube/lease.ts';
import {
  nameOf,
  NAMESPACES,
  SECRETS,
  titleOf,
  type KubeObject,
  type Manifest,
} from '../../../../sdk/kube/objects.ts';
import { emitEvent, type Event, type Reads } from '../../../../sdk/requests.ts';
import type { Report } from '../../../../sdk/status.ts';
import { failed, ready, waiting } from '../../../../sdk/verdict.ts';
import { describe } from '../../release/history.ts';
import { isKept } from '../../release/manifest.ts';
import { belongsTo, readObjects } from '../../release/objects.ts';
import type { ReleaseRecord } from '../../release/record.ts';
import { deletesClaims } from '../../release/storage.ts';
import { attempt, whileRunning } from '../../runs/attempts.ts';
import { uninstall } from '../../runs/runs.ts';
import type { Options } from '../../settings.ts';
import { HOOK_FAILED, pollAfter, type Status } from '../../status.ts';
import { holdRemoval, sparedBecause } from '../order/removal.ts';
import { Site } from '../order/site.ts';
import { findHeir } from './heirs.ts';
import type { Context } from './observe.ts';
import { readRelease, rememberedPlace, wantedPlace, type Release } from './place.ts';
import { timeouts, type ChartSnapshot } from './spec.ts';

export function* finalize(snapshot: ChartSnapshot, { options, records }: Context): Reads<Decision<Status>> {
  const { object, now } = snapshot;
  const release = yield* reachableRelease(snapshot, options);
  if (!release) return { verdict: ready() };
  const { place, latest, lock } = release;
  const isOurs = latest?.owner === object.metadata.uid;
  if (lock.held && (isOurs || lock.attempt?.owner === object.metadata.uid))
    return { verdict: whileRunning(lock, snapshot) };
  if (!isOurs) {
    // Someone has installed it anew since this chart's uninstall.
    const own = release.history.find(({ owner, byHand }) => owner === object.metadata.uid && !byHand);
    const record = own && (yield* records.read(place, own));
    if (record && record.deletedAt > 0) return conclude(snapshot, { ...release, history: [] }, record);
    // Under every policy: `delete` is no leave to uninstall what a person or another chart has installed.
    const isThere = latest !== undefined && latest.status !== 'uninstalled';
    return leave(snapshot, release, isThere ? 'it belongs to someone else' : undefined);
  }

  if (latest.status !== 'uninstalled') {
    const site = yield* Site.read(object.metadata.namespace, options);
    const spared = sparedBecause(object, site, options);
    if (spared) return leave(snapshot, release, spared);
    // Half a release is nothing to leave.
    const heir = latest.status !== 'uninstalling' && (yield* findHeir(object, place, options));
    if (heir) return leave(snapshot, release, `${nameOf(heir)} names the same release`);
    const verdict = !snapshot.dryRun && holdRemoval(object, site, now, options);
    if (verdict) return { verdict };
  }
  const record = yield* records.read(place, latest);
  const doomed = record.objects.filter((one) => !record.kept.includes(one));
  if (latest.status !== 'uninstalled') {
    const decision = attempt(uninstall(object, release, record), release, snapshot, options);
    if (!snapshot.dryRun) return decision;
    const going = (yield* readObjects(place, doomed)).filter(({ live }) => !isKept(live));
    return { ...decision, destroys: lossesOf(going.map(({ manifest }) => manifest)) };
  }

  const remaining = (yield* readObjects(place, doomed)).find(({ live }) => belongsTo(place, live));
  if (!remaining) return conclude(snapshot, release, record);
  const seconds = timeouts(object.spec).uninstall;
  const what = `${titleOf(remaining.manifest)} is still there`;
  const retryAfter = pollAfter(record.deletedAt, now);
  const isOverdue = now - record.deletedAt >= seconds * 1000;
  return {
    verdict: isOverdue
      ? failed('UninstallError', `After ${seconds} s, ${what}`, retryAfter)
      : waiting('Uninstalling', what, retryAfter),
    status: { release: undefined },
  };
}

interface Workload extends Manifest {
  spec?: {
    replicas?: number;
    ordinals?: { start?: number };
    volumeClaimTemplates?: Partial<Manifest>[];
  };
}

function lossesOf(doomed: readonly Workload[]): Loss[] {
  const claims = doomed.flatMap((object) => {
    const { kind, metadata, spec } = object;
    if (kind === 'PersistentVolumeClaim') return [metadata.name];
    if (kind !== 'StatefulSet' || !deletesClaims(object, 'whenDeleted')) return [];
    const [first, count] = [spec?.ordinals?.start ?? 0, spec?.replicas ?? 1];
    return (spec?.volumeClaimTemplates ?? []).flatMap((claim) =>
      Array.from(
        { length: count },
        (_, index) => `${claim.metadata?.name}-${metadata.name}-${first + index}`,
      ),
    );
  });
  return [{ what: 'objects', count: doomed.length }, lossOf('volume claims', claims)];
}

/** Whether the status tells of an uninstall, after which there is no release to retain. */
export function hasUninstalled({ status }: KubeObject<unknown, Partial<Status> & Report>): boolean {
  const reason = findCondition(status, 'Ready')?.reason;
  return reason === 'Uninstalling' || (reason === 'UninstallError' && !status?.release);
}

/** Undefined when this object cannot have left a release. */
export function* reachableRelease(snapshot: ChartSnapshot, options: Options): Reads<Release | undefined> {
  const remembered = rememberedPlace(snapshot, options);
  const place = remembered ?? wantedPlace(snapshot.object, options);
  try {
    return place && (yield* readRelease(place, options, snapshot.now));
  } catch (error) {
    if (!(error instanceof KubeRefusal) || error.status !== 403 || !place) throw error;
    if (!remembered && !snapshot.object.status?.release) return undefined;
    // A namespace that is being deleted takes the ServiceAccount's rights with it, and the release too.
    const namespace = yield* get(NAMESPACES, undefined, place.namespace, { metadataOnly: true });
    if (!namespace || namespace.metadata.deletionTimestamp) return undefined;
    throw error;
  }
}

/** Helm calls a release uninstalled although a `post-delete` hook has failed, and never runs that again. */
function conclude(
  snapshot: ChartSnapshot,
  release: Release,
  { kept, postDelete }: ReleaseRecord,
): Decision<Status> {
  const done = `The ${describe(release.place)} is uninstalled`;
  const stays = kept.length > 0 ? `, but for ${listSome(kept.map(titleOf))}, by helm.sh/resource-policy` : '';
  const events: Event[] = [{ type: 'Normal', reason: 'Deleted', message: done + stays }];
  const undone = postDelete.filter(({ passed }) => !passed).map(({ object }) => titleOf(object));
  if (undone.length === 0)
    return { verdict: ready('Uninstalled', done), actions: forget(snapshot, release, events), status: {} };

  const message = `${done}, but these post-delete hooks failed or did not run: ${listSome(undone)}`;
  events.push({ type: 'Warning', reason: HOOK_FAILED, message });
  return { verdict: ready(HOOK_FAILED, message), actions: forget(snapshot, release, events), status: {} };
}

function leave(snapshot: ChartSnapshot, release: Release, because: string | undefined): Decision<Status> {
  return {
    verdict: ready(),
    actions: forget(snapshot, { ...release, history: [] }, []),
    leaves: because && `The ${describe(release.place)} is left as it is, since ${because}`,
  };
}

/** Removes the last traces, which are the history and the note of a failed run, and tells how it ended. */
function forget(
  { object }: ChartSnapshot,
  { place, history, lock }: Release,
  events: Event[],
): Action<Status>[] {
  const note = lock.attempt?.owner === object.metadata.uid ? lock.lease : undefined;
  if (history.length === 0 && !note && events.length === 0) return [];
  const action = {
    summary: `remove the records of ${describe(place)}`,
    *run() {
      if (note) yield* remove(LEASES, note, { unchanged: true });
      // Oldest first: should this stop half way, the latest still says that the release is uninstalled.
      for (const { secret } of history.toReversed()) yield* remove(SECRETS, secret, { as: place.as });
      for (const event of events) yield* emitEvent(event);
    },
  };
  return [action];
}
