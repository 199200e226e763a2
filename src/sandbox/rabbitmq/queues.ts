import { isInteger, sameJson, stringifyJson, type Json } from '../../data/json.ts';
import {
  argumentsOf,
  badRequest,
  declaredName,
  found,
  listRoutes,
  NO_CONTENT,
  notAuthorised,
  notFound,
  ok,
  requireAccess,
  text,
  vhostOf,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import { isForgotten, isUsable, listQueues, showQueue } from './queue-views.ts';
import { limitOf, putBack } from './routing.ts';
import {
  countConsumers,
  dropQueue,
  FIRST_NODE,
  recordCounters,
  type Queue,
  type State,
  type Vhost,
} from './state.ts';

const DEFAULT_REPLICAS = 3;

const INTEGER_ARGUMENTS = [
  'x-expires',
  'x-message-ttl',
  'x-max-length',
  'x-max-length-bytes',
  'x-max-priority',
  'x-delivery-limit',
];
const KNOWN_ARGUMENTS = [
  ...INTEGER_ARGUMENTS,
  'x-dead-letter-exchange',
  'x-dead-letter-routing-key',
  'x-overflow',
  'x-single-active-consumer',
  'x-max-age',
];

interface Place {
  vhostName: string;
  name: string;
  now: number;
  /** Where its replicas may go, the leader's node first. */
  nodes?: string[];
}

type Declaration = Pick<Queue, 'durable' | 'autoDelete' | 'arguments'>;

/** Refuses a re-declare in which one of these, as `[name, received, current]`, differs. */
export function requireEquivalent(
  label: string,
  pairs: [string, Json | undefined, Json | undefined][],
): void {
  const quote = (value: Json | undefined): string =>
    value === undefined ? 'none' : `'${text(value, stringifyJson(value))}'`;
  for (const [name, received, current] of pairs) {
    if (sameJson(received, current)) continue;
    throw badRequest(
      `inequivalent arg '${name}' for ${label}: received ${quote(received)} but current is ${quote(current)}`,
    );
  }
}

function requireValid(label: string, type: string, wanted: Declaration): void {
  if (!['classic', 'quorum', 'stream'].includes(type)) {
    throw badRequest(`invalid arg 'x-queue-type' for ${label}: "unsupported queue type '${type}'"`);
  }
  for (const name of INTEGER_ARGUMENTS) {
    if (name in wanted.arguments && !isInteger(wanted.arguments[name])) {
      throw badRequest(`invalid arg '${name}' for ${label}: "expected integer"`);
    }
  }
  if (type === 'classic') return;
  if (!wanted.durable) throw badRequest(`invalid property 'non-durable' for ${label}`);
  if (wanted.autoDelete) throw badRequest(`invalid property 'auto-delete' for ${label}`);
  if ('x-max-priority' in wanted.arguments) {
    throw badRequest(`invalid arg 'x-max-priority' for ${label} of queue type rabbit_${type}_queue`);
  }
}

export function declareQueue(
  vhost: Vhost,
  { vhostName, name, now, nodes = [FIRST_NODE] }: Place,
  wanted: Declaration,
): Answer {
  const label = `queue '${name}' in vhost '${vhostName}'`;
  const takesDefault = wanted.durable && !wanted.autoDelete;
  const type = text(wanted.arguments['x-queue-type'], takesDefault ? vhost.defaultQueueType : 'classic');
  const existing = vhost.queues.get(name);
  if (existing) {
    requireEquivalent(label, [
      ['durable', wanted.durable, existing.durable],
      ['auto_delete', wanted.autoDelete, existing.autoDelete],
      ['x-queue-type', type, existing.type],
    ]);
    requireEquivalent(
      label,
      KNOWN_ARGUMENTS.map((key) => [key, wanted.arguments[key], existing.arguments[key]]),
    );
    existing.declaredAt = now;
    return NO_CONTENT;
  }
  requireValid(label, type, wanted);
  const limit = Number(vhost.limits.get('max-queues') ?? -1);
  if (limit >= 0 && vhost.queues.size >= limit) {
    throw badRequest(
      `cannot declare queue '${name}': queue limit in vhost '${vhostName}' (${limit}) is reached`,
    );
  }
  const size = wanted.arguments[type === 'quorum' ? 'x-quorum-initial-group-size' : 'x-initial-cluster-size'];
  const queue: Queue = {
    ...wanted,
    type,
    members: nodes.slice(0, type === 'classic' ? 1 : Number(size ?? DEFAULT_REPLICAS)).sort(),
    leader: nodes[0] ?? FIRST_NODE,
    electedAt: now,
    ready: [],
    shovels: [],
    federated: [],
    unacknowledged: 0,
    consumers: 0,
    declaredAt: now,
    history: [],
  };
  recordCounters(queue, now);
  vhost.queues.set(name, queue);
  return { status: 201 };
}

export function expireQueues(state: State, now: number): void {
  for (const vhost of state.vhosts.values()) {
    for (const [name, queue] of vhost.queues) {
      const lifetime = limitOf(vhost, name, queue, 'expires');
      if (countConsumers(queue) === 0 && now - queue.declaredAt >= lifetime) dropQueue(vhost, name);
      const timeToLive = queue.ready.length > 0 ? limitOf(vhost, name, queue, 'message-ttl') : Infinity;
      const alive = queue.ready.filter(({ enqueuedAt }) => now - enqueuedAt <= timeToLive);
      if (alive.length < queue.ready.length) recordCounters(Object.assign(queue, { ready: alive }), now);
    }
  }
}

function declare(call: Call, vhostName: string, given: string): Answer {
  const vhost = vhostOf(call, vhostName);
  const name = declaredName(given);
  requireAccess(call, vhost, 'configure', name);
  if (name.startsWith('amq.')) throw notAuthorised('Access refused.');
  if (vhost.isStopped) {
    throw badRequest(
      `Cannot declare a queue 'queue '${name}' in vhost '${vhostName}'' on node '${call.node.name}': {vhost_supervisor_not_running,<<"${vhostName}">>}`,
    );
  }
  const nodes = new Set([call.node, ...call.nodes.seenFrom(call.node), ...call.nodes.all]);
  return declareQueue(
    vhost,
    { vhostName, name, now: call.now, nodes: [...nodes].map((node) => node.name) },
    {
      durable: call.body.durable === true,
      autoDelete: call.body.auto_delete === true,
      arguments: argumentsOf(call),
    },
  );
}

function destroy(call: Call, vhostName: string, name: string): Answer {
  const vhost = vhostOf(call, vhostName);
  const queue = found(vhost.queues.get(name));
  if (isForgotten(call, vhost, queue)) throw notFound();
  requireAccess(call, vhost, 'configure', name);
  const label = `queue '${name}' in vhost '${vhostName}'`;
  const flags = ['if-empty', 'if-unused'].filter((flag) => call.query.get(flag) === 'true');
  if (queue.type === 'quorum' && flags.length > 0) {
    throw badRequest(
      `cannot delete ${label}. queue.delete operations with ${flags[0]} flag set are not supported by quorum queues`,
    );
  }
  // A stream ignores both flags, and so does a classic queue whose vhost is stopped, whatever it holds.
  if (queue.type === 'classic' && !vhost.isStopped) {
    const isUp = isUsable(call, vhost, queue);
    if (flags.includes('if-unused') && isUp && countConsumers(queue) > 0) throw badRequest(`${label} in use`);
    // Unacknowledged messages are overlooked.
    if (flags.includes('if-empty') && (!isUp || queue.ready.length > 0))
      throw badRequest(`${label} not empty`);
  }
  dropQueue(vhost, name);
  return NO_CONTENT;
}

function getMessages(call: Call, vhostName: string, name: string): Answer {
  const vhost = vhostOf(call, vhostName);
  const queue = found(vhost.queues.get(name));
  requireAccess(call, vhost, 'read', name);
  if (queue.type === 'stream') {
    throw badRequest(`540 basic.get not supported by stream queues queue '${name}' in vhost '${vhostName}'`);
  }
  if (!isUsable(call, vhost, queue)) throw badRequest('nodedown');
  const held = queue.ready.length;
  const messages = queue.ready.slice(0, Number(call.body.count));
  // To look at a message is to deliver it.
  if (text(call.body.ackmode).endsWith('requeue_false')) queue.ready.splice(0, messages.length);
  else putBack(vhost, name, queue, messages);
  recordCounters(queue, call.now);
  return ok(
    messages.map(({ payload, exchange, routingKey, properties }, index) => ({
      payload,
      exchange,
      routing_key: routingKey,
      properties,
      message_count: held - index - 1,
    })),
  );
}

export const queueRoutes: Route[] = [
  ...listRoutes('queues', 'management', listQueues),
  {
    path: 'queues/*/*',
    tag: 'management',
    methods: {
      GET: (call, vhost, name) => showQueue(call, vhostOf(call, vhost), vhost, name),
      PUT: declare,
      DELETE: destroy,
    },
  },
  { path: 'queues/*/*/get', tag: 'management', movesMessages: true, methods: { POST: getMessages } },
];
