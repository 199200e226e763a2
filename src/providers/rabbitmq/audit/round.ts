import { hash } from 'node:crypto';
import { canonicalJson, stringifyJson } from '../../../data/json.ts';
import type { AnyKind, Snapshot } from '../../../sdk/kind.ts';
import { get, list } from '../../../sdk/kube/client.ts';
import { isA } from '../../../sdk/kube/objects.ts';
import { readClock, type Reads } from '../../../sdk/requests.ts';
import { giveWay } from '../../../sdk/turns.ts';
import { Unchanged } from '../api.ts';
import { migrationOf } from '../kinds/queue-migration/record.ts';
import { findDeclarations, type Declarer, type Reader } from './declarations.ts';
import { auditable, migrationParts, withoutMigrations } from './exemptions.ts';
import { judge } from './findings.ts';
import { readBroker, type Reading } from './read.ts';
import { summaryOf, type AuditSpec, type Summary } from './status.ts';
import { listThings, sees, type Thing, type View } from './things.ts';
import { differsByExport, TIME_TO_ACT, wakeFor, type Suspect, type Wake } from './wakes.ts';

/** What a replica knows from an audit's last round. It is a cache: without it, a round lists and compares all. */
export interface Round {
  /** Of the whole export. */
  digest: string;
  /** A digest of each resource, by key. These cover secrets, so they are never stored. */
  digests: Map<string, string>;
  /** The objects that name each resource. */
  declared: Map<string, ObjectName[]>;
  /** The parts of the migrations that were under way at that list. */
  parts: string[];
  listedAt: number;
  /** The keys to look at again, whether or not their resources change. */
  doubts: Set<string>;
  /** How often each key has had a wake since its resource last changed. */
  tries: Map<string, number>;
  /** After a crowd was woken: how many declared resources had changed since, when that last grew. */
  repairs?: { count: number; at: number };
  summary: Summary;
  /** Until then, the export is read a vhost at a time. */
  byVhostUntil: number;
}

interface ObjectName {
  kind: AnyKind;
  namespace: string;
  name: string;
  uid: string;
}

export interface Auditor {
  snapshot: Snapshot<AuditSpec>;
  reader: Reader;
  kinds: readonly AnyKind[];
  last: Round | undefined;
  /** The objects are to be listed, whatever has changed. */
  isListDue: boolean;
  /** They were, in an earlier look of this round. */
  listed?: Declarer[];
}

export interface Look {
  round: Round;
  wakes: Wake[];
  /** Milliseconds that the broker took. */
  cost: number;
}

/** So many objects are read one by one, and so many are put through their own check, in a round. */
const FEW = 50;
/** A resource that is deleted again between its repair and the next export looks as if it never came back. */
const MAX_TRIES = 3;
const BY_VHOST_TIME = 10 * 60_000;
const LIMIT = { entries: 50_000, characters: 16 * 2 ** 20 };
/** All that is kept of a listed object. */
const KEPT = [
  ...['name', 'namespace', 'uid', 'resourceVersion', 'generation', 'deletionTimestamp', 'annotations'].map(
    (key) => `metadata.${key}`,
  ),
  ...['accessedBroker', 'accessedBrokerProof', 'username', 'credentials', 'drift'].map(
    (key) => `status.${key}`,
  ),
  'metadata.finalizers',
  'status.conditions',
  'spec',
];

const digestOf = (text: string): string => hash('sha256', text, 'base64');

/** Reads the broker once, and asks Kubernetes only as much as what has changed calls for. */
export function* look(auditor: Auditor): Reads<Look> {
  const { snapshot, reader, kinds, last, isListDue } = auditor;
  const {
    now,
    object: { spec },
  } = snapshot;
  const vhosts = spec.vhosts?.length ? spec.vhosts : undefined;
  const wasByVhost = now < (last?.byVhostUntil ?? 0);
  const startedAt = yield* readClock();
  const atRest = last && !isListDue && last.doubts.size === 0 ? last : undefined;
  let reading: Reading;
  try {
    const options = { vhosts, isByVhost: wasByVhost, limit: LIMIT, unless: atRest?.digest };
    reading = yield* readBroker(reader.broker, options);
  } catch (error) {
    if (!atRest || !(error instanceof Unchanged)) throw error;
    return { round: atRest, wakes: [], cost: (yield* readClock()) - startedAt };
  }
  const cost = (yield* readClock()) - startedAt;
  const digest = reading.etag ?? digestOf(stringifyJson(reading));
  const byVhostUntil = wasByVhost ? (last?.byVhostUntil ?? 0) : reading.isByVhost ? now + BY_VHOST_TIME : 0;
  if (digest === atRest?.digest) return { round: { ...atRest, byVhostUntil }, wakes: [], cost };

  const view: View = { broker: reader.broker, reference: spec.rabbitmqClusterReference, reading, vhosts };
  const things = yield* listThings(kinds, view);
  const before = last && (yield* digestsOf(things, last.declared));
  const changed = last && before ? changedKeys(last.digests, before) : new Set<string>();
  if (last?.repairs) {
    // While the crowd's repairs go on, a list would only slow them, and wake those again that wait their turn.
    const count = [...changed].filter((key) => last.declared.has(key)).length;
    const repairs = count > last.repairs.count + FEW ? { count, at: now } : last.repairs;
    if (now - repairs.at < TIME_TO_ACT) return { round: { ...last, repairs, byVhostUntil }, wakes: [], cost };
  }
  const some = last && !isListDue ? yield* readSome(last, changed) : undefined;
  const objects = some ?? (yield* readAll(auditor, view));
  const declared = some && last ? last.declared : namesOf(objects, kinds);
  const parts =
    some && last
      ? last.parts
      : migrationParts(things, [...objects.values()].flat(), (one) => !!migrationOf(one));
  // A migration may have ended between the export and the list.
  const lasting = withoutMigrations(things, [...parts, ...(last?.parts ?? [])]);

  const judgement = yield* judge(lasting, ({ key }) => declared.has(key));
  const unnamed = auditable(lasting, declared).filter(({ key }) => !declared.has(key));
  const undeclared = unnamed.filter(({ key }) => !last?.declared.has(key));
  const { wakes, doubts, tries } = yield* findWakes(auditor, objects, things, changed);
  // A resource may have gone with its object since the export, which only the next one can tell.
  for (const { key } of unnamed) if (last?.declared.has(key)) doubts.add(key);
  const round = {
    digest,
    digests: some && before ? before : yield* digestsOf(things, declared),
    declared,
    parts,
    listedAt: some && last ? last.listedAt : now,
    doubts,
    tries,
    summary: summaryOf(spec, undeclared, judgement, reading),
    byVhostUntil,
  };
  return { round, wakes, cost };
}

