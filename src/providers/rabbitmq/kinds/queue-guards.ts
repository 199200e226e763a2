import type { ActionResult } from '../../../engine/kind.ts';
import { remember, type Reads, type Script } from '../../../engine/requests.ts';
import { ready } from '../../../engine/verdict.ts';
import { erase, path, post, Refusal, type Broker } from '../broker/api.ts';
import { haveCountersSettled, readOccupancy } from '../broker/occupancy.ts';
import { label } from '../broker/prerequisites.ts';
import { GONE, held, type Removal } from '../deletion.ts';
import type { Named } from '../schema.ts';
import type { Context } from '../topology.ts';

export interface Guarded extends Named {
  deleteIfEmpty?: boolean;
  deleteIfUnused?: boolean;
}

/**
 * The broker's own guards cannot be relied on: a classic queue overlooks unacknowledged messages, a quorum
 * queue refuses the flags, and a stream ignores them. So the counters are read too, allowing for their lag.
 */
export function* deleteGuarded(context: Context<Guarded>): Reads<Removal> {
  const { broker, spec } = context;
  const { deleteIfEmpty = false, deleteIfUnused = false } = spec;
  const queue = yield* readOccupancy(broker, spec.vhost, spec.name);
  if (!queue) return GONE;

  const what = label('queue', spec.name, spec.vhost);
  const notEmpty = held(`The ${what} holds messages, and spec.deleteIfEmpty is set`);
  if (deleteIfEmpty && queue.messages) return notEmpty;
  if (deleteIfUnused && queue.consumers)
    return held(`The ${what} has consumers, and spec.deleteIfUnused is set`);

  const isClassic = queue.type === 'classic';
  const isUncounted =
    (deleteIfEmpty && queue.messages === undefined) ||
    (deleteIfUnused && !isClassic && queue.consumers === undefined);
  if (isUncounted || (!isClassic && !haveCountersSettled(context, context.memory.facts.peekedAt))) {
    return held(`Waiting for the broker's statistics on ${what} to catch up`);
  }

  const at = path`queues/${spec.vhost}/${spec.name}`;
  function* run(): Script<ActionResult<never> | void> {
    if (deleteIfEmpty && queue?.type === 'quorum' && (yield* hasReadyMessage(broker, at))) {
      // Each peek counts towards the message's delivery limit, so the counters get time to show it instead.
      yield* remember({ facts: { peekedAt: context.now } });
      return notEmpty;
    }
    yield* erase(broker, isClassic ? `${at}?if-empty=${deleteIfEmpty}&if-unused=${deleteIfUnused}` : at);
  }
  return { verdict: ready(), actions: [{ summary: `delete ${what}`, run }] };
}

/** Sees what was published since the counters were. The message is put back, marked as redelivered. */
function* hasReadyMessage(broker: Broker, at: string): Script<boolean> {
  try {
    const peek = { count: 1, ackmode: 'ack_requeue_true', encoding: 'auto', truncate: 1 };
    const messages = yield* post(broker, `${at}/get`, peek);
    return !Array.isArray(messages) || messages.length > 0;
  } catch (error) {
    // A queue with a single active consumer allows no peek, nor does a login without read access.
    if (error instanceof Refusal && error.status < 500) return false;
    throw error;
  }
}
