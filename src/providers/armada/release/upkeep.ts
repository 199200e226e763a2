import { patch, remove } from '../../../sdk/kube/client.ts';
import { SECRETS, type Manifest, type Secret } from '../../../sdk/kube/objects.ts';
import type { Reads, Script } from '../../../sdk/requests.ts';
import {
  isUnfinished,
  latestTries,
  readRecord,
  readRevision,
  revisionOf,
  type Place,
  type Revision,
} from './history.ts';
import { hasResourcePolicy, isKept, KEEP, type Amendment } from './manifest.ts';
import { belongsTo, nameOnly, readObjects, takenBy, type ReleaseObject } from './objects.ts';
import { amended, decodeRecord, type ReleaseRecord } from './record.ts';

// Helm deletes by one revision's list of objects: whoever has them now, and whatever other revisions made.

/**
 * Strikes from a revision's list what another release has taken, and adds `strays` to it.
 * Returns the objects that were on it and still are.
 */
export function* correctList(
  place: Place,
  revision: Revision,
  strays: readonly ReleaseObject[] = [],
): Script<ReleaseObject[]> {
  const secret = yield* readRevision(place, revision);
  const listed = decodeRecord(secret).objects;
  const objects = yield* readObjects(place, listed);
  const drop = listed.filter((_, index) => takenBy(place, objects[index]?.live));
  const add = strays.map(({ manifest }) => nameOnly(manifest));
  yield* amend(place, secret, { drop, add });
  return objects.filter(({ live }) => !takenBy(place, live));
}

/** An uninstall asks only the list what to keep, so this copies there what the live objects say. */
export function* listKept(place: Place, revision: Revision): Script<Revision> {
  const secret = yield* readRevision(place, revision);
  const { objects, kept } = decodeRecord(secret);
  const listed = objects.filter((one) => !kept.includes(one));
  const found = yield* readObjects(place, listed);
  const drop = listed.filter((_, index) => isKept(found[index]?.live));
  const add = drop.map(({ metadata, ...rest }) => ({
    ...rest,
    metadata: { ...metadata, annotations: { ...metadata.annotations, ...KEEP } },
  }));
  return yield* amend(place, secret, { drop, add });
}

/** Returns the revision as it is then. */
export function* amend(place: Place, secret: Secret, amendment: Amendment): Script<Revision> {
  if (amendment.drop.length + amendment.add.length === 0) return revisionOf(secret);
  return revisionOf(yield* patch(SECRETS, secret, amended(secret, amendment), { as: place.as }));
}

/** What `record` lists and `other` does not, if it is still the release's, kept or not. */
export function* onlyIn(place: Place, record: ReleaseRecord, other: ReleaseRecord): Reads<ReleaseObject[]> {
  return yield* unlisted(place, [record], [other], []);
}

/** What these records list and `others` do not, if it is still the release's and nobody asks to keep it. */
export function* straysOf(
  place: Place,
  records: readonly ReleaseRecord[],
  others: readonly Pick<ReleaseRecord, 'objects' | 'unread'>[],
): Reads<ReleaseObject[]> {
  const kept = records.flatMap((record) => record.kept);
  return (yield* unlisted(place, records, others, kept)).filter(({ live }) => !hasResourcePolicy(live));
}

function* unlisted(
  place: Place,
  records: readonly ReleaseRecord[],
  others: readonly Pick<ReleaseRecord, 'objects' | 'unread'>[],
  except: readonly Manifest[],
): Reads<ReleaseObject[]> {
  if (others.some(({ unread }) => unread.length > 0)) return [];
  // Without the group and namespace, which two revisions may spell differently for one object.
  const keyOf = ({ kind, metadata }: Manifest): string => `${kind}/${metadata.name}`;
  const spared = new Set([...others.flatMap(({ objects }) => objects), ...except].map(keyOf));
  const rest = records.flatMap(({ objects }) => objects).filter((one) => !spared.has(keyOf(one)));
  const distinct = new Map(rest.map((one) => [`${one.metadata.namespace}/${keyOf(one)}`, one]));
  return (yield* readObjects(place, [...distinct.values()])).filter(({ live }) => belongsTo(place, live));
}

/** What an uninstall would miss, since the latest revision does not list it. */
export function* missedByUninstall(place: Place, history: readonly Revision[]): Reads<ReleaseObject[]> {
  if (!history.some(isUnfinished)) return [];
  const latest = yield* readRecords(place, history.slice(0, 1));
  const tries = latestTries(history);
  const deployed = history.filter(({ status }) => status === 'deployed');
  const recent = [...tries, ...deployed].filter((one) => one !== history[0]);
  const strays = yield* straysOf(place, yield* readRecords(place, recent), latest);

  const older = history.slice(1).filter((one) => isUnfinished(one) && !tries.includes(one));
  if (older.length === 0) return strays;
  // What a finished revision listed and is still there, an upgrade has left on purpose.
  const rest = yield* readRecords(
    place,
    history.filter((one) => !older.includes(one)),
  );
  return [...strays, ...(yield* straysOf(place, yield* readRecords(place, older), rest))];
}

export function* readRecords(place: Place, revisions: readonly Revision[]): Reads<ReleaseRecord[]> {
  const records: ReleaseRecord[] = [];
  for (const revision of revisions) records.push(yield* readRecord(place, revision));
  return records;
}

/** Failed revisions that a later try of the same inputs has made redundant. */
export function repeats(history: readonly Revision[]): Revision[] {
  const tries = latestTries(history);
  return tries.filter(
    ({ digest, byHand }, index) => !byHand && tries.slice(0, index).some((later) => later.digest === digest),
  );
}

/** Deletes `count` of these revisions, or all: the failed ones first, and of those the oldest. */
export function* prune(place: Place, revisions: readonly Revision[], count: number): Script<void> {
  const inOrder = revisions.toReversed().sort((a, b) => Number(isUnfinished(b)) - Number(isUnfinished(a)));
  for (const { secret } of inOrder.slice(0, Math.max(count, 0)))
    yield* remove(SECRETS, secret, { as: place.as });
}