/** Clients' temporary queues come and go all the time, which must cost no request. */
function* digestsOf(things: Map<string, Thing>, declared: Round['declared']): Reads<Round['digests']> {
  const digests = new Map<string, string>();
  for (const { key, spec, secrets, isExempt } of things.values()) {
    if (isExempt && !declared.has(key)) continue;
    yield* giveWay(digests.size);
    digests.set(key, digestOf(canonicalJson([spec, secrets])));
  }
  return digests;
}

function changedKeys(before: Round['digests'], after: Round['digests']): Set<string> {
  return new Set([...before.keys(), ...after.keys()].filter((key) => before.get(key) !== after.get(key)));
}

/** The objects of a few keys. Undefined where only a list can tell who declares what. */
function* readSome(
  { declared, doubts }: Round,
  changed: Set<string>,
): Reads<Map<string, Declarer[]> | undefined> {
  if (changed.size > FEW || [...changed].some((key) => !declared.has(key))) return undefined;
  const objects = new Map<string, Declarer[]>();
  for (const key of new Set([...changed, ...[...doubts].slice(0, FEW)])) {
    const names = declared.get(key) ?? [];
    if (names.length > FEW) return undefined;
    const found: Declarer[] = [];
    for (const { kind, namespace, name, uid } of names) {
      const object = yield* get<Declarer>(kind.resource, namespace, name);
      if (object?.metadata.uid !== uid) return undefined;
      found.push(object);
    }
    objects.set(key, found);
  }
  return objects;
}

function* readAll(auditor: Auditor, view: View): Reads<Map<string, Declarer[]>> {
  if (!auditor.listed) {
    const lists: Declarer[][] = [];
    for (const { resource } of auditor.kinds) lists.push(yield* list<Declarer>(resource, { keep: KEPT }));
    auditor.listed = lists.flat();
  }
  const objects = new Map<string, Declarer[]>();
  for (const [identity, object] of yield* findDeclarations(auditor.reader, auditor.listed)) {
    if (sees(view, identity) && !objects.get(identity.key)?.push(object)) objects.set(identity.key, [object]);
  }
  return objects;
}

function namesOf(objects: Map<string, Declarer[]>, kinds: readonly AnyKind[]): Round['declared'] {
  const nameOf = (object: Declarer): ObjectName[] => {
    const { namespace, name, uid } = object.metadata;
    return kinds
      .filter(({ resource }) => isA(object, resource))
      .map((kind) => ({ kind, namespace, name, uid }));
  };
  return new Map([...objects].map(([key, named]) => [key, named.flatMap(nameOf)]));
}

function* findWakes(
  { snapshot, reader, kinds, last }: Auditor,
  objects: Map<string, Declarer[]>,
  things: Map<string, Thing>,
  changed: Set<string>,
): Reads<Pick<Round, 'doubts' | 'tries'> & { wakes: Wake[] }> {
  const { namespaces } = reader.options;
  const doubts = new Set(
    [...(last?.doubts ?? [])].filter((key) => !objects.has(key) && last?.declared.has(key)),
  );
  const tries = new Map([...(last?.tries ?? [])].filter(([key]) => !changed.has(key)));
  const wakes: Wake[] = [];
  let checks = 0;
  // What has just changed goes before what a fresh replica has yet to get through.
  for (const [index, key] of [...new Set([...changed, ...objects.keys()])].entries()) {
    yield* giveWay(index);
    const hasChanged = changed.has(key);
    for (const object of (tries.get(key) ?? 0) < MAX_TRIES ? (objects.get(key) ?? []) : []) {
      const kind = kinds.find(({ resource }) => isA(object, resource));
      if (!kind || (namespaces.length > 0 && !namespaces.includes(object.metadata.namespace))) continue;
      const suspect: Suspect = { key, kind, object, thing: things.get(key), hasChanged };
      const differs = differsByExport(suspect);
      const isCostly = differs === undefined;
      if (isCostly && last && !hasChanged && !last.doubts.has(key)) continue;
      const wake = isCostly && ++checks > FEW ? 'later' : yield* wakeFor(suspect, differs, snapshot);
      if (wake === 'later') doubts.add(key);
      else if (wake) wakes.push(wake);
    }
  }
  // Many are still in Metacontroller's queue at the next round.
  for (const { key } of wakes.length <= FEW ? wakes : []) doubts.add(key);
  for (const key of new Set(wakes.map((one) => one.key))) tries.set(key, (tries.get(key) ?? 0) + 1);
  return { wakes, doubts, tries };
}
