import Type, { type Static } from 'typebox';
import { digest } from '../../../../data/digest.ts';
import type { Json } from '../../../../data/json.ts';
import { mapValues, unlessEmpty } from '../../../../data/lists.ts';
import type { Memory, MemoryChange } from '../../../../sdk/memory.ts';
import type { DriftPolicy } from '../../../../sdk/object-options.ts';
import type { Live } from '../../live.ts';
import { textOf } from '../../scalars.ts';
import { byPrimaryName, CLUSTER_ID, primaryName, type Properties } from '../../schema.ts';

const names = Type.Optional(Type.Array(Type.String()));
const texts = Type.Optional(Type.Record(Type.String(), Type.String()));

/** An `Ownership`, as it is stored. */
export const Facts = Type.Object({
  cluster: Type.Optional(Type.String()),
  managed: names,
  written: names,
  attempted: texts,
  sent: texts,
});
export type Facts = Static<typeof Facts>;

/** Which properties are this object's to reset. By primary name. */
export interface Ownership {
  /** The `cluster_id` that all this is about. */
  cluster: string | undefined;
  /** Seen to hold the desired value, after a write or under the policy `correct`. */
  managed: Set<string>;
  /** Those of them that got their value from this object. */
  written: Set<string>;
  /**
   * Sent, or about to be, and not seen yet; with a trace of the value before. While that value stands the
   * write never happened, as when it is refused, and the property is still someone else's.
   */
  attempted: Map<string, string>;
  /** For a value that cannot be read back, the source that it was last sent from. */
  sent: Map<string, string>;
}

/** A record from another object, or about another cluster, gives no right to reset anything. */
export function ownershipIn({ facts, inherited }: Memory<Facts>, { values, schema }: Live): Ownership {
  const cluster = clusterIdIn(values);
  const isForeign = inherited || (facts.cluster !== undefined && facts.cluster !== cluster);
  const record = isForeign ? {} : facts;
  const namesIn = (fact: string[] = []): Set<string> =>
    new Set(fact.map((name) => primaryName(name, schema)));
  const textsIn = (fact: Facts['sent'] = {}): Map<string, string> =>
    byPrimaryName(new Map(Object.entries(fact)), schema);
  return {
    cluster,
    managed: namesIn(record.managed),
    written: namesIn(record.written),
    attempted: textsIn(record.attempted),
    sent: textsIn(record.sent),
  };
}

/** A young cluster has none yet. */
export function clusterIdIn(values: Properties): string | undefined {
  return textOf(values.get(CLUSTER_ID));
}

export function asMemory({ cluster, managed, written, attempted, sent }: Ownership): MemoryChange {
  return {
    facts: {
      cluster: cluster ?? null,
      managed: unlessEmpty([...managed].sort()) ?? null,
      written: unlessEmpty([...written].sort()) ?? null,
      attempted: unlessEmpty(Object.fromEntries(attempted)) ?? null,
      sent: unlessEmpty(Object.fromEntries(sent)) ?? null,
    },
  };
}

export const OWNS_NOTHING: MemoryChange = { facts: mapValues(Facts.properties, () => null) };

/** Only a policy that overwrites what it finds may reset a value that it merely found. */
export function resettable(ownership: Ownership, live: Live, policy: DriftPolicy): string[] {
  const landed = [...ownership.attempted.keys()].filter((name) => hasLanded(name, ownership, live));
  return [...(policy === 'correct' ? ownership.managed : ownership.written), ...landed];
}

/** Whether the value has moved since this object sent one. */
export function hasLanded(name: string, { attempted }: Ownership, { values }: Live): boolean {
  const before = attempted.get(name);
  return (
    before !== undefined && [true, false].every((secret) => before !== traceOf(values.get(name), secret))
  );
}

/** Of a secret, only whether it is set: a digest could be guessed against. */
export function traceOf(value: Json | undefined, secret: boolean): string {
  if (!secret) return digest(value);
  return value === null || value === undefined ? 'unset' : 'set';
}

export function keepOnly(ownership: Ownership, isKept: (name: string) => boolean): Ownership {
  const kept = (record: Map<string, string>): Map<string, string> =>
    new Map([...record].filter(([name]) => isKept(name)));
  return {
    cluster: ownership.cluster,
    managed: new Set([...ownership.managed].filter(isKept)),
    written: new Set([...ownership.written].filter(isKept)),
    attempted: kept(ownership.attempted),
    sent: kept(ownership.sent),
  };
}
