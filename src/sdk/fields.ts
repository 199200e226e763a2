import { isObject, sameJson } from '../data/json.ts';
import type { Verdict } from './verdict.ts';

/** Below this an object is one value, or an upstream could have a long key repeated in thousands of paths. */
const MAX_PATH_LENGTH = 256;

/** One thing that the manifest and the external system both have a say on. */
export interface Field {
  /** In the manifest's words: `spec.dataCentres[0].nodeSize`. */
  path: string;
  /** Its key in the ledger, where the path holds an index that another entry may come to have. */
  recordedAs?: string;
  /** Undefined where that side has no value. */
  desired: unknown;
  observed: unknown;
  /** The kind's judgement, since equal meaning need not be equal text. */
  matches: boolean;
  /** Never shown. Made by `secretField`, so it holds no secret either. */
  secret?: boolean;
  /** Set only where the kind knows that a difference is an edit (true) or drift (false). */
  edited?: boolean;
  /** Why the desired value must not be written. It is held, and this is the verdict if a write was due. */
  forbidden?: Verdict;
}

export function field(path: string, desired: unknown, observed: unknown, matches?: boolean): Field {
  return { path, desired, observed, matches: matches ?? sameJson(desired, observed) };
}

/** @param source where the value comes from, such as `versionOf(secret)`. Never the value or its hash. */
export function secretField(path: string, source: string, matches: boolean): Field {
  return { path, desired: source, observed: matches ? source : undefined, matches, secret: true };
}

/** A field for every leaf that either side has. Objects are entered; a list is one value. */
export function compare(path: string, desired: unknown, observed: unknown): Field[] {
  const sides = path.length < MAX_PATH_LENGTH ? enterable(desired, observed) : undefined;
  if (!sides) return desired === undefined && observed === undefined ? [] : [field(path, desired, observed)];
  return sides.flatMap(([key, wanted, found]) => compare(pathTo(path, key), wanted, found));
}

export function differences(fields: readonly Field[]): Field[] {
  return fields.filter(({ matches }) => !matches);
}

export function isHeld(held: readonly Field[], path: string): boolean {
  return held.some((one) => one.path === path);
}

/**
 * What to send to an API that replaces a whole object: `desired`, except that the `held` fields of
 * `compare(path, desired, observed)` keep their observed values.
 */
export function keepHeld<T>(path: string, desired: T, observed: T, held: readonly Field[]): T {
  return held.length === 0 ? desired : keeping(path, desired, observed, new Set(held.map((one) => one.path)));
}

function keeping<T>(path: string, desired: T, observed: T, held: ReadonlySet<string>): T {
  if (held.has(path)) return observed;
  const members = enterable(desired, observed)
    ?.map(([key, wanted, found]) => [key, keeping(pathTo(path, key), wanted, found, held)])
    .filter(([, value]) => value !== undefined);
  if (!members) return desired;
  const isOnlyOnOneSide = desired === undefined || observed === undefined;
  const isEmptied = members.length === 0 && isOnlyOnOneSide && !sameJson(desired, {});
  return (isEmptied ? undefined : Object.fromEntries(members)) as T;
}

export function pathTo(parent: string, key: string): string {
  return /^[\w-]+$/.test(key) ? `${parent}.${key}` : `${parent}[${JSON.stringify(key)}]`;
}

/** `spec.dataCentres[0].name`, from its keys. */
export function pathOf([first = '', ...rest]: readonly string[]): string {
  return rest.reduce((at, key) => (/^\d+$/.test(key) ? `${at}[${key}]` : pathTo(at, key)), first);
}

function enterable(desired: unknown, observed: unknown): [string, unknown, unknown][] | undefined {
  const [wanted, found] = [desired, observed].map((side) => {
    if (side === undefined) return new Map<string, unknown>();
    return isObject(side) ? new Map<string, unknown>(Object.entries(side)) : undefined;
  });
  if (!wanted || !found) return undefined;
  const keys = [...new Set([...wanted.keys(), ...found.keys()])].sort();
  return keys.map((key) => [key, wanted.get(key), found.get(key)]);
}

export function pathsOf(fields: readonly Field[]): Set<string> {
  return new Set(fields.map(({ path }) => path));
}
