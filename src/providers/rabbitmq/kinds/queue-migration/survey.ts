import { textIn, type JsonObject } from '../../../../data/json.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { hasAlarm, path, read, readList, type Broker } from '../../api.ts';
import { queueTrouble, requireVhostRunning } from '../../broker/health.ts';
import { readNodes } from '../../broker/nodes.ts';
import { readOccupancy, type Occupancy } from '../../broker/occupancy.ts';
import { readEffectivePolicy } from '../../broker/policies.ts';
import { label } from '../../label.ts';
import type { Named } from '../../schema.ts';
import { partsOf } from './parts.ts';

// What the broker has of a migration. Nothing here comes from a cache, since each step is derived from it.

const COLUMNS =
  'name,type,state,node,durable,auto_delete,exclusive,arguments,effective_policy_definition,members,online';

export interface Place {
  broker: Broker;
  spec: Pick<Named, 'name' | 'vhost'>;
}

export interface BrokerQueue {
  name: string;
  type: string;
  state?: string;
  node?: string;
  durable: boolean;
  auto_delete: boolean;
  exclusive?: boolean;
  arguments?: JsonObject;
  effective_policy_definition?: JsonObject;
  members?: string[];
  online?: string[];
}

export interface Binding {
  source: string;
  routing_key: string;
  arguments: JsonObject;
  properties_key: string;
}

export interface Surveyed extends BrokerQueue, Pick<Occupancy, 'messages' | 'consumers' | 'hasStatistics'> {
  /** But for the default exchange's and the migration's own. */
  bindings: Binding[];
  /** Whether the migration's exchange for it leads to it. */
  hasRoute: boolean;
  isDown: boolean;
}

export function readQueue({ broker, spec }: Place, name: string): Reads<BrokerQueue | undefined> {
  return read<BrokerQueue>(
    broker,
    `${path`queues/${spec.vhost}/${name}`}?disable_stats=true&columns=${COLUMNS}`,
  );
}

export function* hasHoldingQueue(place: Place): Reads<boolean> {
  return (yield* readQueue(place, partsOf(place.spec.name).holding)) !== undefined;
}

/** The queue itself, or its holding queue. */
export function* surveyQueue(place: Place, name: string): Reads<Surveyed | undefined> {
  const { broker, spec } = place;
  const found = yield* readQueue(place, name);
  const occupancy = found && (yield* readOccupancy(broker, spec.vhost, name));
  if (!found || !occupancy) {
    yield* requireVhostRunning(broker, spec.vhost);
    return undefined;
  }
  const { out, back } = partsOf(spec.name);
  const all = yield* readBindings(place, name);
  const { messages, consumers, hasStatistics } = occupancy;
  return {
    ...found,
    effective_policy_definition:
      found.effective_policy_definition ??
      (yield* readEffectivePolicy({ broker, ...spec, name, type: found.type })),
    messages,
    consumers,
    hasStatistics,
    bindings: all.filter(({ source }) => source !== out && source !== back),
    hasRoute: all.some(({ source }) => source === (name === spec.name ? back : out)),
    isDown: occupancy.isDown || (yield* queueTrouble(broker, spec.vhost, found)) !== undefined,
  };
}

export function* readBindings({ broker, spec }: Place, queue: string): Reads<Binding[]> {
  const listed = yield* readList<Binding>(broker, path`queues/${spec.vhost}/${queue}/bindings`);
  return (listed ?? []).filter(({ source }) => source !== '');
}

/** The names of the migration's own that exist. */
export function* readShovels({ broker, spec }: Place): Reads<string[]> {
  const { out, back, trial } = partsOf(spec.name);
  const listed = yield* readList<JsonObject>(broker, `${path`parameters/shovel/${spec.vhost}`}?columns=name`);
  return (listed ?? []).map(({ name }) => textIn(name)).filter((name) => [out, back, trial].includes(name));
}

/** Says which queue's limits cannot be checked, if one's cannot. */
export function unknownPolicies(queues: (Surveyed | undefined)[]): string | undefined {
  const queue = queues.find((one) => one && !one.effective_policy_definition);
  return queue && `the broker has not said which policies apply to ${label('queue', queue.name)}`;
}

/**
 * Why no step may be taken now, if none may. With a node away, another may answer from an old copy, and each
 * interruption of a shovel uses up a delivery of the messages that it has in hand.
 */
export function* brokerTrouble(
  { broker }: Place,
  queues: (Surveyed | undefined)[],
): Reads<string | undefined> {
  const down = queues.find((queue) => queue?.isDown);
  if (down) return `the ${label('queue', down.name)} is unavailable`;
  const lacksMember = queues.some(
    (queue) => queue?.online && queue.online.length < (queue.members?.length ?? 0),
  );
  if (lacksMember || (yield* readNodes(broker))?.some(({ running }) => !running))
    return 'a node of the broker is not running';
  return (yield* hasAlarm(broker)) ? 'the broker has a memory or disk alarm' : undefined;
}

/** Before 4.0 a shovel knows no `src-predeclared`, and a quorum queue has no delivery limit unless it is given one. */
export function* isBeforeVersion4(broker: Broker): Reads<boolean> {
  const overview = yield* read<JsonObject>(broker, 'overview?disable_stats=true&columns=rabbitmq_version');
  return textIn(overview?.rabbitmq_version).startsWith('3.');
}
