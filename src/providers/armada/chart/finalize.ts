import type { Decision } from '../../../engine/kind.ts';
import { get, KubeRefusal, remove } from '../../../engine/kube.ts';
import { LEASES } from '../../../engine/lease.ts';
import { NAMESPACES, SECRETS, titleOf } from '../../../engine/objects.ts';
import type { Reads } from '../../../engine/requests.ts';
import { failed, ready, waiting } from '../../../engine/verdict.ts';
import type { Options } from '../settings.ts';
import { holdRemoval, sparedBecause } from '../order/removal.ts';
import { Site } from '../order/site.ts';
import { readObjects } from '../release/objects.ts';
import type { ReleaseObject } from '../release/objects.ts';
import { pollAfter } from '../status.ts';
import type { Status } from '../status.ts';
import { attempt, whileRunning } from './attempts.ts';
import type { Context } from './observe.ts';
import { readRelease, rememberedPlace, wantedPlace } from './place.ts';
import type { Release } from './place.ts';
import { describe, uninstall } from './runs.ts';
import { timeouts } from './spec.ts';
import type { ChartSnapshot } from './spec.ts';

export function* finalize(snapshot: ChartSnapshot, { options, records }: Context): Reads<Decision<Status>> {
  const { object, now } = snapshot;
  const release = yield* reachableRelease(snapshot, options);
  if (!release) return { verdict: ready() };
  const { place, latest, lock } = release;
  const isOurs = latest?.owner === object.metadata.uid;
  if (lock.held && (isOurs || lock.attempt?.owner === object.metadata.uid))
    return { verdict: whileRunning(lock, snapshot) };
  if (!isOurs) return forget(snapshot, { ...release, history: [] });

  const record = yield* records.read(place, latest);
  if (latest.status !== 'uninstalled') {
    const site = yield* Site.read(object.metadata.namespace, options);
    const spared = sparedBecause(object, site, options);
    if (spared) {
      const summary = `leave ${describe(place)} installed, since ${spared}`;
      return { verdict: ready(), actions: [{ summary, event: 'Retained', *run() {} }] };
    }
    const verdict = holdRemoval(object, site, now, options);
    return verdict ? { verdict } : attempt(uninstall(object, release, record), release, snapshot, options);
  }

  const remaining = (yield* readObjects(place, record.objects)).find((one) =>
    isStillToGo(one, place.release),
  );
  if (!remaining) return { ...forget(snapshot, release), status: {} };
  const seconds = timeouts(object.spec).uninstall;
  const what = `${titleOf(remaining.manifest)} is still there`;
  const retryAfter = pollAfter(record.deletedAt, now);
  const isOverdue = now - record.deletedAt >= seconds * 1000;
  return {
    verdict: isOverdue
      ? failed('UninstallError', `After ${seconds} s, ${what}`, retryAfter)
      : waiting('Uninstalling', what, retryAfter),
  };
}

/** Undefined when this object cannot have left a release. */
function* reachableRelease(snapshot: ChartSnapshot, options: Options): Reads<Release | undefined> {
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

function isStillToGo({ manifest, live }: ReleaseObject, release: string): boolean {
  const isKept = manifest.metadata.annotations?.['helm.sh/resource-policy']?.trim().toLowerCase() === 'keep';
  return !isKept && live?.metadata.annotations?.['meta.helm.sh/release-name'] === release;
}

/** Removes the last traces: the history, and the note of a failed run. */
function forget({ object }: ChartSnapshot, { place, history, lock }: Release): Decision<Status> {
  const note = lock.attempt?.owner === object.metadata.uid ? lock.lease : undefined;
  const verdict = ready('Uninstalled', `Release ${place.release} is uninstalled`);
  if (history.length === 0 && !note) return { verdict };
  const action = {
    summary: `remove the records of ${describe(place)}`,
    *run() {
      if (note) yield* remove(LEASES, note, { unchanged: true });
      // Oldest first: should this stop half way, the latest still says that the release is uninstalled.
      for (const { secret } of history.toReversed()) yield* remove(SECRETS, secret, { as: place.as });
    },
  };
  return { verdict, actions: [action] };
}
