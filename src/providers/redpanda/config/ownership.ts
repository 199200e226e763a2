import { isObject, stringsIn, type Json } from '../../../engine/json.ts';
import { unlessEmpty } from '../../../engine/lists.ts';
import { digest, type Memory, type MemoryChange } from '../../../engine/memory.ts';
import type { Live } from '../live.ts';
import { textOf } from '../scalars.ts';
import { byPrimaryName, primaryName } from '../schema.ts';

/** Which properties are this object's to reset. Stored as facts of the memory annotation, by primary name. */
export interface Ownership {
  /** The `cluster_id` that all this is about. */
  cluster: string | undefined;
  /** Seen to hold the desired value, at some time. */
  managed: Set<string>;
  /**
   * Sent, or about to be, and not seen yet; with a trace of the value before. While that value stands the
   * write never happened, as when it is refused, and the property is still someone else's.
   */
  attempted: Map<string, string>;
  /** For a value that cannot be read back, the source that it was last sent from. */
  sent: Map<string, string>;
}

/** A record from another object, or about another cluster, gives no right to reset anything. */
export function ownershipIn({ facts, inherited }: Memory, { values, schema }: Live): Ownership {
  const cluster = textOf(values.get('cluster_id'));
  const isForeign = inherited || (facts.cluster !== undefined && facts.cluster !== cluster);
  const record = isForeign ? {} : facts;
  return {
    cluster,
    managed: new Set(stringsIn(record.managed).map((name) => primaryName(name, schema))),
    attempted: byPrimaryName(textsIn(record.attempted), schema),
    sent: byPrimaryName(textsIn(record.sent), schema),
  };
}

export function asMemory({ cluster, managed, attempted, sent }: Ownership): MemoryChange {
  return {
    facts: {
      cluster: cluster ?? null,
      managed: managed.size > 0 ? [...managed].sort() : null,
      attempted: unlessEmpty(Object.fromEntries(attempted)) ?? null,
      sent: unlessEmpty(Object.fromEntries(sent)) ?? null,
    },
  };
}

/** The names that this object has, or may have, given their values. */
export function lastApplied({ managed, attempted }: Ownership, { values }: Live): string[] {
  const landed = [...attempted].filter(
    ([name, before]) =>
      before !== traceOf(values.get(name), true) && before !== traceOf(values.get(name), false),
  );
  return [...managed, ...landed.map(([name]) => name)];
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
    attempted: kept(ownership.attempted),
    sent: kept(ownership.sent),
  };
}

function textsIn(fact: Json | undefined): Map<string, string> {
  const entries = Object.entries(isObject(fact) ? fact : {});
  return new Map(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}
