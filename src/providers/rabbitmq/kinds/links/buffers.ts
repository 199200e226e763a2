import type { Reads } from '../../../../sdk/requests.ts';
import { nameFault, unlessRefused, type Broker } from '../../api.ts';
import { readOccupancies, type Occupancy } from '../../broker/occupancy.ts';
import { isInScope } from '../../broker/scope.ts';
import { label } from '../../label.ts';
import { hasNoHost, vhostIn } from './settings.ts';

// A link from an exchange collects its messages in a queue at its source, and destroys that queue when it stops.
// Nothing in a URI with a host tells whether the source is this broker, so the queue is always looked for.

/** What is known of one link's queue. */
export interface Buffer {
  /** The queues on this broker that may be it. */
  queues: Occupancy[];
  /** Where else it may be, so that it cannot be counted. A link that is not connected destroys nothing. */
  unseen?: { link: string; where: string; remedy: string };
  /** How to do without the write that would restart the link, in whole sentences. */
  detour?: string;
}

export interface Source {
  /** For messages: `shovel "s" in vhost "v"`. */
  link: string;
  uris: string[];
  /** Where a URI without a path leads. */
  defaultVhost: string;
  mayBeConnected: boolean;
  /** Those of a vhost's queues that may be the link's, and whether that proves that it takes from this broker. */
  ownAmong(queues: Occupancy[], vhost: string): Reads<{ own: Occupancy[]; isProof: boolean }>;
}

export const ELSEWHERE = {
  where: 'on another broker, or cannot be told from one that is',
  remedy: 'make sure that it is empty, and',
};

export function* findBuffers(broker: Broker, sources: Source[]): Reads<Buffer[]> {
  const listed = new Map<string, Map<string, Occupancy> | undefined>();
  function* find(source: Source): Reads<Buffer> {
    const queues: Occupancy[] = [];
    let isHere = source.uris.every(hasNoHost);
    let closed: typeof ELSEWHERE | undefined;
    for (const vhost of new Set(source.uris.flatMap((uri) => vhostIn(uri, source.defaultVhost) ?? []))) {
      // Another tenant's vhost is as closed to a link as another broker.
      if (nameFault(vhost) || !isInScope(broker.scope, vhost)) continue;
      if (!listed.has(vhost)) listed.set(vhost, yield* unlessRefused(readOccupancies(broker, vhost)));
      const all = listed.get(vhost);
      if (all) {
        const { own, isProof } = yield* source.ownAmong([...all.values()], vhost);
        queues.push(...own);
        isHere ||= isProof;
      } else {
        const where = `in ${label('vhost', vhost)}, where the login may not look`;
        closed = { where, remedy: 'grant the login a permission there, or' };
      }
    }
    const unseen = closed ?? (isHere ? undefined : ELSEWHERE);
    return { queues, unseen: unseen && source.mayBeConnected ? { link: source.link, ...unseen } : undefined };
  }
  const buffers: Buffer[] = [];
  for (const source of sources) buffers.push(yield* find(source));
  return buffers;
}
