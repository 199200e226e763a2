import type { Json, JsonObject } from '../../../data/json.ts';
import { listWhere } from '../../../sdk/kube/client.ts';
import type { KubeObject } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { unlessRefused } from '../api.ts';
import { table } from '../broker/definitions.ts';
import { readPolicies } from '../broker/policies.ts';
import type { Context } from '../parent.ts';
import { QUEUES } from '../resources.ts';
import type { InVhost } from '../schema.ts';
import { ALTERNATE, ROUTES_MAX_AGE, sharedList, startsOn, type IsOn, type Start } from './routes.ts';

const EXCHANGE = 'dead-letter-exchange';
const ROUTING_KEY = 'dead-letter-routing-key';
/** The keys by which a policy can be part of a route. */
export const ROUTE_KEYS = [EXCHANGE, ROUTING_KEY, ALTERNATE];

interface QueueStart extends Start {
  queue: string;
}

interface Listed {
  name: string;
  type?: string;
  policy?: string;
  arguments?: JsonObject;
  effective_policy_definition?: JsonObject;
}

/** The queues of the vhost whose dead letters take a route that `isOn` accepts. */
export function* queuesRoutedBy(context: Context<InVhost>, isOn: IsOn): Reads<Set<string>> {
  const all = yield* readStarts(context);
  return new Set((yield* startsOn(context, all, isOn)).map(({ queue }) => queue));
}

/** The queue, and those from which dead letters can come to it, through any number of others. */
export function* queuesFeeding(context: Context<InVhost>, queue: string): Reads<string[]> {
  const found = [queue];
  for (let latest = [queue]; latest.length > 0; found.push(...latest)) {
    const targets = latest;
    const sources = yield* queuesRoutedBy(context, ({ leadsTo }) => targets.some(leadsTo));
    for (const name of found) sources.delete(name);
    latest = [...sources];
  }
  return found;
}

/** Thousands of deletions go by one list, and each would otherwise search it again. */
const toldStarts = new WeakMap<Listed[], QueueStart[]>();

function* readStarts(context: Context<InVhost>): Reads<QueueStart[]> {
  const columns = 'name,type,policy,arguments,effective_policy_definition';
  const listed = (yield* sharedList<Listed>(context, 'queues', columns)) ?? (yield* declaredQueues(context));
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
): QueueStart[] {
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
