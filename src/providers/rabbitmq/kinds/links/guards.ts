import { byText, groupBy } from '../../../../data/lists.ts';
import { ANNOTATE_DELETE, held } from '../../../../sdk/guards.ts';
import type { Decision, Loss } from '../../../../sdk/kind.ts';
import { ifReadable, type Reads } from '../../../../sdk/requests.ts';
import { waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { total } from '../../broker/contents.ts';
import type { Occupancy } from '../../broker/occupancy.ts';
import type { Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import type { Context } from '../../parent.ts';
import { firmest, GUARDED, holdFor, startingOver } from '../queue-guards.ts';
import type { Buffer } from './buffers.ts';

// Each of these takes the search for the links' queues, and runs it only if the answer matters.

/** Under `guarded`, a deletion that stops links waits until their queues are known to be empty. */
export function* spareBuffers(
  context: Context<unknown>,
  what: string,
  search: Reads<Buffer[]>,
): Reads<Removal | undefined> {
  if (context.objectOptions.deletionPolicy !== 'guarded') return undefined;
  const buffers = yield* search;
  const lead = `Deleting the ${what} would destroy its queue`;
  const holds: (Removal | undefined)[] = [];
  for (const queues of groupBy(queuesOf(buffers), ({ vhost }) => vhost).values()) {
    // Their consumer is the link itself.
    const guards = queues.map((queue) => ({ ...GUARDED, ifUnused: false, queue }));
    const hold = yield* holdFor(context, guards);
    if (hold && queues.some(({ messages }) => messages))
      return { ...hold, verdict: { ...hold.verdict, message: `${lead}. ${hold.verdict.message}` } };
    holds.push(hold);
  }
  const unseen = unseenOf(buffers);
  if (unseen)
    holds.push(
      startingOver(
        held(
          `${lead}. The queue of the ${unseen.link} is ${unseen.where}`,
          `${unseen.remedy} ${ANNOTATE_DELETE}`,
        ),
      ),
    );
  return firmest(holds);
}

/** How many messages wait in the links' queues, for a plan. Nothing if there are no such links. */
export function* bufferedMessages(search: Reads<Buffer[]>): Reads<Loss[]> {
  const buffers = yield* ifReadable(search);
  if (buffers?.length === 0) return [];
  return [total('messages', buffers && !unseenOf(buffers) ? queuesOf(buffers) : undefined)];
}

/** A write that restarts links waits for the same, unless the deletion policy is `delete`. */
export function* restarting<Status>(
  context: Context<unknown>,
  decision: Decision<Status>,
  links: string,
  search: Reads<Buffer[]>,
): Reads<Decision<Status>> {
  const buffers = decision.actions?.length ? yield* search : [];
  if (buffers.length === 0) return decision;
  const forbidden = context.objectOptions.deletionPolicy === 'delete' ? undefined : objection(links, buffers);
  if (forbidden && decision.missing) return { ...decision, actions: [], verdict: forbidden };
  return {
    ...decision,
    fields: forbidden ? decision.fields?.map((one) => ({ ...one, forbidden })) : decision.fields,
    actions: decision.actions?.map((action) => ({
      ...action,
      summary: `${action.summary}, which restarts ${links} and discards any messages in its queue`,
      event: 'LinkRestarted',
      isDestructive: true,
    })),
  };
}

function objection(links: string, buffers: Buffer[]): Verdict | undefined {
  const busy = (why: string, remedy: string): Verdict =>
    waiting(
      'LinksBusy',
      `A write would restart ${links} and destroy ${why}. To go on, ${remedy} ${ANNOTATE_DELETE} until the write is done`,
    );
  const queue = queuesOf(buffers).find(({ messages }) => messages !== 0);
  if (queue) {
    const state = queue.messages ? 'holds messages' : 'cannot be counted now';
    return busy(
      `${label('queue', queue.name, queue.vhost)}, which ${state}`,
      'wait, or give its messages up:',
    );
  }
  const unseen = unseenOf(buffers);
  return unseen && busy(`the queue of the ${unseen.link}, which is ${unseen.where}`, unseen.remedy);
}

/** The same one of several on every try. */
function unseenOf(buffers: Buffer[]): Buffer['unseen'] {
  return buffers.flatMap(({ unseen }) => unseen ?? []).sort(byText(({ link }) => link))[0];
}

/** Each once, and in the same order on every try. */
function queuesOf(buffers: Buffer[]): Occupancy[] {
  const all = buffers.flatMap(({ queues }) => queues);
  const byLabel = new Map(all.map((queue) => [label('queue', queue.name, queue.vhost), queue]));
  return [...byLabel].sort(byText(([key]) => key)).map(([, queue]) => queue);
}
