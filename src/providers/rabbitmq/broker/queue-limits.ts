import type { Json, JsonObject } from '../../../data/json.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { path, read, type Broker } from '../api.ts';
import type { Occupancy } from './occupancy.ts';

// What makes a queue drop or refuse messages, from its arguments and its policies together.

export const LENGTHS = ['max-length', 'max-length-bytes'] as const;
export const TIMES = ['message-ttl', 'expires'] as const;

/** A queue's arguments, and what the policies that apply to it define. */
export type Settings = { arguments?: JsonObject; effective_policy_definition?: JsonObject };

export type Limits = Partial<Record<(typeof LENGTHS | typeof TIMES)[number], number>>;

interface Place {
  broker: Broker;
  spec: { vhost: string };
}

type Filled = Pick<Occupancy, 'name' | 'messages'>;

/** Of two numbers the lower holds, and a negative one is no limit. */
export function limitIn(settings: Settings, key: string): number | undefined {
  const given = [settings.arguments?.[`x-${key}`], settings.effective_policy_definition?.[key]];
  const limits = given.map((value) => Number(value ?? -1)).filter((value) => value >= 0);
  return limits.length > 0 ? Math.min(...limits) : undefined;
}

export function settingIn(settings: Settings, key: string): Json | undefined {
  return settings.arguments?.[`x-${key}`] ?? settings.effective_policy_definition?.[key];
}

/** Whether the argument or the policy wins depends on the queue's type, so both count. */
export function overflowsOf(settings: Settings): Json[] {
  return [
    settings.arguments?.['x-overflow'] ?? [],
    settings.effective_policy_definition?.overflow ?? [],
  ].flat();
}

/** Whether it may refuse a publish when it is full, instead of dropping its oldest message. */
export function mayRefuse(settings: Settings): boolean {
  return overflowsOf(settings).some((overflow) => overflow !== 'drop-head');
}

/** The limits at which it is sure to drop messages. Another queue may do the same in its place. */
export function droppingLimits(settings: Settings): Limits {
  return allLimits(settings, mayRefuse(settings) ? TIMES : undefined);
}

export function allLimits(settings: Settings, keys: readonly string[] = [...LENGTHS, ...TIMES]): Limits {
  return Object.fromEntries(keys.map((key) => [key, limitIn(settings, key)]));
}

export function tighter(limits: Limits, tolerated: Limits): [keyof Limits, number][] {
  return [...LENGTHS, ...TIMES].flatMap((key): [keyof Limits, number][] => {
    const limit = limits[key];
    return limit !== undefined && limit < (tolerated[key] ?? Infinity) ? [[key, limit]] : [];
  });
}

/** Says how a queue with these limits would drop what `queues` hold between them, if it would. */
export function* wouldDrop(
  place: Place,
  limits: Limits,
  tolerated: Limits,
  queues: Filled[],
): Reads<string | undefined> {
  const messages = queues.reduce((sum, queue) => sum + (queue.messages ?? 0), 0);
  if (messages === 0) return undefined;
  for (const [key, limit] of tighter(limits, tolerated)) {
    const bytes = key === 'max-length-bytes' ? yield* readBytes(place, queues) : undefined;
    if (key === 'max-length' ? messages <= limit : bytes !== undefined && bytes <= limit) continue;
    const size = bytes === undefined ? '' : ` of ${roughly(bytes)} bytes`;
    return `the new settings have a ${key} of ${limit}, and there are ${roughly(messages)} messages${size} to keep`;
  }
  return undefined;
}

/** Undefined until the broker has counted them. */
function* readBytes({ broker, spec }: Place, queues: Filled[]): Reads<number | undefined> {
  let total = 0;
  for (const { name } of queues.filter(({ messages }) => messages !== 0)) {
    // With the name, since a queue that has none of the columns is written as an empty list.
    const at = `${path`queues/${spec.vhost}/${name}`}?columns=name,message_bytes`;
    const bytes = (yield* read<{ message_bytes?: number }>(broker, at))?.message_bytes;
    if (!bytes) return undefined;
    total += Number(bytes);
  }
  return total;
}

/** Each change of a message is a status write, and a count changes all the time. */
export function roughly(count: number): string {
  const rounded = Number(count.toPrecision(2));
  return rounded === count && count < 100 ? String(count) : `about ${rounded}`;
}
