import { digest } from '../../../../data/digest.ts';
import type { JsonObject } from '../../../../data/json.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { remember, type Script } from '../../../../sdk/requests.ts';
import { Problem, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { label } from '../../label.ts';
import type { MigrationStatus, QueueContext } from './declaration.ts';
import { partsOf } from './parts.ts';
import { recording, type Migration } from './record.ts';

// The broker has no conditional writes, and a late one is deadly: the deletion of the old queue would hit the new
// one. So a call takes a turn before it writes, by a conditional write to the object, and ends it when the broker has
// answered. A turn that does not end is taken away. That moves the object, which stops its call within seconds, and
// nobody writes until whatever that call has sent must have arrived.

const TURN_TIME = 5000;
/** The engine writes by a sight of the object that is at most 7 s old, and a request has another 7 s. Twice that. */
const QUIET_TIME = 28_000;
/** Each turn brings another call at once, so a step without effect would otherwise be repeated without a pause. */
const REPEAT_TIME = 5000;
const POLL_TIME = 1000;
const HELD_POLL_TIME = 5000;

export type Step = Decision<MigrationStatus>;

/** A migration at one check. */
export interface Run extends QueueContext {
  migration: Migration;
}

function whereabouts({ spec, migration }: Run): string {
  if (migration.stage === 'trial') return 'No message has moved';
  return `The messages are in this queue or in ${label('queue', partsOf(spec.name).holding)}`;
}

export function migrating(run: Run, step: string, retryAfter = POLL_TIME): Verdict {
  return waiting('Migrating', `${step}. ${whereabouts(run)}`, retryAfter);
}

export function heldBy(run: Run, cause: string): Verdict {
  return waiting(
    'MigrationHeld',
    `The migration waits, because ${cause}. ${whereabouts(run)}`,
    HELD_POLL_TIME,
  );
}

export function noting(run: Run, verdict: Verdict, change: Partial<Migration>): Step {
  return { verdict, remember: recording({ ...run.migration, ...change }) };
}

/** What a call does while another's turn lasts, or may still have effects. It needs no read, so `now` is the time. */
export function awaitTurn(run: Run): Step | undefined {
  const { turn, quietUntil = 0, failure } = run.migration;
  const until = turn ? turn.at + TURN_TIME : quietUntil;
  if (!turn && run.now >= until) return undefined;
  const verdict = failure
    ? { ...failure, message: `${failure.message}. ${whereabouts(run)}` }
    : migrating(run, 'Waiting for an earlier step to end');
  if (run.now < until) return { verdict: { ...verdict, retryAfter: until - run.now } };
  return noting(run, verdict, { turn: undefined, quietUntil: run.now + QUIET_TIME });
}

/** The migration is over before a message has moved. */
export interface Ended {
  verdict: Verdict;
  facts?: JsonObject;
}

/**
 * A step that writes to the broker.
 * @param write returns what there is to record.
 */
export function inTurn(
  run: Run,
  verdict: Verdict,
  summary: string,
  write: () => Script<Partial<Migration> | Ended | void>,
): Step {
  const { now } = run;
  const step = digest(summary);
  const { last } = run.migration;
  if (last?.step === step && now < last.at + REPEAT_TIME) return { verdict };

  // Whatever is written, the proof that a queue is empty starts again.
  const { quietUntil, failure, emptySince, backlog, ...migration } = run.migration;
  const action: Action<MigrationStatus> = {
    summary,
    *run(): Script<void> {
      const turn = { nonce: run.randomBytes(8).toString('hex'), at: now };
      yield* remember(recording({ ...migration, turn }));
      let change;
      try {
        change = yield* write();
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        // The turn stays open, since a write that failed may yet arrive. That is the back-off too.
        const { state, reason, message } = error.verdict;
        const failure = { state: state === 'stalled' ? state : ('failed' as const), reason, message };
        yield* remember(recording({ ...migration, turn, failure }));
        throw new Problem({ ...failure, message: `${message}. ${whereabouts(run)}` });
      }
      if (change && 'verdict' in change) {
        yield* remember({ facts: { ...change.facts, ...recording(null).facts } });
        throw new Problem(change.verdict);
      }
      yield* remember(recording({ ...migration, ...change, last: { step, at: now } }));
    },
  };
  return { verdict, actions: [action] };
}
