import { isObject } from '../../data/json.ts';
import { suggestion } from '../../data/spelling.ts';
import { pathOf } from '../../sdk/fields.ts';
import type { AnyKind } from '../../sdk/kind.ts';
import { toStructural, type Structural } from '../../sdk/schema.ts';
import { shown } from '../../sdk/tooling/review.ts';
import { checkSpec, type Fault } from '../../sdk/validation.ts';

/** A report on a pull request is widely read. */
const LOOKS_SECRET = /password|secret|token|credential|@/i;

/** Stands for a required text. What is said of it is said of nothing that the user wrote. */
const BLANK = 'hawser-blank';

interface Examined {
  /** With its defaults and without the fields of the wrong shape, so that they hide no other fault. */
  spec: unknown;
  faults: Fault[];
  /** It has a blank in place of a required field, and so is good only for finding faults. */
  hasBlanks?: boolean;
}

/** A spec's faults, each with its value and the nearest right one. `spec` is undefined if nothing more can be said. */
export function examineSpec(kind: AnyKind, given: unknown): Examined {
  const whole = checkSpec(kind, given);
  if (whole.wellTyped) return whole;
  const schema = toStructural(kind.spec);
  const faults = whole.faults.map((fault) => ({
    ...fault,
    message: fault.message + hint(kind, schema, whole.spec, fault.keys.slice(1)),
  }));
  const kept = whole.faults.reduce((spec, { keys }) => without(spec, keys.slice(1)), whole.spec);
  const hasBlanks = !checkSpec(kind, kept).wellTyped;
  const rest = checkSpec(kind, withBlanks(schema, kept));
  if (!rest.wellTyped || !isObject(whole.spec)) return { spec: undefined, faults };
  return {
    spec: rest.spec,
    hasBlanks,
    faults: [...faults, ...rest.faults.filter((fault) => !followsFrom(faults, fault))],
  };
}

/** Whether a fault may be only the absence of a field that was refused. */
export function followsFrom(refused: readonly Fault[], { keys, message }: Fault): boolean {
  const words = message.split(/[\s,;:]/);
  const overlaps = (other: string[]): boolean =>
    keys.slice(0, other.length).every((key, at) => other[at] === key);
  return refused.some(
    (one) => overlaps(one.keys) || words.includes(pathOf(one.keys)) || message.includes(BLANK),
  );
}

function hint(kind: AnyKind, root: Structural, spec: unknown, keys: string[]): string {
  let [schema, value] = [root, spec];
  for (const key of keys) {
    const { properties = {}, items, additionalProperties } = schema;
    const inner = Object.hasOwn(properties, key) ? properties[key] : (items ?? additionalProperties);
    if (!inner) return suggestion(key, Object.keys(properties));
    [schema, value] = [inner, (value as Record<string, unknown> | undefined)?.[key]];
  }
  if (value === undefined || typeof value === 'object') return '';
  if (schema.enum) return `, not ${shown(value)}${suggestion(value, schema.enum.map(String))}`;
  const isHidden = kind.specMayHoldSecrets || LOOKS_SECRET.test(`${keys.at(-1)} ${shown(value)}`);
  const needsQuotes = schema.type === 'string' && typeof value !== 'string';
  return `${isHidden ? '' : `, not ${shown(value)}`}${needsQuotes ? '; put it in quotes' : ''}`;
}

function withBlanks(schema: Structural, given: unknown): unknown {
  const { type = 'object', enum: choices, minimum = 1, items, properties = {}, required = [] } = schema;
  const blanks: Record<string, unknown> = { string: BLANK, boolean: false, array: [], object: {} };
  const value = given ?? choices?.[0] ?? blanks[type] ?? minimum;
  if (Array.isArray(value)) return items ? value.map((item) => withBlanks(items, item)) : value;
  if (!isObject(value)) return value;
  const members = Object.entries(properties)
    .filter(([key]) => required.includes(key) || value[key] !== undefined)
    .map(([key, inner]) => [key, withBlanks(inner, value[key])]);
  return { ...value, ...Object.fromEntries(members) };
}

/** A list's item stays, since the others would move. */
function without(value: unknown, [key = '', ...below]: string[]): unknown {
  if (Array.isArray(value))
    return value.map((item: unknown, at) =>
      `${at}` === key && below.length > 0 ? without(item, below) : item,
    );
  if (!isObject(value) || !Object.hasOwn(value, key)) return value;
  const { [key]: member, ...rest } = value;
  return below.length > 0 ? { ...rest, [key]: without(member, below) } : rest;
}
