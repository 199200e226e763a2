import { parse as parseLossless, stringify as stringifyLossless } from 'lossless-json';

/** An integer that a double cannot hold is a `bigint`; every other number is a `number`. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

export const MAX_BYTES = 32 * 1024 * 1024;
export const MAX_DEPTH = 200;

/** Never quotes the text, which may hold a secret. */
export class JsonError extends Error {}

export function parseJson(text: string): Json {
  const hasLongNumber = scan(text);
  try {
    if (!hasLongNumber) return JSON.parse(text) as Json;
    return parseLossless(text, null, {
      parseNumber: exactNumber,
      onDuplicateKey: ({ newValue }) => newValue,
    }) as Json;
  } catch {
    throw new JsonError('is not valid JSON');
  }
}

export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    // The built-in is far quicker, and refuses only bigints.
    return stringifyLossless(value) ?? 'null';
  }
}

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (isObject(value)) {
    const keys = Object.keys(value).filter((key) => value[key] !== undefined);
    const members = keys.sort().map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`);
    return `{${members.join(',')}}`;
  }
  return typeof value === 'bigint' ? value.toString() : (JSON.stringify(value) ?? 'undefined');
}

export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, at) => sameJson(item, b[at]));
  if (!isObject(a) || !isObject(b)) return isInteger(a) && isInteger(b) && BigInt(a) === BigInt(b);
  const own = (object: JsonObject, key: string): unknown =>
    Object.hasOwn(object, key) ? object[key] : undefined;
  return (
    Object.keys(a).every((key) => sameJson(a[key], own(b, key))) &&
    Object.keys(b).every((key) => b[key] === undefined || own(a, key) !== undefined)
  );
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** RFC 7386: objects merge, null removes, anything else replaces. */
export function mergePatch(target: unknown, patch: unknown): Json {
  if (!isObject(patch)) return patch as Json;
  const merged = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

function isInteger(value: unknown): value is number | bigint {
  return typeof value === 'bigint' || Number.isInteger(value);
}

function exactNumber(text: string): number | bigint {
  const value = Number(text);
  // The length cap keeps a megabyte of digits from costing quadratic time.
  return Number.isSafeInteger(value) || !/^-?\d{1,40}$/.test(text) ? value : BigInt(text);
}

/** Enforces the nesting limit before anything is built, and says whether the slow parser is needed. */
function scan(text: string): boolean {
  let depth = 0;
  let digits = 0;
  let hasLongNumber = false;
  for (let at = 0; at < text.length; at++) {
    const char = text.charAt(at);
    digits = char >= '0' && char <= '9' ? digits + 1 : 0;
    if (digits === 16) hasLongNumber = true;
    else if (char === '"') at = endOfString(text, at);
    else if (char === '}' || char === ']') depth--;
    else if ((char === '{' || char === '[') && ++depth > MAX_DEPTH) {
      throw new JsonError(`is nested deeper than the limit of ${MAX_DEPTH} levels`);
    }
  }
  return hasLongNumber;
}

function endOfString(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}
