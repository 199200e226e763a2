import type { Snapshot } from '../../../../sdk/kind.ts';
import { markSecret, type Reads } from '../../../../sdk/requests.ts';
import type { Broker } from '../../api.ts';
import { readLive, readOverrides, type Live } from '../../live.ts';
import { merge, secretsIn, type Merged } from '../../merge.ts';
import { byPrimaryName } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { brokersOf, requireSoundLists, wantedBy, type Wanted } from './desired.ts';
import { sortDropped, type Dropped } from './dropped.ts';
import { ownershipIn, resettable, type Facts, type Ownership } from './ownership.ts';
import { findContested, findRivals } from './rivals.ts';
import type { ConfigSpec, ConfigStatus } from './spec.ts';

export type ConfigSnapshot = Snapshot<ConfigSpec, ConfigStatus, Facts>;

export interface Seen {
  brokers: Broker[];
  live: Live;
  /** By primary name. */
  wanted: ReadonlyMap<string, Wanted>;
  ownership: Ownership;
  merged: Merged;
  dropped: Dropped;
  /** Under `block`, the differing names that nobody has set. */
  atDefault: string[];
  /** The names of the ConfigMaps from which others configure the cluster too. */
  rivals: string[];
  /** The differing names that an operator keeps at another value. */
  contested: string[];
}

export function* observe({ object, memory, objectOptions }: ConfigSnapshot, options: Options): Reads<Seen> {
  const given = yield* wantedBy(object);
  const brokers = yield* brokersOf(object, options);
  const live = yield* readLive(brokers);

  const wanted = byPrimaryName(given, live.schema);
  requireSoundLists(wanted, live.schema);
  const desired = new Map([...wanted].map(([name, { value }]) => [name, value]));
  const ownership = ownershipIn(memory, live);
  const ours = resettable(ownership, live, objectOptions.driftPolicy);
  const merged = merge(desired, live.values, ours, live.invalid, live.schema);
  yield* markSecret(...secretsIn(merged));
  const dropped = yield* sortDropped(merged, object, live, options);
  const needsDefaults = objectOptions.driftPolicy === 'block' && merged.upsert.size > 0;
  const overrides = needsDefaults ? yield* readOverrides(live.broker) : undefined;
  const atDefault = [...merged.upsert.keys()].filter((name) => overrides && !overrides.has(name));
  const configMaps = yield* findRivals(object, options.clusterDomain, objectOptions.interval);
  const contested = yield* findContested(merged.upsert, configMaps, live.schema);
  const rivals = configMaps.map(({ metadata }) => metadata.name);
  return { brokers, live, wanted, ownership, merged, dropped, atDefault, rivals, contested };
}
