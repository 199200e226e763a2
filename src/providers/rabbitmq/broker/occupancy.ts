import type { JsonObject } from '../../../data/json.ts';
import { unless, type Reads } from '../../../sdk/requests.ts';
import { path, read, readList, Refusal, type Broker } from '../api.ts';

/** Lists the queues that are down too. The counters lag, and a broker may keep none. */
const STATISTICS = 'columns=name,type,state,messages,consumers';
/**
 * Exact for a classic queue, up to 5 s late for a quorum queue, absent for a stream, and without
 * consumers. The list leaves out a queue that is down.
 */
const TOTALS = `${STATISTICS}&disable_stats=true&enable_queue_totals=true`;

const RUNNING = ['running', 'idle', 'flow', 'syncing'];
const SETTINGS_REUSE = { maxAge: 10_000, provesExistence: true };

export interface QueueState {
  name: string;
  type: string;
  state?: string;
}

export interface Counted extends QueueState {
  messages?: number;
  consumers?: number;
}

/** What a queue holds. A counter that is absent is unknown, which is never zero. */
export interface Occupancy {
  vhost: string;
  name: string;
  type: string;
  isDown: boolean;
  /** Unacknowledged ones included. */
  messages?: number;
  consumers?: number;
  /** False in the first seconds of a queue's life or of a new leader's, and on a broker that keeps none. */
  hasStatistics: boolean;
  /** In a plan: `consumers` leaves out one that may be this deleted link, and may be another client. */
  doubt?: string;
}

export function isRunning(queue: QueueState | undefined): boolean {
  return queue !== undefined && RUNNING.includes(queue.state ?? 'running');
}

/**
 * Undefined when there is no such queue.
 * @param sharedSince lets the deletions of many quorum queues go by one list, read at this time or later.
 */
export function* readOccupancy(
  broker: Broker,
  vhost: string,
  name: string,
  sharedSince?: number,
): Reads<Occupancy | undefined> {
  const statistics = yield* read<Counted>(broker, `${path`queues/${vhost}/${name}`}?${STATISTICS}`);
  return statistics && (yield* occupancyOf(broker, vhost, statistics, sharedSince));
}

/** The same, for a queue that has just been read with its statistics. */
export function* occupancyOf(
  broker: Broker,
  vhost: string,
  statistics: Counted,
  sharedSince?: number,
): Reads<Occupancy> {
  const { name } = statistics;
  if (statistics.type === 'classic')
    return merge(vhost, statistics, yield* readClassicTotals(broker, vhost, name));
  // Asked for one quorum queue, every node but its leader answers zero. The list is right, and costs more.
  const isDecided = statistics.type === 'stream' || Boolean(statistics.messages);
  const totals = isDecided ? statistics : (yield* readTotals(broker, vhost, sharedSince)).get(name);
  return merge(vhost, statistics, totals);
}

/** Every queue of the vhost, by name. Either list may be short, and a queue that one lacks counts as down. */
export function* readOccupancies(broker: Broker, vhost: string): Reads<Map<string, Occupancy>> {
  const totals = yield* readTotals(broker, vhost);
  const listed = (yield* readList<Counted>(broker, `${path`queues/${vhost}`}?${STATISTICS}`)) ?? [];
  const queues = new Map<string, Counted>(
    [...totals].map(([name, { type }]) => [name, { name, type, state: 'down' }]),
  );
  for (const queue of listed) queues.set(queue.name, queue);
  return new Map([...queues].map(([name, queue]) => [name, merge(vhost, queue, totals.get(name))]));
}

/** Undefined when the queue does not answer, which the broker tells with a 500. */
function* readClassicTotals(broker: Broker, vhost: string, name: string): Reads<Counted | undefined> {
  const at = `${path`queues/${vhost}/${name}`}?${TOTALS}`;
  return yield* unless(
    (error) => error instanceof Refusal && error.status === 500,
    read<Counted>(broker, at),
  );
}

export function* keepsStatistics(broker: Broker): Reads<boolean> {
  const overview = yield* read<JsonObject>(broker, 'overview?columns=disable_stats', SETTINGS_REUSE);
  return overview?.disable_stats !== true;
}

function* readTotals(broker: Broker, vhost: string, sharedSince?: number): Reads<Map<string, Counted>> {
  const listed =
    (yield* readList<Counted>(broker, `${path`queues/${vhost}`}?${TOTALS}`, { sharedSince })) ?? [];
  return new Map(listed.map((queue) => [queue.name, queue]));
}

function merge(vhost: string, statistics: Counted, totals: Counted | undefined): Occupancy {
  const { name, type, consumers } = statistics;
  const isDown = !isRunning(statistics) || !isRunning(totals);
  const messages =
    type === 'classic' ? totals?.messages : totals?.messages || (statistics.messages ?? totals?.messages);
  const hasStatistics = statistics.messages !== undefined && consumers !== undefined;
  return { vhost, name, type, isDown, hasStatistics, ...(!isDown && { messages, consumers }) };
}
