import { byText } from '../../../data/lists.ts';
import { ANNOTATE_DELETE, deletingFor, held } from '../../../sdk/guards.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { unlessTooLarge } from '../api.ts';
import { hasSay } from '../broker/identity.ts';
import { readOccupancies, readOccupancy, type Occupancy } from '../broker/occupancy.ts';
import type { Removal } from '../deletion.ts';
import { label } from '../label.ts';
import { onItsBroker } from '../neighbours.ts';
import type { Context } from '../parent.ts';
import { QUEUES } from '../resources.ts';
import type { InVhost, Named } from '../schema.ts';
import { queuesRoutedBy, type DeadLetterRoute } from './dead-letter-routes.ts';

// The messages of a Queue whose deletion is held go on expiring and being rejected. Had the same prune taken
// their way to a dead-letter queue, the broker would drop them.

/** A prune deletes its objects one after another, and may reach the Queue last. */
const PRUNE_TIME = 5000;
/** One list serves all that is deleted together. */
const LIST_MAX_AGE = 1000;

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

const isOccupied = (queue: Occupancy | undefined): boolean => queue !== undefined && queue.messages !== 0;

function* awaitSources(
  context: Context<InVhost>,
  what: string,
  names: Set<string>,
  counts?: (name: string) => Reads<boolean>,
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
    if (counts && !(yield* counts(queue.spec.name))) continue;
    const why = `${nameOf(queue)} dead-letters through ${what}, and is still being deleted`;
    return held(why, `see what that object waits for, or ${ANNOTATE_DELETE}`);
  }
  return undefined;
}
