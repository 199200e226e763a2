import type { JsonObject } from '../../../data/json.ts';
import { matchPatterns, type Reads } from '../../../sdk/requests.ts';
import { path, read, readList, type Broker } from '../api.ts';
import { table } from './definitions.ts';
import { keepsStatistics } from './occupancy.ts';

/** A queue that exists, or is to. */
interface Subject {
  broker: Broker;
  vhost: string;
  name: string;
  type: string;
}

export interface Policy {
  name: string;
  pattern: string;
  'apply-to': string;
  priority: number;
  definition: JsonObject;
}

const SHELVES = ['policies', 'operator-policies'] as const;
export type Shelf = (typeof SHELVES)[number];

/** Whether a policy with this `apply-to` can apply to a queue of this type. */
export function coversQueue(applyTo: string, type: string): boolean {
  return ['all', 'queues', type === 'stream' ? 'streams' : `${type}_queues`].includes(applyTo);
}

export const coversExchanges = (applyTo: string): boolean => applyTo === 'all' || applyTo === 'exchanges';

export function* readPolicies(broker: Broker, vhost: string, shelf = 'policies'): Reads<Policy[]> {
  return (yield* readList<Policy>(broker, path`${shelf}/${vhost}`)) ?? [];
}

/**
 * What a queue's policies define, for a broker before 4.2, which tells that only among the queue's statistics.
 * Undefined while that is unknown, which is never the same as no policy.
 */
export function* readEffectivePolicy(queue: Subject): Reads<JsonObject | undefined> {
  const { broker, vhost, name } = queue;
  if (!(yield* keepsStatistics(broker))) {
    const { definition, isSure } = yield* matchPolicies(queue);
    return isSure ? definition : undefined;
  }
  const at = `${path`queues/${vhost}/${name}`}?columns=name,effective_policy_definition`;
  const definition = (yield* read<JsonObject>(broker, at))?.effective_policy_definition;
  return definition === undefined ? undefined : table(definition);
}

/**
 * What they define by their patterns. One that needs backtracking cannot be judged here, and is passed over.
 * @param assumed the one to take as applying, or none, whatever is on its shelf.
 */
export function* matchPolicies(
  queue: Subject,
  assumed?: { shelf: Shelf; policy: Policy | undefined },
): Reads<{ definition: JsonObject; isSure: boolean }> {
  const definition: JsonObject = {};
  let isSure = true;
  for (const shelf of SHELVES) {
    const found = assumed?.shelf === shelf ? { ...assumed, isSure: true } : yield* findApplying(queue, shelf);
    isSure &&= found.isSure;
    for (const [key, value] of Object.entries(found.policy?.definition ?? {})) {
      const own = definition[key];
      definition[key] = typeof own === 'number' && typeof value === 'number' ? Math.min(own, value) : value;
    }
  }
  return { definition, isSure };
}

function* findApplying(queue: Subject, shelf: Shelf): Reads<{ policy?: Policy; isSure: boolean }> {
  const policies = (yield* readPolicies(queue.broker, queue.vhost, shelf))
    .filter((policy) => coversQueue(policy['apply-to'], queue.type))
    .sort((a, b) => b.priority - a.priority);
  const patterns = policies.map(({ pattern }) => pattern);
  const [matches = []] = yield* matchPatterns([{ patterns, names: [queue.name] }]);
  const policy = policies.find((_, at) => matches[at]?.[0] === 1);
  return { policy, isSure: policy === policies.find((_, at) => matches[at]?.[0] !== 0) };
}
