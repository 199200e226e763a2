import type { Json, JsonObject } from '../../../data/json.ts';
import { byText, groupBy } from '../../../data/lists.ts';
import { ANNOTATE_DELETE, deletingFor, held } from '../../../sdk/guards.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import { unless, type Reads } from '../../../sdk/requests.ts';
import { Unreachable } from '../../../sdk/verdict.ts';
import { path, readList, unlessRefused } from '../api.ts';
import { table } from '../broker/definitions.ts';
import { hasSay } from '../broker/identity.ts';
import { readOccupancies } from '../broker/occupancy.ts';
import { readPolicies } from '../broker/policies.ts';
import { label } from '../broker/prerequisites.ts';
import type { Removal } from '../deletion.ts';
import { onItsBroker } from '../neighbours.ts';
import type { Context } from '../parent.ts';
import { QUEUES } from '../resources.ts';
import type { InVhost, Named } from '../schema.ts';

// The messages of a Queue whose deletion is held go on expiring and being rejected. Had the same prune taken
// their way to a dead-letter queue, the broker would drop them.

/** A prune deletes its objects one after another, and may reach the Queue last. */
const PRUNE_TIME = 5000;
/** One list serves all that is deleted together. */
const LIST_MAX_AGE = 1000;
/** Every deletion of a Queue asks, and a vhost's routes rarely change just before one. */
const ROUTES_MAX_AGE = 10_000;
/** A deletion that has waited its turn may go by the list that would have served it at once. */
const BACKLOG_MAX_AGE = 40_000;

export const DEAD_LETTER_EXCHANGE = 'dead-letter-exchange';
const ROUTING_KEY = 'dead-letter-routing-key';

export interface DeadLetterRoute {
  /** The queue's dead-letter exchange, and those that it is bound to, with any key. */
  exchanges: Set<unknown>;
  /** The queues that those are bound to, or that the routing key names on the default exchange. */
  leadsTo(this: void, queue: string): boolean;
  /** The one that names the dead-letter exchange, unless an argument does. */
  policy?: string;
}

interface Start {
  queue: string;
  exchange: unknown;
  key: unknown;
  policy?: string;
}

interface Listed {
  name: string;
  type: string;
  policy?: string;
  arguments?: JsonObject;
  effective_policy_definition?: JsonObject;
}

/** Under `guarded`, a part of a route stays for as long as a Queue that dead-letters through it is being deleted. */
export function* spareDeadLetters(
  context: Context<InVhost>,
  what: string,
  isOn: (route: DeadLetterRoute) => boolean,
): Reads<Removal | undefined> {
  return yield* awaitSources(context, what, yield* queuesRoutedBy(context, isOn));
}

/** The same for the queue at its end. Empty sources do not count, since two queues often dead-letter to each other. */
export function* spareDeadLetterQueue(context: Context<Named>): Reads<Removal | undefined> {
  const { broker, spec } = context;
  const sources = yield* queuesRoutedBy(context, ({ leadsTo }) => leadsTo(spec.name));
  sources.delete(spec.name);
  if (sources.size === 0) return undefined;
  const queues = yield* readOccupancies(broker, spec.vhost);
  const occupied = [...sources].filter((name) => queues.has(name) && queues.get(name)?.messages !== 0);
  return yield* awaitSources(context, label('queue', spec.name), new Set(occupied));
}

function* awaitSources(
  context: Context<InVhost>,
  what: string,
  names: Set<string>,
): Reads<Removal | undefined> {
  const { object, spec, options } = context;
  if (names.size === 0) return undefined;
  const remaining = PRUNE_TIME - deletingFor(context);
  if (remaining > 0) {
    const why = `Waiting in case a Queue that dead-letters through ${what} is deleted too`;
    return held(why, 'wait a few seconds', remaining);
  }
  const queues = yield* onItsBroker<KubeObject<Named>>(
    context,
    QUEUES,
    { 'spec.vhost': spec.vhost },
    LIST_MAX_AGE,
  );
  const going = queues.filter(({ metadata, spec }) => metadata.deletionTimestamp && names.has(spec.name));
  for (const queue of going.sort(byText(nameOf))) {
    if (!(yield* hasSay(queue, object, options))) continue;
    const why = `${nameOf(queue)} dead-letters through ${what}, and is still being deleted`;
    return held(why, `see what that object waits for, or ${ANNOTATE_DELETE}`);
  }
  return undefined;
}

