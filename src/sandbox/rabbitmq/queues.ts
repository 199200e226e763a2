import { sameJson, stringifyJson, type Json, type JsonObject } from '../../engine/json.ts';
import { argumentsOf, badRequest, declaredName, found, isInteger, listRoutes, NO_CONTENT } from './api.ts';
import { notAuthorised, ok, requireAccess, text, vhostOf } from './api.ts';
import type { Answer, Call, Route } from './api.ts';
import { dropQueue, recordCounters, type Counters, type Queue, type State, type Vhost } from './state.ts';

/** How far the statistics trail the truth. */
const STATISTICS_LAG = 5000;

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
  { vhostName, name, now }: { vhostName: string; name: string; now: number },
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
  const queue: Queue = {
    ...wanted,
    type,
    ready: [],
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
      const lifetime = Number(queue.arguments['x-expires'] ?? Infinity);
      if (queue.consumers === 0 && now - queue.declaredAt >= lifetime) dropQueue(vhost, name);
    }
  }
}

function totals({ ready, unacknowledged }: Counters): JsonObject {
  return { messages: ready + unacknowledged, messages_ready: ready, messages_unacknowledged: unacknowledged };
}

function counters({ query, now }: Call, queue: Queue): JsonObject {
  const lagging = queue.history.findLast(({ at }) => at <= now - STATISTICS_LAG);
  if (query.get('disable_stats') !== 'true') {
    return lagging ? { ...totals(lagging), consumers: lagging.consumers } : {};
  }
  if (query.get('enable_queue_totals') !== 'true' || queue.type === 'stream') return {};
  const known = queue.type === 'classic' ? queue.history.at(-1) : (lagging ?? queue.history[0]);
  return known ? totals(known) : {};
}

function view(call: Call, vhost: string, name: string, queue: Queue): JsonObject {
  return {
    name,
    vhost,
    type: queue.type,
    durable: queue.durable,
    auto_delete: queue.autoDelete,
    exclusive: false,
    state: 'running',
    arguments: { ...queue.arguments, 'x-queue-type': queue.type },
    ...counters(call, queue),
  };
}

function declare(call: Call, vhostName: string, given: string): Answer {
  const vhost = vhostOf(call, vhostName);
  const name = declaredName(given);
  requireAccess(call, vhost, 'configure', name);
  if (name.startsWith('amq.')) throw notAuthorised('Access refused.');
  return declareQueue(
    vhost,
    { vhostName, name, now: call.now },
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
  requireAccess(call, vhost, 'configure', name);
  const label = `queue '${name}' in vhost '${vhostName}'`;
  const flags = ['if-empty', 'if-unused'].filter((flag) => call.query.get(flag) === 'true');
  if (queue.type === 'quorum' && flags.length > 0) {
    throw badRequest(
      `cannot delete ${label}. queue.delete operations with ${flags[0]} flag set are not supported by quorum queues`,
    );
  }
  // A stream ignores both flags, and a classic queue overlooks unacknowledged messages.
  if (queue.type === 'classic') {
    if (flags.includes('if-empty') && queue.ready.length > 0) throw badRequest(`${label} not empty`);
    if (flags.includes('if-unused') && queue.consumers > 0) throw badRequest(`${label} in use`);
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
  const held = queue.ready.length;
  const payloads = queue.ready.slice(0, Number(call.body.count));
  if (text(call.body.ackmode).endsWith('requeue_false')) {
    queue.ready.splice(0, payloads.length);
    recordCounters(queue, call.now);
  }
  return ok(payloads.map((payload, index) => ({ payload, message_count: held - index - 1 })));
}

export const queueRoutes: Route[] = [
  ...listRoutes('queues', 'management', ({ queues }, vhost, call) =>
    [...queues].map(([name, queue]) => view(call, vhost, name, queue)),
  ),
  {
    path: 'queues/*/*',
    tag: 'management',
    methods: {
      GET: (call, vhost, name) => ok(view(call, vhost, name, found(vhostOf(call, vhost).queues.get(name)))),
      PUT: declare,
      DELETE: destroy,
    },
  },
  { path: 'queues/*/*/get', tag: 'management', methods: { POST: getMessages } },
];
