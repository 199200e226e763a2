import { isObject, objectIn, sameJson, stringsIn, type Json, type JsonObject } from '../../data/json.ts';
import { text } from './api.ts';
import { recordCounters, type Binding, type Message, type Queue, type Vhost } from './state.ts';

const DEFAULT_DELIVERY_LIMIT = 20;

function applying(shelf: Vhost['policies'], name: string, type: string): JsonObject | undefined {
  return [...shelf]
    .map(([key, one]): JsonObject => ({ ...one, name: key }))
    .filter((one) => ['all', 'queues', `${type}_queues`].includes(text(one['apply-to'])))
    .filter(({ pattern }) => new RegExp(text(pattern)).test(name))
    .sort((a, b) => Number(b.priority) - Number(a.priority))[0];
}

export const policyNameOf = (vhost: Vhost, name: string, { type }: Queue): Json | undefined =>
  applying(vhost.policies, name, type)?.name;

/** What the policy and the operator policy that apply to a queue define between them. */
export function effectivePolicy(vhost: Vhost, name: string, { type }: Pick<Queue, 'type'>): JsonObject {
  const [own = {}, operators = {}] = [vhost.policies, vhost.operatorPolicies].map((shelf) =>
    objectIn(applying(shelf, name, type)?.definition),
  );
  const merged = Object.entries(operators).map(([key, value]) => [
    key,
    typeof value === 'number' ? Math.min(value, Number(own[key] ?? value)) : value,
  ]);
  return { ...own, ...Object.fromEntries(merged) };
}

/** Of an argument and a policy the lower holds, and a negative one only if it stands alone. */
export function limitOf(vhost: Vhost, name: string, queue: Queue, key: string, otherwise = Infinity): number {
  const given = [queue.arguments[`x-${key}`], effectivePolicy(vhost, name, queue)[key]].filter(
    (value) => value !== undefined,
  );
  return given.length === 0 ? otherwise : Math.min(...given.map(Number).filter((value) => value >= 0));
}

/** The names of the queues that a message reaches. Topics are matched as equal keys, and a route is one hop. */
export function route(vhost: Vhost, message: Message, tried: string[] = []): string[] {
  const headers = objectIn(message.properties.headers);
  const keys = [message.routingKey, ...stringsIn(headers.CC)];
  const name = tried.at(-1) ?? message.exchange;
  if (name === '') return [...new Set(keys)].filter((key) => vhost.queues.has(key));

  const exchange = vhost.exchanges.get(name);
  const takes = (binding: Binding): boolean => {
    if (exchange?.type === 'fanout') return true;
    if (exchange?.type !== 'headers') return keys.includes(binding.routing_key);
    return Object.entries(binding.arguments).every(
      ([key, value]) => key === 'x-match' || sameJson(headers[key], value),
    );
  };
  const reached = vhost.bindings
    .filter((binding) => binding.source === name && binding.destination_type === 'queue' && takes(binding))
    .map(({ destination }) => destination);
  const alternate = exchange?.arguments['alternate-exchange'];
  if (reached.length > 0 || typeof alternate !== 'string' || [message.exchange, ...tried].includes(alternate))
    return [...new Set(reached)];
  return route(vhost, message, [...tried, alternate]);
}

/** Returns false if the queue refuses it. */
export function enqueue(vhost: Vhost, name: string, message: Message, now: number): boolean {
  const queue = vhost.queues.get(name);
  if (!queue) return true;
  const limit = limitOf(vhost, name, queue, 'max-length');
  const overflow = queue.arguments['x-overflow'] ?? effectivePolicy(vhost, name, queue).overflow;
  // A quorum queue accepts the second word, and drops its oldest message all the same.
  const refuses =
    overflow === 'reject-publish' || (overflow === 'reject-publish-dlx' && queue.type === 'classic');
  if (queue.ready.length >= limit && refuses) return false;
  queue.ready.push({ ...message, returns: 0, enqueuedAt: now });
  queue.ready.splice(0, queue.ready.length - limit);
  recordCounters(queue, now);
  return true;
}

/** A quorum queue drops a message that has been delivered and has come back too often. */
export function putBack(vhost: Vhost, name: string, queue: Queue, messages: Message[], times = 1): void {
  if (queue.type !== 'quorum') return;
  const limit = limitOf(vhost, name, queue, 'delivery-limit', DEFAULT_DELIVERY_LIMIT);
  for (const message of messages) message.returns += times;
  queue.ready = queue.ready.filter(({ returns }) => returns <= limit);
}

export function messageOf(exchange: string, routingKey: string, payload: string, properties?: Json): Message {
  return {
    exchange,
    routingKey,
    payload,
    properties: isObject(properties) ? properties : {},
    returns: 0,
    enqueuedAt: 0,
  };
}
