import type { Json, JsonObject } from '../../../data/json.ts';
import { groupBy } from '../../../data/lists.ts';
import { deletingFor } from '../../../sdk/guards.ts';
import { listWhere } from '../../../sdk/kube/client.ts';
import type { KubeObject } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { path, readList, unlessRefused, unlessTooLarge } from '../api.ts';
import { table } from '../broker/definitions.ts';
import { readPolicies, type Policy } from '../broker/policies.ts';
import type { Context } from '../parent.ts';
import { QUEUES } from '../resources.ts';
import type { InVhost } from '../schema.ts';

/** Every deletion of a Queue asks, and a vhost's routes rarely change just before one. */
const ROUTES_MAX_AGE = 10_000;
/** A deletion that has waited its turn may go by the list that would have served it at once. */
const BACKLOG_MAX_AGE = 40_000;

const EXCHANGE = 'dead-letter-exchange';
const ROUTING_KEY = 'dead-letter-routing-key';
const ALTERNATE = 'alternate-exchange';
/** The keys by which a policy can be part of a route. */
export const ROUTE_KEYS = [EXCHANGE, ROUTING_KEY, ALTERNATE];

type Members = Pick<Set<unknown>, 'has'>;

export interface DeadLetterRoute {
  /** The queue's dead-letter exchange, and those that it leads to by a binding with any key or as alternates. */
  exchanges: Members;
  /** The queues that those are bound to, or that the routing key names on the default exchange. */
  leadsTo(this: void, queue: string): boolean;
  /** Those that name a part of it, where no argument does. */
  policies: Members;
}

/** A step from one exchange to another. */
interface Hop {
  source: unknown;
  destination: unknown;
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
  type?: string;
  policy?: string;
  arguments?: JsonObject;
  effective_policy_definition?: JsonObject;
}

const ANY: Members = { has: () => true };

/**
 * Under `guarded`, the queues of the vhost whose dead letters take a route that `isOn` accepts. Where the vhost has
 * too many bindings or exchanges to list, a route may lead anywhere.
 */
export function* queuesRoutedBy(
  context: Context<InVhost>,
  isOn: (route: DeadLetterRoute) => boolean,
): Reads<Set<string>> {
  const all = context.objectOptions.deletionPolicy === 'guarded' ? yield* readStarts(context) : [];
  if (all.length === 0) return new Set();
  const bindings = yield* shared<JsonObject>(context, 'bindings', 'source,destination,destination_type');
  if (!bindings) return queuesOf(all);
  // Every queue is bound to the default exchange, where the routing key decides.
  const byDestination = groupBy(
    bindings.filter((one) => one.destination_type === 'queue' && one.source !== ''),
    ({ destination }) => destination,
  );
  const isOnRoute = ({ key }: Start, exchanges: Members, policies: Members): boolean => {
    const leadsTo = (queue: string): boolean =>
      (key === queue && exchanges.has('')) ||
      (byDestination.get(queue) ?? []).some(({ source }) => exchanges.has(source));
    return isOn({ exchanges, leadsTo, policies });
  };
  // What no route could reach, such as a queue without a binding, costs no further list.
  const starts = all.filter((start) => isOnRoute(start, ANY, ANY));
  const alternates = starts.some(({ exchange }) => exchange !== '') ? yield* readAlternates(context) : [];
  if (!alternates) return queuesOf(starts);
  const onward = bindings
    .filter((one) => one.destination_type === 'exchange')
    .map(({ source, destination }): Hop => ({ source, destination }));
  const hops = groupBy([...onward, ...alternates], ({ source }) => source);
  const concerned = starts.filter((start) => {
    const [exchanges, policies] = [new Set([start.exchange]), new Set([start.policy])];
    for (const reached of exchanges) {
      for (const { destination, policy } of hops.get(reached) ?? []) {
        exchanges.add(destination);
        policies.add(policy);
      }
    }
    return isOnRoute(start, exchanges, policies);
  });
  return queuesOf(concerned);
}

const queuesOf = (starts: Start[]): Set<string> => new Set(starts.map(({ queue }) => queue));

/** An exchange's argument wins over its policy, of which the broker lists only the name. */
function* readAlternates(context: Context<InVhost>): Reads<Hop[] | undefined> {
  const listed = yield* shared<Listed>(context, 'exchanges', 'name,policy,arguments');
  if (!listed) return undefined;
  const exchanges = listed.filter(({ name }) => name !== '');
  const policies = exchanges.some(({ policy }) => policy)
    ? yield* unlessRefused(shared<Policy>(context, 'policies', 'name,definition'))
    : [];
  const byPolicy = new Map(policies?.map(({ name, definition }) => [name, table(definition)[ALTERNATE]]));
  return exchanges
    .map(({ name: source, policy = '', arguments: own }): Hop => {
      const destination = table(own)[ALTERNATE];
      return destination === undefined
        ? { source, destination: byPolicy.get(policy), policy }
        : { source, destination };
    })
    .filter(({ destination }) => destination !== undefined);
}

/** Thousands of deletions go by one list, and each would otherwise search it again. */
const toldStarts = new WeakMap<Listed[], Start[]>();

function* readStarts(context: Context<InVhost>): Reads<Start[]> {
  const columns = 'name,type,policy,arguments,effective_policy_definition';
  const listed = (yield* shared<Listed>(context, 'queues', columns)) ?? (yield* declaredQueues(context));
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

/** For a vhost with too many queues to list. Only a queue that has an object is ever waited for. */
function* declaredQueues({ spec: { vhost } }: Context<InVhost>): Reads<Listed[]> {
  const options = { maxAge: ROUTES_MAX_AGE };
  const objects = yield* listWhere<KubeObject<Listed>>(QUEUES, { 'spec.vhost': vhost }, options);
  return objects.map(({ spec }) => ({ name: spec.name, type: spec.type, arguments: spec.arguments }));
}

function startsOf(
  { name: queue, policy, arguments: own, effective_policy_definition: told }: Listed,
  policies: readonly { name?: string; definition?: Json }[],
): Start[] {
  const { [`x-${EXCHANGE}`]: exchange, [`x-${ROUTING_KEY}`]: key } = table(own);
  const candidates: typeof policies = told ? [{ name: policy, definition: told }] : [{}, ...policies];
  return candidates.flatMap(({ name, definition }) => {
    const { [EXCHANGE]: itsExchange, [ROUTING_KEY]: itsKey } = table(definition);
    const isPart = (exchange ?? itsExchange) !== exchange || (key ?? itsKey) !== key;
    const start = {
      queue,
      exchange: exchange ?? itsExchange,
      key: key ?? itsKey,
      policy: isPart ? name : undefined,
    };
    return start.exchange === undefined ? [] : [start];
  });
}

/** Undefined if it is past the limit on a list. */
function shared<T extends object>(
  context: Context<InVhost>,
  collection: string,
  columns: string,
): Reads<T[] | undefined> {
  const { broker, spec, now } = context;
  const at = `${collection}/${path`${spec.vhost}`}?disable_stats=true&columns=${columns}`;
  const age = Math.min(ROUTES_MAX_AGE + Math.max(deletingFor(context) || 0, 0), BACKLOG_MAX_AGE);
  function* listing(): Reads<T[]> {
    return (yield* readList<T>(broker, at, { sharedSince: now - age })) ?? [];
  }
  return unlessTooLarge(listing());
}
