import Type, { type Static, type TSchema } from 'typebox';
import { canonicalJson, isObject, tryParseJson, type Json, type JsonObject } from '../data/json.ts';
import { unlessEmpty } from '../data/lists.ts';
import type { KubeObject } from './kube/objects.ts';
import type { Reason } from './reasons.ts';
import { mapOf, validatorOf } from './validator.ts';
import { Problem, stall } from './verdict.ts';

export const MEMORY_ANNOTATION = 'state.hawser.dev/memory';
export const ADOPT_ANNOTATION = 'hawser.dev/adopt';
const VERSION = 1;

/** What must outlast a call. It lives in an annotation, since a status can be dropped or overwritten. */
export interface Memory<Facts = JsonObject> {
  /** It was written under another uid, so this object is a copy or a restored backup. */
  inherited: boolean;
  /** The external resource's id, where the upstream chooses it. An inherited one gives no rights. */
  id?: string;
  /** Whatever else the kind needs. Never a secret. */
  facts: Facts;
  claims: Record<string, ClaimRecord>;
  ledger?: Ledger;
  setback?: Setback;
}

export type FactsOf<Schema extends TSchema> = TSchema extends Schema ? JsonObject : Static<Schema>;

const ClaimRecord = Type.Object({
  state: Type.Enum(['open', 'done', 'refused']),
  nonce: Type.String(),
  /** Milliseconds since the epoch, as is `notBefore`. */
  at: Type.Number(),
  subject: Type.Optional(Type.String()),
  notBefore: Type.Optional(Type.Number()),
  refusals: Type.Optional(Type.Number()),
  /** What the refusal said, to repeat until `notBefore`. */
  refusal: Type.Optional(
    Type.Object({
      reason: Type.Unsafe<Reason>(Type.String()),
      message: Type.String(),
      stalls: Type.Optional(Type.Boolean()),
    }),
  ),
});
export type ClaimRecord = Static<typeof ClaimRecord>;

/** Digests by field path. */
const Ledger = Type.Object({
  /** Absent until the resource was seen. The desired value, then the upstream's spelling of it if that differs. */
  applied: Type.Optional(mapOf(Type.Array(Type.String()))),
  /** Values sent, or about to be, that no read has confirmed. */
  pending: Type.Optional(mapOf(Type.Array(Type.String()))),
});
export type Ledger = Static<typeof Ledger>;

/** Writes that the upstream accepted, and did not show afterwards. */
const Setback = Type.Object({
  /** A digest of each difference that outlasted them. */
  differences: Type.Array(Type.String()),
  tries: Type.Number(),
  /** Milliseconds since the epoch. */
  notBefore: Type.Number(),
});
export type Setback = Static<typeof Setback>;

/** It is checked when read, since anyone who may edit the object may edit the annotation. */
const Stored = Type.Object({
  version: Type.Literal(VERSION),
  uid: Type.String(),
  id: Type.Optional(Type.String()),
  facts: Type.Optional(Type.Unsafe<JsonObject>({ type: 'object' })),
  claims: Type.Optional(mapOf(ClaimRecord)),
  ledger: Type.Optional(Ledger),
  setback: Type.Optional(Setback),
});

export interface MemoryChange {
  /** Null forgets, here and in `facts`. */
  id?: string | null;
  facts?: Record<string, Json | undefined>;
  /** Closes a claim whose result was found, or forgets it so that the call can be made again. */
  claims?: Record<string, 'done' | 'forget'>;
}

export const BLANK_MEMORY: Memory = { inherited: false, facts: {}, claims: {} };

/** @param schema of the facts. They are not checked without it. */
export function readMemory<Facts extends TSchema>(object: KubeObject, schema?: Facts): Memory<FactsOf<Facts>>;
export function readMemory(object: KubeObject, schema?: TSchema): Memory {
  const text = object.metadata.annotations?.[MEMORY_ANNOTATION];
  if (text === undefined) return BLANK_MEMORY;
  const record = tryParseJson(text);
  if (!validatorOf(Stored)(record) || (schema && !validatorOf(schema)(record.facts ?? {}))) {
    const newer = isObject(record) && typeof record.version === 'number' && record.version > VERSION;
    const fault = newer ? 'is from a newer Hawser; upgrade again' : 'is damaged; restore it from a backup';
    throw stall('UnreadableMemory', `Annotation ${MEMORY_ANNOTATION} ${fault}`);
  }
  const { id, facts = {}, claims = {}, ledger, setback } = record;
  return { inherited: record.uid !== object.metadata.uid, id, facts, claims, ledger, setback };
}

/** The annotation's text, or undefined when there is nothing to remember. */
export function writeMemory(
  { id, facts, claims, ledger, setback }: Memory,
  { metadata }: KubeObject,
): string | undefined {
  // A copy can then tell an annotation that came along from one that was given to it.
  const adopt = metadata.annotations?.[ADOPT_ANNOTATION] ?? (id === undefined ? undefined : '');
  const record = { id, adopt, facts: unlessEmpty(facts), claims: unlessEmpty(claims), ledger, setback };
  if (Object.values(record).every((value) => value === undefined)) return undefined;
  return canonicalJson({ version: VERSION, uid: metadata.uid, ...record });
}

export function changeMemory(memory: Memory, change: MemoryChange): Memory {
  const facts = { ...memory.facts };
  for (const [name, value] of Object.entries(change.facts ?? {})) {
    if (value === null) delete facts[name];
    else if (value !== undefined) facts[name] = value;
  }
  const claims = { ...memory.claims };
  for (const [key, outcome] of Object.entries(change.claims ?? {})) {
    const claim = claims[key];
    if (outcome === 'forget') delete claims[key];
    else if (claim) claims[key] = { state: 'done', nonce: claim.nonce, at: claim.at, subject: claim.subject };
  }
  return { ...memory, id: change.id === null ? undefined : (change.id ?? memory.id), facts, claims };
}

/** Another object's memory. One that cannot be read gives that object no rights, and stalls nobody else. */
export function memoryOf(object: KubeObject, facts?: TSchema): Memory {
  try {
    return readMemory(object, facts);
  } catch (error) {
    if (error instanceof Problem) return { ...BLANK_MEMORY, inherited: true };
    throw error;
  }
}
