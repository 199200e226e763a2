import { canonicalJson, isObject, sameJson, type Json } from '../../data/json.ts';
import { booleanOf, floatOf, integerOf, textOf, TOLERANCE, yamlOf } from './scalars.ts';
import type { PropertySchema } from './schema.ts';

/** What Redpanda shows in place of a secret that is set. */
export const MASK = '[secret]';

/** The same property before and after v23.3. Every negative value means "for ever", and is stored as -1. */
const RETENTION = ['log_retention_ms', 'delete_retention_ms'];

/** Lists of strings are sets, except these: rules tried in turn, and the parts of a path. */
const ORDERED_LISTS = [
  'kafka_mtls_principal_mapping_rules',
  'sasl_kerberos_principal_mapping',
  'iceberg_default_catalog_namespace',
];

/**
 * A value in the type that the schema gives, fit to send or show. One that does not convert is left as it
 * is: Redpanda's refusal says best what is wrong with it.
 */
export function typed(name: string, value: Json, property: PropertySchema | undefined): Json {
  if (!property) return value;
  // The schema calls it nullable, and Redpanda holds -1 as null, but it can neither parse nor print null.
  if (RETENTION.includes(name) && (value === null || value === 'null')) return -1;
  if (value === null || (value === 'null' && property.nullable)) return null;
  switch (property.type) {
    case 'integer':
      return typedInteger(name, value, property) ?? value;
    case 'number':
      return floatOf(value) ?? value;
    case 'boolean':
      return booleanOf(value) ?? value;
    case 'array':
      return typedList(value);
    default:
      return textOf(value) ?? value;
  }
}

/** A live value as a person would write it: -1 rather than 18446744073709551615. */
export function readable(name: string, live: Json, property: PropertySchema | undefined): Json {
  return typeof live === 'string' ? live : typed(name, live, property);
}

/** Whether `live` is how Redpanda shows `desired`. */
export function sameValue(
  name: string,
  desired: Json,
  live: Json,
  property: PropertySchema | undefined,
): boolean {
  if (!property) return looselySame(desired, live);
  // A string property that was sent this text holds the text.
  if (live === 'null') return desired === 'null';
  const [left, right] = [typed(name, desired, property), typed(name, live, property)];
  if (property.type === 'number' && typeof left === 'number' && typeof right === 'number') {
    return Math.abs(left - right) < TOLERANCE;
  }
  if (property.type === 'array' && Array.isArray(left) && Array.isArray(right)) {
    return sameJson(listKey(name, left), listKey(name, right));
  }
  if (typeof left === 'string' && typeof right === 'string') {
    return respelt(name, left) === respelt(name, right);
  }
  return looselySame(left, right);
}

/** Text that is no YAML list, and cannot be meant as one item either. */
export function isBrokenList(value: Json, property: PropertySchema | undefined): boolean {
  if (property?.type !== 'array' || typeof value !== 'string') return false;
  return !Array.isArray(yamlOf(value)) && /^\s*(\[|$)|,/.test(value);
}

function typedInteger(name: string, value: Json, { duration }: PropertySchema): Json | undefined {
  let integer = integerOf(value);
  if (integer === undefined) return undefined;
  const isRetention = RETENTION.includes(name);
  if ((duration || isRetention) && integer >= 2n ** 63n && integer < 2n ** 64n) integer -= 2n ** 64n;
  if (isRetention && integer < 0n) integer = -1n;
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

function typedList(value: Json): Json[] {
  const parsed = typeof value === 'string' ? (value === '' ? [] : yamlOf(value)) : value;
  return (Array.isArray(parsed) ? parsed : [value]).map((item) => textOf(item) ?? item);
}

function listKey(name: string, list: Json[]): string[] {
  const items = list.map((item) => canonicalJson(withTextLeaves(item)));
  if (name === 'superusers') return [...new Set(items)].sort();
  const ordered = list.some(isObject)
    ? !name.startsWith('kafka_client_group_')
    : ORDERED_LISTS.includes(name);
  return ordered ? items : items.sort();
}

function withTextLeaves(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => withTextLeaves(item) ?? null);
  if (!isObject(value)) return textOf(value) ?? value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withTextLeaves(member)]));
}

/** Strings that Redpanda parses, and prints again in its own way. */
function respelt(name: string, text: string): string {
  if (name.endsWith('_cleanup_policy')) return [...new Set(text.replace(/\s/g, '').split(','))].sort().join();
  if (name === 'log_compression_type' && text === 'uncompressed') return 'none';
  if (name !== 'default_leaders_preference') return text;
  return text
    .split(/([:,])/)
    .map((part) => part.trim())
    .join('');
}

function looselySame(a: Json, b: Json): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => looselySame(item, b[index] ?? null));
  }
  const [integerA, integerB] = [integerOf(a), integerOf(b)];
  if (integerA !== undefined && integerB !== undefined) return integerA === integerB;
  const [floatA, floatB] = [floatOf(a), floatOf(b)];
  if (floatA !== undefined && floatB !== undefined) return Math.abs(floatA - floatB) < TOLERANCE;
  return sameJson(withTextLeaves(a), withTextLeaves(b));
}
