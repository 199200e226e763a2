import { memberOf, objectIn, sameJson } from '../../../data/json.ts';
import { patch } from '../../../sdk/kube/client.ts';
import { groupOf, isA, SECRETS, titleOf, type KubeObject, type Manifest } from '../../../sdk/kube/objects.ts';
import { emitEvent, type Script } from '../../../sdk/requests.ts';
import { asStored } from './compare.ts';
import { keyOf } from './diff.ts';
import { readRevision, type Place, type Revision } from './history.ts';
import { isKept, KEEP } from './manifest.ts';
import { belongsTo, readObjects, type ReleaseObject } from './objects.ts';
import { despiteConflicts } from './preserve.ts';
import { decodeRecord } from './record.ts';
import { amend } from './upkeep.ts';

// A rollback brings objects back, and not what was stored in them.

const CLAIM = 'PersistentVolumeClaim';
const STORES = [CLAIM, 'PersistentVolume', 'Namespace', 'CustomResourceDefinition'];
/** Kubernetes' own API groups, except those of volume snapshots. */
const BUILT_IN = /^[^.]*$|(?<!snapshot\.storage)\.k8s\.io$/;

/** Nothing could make again what goes with one of these. */
export function isStore({ kind }: Manifest): boolean {
  return STORES.includes(kind);
}

/** Otherwise a StatefulSet's claims outlive it. */
export function deletesClaims({ spec }: Manifest | KubeObject, when: 'whenScaled' | 'whenDeleted'): boolean {
  return memberOf(memberOf(spec, 'persistentVolumeClaimRetentionPolicy'), when) === 'Delete';
}

/** Whether the object holds, or stands for, more than its manifest would bring back. */
export function isIrreplaceable({ manifest, live }: ReleaseObject): boolean {
  if (isA(manifest, SECRETS))
    return !sameJson(objectIn(asStored(manifest).data), objectIn(memberOf(live, 'data')));
  // A database or a queue, for all that Hawser knows. One that no controller serves is a setting, such as a route.
  const isServed =
    Object.keys(objectIn(live?.status)).length > 0 || Boolean(live?.metadata.finalizers?.length);
  return isStore(manifest) || (isServed && !BUILT_IN.test(groupOf(manifest)));
}

/** For a rollback. A Secret may have the only copy of the password to a store that is kept. */
export function mayHoldData(object: ReleaseObject): boolean {
  return isA(object.manifest, SECRETS) || isIrreplaceable(object);
}

/** Those of `listed` that `next` lacks. */
export function leaving(
  { namespace }: Place,
  listed: readonly Manifest[],
  next: readonly Manifest[],
): Manifest[] {
  const staying = new Set(next.map((one) => keyOf(one, namespace)));
  return listed.filter((one) => !staying.has(keyOf(one, namespace)));
}

/** Marks those that are worth it, so that Helm leaves them. */
export function* keep(
  place: Place,
  manifests: readonly Manifest[],
  isWorthIt: (object: ReleaseObject) => boolean,
): Script<void> {
  function* mark(manifest: Manifest): Script<void> {
    for (const { resource, live } of (yield* readObjects(place, [manifest])).filter(isWorthIt)) {
      if (!resource || !live || !belongsTo(place, live) || isKept(live)) continue;
      yield* patch(resource, live, { metadata: { annotations: KEEP } }, { as: place.as });
      const message = `${titleOf(manifest)} leaves release ${place.release}, and is kept for the data in it. Delete it once that is not needed`;
      yield* emitEvent({ type: 'Warning', reason: 'Retained', message });
    }
  }
  for (const manifest of manifests) yield* despiteConflicts(() => mark(manifest));
}

/** Gives a revision's claims the size that they have now. Kubernetes shrinks none, so no rollback would succeed. */
export function* keepClaimSizes(place: Place, revision: Revision): Script<Revision> {
  const secret = yield* readRevision(place, revision);
  const claims = decodeRecord(secret).objects.filter(({ kind }) => kind === CLAIM);
  const found = yield* readObjects(place, claims);
  const resized = claims.flatMap((claim, index) => {
    const size = requestsOf(found[index]?.live).storage;
    if (size === undefined || size === requestsOf(claim).storage) return [];
    const copy = structuredClone(claim);
    requestsOf(copy).storage = size;
    return [{ claim, copy }];
  });
  const [drop, add] = [resized.map(({ claim }) => claim), resized.map(({ copy }) => copy)];
  return yield* amend(place, secret, { drop, add });
}

function requestsOf(claim: Manifest | KubeObject | undefined): Record<string, unknown> {
  return objectIn(objectIn(objectIn(claim?.spec).resources).requests);
}
