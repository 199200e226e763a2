import { sameJson, type JsonObject } from '../../../../data/json.ts';
import { pause, type Reads, type Script } from '../../../../sdk/requests.ts';
import { failed, Problem, stall } from '../../../../sdk/verdict.ts';
import { erase, path, post, put, read, Refusal } from '../../api.ts';
import { readPolicies } from '../../broker/policies.ts';
import { settingIn } from '../../broker/queue-limits.ts';
import { label } from '../../label.ts';
import { isDeclaredAs, TYPE_ARGUMENT, type Declaration } from './declaration.ts';
import { partsOf } from './parts.ts';
import {
  isBeforeVersion4,
  readBindings,
  readQueue,
  surveyQueue,
  type Binding,
  type BrokerQueue,
  type Place,
  type Surveyed,
} from './survey.ts';

// All that a migration writes. Each can be repeated.

/** For every node to route by a new binding, before the old one goes. */
const ROUTING_TIME = 200;
/** Each message that a shovel has in hand when it is interrupted may come twice. */
const PREFETCH = 500;

const queueAt = ({ spec }: Place, name: string): string => path`queues/${spec.vhost}/${name}`;
const exchangeAt = ({ spec }: Place, name: string): string => path`exchanges/${spec.vhost}/${name}`;
const shovelAt = ({ spec }: Place, name: string): string => path`parameters/shovel/${spec.vhost}/${name}`;
const policyAt = ({ spec }: Place): string => path`policies/${spec.vhost}/${partsOf(spec.name).holding}`;
const bindingAt = ({ spec }: Place, source: string, queue: string): string =>
  path`bindings/${spec.vhost}/e/${source}/q/${queue}`;

export function declare(
  place: Place,
  name: string,
  { type, durable, arguments: table }: Declaration,
): Script<void> {
  const body = { durable, auto_delete: false, arguments: { ...table, [TYPE_ARGUMENT]: type } };
  return put(place.broker, queueAt(place, name), body);
}

/** Declares the settings under a scratch name and starts a shovel there. Returns why the broker refuses, if it does. */
export function* tryOut(place: Place, declaration: Declaration): Script<Problem | undefined> {
  const { trial } = partsOf(place.spec.name);
  if (yield* readQueue(place, trial)) yield* clearTrial(place);
  let refusal: Problem | undefined;
  try {
    yield* declare(place, trial, declaration);
    const found = yield* readQueue(place, trial);
    // The new queue would never be recognised, and be replaced again and again.
    if (found && !isDeclaredAs(found, declaration))
      refusal = stall('Rejected', 'The broker stores these settings in another form');
    else yield* putShovel(place, trial, trial);
  } catch (error) {
    if (!(error instanceof Refusal) || !(error.verdict.state === 'stalled' || error.isAboutAccess))
      throw error;
    refusal = error;
  }
  yield* clearTrial(place);
  return refusal;
}

/**
 * Returns which binding the login may not move, if there is one. The broker checks the rights before it looks for
 * the queue, so asking for a binding to a queue that does not exist tells, and binds nothing.
 */
export function* tryBinding(place: Place): Script<Problem | undefined> {
  const { trial } = partsOf(place.spec.name);
  yield* clearTrial(place);
  const bindings = yield* readBindings(place, place.spec.name);
  for (const { source, routing_key } of new Map(bindings.map((one) => [one.source, one])).values()) {
    try {
      yield* post(place.broker, bindingAt(place, source, trial), { routing_key });
    } catch (error) {
      if (error instanceof Refusal && error.isAboutAccess)
        return stall('Rejected', `The login may not bind to ${label('exchange', source)}`);
      if (!(error instanceof Refusal && error.status === 404)) throw error;
    }
  }
  return undefined;
}

export function* clearTrial(place: Place): Script<void> {
  const { trial } = partsOf(place.spec.name);
  if (yield* read(place.broker, shovelAt(place, trial))) yield* removeShovel(place, trial);
  if (yield* readQueue(place, trial)) yield* erase(place.broker, queueAt(place, trial));
}

/**
 * A quorum queue, so that the loss of a node does not make it refuse. Of all policies only the one of the highest
 * priority applies, so one that does no harm keeps the others from it, and from the exchanges.
 */
export function* declareHolding(place: Place, queue: BrokerQueue): Script<void> {
  const { holding } = partsOf(place.spec.name);
  yield* shield(place);
  const table: JsonObject = (yield* isBeforeVersion4(place.broker)) ? {} : { 'x-delivery-limit': -1 };
  // A message with an expiration of its own goes where the queue would have sent it.
  for (const key of ['dead-letter-exchange', 'dead-letter-routing-key']) {
    const value = settingIn(queue, key);
    if (value !== undefined && settingIn(queue, 'dead-letter-exchange') !== undefined)
      table[`x-${key}`] = value;
  }
  yield* declare(place, holding, { type: 'quorum', durable: true, arguments: table });
}