function* queuesRoutedBy(
  context: Context<InVhost>,
  isOn: (route: DeadLetterRoute) => boolean,
): Reads<Set<string>> {
  const starts = context.objectOptions.deletionPolicy === 'guarded' ? yield* readStarts(context) : [];
  if (starts.length === 0) return new Set();
  const bindings = yield* shared<JsonObject>(context, 'bindings', 'source,destination,destination_type');
  const onward = bindings.filter((one) => one.destination_type === 'exchange');
  const byDestination = groupBy(
    bindings.filter((one) => one.destination_type === 'queue'),
    ({ destination }) => destination,
  );
  const concerned = starts.filter(({ exchange, key, policy }) => {
    const exchanges = new Set([exchange]);
    for (const reached of exchanges)
      for (const { source, destination } of onward) if (source === reached) exchanges.add(destination);
    const leadsTo = (queue: string): boolean =>
      exchange === ''
        ? key === queue
        : (byDestination.get(queue) ?? []).some(({ source }) => exchanges.has(source));
    return isOn({ exchanges, leadsTo, policy });
  });
  return new Set(concerned.map(({ queue }) => queue));
}

/** Thousands of deletions go by one list, and each would otherwise search it again. */
const toldStarts = new WeakMap<Listed[], Start[]>();

function* readStarts(context: Context<InVhost>): Reads<Start[]> {
  const columns = 'name,type,policy,arguments,effective_policy_definition';
  const listed = yield* shared<Listed>(context, 'queues', columns);
  const known = toldStarts.get(listed);
  if (known) return known;
  const queues = listed.filter(({ type }) => type !== 'stream');
  // Before 4.2 a queue's policy is one of its statistics, which are slow to list. Any policy may then be the one.
  const isUntold = queues.some((one) => !one.effective_policy_definition);
  const all = (isUntold && (yield* unlessRefused(readPolicies(context.broker, context.spec.vhost)))) || [];
  const starts = queues.flatMap((queue) => startsOf(queue, all));
  if (!isUntold) toldStarts.set(listed, starts);
  return starts;
}

function startsOf(
  { name: queue, policy, arguments: own, effective_policy_definition: told }: Listed,
  policies: readonly { name?: string; definition?: Json }[],
): Start[] {
  const exchange = table(own)[`x-${DEAD_LETTER_EXCHANGE}`];
  if (exchange !== undefined) return [{ queue, exchange, key: table(own)[`x-${ROUTING_KEY}`] }];
  return (told ? [{ name: policy, definition: told }] : policies)
    .map(({ name, definition }) => ({
      queue,
      exchange: table(definition)[DEAD_LETTER_EXCHANGE],
      key: table(own)[`x-${ROUTING_KEY}`] ?? table(definition)[ROUTING_KEY],
      policy: name,
    }))
    .filter((start) => start.exchange !== undefined);
}

function* shared<T extends object>(
  context: Context<InVhost>,
  collection: string,
  columns: string,
): Reads<T[]> {
  const { broker, spec, now } = context;
  const at = `${collection}/${path`${spec.vhost}`}?disable_stats=true&columns=${columns}`;
  const age = Math.min(ROUTES_MAX_AGE + Math.max(deletingFor(context) || 0, 0), BACKLOG_MAX_AGE);
  const reading = readList<T>(broker, at, { sharedSince: now - age });
  // In a vhost that is too large to list, nothing could ever be deleted.
  return (yield* unless((error) => error instanceof Unreachable && error.isTooLarge, reading)) ?? [];
}
