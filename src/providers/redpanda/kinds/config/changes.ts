import type { Json } from '../../../../data/json.ts';
import { listSome } from '../../../../data/words.ts';
import { field, pathTo, secretField, type Field } from '../../../../sdk/fields.ts';
import { isEdit } from '../../../../sdk/ledger.ts';
import { stalled, type Verdict } from '../../../../sdk/verdict.ts';
import type { Compared, Patch } from '../../merge.ts';
import { MASK, readable } from '../../values.ts';
import type { Wanted } from './desired.ts';
import type { ConfigSnapshot, Seen } from './observe.ts';

/** One property that the manifest has, or had. Where the field does not match, it is to be written. */
export interface Item {
  name: string;
  field: Field;
  /** Absent for a property that is to be reset. */
  wanted?: Wanted;
  /** `wanted`, in the schema's type. */
  value?: Json;
}

export function itemsOf(snapshot: ConfigSnapshot, seen: Seen): Item[] {
  const desired = seen.merged.compared.flatMap((compared) => {
    const { name, desired: value } = compared;
    const wanted = seen.wanted.get(name);
    if (!wanted) return [];
    const forbidden = seen.contested.includes(name) ? setByOperator(seen.contested) : undefined;
    return { name, wanted, value, field: { ...desiredField(snapshot, seen, compared, wanted), forbidden } };
  });
  return [...desired, ...seen.dropped.reset.map((name) => ({ name, field: droppedField(name, seen) }))];
}

export function patchFor(items: readonly Item[]): Patch {
  return {
    upsert: new Map(
      items.flatMap(({ name, value }) => (value === undefined ? [] : [[name, value] as const])),
    ),
    remove: items.filter(({ value }) => value === undefined).map(({ name }) => name),
  };
}

function setByOperator(names: string[]): Verdict {
  return stalled(
    'SetByOperator',
    `Not written, since Redpanda's operator would set them back: ${listSome(names)}. Set them in the operator's object, and take them out of this one`,
  );
}

function desiredField(
  snapshot: ConfigSnapshot,
  { ownership, atDefault }: Seen,
  compared: Compared,
  wanted: Wanted,
): Field {
  const { name, desired, live, outcome, secret } = compared;
  const { path, source, from } = wanted;
  const sentFrom = ownership.sent.get(name);
  if (outcome === 'unverifiable' && desired !== MASK && isUnsent(snapshot, sentFrom, wanted)) {
    return { ...secretField(path, source, false), edited: true };
  }
  const matches = outcome !== 'different';
  const compares = secret || from ? secretField(path, source, matches) : field(path, desired, live, matches);
  // The ledger would take the default of a name that is new to the manifest for a value that someone chose.
  const applied = snapshot.memory.ledger?.applied;
  if (atDefault.includes(name) && applied && !(path in applied)) return { ...compares, edited: true };
  // Under the other policies the engine's ledger tells an edit from drift. This one can do without.
  if (snapshot.objectOptions.driftPolicy !== 'correct') return compares;
  if (compares.secret) return { ...compares, edited: sentFrom !== source };
  const isFamiliar =
    ownership.managed.has(name) || snapshot.object.status?.drift?.some((one) => one.path === path);
  return isFamiliar ? compares : { ...compares, edited: true };
}

/** A secret that was set before this object came is sent only by a policy that overwrites what it finds. */
function isUnsent(
  { objectOptions, memory }: ConfigSnapshot,
  sentFrom: string | undefined,
  { path, source }: Wanted,
): boolean {
  if (sentFrom !== undefined) return sentFrom !== source;
  return objectOptions.driftPolicy === 'correct' || isEdit(memory.ledger, secretField(path, source, false));
}

/** The value is shown only if it is sure not to have come from a Secret. */
function droppedField(name: string, { live, ownership }: Seen): Field {
  const path = pathTo(ownership.sent.has(name) ? 'spec.secretProperties' : 'spec.properties', name);
  const value = readable(name, live.values.get(name) ?? null, live.schema.get(name));
  const mayBeSecret = ownership.sent.has(name) || !ownership.managed.has(name);
  const dropped = mayBeSecret ? secretField(path, 'dropped', false) : field(path, undefined, value, false);
  return { ...dropped, edited: true };
}