function* shield(place: Place): Script<void> {
  const { holding } = partsOf(place.spec.name);
  const others = (yield* readPolicies(place.broker, place.spec.vhost)).filter(({ name }) => name !== holding);
  yield* put(place.broker, policyAt(place), {
    pattern: `^${holding.replaceAll(/[$()*+.?[\\\]^{|}]/g, '\\$&')}(\\.out|\\.back)?$`,
    'apply-to': 'all',
    priority: others.reduce((highest, { priority }) => Math.max(highest, Number(priority)), 0) + 1000,
    definition: { 'queue-leader-locator': 'balanced' },
  });
}

/**
 * A fanout exchange for each leg keeps the routing key, and heeds no `CC` header. An exchange confirms what it cannot
 * route, so each is the other's alternate: if a shovel's destination goes, the messages return to its source.
 */
export function* declareRoutes(place: Place): Script<void> {
  const { broker, spec } = place;
  const { holding, out, back } = partsOf(spec.name);
  for (const [exchange, alternate, queue] of [
    [out, back, holding],
    [back, out, spec.name],
  ] as const) {
    const body = { type: 'fanout', durable: true, arguments: { 'alternate-exchange': alternate } };
    yield* put(broker, exchangeAt(place, exchange), body);
    yield* post(broker, bindingAt(place, exchange, queue), { routing_key: '', arguments: {} });
  }
}

/** @param restarts whether the broker is to start it again when it fails. */
export function* putShovel(place: Place, name: string, source: string, restarts = true): Script<void> {
  // Without a host it stays inside the broker, needs no password, and may keep another user's `user_id`.
  const uri = `amqp://${path`/${place.spec.vhost}`}`;
  const value = {
    'src-uri': uri,
    'src-queue': source,
    // Or it would declare a source that has gone again, as a classic queue.
    ...(!(yield* isBeforeVersion4(place.broker)) && { 'src-predeclared': true }),
    'src-prefetch-count': PREFETCH,
    'dest-uri': uri,
    'dest-exchange': name,
    'ack-mode': 'on-confirm',
    ...(!restarts && { 'reconnect-delay': 0 }),
  };
  yield* put(place.broker, shovelAt(place, name), { value });
}

export function removeShovel(place: Place, name: string): Script<void> {
  return erase(place.broker, shovelAt(place, name));
}

/** A binding goes only once a read shows its like on the other queue, so that every publish finds one of them. */
export function* moveBindings(place: Place, from: Surveyed, to: Surveyed): Script<void> {
  const isAmong = (others: Binding[], { source, routing_key: key, arguments: table }: Binding): boolean =>
    others.some((one) => one.source === source && one.routing_key === key && sameJson(one.arguments, table));
  for (const { source, routing_key, arguments: table } of from.bindings.filter(
    (one) => !isAmong(to.bindings, one),
  ))
    yield* post(place.broker, bindingAt(place, source, to.name), { routing_key, arguments: table });
  yield* pause(ROUTING_TIME);
  const copies = yield* readBindings(place, to.name);
  for (const binding of from.bindings.filter((one) => isAmong(copies, one)))
    yield* erase(
      place.broker,
      bindingAt(place, binding.source, from.name) + path`/${binding.properties_key}`,
    );
}

/** Looks once more, since the check that proved it empty may have been slow. */
export function* deleteDrained(place: Place, { name, type }: Surveyed): Script<void> {
  const queue = yield* surveyQueue(place, name);
  if (!queue) return;
  if (queue.isDown || queue.messages !== 0 || queue.consumers || queue.bindings.length > 0)
    throw new Problem(failed('QueueInUse', `The ${label('queue', name)} came into use again`));
  // Only a classic queue takes these.
  yield* erase(
    place.broker,
    queueAt(place, name) + (type === 'classic' ? '?if-empty=true&if-unused=true' : ''),
  );
}

/** The paths of what is left to delete once the holding queue has gone. */
export function* readRemains(place: Place): Reads<string[]> {
  const { out, back, trial } = partsOf(place.spec.name);
  const remains: string[] = [];
  for (const at of [queueAt(place, trial), exchangeAt(place, out), exchangeAt(place, back), policyAt(place)])
    if (yield* read(place.broker, `${at}?disable_stats=true&columns=name`)) remains.push(at);
  return remains;
}
