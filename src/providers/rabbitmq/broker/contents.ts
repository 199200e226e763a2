import { textIn, type JsonObject } from '../../../data/json.ts';
import { lossOf, type Loss } from '../../../sdk/kind.ts';
import { ifReadable, type Reads } from '../../../sdk/requests.ts';
import { path, readList, type Broker } from '../api.ts';
import { isReserved } from '../names.ts';
import type { Named } from '../schema.ts';
import { toQueue, touchingExchange, type Bound, type Selects } from './bindings.ts';
import { readOccupancies, readOccupancy, type Occupancy } from './occupancy.ts';

// What the broker destroys along with a resource, for a plan to show. A number that it withholds is unknown.

export function* contentsOfQueue(broker: Broker, { vhost, name }: Named): Reads<Loss[]> {
  const queue = yield* ifReadable(readOccupancy(broker, vhost, name));
  return [
    total('messages', queue && [queue]),
    total('consumers', queue && [queue]),
    yield* bindings(broker, vhost, toQueue(name)),
  ];
}

export function* contentsOfExchange(broker: Broker, { vhost, name }: Named): Reads<Loss[]> {
  return [yield* bindings(broker, vhost, touchingExchange(name))];
}

export function* contentsOfVhost(broker: Broker, vhost: string): Reads<Loss[]> {
  const byName = yield* ifReadable(readOccupancies(broker, vhost));
  const queues = byName && [...byName.values()];
  const isDeclared = ({ name }: JsonObject): boolean => name !== '' && !isReserved(textIn(name));
  return [
    byName ? lossOf('queues', [...byName.keys()].sort()) : { what: 'queues' },
    total('messages', queues),
    total('consumers', queues),
    yield* count('exchanges', broker, path`exchanges/${vhost}?disable_stats=true&columns=name`, isDeclared),
    yield* bindings(broker, vhost),
  ];
}

export function* contentsOfUser(broker: Broker, username: string): Reads<Loss[]> {
  return [
    yield* count('permissions', broker, path`users/${username}/permissions`),
    yield* count('topic permissions', broker, path`users/${username}/topic-permissions`),
  ];
}

/** Unknown if it is for any one queue, or if the queues themselves are. */
export function total(
  what: 'messages' | 'consumers',
  queues: readonly Pick<Occupancy, 'messages' | 'consumers'>[] | undefined,
): Loss {
  const counts = queues?.map((queue) => queue[what]);
  const isKnown = counts?.every((one) => one !== undefined);
  return { what, count: isKnown ? counts?.reduce<number>((sum, one) => sum + one, 0) : undefined };
}

/** From the vhost's list, which a plan reads once for all its deletions. */
function bindings(broker: Broker, vhost: string, isLost: Selects = () => true): Reads<Loss> {
  const at = path`bindings/${vhost}?columns=source,destination,destination_type`;
  // Every queue is bound to the default exchange.
  return count<Bound>('bindings', broker, at, (one) => one.source !== '' && isLost(one));
}

function* count<T extends object = JsonObject>(
  what: string,
  broker: Broker,
  at: string,
  isLost = (_: T) => true,
): Reads<Loss> {
  return { what, count: (yield* ifReadable(readList<T>(broker, at)))?.filter(isLost).length };
}
