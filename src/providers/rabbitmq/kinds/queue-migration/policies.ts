import type { JsonObject } from '../../../../data/json.ts';
import { matchPatterns, type Reads } from '../../../../sdk/requests.ts';
import { path, read, readList, type Broker } from '../../api.ts';
import { table } from '../../broker/definitions.ts';
import { keepsStatistics } from '../../broker/occupancy.ts';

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
 * @param edit a write to take as done.
 */
export function* matchPolicies(
  queue: Subject,
  edit?: { shelf: Shelf; written: Policy },
): Reads<{ definition: JsonObject; isSure: boolean }> {
  const definition: JsonObject = {};
  let isSure = true;
  for (const shelf of SHELVES) {
    const stored = yield* readPolicies(queue.broker, queue.vhost, shelf);
    const written = edit?.shelf === shelf ? [edit.written] : [];
    const policies = [...written, ...stored.filter(({ name }) => name !== written[0]?.name)]
      .filter((policy) => ['all', 'queues', `${queue.type}_queues`].includes(policy['apply-to']))
      .sort((a, b) => b.priority - a.priority);
    const patterns = policies.map(({ pattern }) => pattern);
    const [matches = []] = yield* matchPatterns([{ patterns, names: [queue.name] }]);
    const applying = policies.find((_, at) => matches[at]?.[0] === 1);
    isSure &&= applying === policies.find((_, at) => matches[at]?.[0] !== 0);
    for (const [key, value] of Object.entries(applying?.definition ?? {})) {
      const own = definition[key];
      definition[key] = typeof own === 'number' && typeof value === 'number' ? Math.min(own, value) : value;
    }
  }
  return { definition, isSure };
}
