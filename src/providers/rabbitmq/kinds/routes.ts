import type { JsonObject } from '../../../data/json.ts';
import { byText, groupBy } from '../../../data/lists.ts';
import { ANNOTATE_DELETE, deletingFor, held } from '../../../sdk/guards.ts';
import { nameOf, type KubeObject, type Resource } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { path, readList, unlessRefused, unlessTooLarge } from '../api.ts';
import { table } from '../broker/definitions.ts';
import { hasSay } from '../broker/identity.ts';
import type { Policy } from '../broker/policies.ts';
import type { Removal } from '../deletion.ts';
import { onItsBroker } from '../neighbours.ts';
import type { Context } from '../parent.ts';
import type { InVhost, Named } from '../schema.ts';

// Where messages go from an exchange. While a deletion is held for messages that are still to travel, a prune
// must not take their way from them.

/** Every deletion of a Queue asks, and a vhost's routes rarely change just before one. */
export const ROUTES_MAX_AGE = 10_000;
/** A deletion that has waited its turn may go by the list that would have served it at once. */
const BACKLOG_MAX_AGE = 40_000;
/** A prune deletes its objects one after another, and may reach a route's start last. */
const PRUNE_TIME = 5000;
/** One list serves all that is deleted together. */
const OBJECTS_MAX_AGE = 1000;

/** So many are remembered, in an annotation. */
export const MAX_SENDERS = 20;

export const ALTERNATE = 'alternate-exchange';

type Members = Pick<Set<unknown>, 'has'>;

export interface Route {
  /** The first exchange, and those that it leads to by a binding with any key or as alternates. */
  exchanges: Members;
  /** The queues that those are bound to, or that the routing key names on the default exchange. */
  leadsTo(this: void, queue: string): boolean;
  /** Those that name a part of it, where no argument does. */
  policies: Members;
}

export type IsOn = (route: Route) => boolean;

/** Where messages enter a route. */
export interface Start {
  exchange: unknown;
  key?: unknown;
  policy?: string;
}

/** A queue or link whose messages take a route. */
export interface Sender {
  /** As the broker has it: `queue "orders"`. */
  name: string;
  /** The one that is being deleted. Absent once that has gone and left the sender on the broker. */
  object?: KubeObject;
}

/** A step from one exchange to another. */
interface Hop {
  source: unknown;
  destination: unknown;
  policy?: string;
}

interface ListedExchange {
  name: string;
  policy?: string;
  arguments?: JsonObject;
}

const ANY: Members = { has: () => true };

/** Those whose route `isOn` accepts. Among too many bindings or exchanges to list, a route may lead anywhere. */
export function* startsOn<S extends Start>(context: Context<InVhost>, all: S[], isOn: IsOn): Reads<S[]> {
  if (all.length === 0) return all;
  const bindings = yield* sharedList<JsonObject>(context, 'bindings', 'source,destination,destination_type');
  if (!bindings) return all;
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
  if (!alternates) return starts;
  const onward = bindings
    .filter((one) => one.destination_type === 'exchange')
    .map(({ source, destination }): Hop => ({ source, destination }));
  const hops = groupBy([...onward, ...alternates], ({ source }) => source);
  return starts.filter((start) => {
    const [exchanges, policies] = [new Set([start.exchange]), new Set([start.policy])];
    for (const reached of exchanges) {
      for (const { destination, policy } of hops.get(reached) ?? []) {
        exchanges.add(destination);
        policies.add(policy);
      }
    }
    return isOnRoute(start, exchanges, policies);
  });
}

/** An exchange's argument wins over its policy, of which the broker lists only the name. */
export function* readAlternates(context: Context<InVhost>): Reads<Hop[] | undefined> {
  const exchanges = (yield* listExchanges(context))?.filter(({ name }) => name !== '');
  const policies = exchanges?.some(({ policy }) => policy) ? yield* listPolicies(context) : [];
  const byPolicy = new Map(policies.map(({ name, definition }) => [name, table(definition)[ALTERNATE]]));
  return exchanges
    ?.map(({ name: source, policy = '', arguments: own }): Hop => {
      const destination = table(own)[ALTERNATE];
      return destination === undefined
        ? { source, destination: byPolicy.get(policy), policy }
        : { source, destination };
    })
    .filter(({ destination }) => destination !== undefined);
}

export function listExchanges(context: Context<InVhost>): Reads<ListedExchange[] | undefined> {
  return sharedList(context, 'exchanges', 'name,policy,arguments');
}

export function* listPolicies(context: Context<InVhost>): Reads<Policy[]> {
  return (yield* unlessRefused(sharedList<Policy>(context, 'policies', 'name,definition'))) ?? [];
}

/** Undefined if it is past the limit on a list. */
export function sharedList<T extends object>(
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

/** @param start such as `a Queue that dead-letters through it`. */
export function awaitPrune(context: Context<InVhost>, start: string): Removal | undefined {
  const remaining = PRUNE_TIME - deletingFor(context);
  const why = `Waiting in case ${start} is deleted too`;
  return remaining > 0 ? held(why, 'wait a few seconds', remaining) : undefined;
}

/** To retain a held object is the way back from an accident, and must not let its route go. */
export function wasAwaited({ memory }: Context<InVhost>, name: string): boolean {
  return memory.facts.awaited?.includes(name) ?? false;
}

/** @param why says how the object that is being deleted uses `what`. */
export function holdForSenders(
  senders: Sender[],
  what: string,
  why: (object: string) => string,
): Removal | undefined {
  const [first] = senders;
  if (!first) return undefined;
  const going = senders.find(({ object }) => object)?.object;
  const hold = going
    ? held(why(nameOf(going)), `see what that object waits for, or ${ANNOTATE_DELETE}`)
    : held(
        `The ${first.name} is still on the broker, and its messages pass through ${what}`,
        ANNOTATE_DELETE,
      );
  const awaited = [...new Set(senders.map(({ name }) => name))].slice(0, MAX_SENDERS);
  return { ...hold, remember: { facts: { awaited } } };
}

/** The objects of a kind that are being deleted from a vhost of this broker, in the same order on every try. */
export function* beingDeleted<Spec extends InVhost = Named>(
  context: Context<InVhost>,
  resource: Resource,
  vhost: string,
  isWanted: (spec: Spec) => boolean = () => true,
): Reads<KubeObject<Spec>[]> {
  const values = { 'spec.vhost': vhost };
  const found: KubeObject<Spec>[] = [];
  for (const one of yield* onItsBroker<KubeObject<Spec>>(context, resource, values, OBJECTS_MAX_AGE)) {
    const isGoing = one.metadata.deletionTimestamp && isWanted(one.spec);
    if (isGoing && (yield* hasSay(one, context.object, context.options))) found.push(one);
  }
  return found.sort(byText(nameOf));
}
