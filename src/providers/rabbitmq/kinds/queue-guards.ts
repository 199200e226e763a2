import { listSome } from '../../../data/words.ts';
import { deleting } from '../../../resource/define.ts';
import { ANNOTATE_DELETE, held, heldForGood } from '../../../sdk/guards.ts';
import type { ActionResult } from '../../../sdk/kind.ts';
import type { DeletionPolicy } from '../../../sdk/object-options.ts';
import type { Reads, Script } from '../../../sdk/requests.ts';
import { failed, Problem } from '../../../sdk/verdict.ts';
import { path, Refusal, type Broker } from '../api.ts';
import { keepsStatistics, type Occupancy } from '../broker/occupancy.ts';
import { eraseSeen, type Removal } from '../deletion.ts';
import type { BrokerSnapshot } from '../facts.ts';
import { label } from '../label.ts';

// The broker's own guards cannot be relied on: a classic queue overlooks unacknowledged messages, a quorum
// queue refuses the flags, a stream ignores them, and a vhost has none. So the counters are read, allowing
// for their lag. A queue is never peeked at, since that uses up a message's deliveries.

/** The broker gathers statistics every 5 s. Twice that shows all that happened before the wait began. */
export const SETTLE_TIME = 10_000;
const COUNT_MAX_AGE = 1000;

/** What must be true of a queue before it is destroyed. */
export interface Conditions {
  ifEmpty: boolean;
  ifUnused: boolean;
  /** `ifUnused` was asked for by name, so it does not give way where consumers cannot be counted. */
  mustCountConsumers?: boolean;
  /** How to lift them, as an imperative. */
  override: string;
}

export interface Guard extends Conditions {
  queue: Occupancy;
}

export interface Flags {
  deleteIfEmpty?: boolean;
  deleteIfUnused?: boolean;
}

type Deleting = BrokerSnapshot<unknown> & { broker: Broker };

/** What the policy `guarded` asks of every queue. */
export const GUARDED: Conditions = { ifEmpty: true, ifUnused: true, override: ANNOTATE_DELETE };

export function conditionsOf(
  { deleteIfEmpty = false, deleteIfUnused = false }: Flags,
  policy: DeletionPolicy,
): Conditions {
  const byPolicy = policy === 'guarded';
  const flags = [deleteIfEmpty && 'spec.deleteIfEmpty', deleteIfUnused && 'spec.deleteIfUnused'].filter(
    Boolean,
  );
  const overrides = [flags.length > 0 && `unset ${flags.join(' and ')}`, byPolicy && ANNOTATE_DELETE];
  return {
    ifEmpty: byPolicy || deleteIfEmpty,
    ifUnused: byPolicy || deleteIfUnused,
    mustCountConsumers: deleteIfUnused,
    override: overrides.filter(Boolean).join(' and '),
  };
}

export const isGuarded = ({ ifEmpty, ifUnused }: Conditions): boolean => ifEmpty || ifUnused;

export function* deleteQueue(context: Deleting, guard: Guard): Reads<Removal> {
  const { queue, ifEmpty, ifUnused } = guard;
  const isClassic = queue.type === 'classic';
  // A classic queue's total is exact, and the broker refuses what comes between that and the deletion.
  const hold = isClassic ? occupied([guard]) : yield* holdFor(context, [guard]);
  if (hold) return hold;

  const flags = isClassic ? `?if-empty=${ifEmpty}&if-unused=${ifUnused}` : '';
  function* run(): Script<ActionResult<never> | void> {
    try {
      return yield* eraseSeen(context.broker, path`queues/${queue.vhost}/${queue.name}` + flags);
    } catch (error) {
      const refusal = error instanceof Refusal && error.status === 400 ? error.message : '';
      const hold = refusal.endsWith('in use')
        ? inUse([guard])
        : refusal.endsWith('not empty') && notEmpty([guard]);
      throw hold ? new Problem(hold.verdict) : error;
    }
  }
  return deleting(named([guard]), run);
}

