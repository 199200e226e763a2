import { parse as parseLossless } from 'lossless-json';
import { isObject, type Json } from '../../data/json.ts';
import { INT64, type Property } from './properties.ts';

/** A broker reads every value again as YAML, where a scalar is only its text: `7` and `"7"` are one. */
export type Given = null | string | Given[] | { [key: string]: Given };

/** With both, the value is out of bounds: a forced write stores it clamped. */
interface Reading {
  value?: Json;
  problem?: string;
}

class Numeral {
  readonly text: string;
  constructor(text: string) {
    this.text = text;
  }
}

/** Keeps `1.0` apart from `1`, which `JSON.parse` would not. */
export function parseBody(text: string): unknown {
  return parseLossless(text, null, (numeral) => new Numeral(numeral));
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return isObject(value) && !(value instanceof Numeral);
}

export function asGiven(value: unknown): Given {
  if (value === null) return null;
  if (value instanceof Numeral) return value.text;
  if (Array.isArray(value)) return value.map(asGiven);
  if (!isObject(value)) return `${value as string | number | bigint | boolean}`;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asGiven(item)]));
}

export function readValue(property: Property, given: Given): Reading {
  if (property.deprecated) return { value: null };
  if (given === null) {
    return property.nullable && !property.retentionDuration ? { value: null } : wrongType(property);
  }
  if (property.type === 'array') return readList(property, given);
  if (typeof given !== 'string') return wrongType(property);
  if (property.type === 'integer') return readInteger(property, given);
  if (property.type === 'boolean') return readBoolean(property, given);
  if (property.type !== 'number') return readString(property, given);
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(given) ? { value: Number(given) } : wrongType(property);
}

/** How `GET /v1/cluster_config` shows a stored value. */
export function printValue(property: Property, value: Json, signedDurations: boolean): Json {
  if (property.secret && value !== property.default) return '[secret]';
  if (property.units && !signedDurations && (typeof value === 'number' || typeof value === 'bigint')) {
    return BigInt.asUintN(64, BigInt(value));
  }
  // These are kept in a hash table.
  if (property.name.startsWith('kafka_client_group_') && Array.isArray(value)) return value.toReversed();
  return value;
}

function wrongType({ type, items = 'string', example }: Property): Reading {
  const hint = example === undefined ? '' : `, for example '${example}'`;
  return { problem: `expected type ${type === 'array' ? items : type}${hint}` };
}

function readInteger(property: Property, text: string): Reading {
  if (!/^[-+]?\d+$/.test(text)) return wrongType(property);
  const value = BigInt(text);
  const [lowest, highest] = property.range ?? INT64;
  if (value < lowest || value > highest) {
    return value >= INT64[0] && value <= INT64[1]
      ? { problem: `out of range: '${value}'` }
      : wrongType(property);
  }
  if (property.retentionDuration && value < 0n) return { value: -1 };
  const { min, max, align, odd } = property.bounds ?? {};
  if (min !== undefined && value < min) return { value: min, problem: `too small, must be at least ${min}` };
  if (max !== undefined && value > max) return { value: max, problem: `too large, must be at most ${max}` };
  if (align !== undefined && value % align !== 0n) {
    return { value: value - (value % align), problem: `not aligned, must be aligned to nearest ${align}` };
  }
  if (odd && value % 2n === 0n) return { value: value + 1n, problem: 'value must be odd' };
  return { value };
}

function readBoolean(property: Property, text: string): Reading {
  if (/^([a-z]+|[A-Z]+|[A-Z][a-z]+)$/.test(text)) {
    if (['true', 'yes', 'on', 'y'].includes(text.toLowerCase())) return { value: true };
    if (['false', 'no', 'off', 'n'].includes(text.toLowerCase())) return { value: false };
  }
  return wrongType(property);
}

function readString(property: Property, text: string): Reading {
  if (property.name.endsWith('_cleanup_policy')) {
    const policy = text.replace(/\s/g, '').replace('delete,compact', 'compact,delete');
    const isKnown = ['none', 'delete', 'compact', 'compact,delete'].includes(policy);
    return isKnown ? { value: policy } : wrongType(property);
  }
  if (property.type === 'leaders_preference' && text !== 'none') {
    const racks = /^racks:(.*)$/.exec(text)?.[1]?.split(',') ?? [''];
    const names = racks.map((rack) => rack.trim());
    return names.includes('') ? wrongType(property) : { value: `racks:${names.join(',')}` };
  }
  const value = property.name === 'log_compression_type' && text === 'uncompressed' ? 'none' : text;
  const { choices } = property;
  return !choices || choices.includes(value) ? { value } : { problem: `Must be one of ${choices.join(',')}` };
}

function readList(property: Property, given: Given): Reading {
  if (property.name === 'superusers' && typeof given === 'string') return { value: [given] };
  if (property.name.startsWith('kafka_client_group_') && isMapping(given)) return readList(property, [given]);
  if (!Array.isArray(given)) return wrongType(property);
  if ((property.items ?? 'string') === 'string') {
    if (!given.every((item) => typeof item === 'string')) return wrongType(property);
    const stranger = given.find((item) => property.choices?.includes(item) === false);
    return stranger === undefined ? { value: given } : { problem: `'${stranger}' is not supported` };
  }
  if (!given.every(isMapping)) return wrongType(property);
  const withQuota = (item: Given): Json =>
    isObject(item) && /^\d+$/.test(item.quota as string)
      ? { ...item, quota: BigInt(item.quota as string) }
      : item;
  return { value: given.map(withQuota) };
}
