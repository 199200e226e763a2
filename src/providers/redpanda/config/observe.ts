import type { Snapshot } from '../../../engine/kind.ts';
import { conceal, type Reads } from '../../../engine/requests.ts';
import type { Broker } from '../api.ts';
import { readLive, readOverrides, type Live } from '../live.ts';
import { merge, secretsIn, type Merged } from '../merge.ts';
import { byPrimaryName, primaryName } from '../schema.ts';
import { brokersOf, wantedBy, type Config, type Wanted } from './desired.ts';
import { namedByOthers } from './neighbours.ts';
import { lastApplied, ownershipIn, type Ownership } from './ownership.ts';
import type { ConfigSpec, ConfigStatus } from './spec.ts';

export type ConfigSnapshot = Snapshot<ConfigSpec, ConfigStatus>;

export interface Seen {
  brokers: Broker[];
  live: Live;
  /** By primary name. */
  wanted: ReadonlyMap<string, Wanted>;
  ownership: Ownership;
  merged: Merged;
}

export function* observe({ object, memory }: ConfigSnapshot): Reads<Seen> {
  const given = yield* wantedBy(object);
  const brokers = yield* brokersOf(object);
  const live = yield* readLive(brokers);

  const wanted = byPrimaryName(given, live.schema);
  const desired = new Map([...wanted].map(([name, { value }]) => [name, value]));
  const ownership = ownershipIn(memory, live);
  const merged = merge(desired, live.values, lastApplied(ownership, live), live.invalid, live.schema);
  yield* conceal(...secretsIn(merged));
  const remove = yield* worthRemoving(merged.remove, object, live);
  return { brokers, live, wanted, ownership, merged: { ...merged, remove } };
}

/** Removing a property that is at its default would still raise the version, and perhaps ask for a restart. */
function* worthRemoving(
  dropped: string[],
  object: Config,
  { broker, schema, invalid }: Live,
): Reads<string[]> {
  if (dropped.length === 0) return [];
  const overrides = yield* readOverrides(broker);
  const primary = (name: string): string => primaryName(name, schema);
  const marked = invalid.map(primary);
  const taken = new Set((yield* namedByOthers(object)).map(primary));
  return dropped.filter((name) => (overrides.has(name) || marked.includes(name)) && !taken.has(name));
}
