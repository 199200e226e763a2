import { digest } from '../../../../data/digest.ts';
import { byText, groupBy } from '../../../../data/lists.ts';
import { differences } from '../../../../sdk/fields.ts';
import { ANNOTATE_DELETE, held } from '../../../../sdk/guards.ts';
import type { Decision, Loss } from '../../../../sdk/kind.ts';
import { ifReadable, type Reads } from '../../../../sdk/requests.ts';
import { storedVerdict } from '../../../../sdk/status.ts';
import { waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { total } from '../../broker/contents.ts';
import { keepsStatistics, type Occupancy } from '../../broker/occupancy.ts';
import type { Removal } from '../../deletion.ts';
import type { Facts } from '../../facts.ts';
import { label } from '../../label.ts';
import type { Context } from '../../parent.ts';
import { firmest, GUARDED, holdFor, SETTLE_TIME, startingOver } from '../queue-guards.ts';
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
  const guarded = context.objectOptions.deletionPolicy === 'delete' ? [] : buffers;
  const objected = objection(links, guarded);
  const wait = objected ? undefined : yield* settling(context, decision, links, queuesOf(guarded));
  const forbidden = objected ?? wait?.verdict;
  const facts = { ...decision.remember?.facts, restart: wait?.restart ?? null };
  const noted = { ...decision, remember: { ...decision.remember, facts } };
  if (buffers.length === 0) return noted;
  if (forbidden && decision.missing) return { ...noted, actions: [], verdict: forbidden };
  return {
    ...noted,
    fields: forbidden ? decision.fields?.map((one) => ({ ...one, forbidden })) : decision.fields,
    actions: decision.actions?.map((action) => ({
      ...action,
      summary: `${action.summary}, which restarts ${links} and discards any messages in its queue`,
      event: 'LinkRestarted',
      isDestructive: true,
    })),
  };
}

/** Only a classic queue's zero is exact. Any other must last until the counters show all that came before the write. */
function* settling(
  { broker, dryRun, memory, now, object }: Context<unknown>,
  { fields = [] }: Decision<unknown>,
  links: string,
  queues: Occupancy[],
): Reads<Pick<Facts, 'restart'> & { verdict?: Verdict }> {
  const late = queues.filter(({ type }) => type !== 'classic');
  const [first] = late;
  if (!first) return {};
  const write = digest(differences(fields).map(({ path, desired }) => ({ path, desired })));
  // Only the status tells that the write is due. Drift that is merely reported must not start the clock.
  const isDue = storedVerdict(object.status ?? {})?.reason === 'LinksBusy';
  const begun = memory.facts.restart?.write === write ? memory.facts.restart : undefined;
  const restart = begun ?? (isDue ? { write, emptySince: now } : undefined);
  const remaining = (restart?.emptySince ?? now) + SETTLE_TIME - now;
  const willBeCounted = late.some(({ hasStatistics }) => !hasStatistics) && (yield* keepsStatistics(broker));
  // A plan tells what comes after the wait, by the counters as they are now.
  if ((remaining <= 0 || dryRun) && !willBeCounted) return { restart };
  const message = `A write would restart ${links}, so it waits a few seconds for the broker's statistics on ${label('queue', first.name, first.vhost)} to catch up`;
  return { restart, verdict: waiting('LinksBusy', message, remaining > 0 ? remaining : undefined) };
}

/** Why a write that restarts these links has to wait, if it does. */
export function objection(links: string, buffers: Buffer[]): Verdict | undefined {
  function busy(why: string, remedy: string, isCause: (buffer: Buffer) => boolean): Verdict {
    const detour = buffers.find(isCause)?.detour;
    const lead = detour ? `${detour}. Otherwise` : 'To go on,';
    return waiting(
      'LinksBusy',
      `A write would restart ${links} and destroy ${why}. ${lead} ${remedy} ${ANNOTATE_DELETE} until the write is done`,
    );
  }
  const queue = queuesOf(buffers).find(({ messages }) => messages !== 0);
  if (queue) {
    const state = queue.messages ? 'holds messages' : 'cannot be counted now';
    return busy(
      `${label('queue', queue.name, queue.vhost)}, which ${state}`,
      'wait, or give its messages up:',
      ({ queues }) => queues.includes(queue),
    );
  }
  const unseen = unseenOf(buffers);
  const isCause = (buffer: Buffer): boolean => buffer.unseen === unseen;
  return unseen && busy(`the queue of the ${unseen.link}, which is ${unseen.where}`, unseen.remedy, isCause);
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
