import type { Json } from '../../data/json.ts';
import { textOf } from './scalars.ts';
import { byPrimaryName, CLUSTER_ID, primaryName, type Properties, type Schema } from './schema.ts';
import { MASK, readable, sameValue, typed } from './values.ts';

/** What one `PUT /v1/cluster_config` changes. Names are primary, and values typed. */
export interface Patch {
  upsert: Properties;
  remove: string[];
}

export interface Compared {
  name: string;
  desired: Json;
  live: Json | undefined;
  /** A secret that is set is `unverifiable`: Redpanda does not say to what. */
  outcome: 'same' | 'different' | 'unverifiable';
  secret: boolean;
}

export interface Merged extends Patch {
  /** Every desired property that this Redpanda knows, by name. */
  compared: Compared[];
  /** Desired names that it does not know, or no longer acts on. One would fail a whole write. */
  unknown: string[];
  unverifiable: string[];
}

/**
 * The smallest patch that takes `live` to `desired` and touches nobody else's properties.
 *
 * @param live with defaults.
 * @param lastApplied the names that are ours to reset when they are no longer desired.
 * @param invalid the names that any node marks as invalid or unknown.
 */
export function merge(
  desired: Properties,
  live: Properties,
  lastApplied: Iterable<string>,
  invalid: readonly string[],
  schema: Schema,
): Merged {
  const wanted = byPrimaryName(desired, schema);
  const isKnown = (name: string): boolean => schema.size === 0 || schema.has(name) || live.has(name);
  const names = [...wanted.keys()].sort();
  const compared = names
    .filter(isKnown)
    .map((name) => compareOne(name, wanted.get(name) ?? null, live.get(name), schema));

  const marked = new Set(invalid.map((name) => primaryName(name, schema)));
  const ours = new Set([...lastApplied].map((name) => primaryName(name, schema)));
  const dropped = [...ours].filter((name) => !wanted.has(name) && name !== CLUSTER_ID);
  return {
    upsert: new Map(
      compared.filter(({ outcome }) => outcome === 'different').map(({ name, desired }) => [name, desired]),
    ),
    remove: dropped.filter((name) => live.has(name) || marked.has(name)).sort(),
    compared,
    unverifiable: compared.filter(({ outcome }) => outcome === 'unverifiable').map(({ name }) => name),
    unknown: names.filter((name) => !isKnown(name)),
  };
}

/** `+added +changed -removed`, with no values. */
export function describePatch({ upsert, remove }: Patch): string {
  const set = [...upsert.keys()].sort().map((name) => `+${name}`);
  return [...set, ...remove.toSorted().map((name) => `-${name}`)].join(' ');
}

/** The names whose values Redpanda never shows. */
export function maskedIn({ compared }: Merged): string[] {
  return compared.filter(({ secret }) => secret).map(({ name }) => name);
}

/** The desired values that no output may hold. */
export function secretsIn({ compared }: Merged): (string | undefined)[] {
  return compared
    .filter(({ secret, desired }) => secret && desired !== MASK)
    .map(({ desired }) => textOf(desired));
}

function compareOne(name: string, given: Json, shown: Json | undefined, schema: Schema): Compared {
  const property = schema.get(name);
  const secret = property ? property.secret : shown === MASK;
  const desired = typed(name, given, property);
  const live = shown === undefined ? undefined : readable(name, shown, property);
  const found = { name, desired, live, secret };
  // Sending the mask would make it the secret.
  if (secret && (given === MASK || (live === MASK && given !== null))) {
    return { ...found, outcome: 'unverifiable' };
  }
  const same = shown !== undefined && sameValue(name, given, shown, property);
  return { ...found, outcome: same ? 'same' : 'different' };
}
