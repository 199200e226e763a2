/** An integer that a double cannot hold is a `bigint`; every other number is a `number`. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

export const MAX_BYTES = 32 * 1024 * 1024;
export const MAX_DEPTH = 200;
/** 32 MiB of `{},` would take 600 MiB to hold. */
export const MAX_VALUES = 2_000_000;

/** From here on, doubles skip integers. */
const INEXACT = 2 ** 53;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/;

/** Never quotes the text, which may hold a secret. */
export class JsonError extends Error {}
export class TooManyValues extends JsonError {}

interface Bounds {
  maxValues?: number;
  /** Is told the number of values before any is built, and may throw. */
  beforeBuilding?(this: void, values: number): void;
}

/**
 * The built-in parser, with each number that it might round swapped for a stand-in and back. A parser
 * written in JavaScript needs over thirty bytes of heap for each character of a long string.
 */
export function parseJson(text: string, { maxValues = MAX_VALUES, beforeBuilding }: Bounds = {}): Json {
  const { large, values } = scan(text, maxValues);
  beforeBuilding?.(values);
  try {
    if (large.length === 0) return JSON.parse(text) as Json;
    const exact = (standIn: number): Json => exactNumber(numberAt(text, large[(standIn - INEXACT) / 2] ?? 0));
    return restore(JSON.parse(withStandIns(text, large)) as Json, exact);
  } catch {
    throw new JsonError('is not valid JSON');
  }
}

export function countValues(text: string): number {
  return scan(text, Infinity).values;
}

/** Undefined for a text that `parseJson` refuses, or none. */
export function tryParseJson(text: string | undefined): Json | undefined {
  try {
    return text === undefined ? undefined : parseJson(text);
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // The built-in is far quicker, and refuses only bigints.
    return print(value, (keys) => keys) ?? 'null';
  }
}

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  return print(value, (keys) => keys.sort()) ?? 'undefined';
}

export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, at) => sameJson(item, b[at]));
  if (!isObject(a) || !isObject(b)) return isInteger(a) && isInteger(b) && BigInt(a) === BigInt(b);
  return (
    Object.keys(a).every((key) => sameJson(a[key], memberOf(b, key))) &&
    Object.keys(b).every((key) => b[key] === undefined || memberOf(a, key) !== undefined)
  );
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Never what an object inherits, since a user may call a key `constructor`. */
export function memberOf(object: unknown, key: string): Json | undefined {
  return isObject(object) && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Empty for anything but a string. */
export function textIn(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** Empty for anything but an object. */
export function objectIn(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** Empty for anything but a list. */
export function stringsIn(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((item) => typeof item === 'string') : [];
}

/** Empty, zero or false, which Go leaves out. Erlang cannot tell an empty table from an empty list. */
export function isBlank(value: Json | undefined): boolean {
  return typeof value === 'object' && value ? Object.keys(value).length === 0 : value !== undefined && !value;
}

export function isInteger(value: unknown): value is number | bigint {
  return typeof value === 'bigint' || Number.isInteger(value);
}

function print(value: unknown, order: (keys: string[]) => string[]): string | undefined {
  if (Array.isArray(value)) return `[${value.map((item) => print(item, order) ?? 'null').join(',')}]`;
  if (!isObject(value)) return typeof value === 'bigint' ? value.toString() : JSON.stringify(value);
  const keys = order(Object.keys(value).filter((key) => value[key] !== undefined));
  return `{${keys.map((key) => `${JSON.stringify(key)}:${print(value[key], order)}`).join(',')}}`;
}

/** The nth large number becomes the nth double from 2^53, which no number that is left can be. */
function withStandIns(text: string, large: readonly number[]): string {
  const out = Buffer.allocUnsafe(Buffer.byteLength(text) + large.length * String(INEXACT).length);
  let [read, written] = [0, 0];
  for (const [index, start] of large.entries()) {
    written += out.write(text.slice(read, start) + (INEXACT + 2 * index), written);
    read = start + numberAt(text, start).length;
  }
  return out.toString('utf8', 0, written) + text.slice(read);
}

function restore(value: Json, exact: (standIn: number) => Json): Json {
  if (typeof value === 'number') return value < INEXACT ? value : exact(value);
  if (Array.isArray(value)) value.forEach((item, index) => (value[index] = restore(item, exact)));
  else if (isObject(value)) for (const key in value) value[key] = restore(value[key] ?? null, exact);
  return value;
}

/** The length cap keeps a megabyte of digits from costing quadratic time. */
function exactNumber(literal: string): number | bigint {
  return /^-?\d{1,40}$/.test(literal) ? BigInt(literal) : Number(literal);
}

/** Enforces the limits before anything is built, and finds where the large numbers start. */
function scan(text: string, maxValues: number): { large: number[]; values: number } {
  const large: number[] = [];
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const char = text.charAt(at);
    if (char === '"') at = endOfString(text, at);
    else if (char === ',') values++;
    else if (char === '}' || char === ']') depth--;
    else if (char === '{' || char === '[') {
      values++;
      if (++depth > MAX_DEPTH) throw new JsonError(`is nested deeper than the limit of ${MAX_DEPTH} levels`);
    } else if (char === '-' || (char >= '0' && char <= '9')) {
      const literal = numberAt(text, at);
      if (Math.abs(Number(literal)) >= INEXACT && NUMBER.test(literal)) large.push(at);
      at += literal.length - 1;
    }
    if (Math.max(values, large.length) > maxValues) {
      const limit =
        maxValues === MAX_VALUES ? 'two million' : String(maxValues).replace(/\B(?=(\d{3})+$)/g, ',');
      throw new TooManyValues(`has more than the limit of ${limit} values`);
    }
  }
  return { large, values };
}

function numberAt(text: string, start: number): string {
  let end = start + 1;
  while (end < text.length && '0123456789.eE+-'.includes(text.charAt(end))) end++;
  return text.slice(start, end);
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}
