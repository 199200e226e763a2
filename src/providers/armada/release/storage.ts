import { objectIn } from '../../../data/json.ts';
import { patch } from '../../../sdk/kube/client.ts';
import { titleOf, type KubeObject, type Manifest } from '../../../sdk/kube/objects.ts';
import { emitEvent, type Script } from '../../../sdk/requests.ts';
import { keyOf } from './diff.ts';
import { readRevision, type Place, type Revision } from './history.ts';
import { isKept, KEEP } from './manifest.ts';
import { belongsTo, readObjects } from './objects.ts';
import { despiteConflicts } from './preserve.ts';
import { decodeRecord } from './record.ts';
import { amend } from './upkeep.ts';

// A rollback brings objects back, and not what was stored in them.

const CLAIM = 'PersistentVolumeClaim';
const STORES = [CLAIM, 'PersistentVolume', 'Namespace', 'CustomResourceDefinition'];

/** Nothing could make again what goes with one of these. */
export function isStore({ kind }: Manifest): boolean {
  return STORES.includes(kind);
}

/** Marks the stores among `listed` that `next` lacks, so that Helm leaves them on its way there. */
export function* keepStores(
  place: Place,
  listed: readonly Manifest[],
  next: readonly Manifest[],
): Script<void> {
  const staying = new Set(next.map((one) => keyOf(one, place.namespace)));
  for (const store of listed.filter((one) => isStore(one) && !staying.has(keyOf(one, place.namespace))))
    yield* despiteConflicts(() => keep(place, store));
}

function* keep(place: Place, store: Manifest): Script<void> {
  for (const { resource, live } of yield* readObjects(place, [store])) {
    if (!resource || !live || !belongsTo(place, live) || isKept(live)) continue;
    yield* patch(resource, live, { metadata: { annotations: KEEP } }, { as: place.as });
    const message = `${titleOf(store)} leaves release ${place.release}, and is kept for the data in it. Delete it once that is not needed`;
    yield* emitEvent({ type: 'Warning', reason: 'Retained', message });
  }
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
