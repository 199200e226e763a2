import { listSome } from '../../../data/words.ts';
import { isA, type KubeObject } from '../../../sdk/kube/objects.ts';
import { isRetained } from '../../../sdk/object-options.ts';
import { ifReadable, type Reads } from '../../../sdk/requests.ts';
import { unlessTooLarge } from '../api.ts';
import { onSameBroker } from '../broker/identity.ts';
import { readOccupancies, readOccupancy, type Occupancy } from '../broker/occupancy.ts';
import type { Removal } from '../deletion.ts';
import { label } from '../label.ts';
import type { Context } from '../parent.ts';
import { QUEUES } from '../resources.ts';
import type { InVhost, Named } from '../schema.ts';
import { queuesRoutedBy } from './dead-letter-routes.ts';
import {
  awaitPrune,
  beingDeleted,
  holdForSenders,
  MAX_SENDERS,
  wasAwaited,
  type IsOn,
  type Sender,
} from './routes.ts';

// The messages of a Queue whose deletion is held go on expiring and being rejected. Had the same prune taken
// their way to a dead-letter queue, the broker would drop them.

/** A part of a route stays for as long as a Queue that dead-letters through it is being deleted. */
export function* spareDeadLetters(
  context: Context<InVhost>,
  what: string,
  isOn: IsOn,
): Reads<Removal | undefined> {
  return yield* awaitSources(context, what, yield* queuesRoutedBy(context, isOn));
}

/** The same for the queue at its end. Empty sources do not count, since two queues often dead-letter to each other. */
export function* spareDeadLetterQueue(context: Context<Named>): Reads<Removal | undefined> {
  const { broker, spec } = context;
  const sources = yield* queuesRoutedBy(context, ({ leadsTo }) => leadsTo(spec.name));
  sources.delete(spec.name);
  if (sources.size === 0) return undefined;
  const what = label('queue', spec.name);
  const queues = yield* unlessTooLarge(readOccupancies(broker, spec.vhost));
  if (queues) {
    const occupied = [...sources].filter((name) => isOccupied(queues.get(name)));
    return yield* awaitSources(context, what, new Set(occupied));
  }
  return yield* awaitSources(context, what, sources, function* (name) {
    return isOccupied(yield* readOccupancy(broker, spec.vhost, name));
  });
}

/** For a plan. No guard holds a part of a route for the sake of a queue that stays. */
export function* deadLettersAtRisk(context: Context<InVhost>, isOn: IsOn): Reads<string[]> {
  const { object, options, spec, deleted = [] } = context;
  const sources = object.metadata.deletionTimestamp && (yield* ifReadable(queuesRoutedBy(context, isOn)));
  if (!sources || sources.size === 0) return [];
  const going = yield* ifReadable(beingDeleted(context, QUEUES, spec.vhost, ({ name }) => sources.has(name)));
  for (const one of going ?? []) if (!isRetained(one, options)) sources.delete(one.spec.name);
  for (const one of deleted as KubeObject<Named>[]) {
    const isSource = isA(one, QUEUES) && one.spec.vhost === spec.vhost && sources.has(one.spec.name);
    if (isSource && (yield* onSameBroker(object, one, options))) sources.delete(one.spec.name);
  }
  const names = listSome([...sources].sort().map((name) => label('queue', name)));
  return names
    ? [`Dead letters from ${names} may depend on it, and the broker drops those that reach no queue`]
    : [];
}

const isOccupied = (queue: Occupancy | undefined): boolean => queue !== undefined && queue.messages !== 0;

function* awaitSources(
  context: Context<InVhost>,
  what: string,
  names: Set<string>,
  counts?: (name: string) => Reads<boolean>,
): Reads<Removal | undefined> {
  if (names.size === 0) return undefined;
  const wait = awaitPrune(context, `a Queue that dead-letters through ${what}`);
  if (wait) return wait;
  const going = yield* beingDeleted(context, QUEUES, context.spec.vhost, ({ name }) => names.has(name));
  const objects = new Map(going.map((one) => [one.spec.name, one]));
  const senders: Sender[] = [];
  for (const queue of [...names].sort()) {
    const sender = { name: label('queue', queue), object: objects.get(queue) };
    if (!sender.object && !wasAwaited(context, sender.name)) continue;
    if (counts && !(yield* counts(queue))) continue;
    if (senders.push(sender) === MAX_SENDERS) break;
  }
  const why = (object: string): string =>
    `${object} dead-letters through ${what}, and is still being deleted`;
  return holdForSenders(senders, what, why);
}