/** Holds a deletion that would destroy these queues, until each is known to meet its conditions. */
export function* holdFor(context: Deleting, all: readonly Guard[]): Reads<Removal | undefined> {
  const guards = all.filter(isGuarded);
  if (guards.length === 0) return undefined;
  const hold = occupied(guards);
  if (hold) return startingOver(hold);

  const uncounted = guards.filter(({ queue }) => !queue.hasStatistics);
  const willBeCounted = uncounted.length > 0 && (yield* keepsStatistics(context.broker));
  const uncountable = uncounted.filter(
    ({ queue, ifEmpty, mustCountConsumers }) =>
      mustCountConsumers || (ifEmpty && queue.messages === undefined),
  );
  if (!willBeCounted && uncountable.length > 0) {
    const why = `This broker keeps no statistics, so it cannot tell whether ${named(uncountable)} is in use or holds messages`;
    return heldForGood('StatisticsDisabled', why, overrideOf(uncountable));
  }

  // Counted from the last thing that held it, and not from the deletion, which may have been asked for long ago.
  const since = context.memory.facts.emptySince ?? context.now;
  const remaining = since + SETTLE_TIME - context.now;
  // A plan tells what comes after the wait, by the counters as they are now.
  if ((remaining <= 0 || context.dryRun) && !willBeCounted) return undefined;
  const why = `Waiting for the broker's statistics on ${named(guards)} to catch up`;
  const wait = held(why, 'wait a few seconds', remaining > 0 ? remaining : undefined);
  return { ...wait, remember: { facts: { emptySince: since } } };
}

/** The oldest count that will do. The one that ends a wait is never from before its end. */
export function countedSince({ now, memory: { facts } }: BrokerSnapshot<unknown>): number {
  const settledAt = (facts.emptySince ?? Infinity) + SETTLE_TIME;
  return Math.max(now - COUNT_MAX_AGE, settledAt <= now ? settledAt : 0);
}

/** For whatever else holds a deletion: when that ends, the counters get their time again. */
export function startingOver(hold: Removal): Removal {
  return { ...hold, remember: { facts: { ...hold.remember?.facts, emptySince: null } } };
}

/** Of several holds, one that will last goes before a wait for the counters, or they would take turns. */
export function firmest(holds: (Removal | undefined)[]): Removal | undefined {
  return holds.find((one) => one && !one.remember?.facts?.emptySince) ?? holds.find(Boolean);
}

/** What can be told at once, however new the counters are. */
function occupied(guards: readonly Guard[]): Removal | undefined {
  const full = guards.filter(({ queue, ifEmpty }) => ifEmpty && queue.messages);
  if (full.length > 0) return notEmpty(full);
  const used = guards.filter(({ queue, ifUnused }) => ifUnused && queue.consumers);
  if (used.length > 0) return inUse(used);
  const down = guards.filter(
    ({ queue }) => queue.isDown || (queue.type === 'classic' && queue.messages === undefined),
  );
  if (down.length === 0) return inDoubt(guards);
  const why = `The ${named(down)} ${verb(down, 'is', 'are')} down, and may hold messages`;
  return held(why, `wait until the broker is whole again, or ${overrideOf(down)}`);
}

/** Only in a plan, where it makes the action `unknown`. */
function inDoubt(guards: readonly Guard[]): Removal | undefined {
  const guard = guards.find(({ queue, ifUnused }) => ifUnused && queue.doubt);
  if (!guard) return undefined;
  const message = `The plan cannot tell whether the ${named([guard])} will still have a consumer, which would hold the deletion. It may go with ${guard.queue.doubt}`;
  return { verdict: failed('AccessRefused', message) };
}

function notEmpty(guards: readonly Guard[]): Removal {
  const why = `The ${named(guards)} ${verb(guards, 'holds', 'hold')} messages`;
  return guards.some(({ queue }) => queue.type === 'stream')
    ? held(why, `${overrideOf(guards)}; reading does not empty a stream`)
    : held(why, `drain the ${verb(guards, 'queue', 'queues')}, or ${overrideOf(guards)}`);
}

function inUse(guards: readonly Guard[]): Removal {
  return held(
    `The ${named(guards)} ${verb(guards, 'has', 'have')} consumers`,
    `stop them, or ${overrideOf(guards)}`,
  );
}

/** `queue "a" in vhost "v"`, or `queues "a", "b" in vhost "v"`, the same on every try. */
function named(guards: readonly Guard[]): string {
  const names = listSome(guards.map(({ queue }) => JSON.stringify(queue.name)).sort());
  return `${verb(guards, 'queue', 'queues')} ${names} in ${label('vhost', guards[0]?.queue.vhost ?? '')}`;
}

const verb = (guards: readonly Guard[], one: string, many: string): string =>
  guards.length > 1 ? many : one;

function overrideOf(guards: readonly Guard[]): string {
  return listSome([...new Set(guards.map(({ override }) => override))].sort(), 2);
}
