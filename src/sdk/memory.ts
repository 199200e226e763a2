import { Ajv, type ValidateFunction } from 'ajv';
import type { Static, TSchema } from 'typebox';
import { canonicalJson, isObject, tryParseJson, type Json, type JsonObject } from '../data/json.ts';
import { unlessEmpty } from '../data/lists.ts';
import type { KubeObject } from './kube/objects.ts';
import { Problem, stalled } from './verdict.ts';

export const MEMORY_ANNOTATION = 'state.hawser.dev/memory';
export const ADOPT_ANNOTATION = 'hawser.dev/adopt';
const VERSION = 1;

/** What must outlast a call. It lives in an annotation, since a status can be dropped or overwritten. */
export interface Memory<Facts = JsonObject> {
  /** It was written under another uid, so this object is a copy or a restored backup. */
  inherited: boolean;
  /** The outside thing's id, where the outside chooses it. An inherited one gives no rights. */
  id?: string;
  /** Whatever else the kind needs. Never a secret. */
  facts: Facts;
  claims: Record<string, ClaimRecord>;
  ledger?: Ledger;
  setback?: Setback;
}

export type FactsOf<Schema extends TSchema> = TSchema extends Schema ? JsonObject : Static<Schema>;

export interface ClaimRecord {
  state: 'open' | 'done' | 'refused';
  nonce: string;
  /** Milliseconds since the epoch, as is `notBefore`. */
  at: number;
  subject?: string;
  notBefore?: number;
  refusals?: number;
  /** What the refusal said, to repeat until `notBefore`. */
  refusal?: { reason: string; message: string; stalls?: boolean };
}

/** Digests by field path. */
export interface Ledger {
  /** Absent until the thing was seen. The desired value, then the outside's spelling of it if that differs. */
  applied?: Record<string, string[]>;
  /** Values sent, or about to be, that no read has confirmed. */
  pending?: Record<string, string[]>;
}

/** Writes that the outside accepted, and did not show afterwards. */
export interface Setback {
  /** A digest of each difference that outlasted them. */
  differences: string[];
  tries: number;
  /** Milliseconds since the epoch. */
  notBefore: number;
}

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
  if (
    !isObject(record) ||
    record.version !== VERSION ||
    !isWellFormed(record) ||
    (schema && !ajv().validate(schema, record.facts ?? {}))
  ) {
    const newer = isObject(record) && typeof record.version === 'number' && record.version > VERSION;
    const fault = newer ? 'is from a newer Hawser; upgrade again' : 'is damaged; restore it from a backup';
    throw new Problem(stalled('UnreadableMemory', `Annotation ${MEMORY_ANNOTATION} ${fault}`));
  }
  const { id, facts = {}, claims = {}, ledger, setback } = record as Partial<Memory>;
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

let instance: Ajv | undefined;
const ajv = (): Ajv => (instance ??= new Ajv({ strict: false, validateSchema: false, meta: false }));
let validate: ValidateFunction | undefined;

/** Anyone who may edit the object may edit the annotation. */
function isWellFormed(record: JsonObject): boolean {
  const [text, time] = [{ type: 'string' }, { type: 'number' }];
  const shape = (properties: object, required: string[] = []): object => ({
    type: 'object',
    properties,
    required,
  });
  const mapOf = (values: object): object => ({ type: 'object', additionalProperties: values });
  validate ??= ajv().compile(
    shape(
      {
        uid: text,
        id: text,
        facts: { type: 'object' },
        claims: mapOf(
          shape(
            {
              state: { enum: ['open', 'done', 'refused'] },
              at: time,
              notBefore: time,
              refusals: time,
              refusal: shape({ reason: text, message: text }, ['reason', 'message']),
            },
            ['state', 'at'],
          ),
        ),
        ledger: mapOf(mapOf({ type: 'array', items: text })),
        setback: shape({ differences: { type: 'array', items: text }, tries: time, notBefore: time }, [
          'differences',
          'tries',
          'notBefore',
        ]),
      },
      ['uid'],
    ),
  );
  return validate(record);
}

/** Another object's memory. One that cannot be read gives that object no rights, and stalls nobody else. */
export function memoryOf(object: KubeObject): Memory {
  try {
    return readMemory(object);
  } catch (error) {
    if (error instanceof Problem) return { ...BLANK_MEMORY, inherited: true };
    throw error;
  }
}
