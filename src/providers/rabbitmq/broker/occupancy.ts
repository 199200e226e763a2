import type { Snapshot } from '../../../engine/kind.ts';
import type { Reads } from '../../../engine/requests.ts';
import { path, read, readList, type Broker } from './api.ts';

/** The broker gathers statistics every 5 s. Twice that shows all that happened before a deletion was asked. */
const SETTLE_TIME = 10_000;

const STATISTICS = 'columns=name,type,messages,consumers';
/** Exact for a classic queue, late for a quorum queue, absent for a stream, and without consumers. */
const TOTALS = `${STATISTICS}&disable_stats=true&enable_queue_totals=true`;

/** A counter is absent for the first seconds of a queue's life, and says nothing of the last few. */
export interface Occupancy {
  name: string;
  type: string;
  messages?: number;
  consumers?: number;
}

export function* readOccupancy(broker: Broker, vhost: string, name: string): Reads<Occupancy | undefined> {
  const at = path`queues/${vhost}/${name}`;
  const totals = yield* read<Occupancy>(broker, `${at}?${TOTALS}`);
  return totals && merge(totals, yield* read<Occupancy>(broker, `${at}?${STATISTICS}`));
}

export function* readOccupancies(broker: Broker, vhost: string): Reads<Map<string, Occupancy>> {
  const at = path`queues/${vhost}`;
  const totals = (yield* readList<Occupancy>(broker, `${at}?${TOTALS}`)) ?? [];
  const statistics = (yield* readList<Occupancy>(broker, `${at}?${STATISTICS}`)) ?? [];
  const byName = new Map(statistics.map((queue) => [queue.name, queue]));
  return new Map(totals.map((queue) => [queue.name, merge(queue, byName.get(queue.name))]));
}

/** Milliseconds since the object's deletion was asked. */
export function deletingFor({ object, now }: Snapshot<unknown>): number {
  return now - Date.parse(object.metadata.deletionTimestamp ?? '');
}

/** Whether a zero can be believed yet. @param contradictedAt when one was last found to be wrong. */
export function haveCountersSettled(snapshot: Snapshot<unknown>, contradictedAt?: unknown): boolean {
  const trustedFor = typeof contradictedAt === 'number' ? snapshot.now - contradictedAt : Infinity;
  return Math.min(deletingFor(snapshot), trustedFor) >= SETTLE_TIME;
}

function merge(totals: Occupancy, statistics: Occupancy | undefined): Occupancy {
  const messages = totals.type === 'classic' ? totals.messages : totals.messages || statistics?.messages;
  return { ...totals, messages: messages ?? totals.messages, consumers: statistics?.consumers };
}
