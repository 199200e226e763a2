import type { Reason } from './reasons.ts';

/**
 * - `ready`: the external resource matches, or a deletion is complete.
 * - `waiting`: nothing is wrong, and something else has to happen first.
 * - `failed`: something went wrong that trying again may cure.
 * - `stalled`: only a person can cure it.
 */
export type State = 'ready' | 'waiting' | 'failed' | 'stalled';

export interface Verdict {
  state: State;
  reason: Reason;
  /** Must read the same on every try and replica, since each change costs a status write. */
  message: string;
  /** Milliseconds to the next check, capped at the interval. By default, sooner the newer the trouble. */
  retryAfter?: number;
  /** A guard holds a deletion. Made by `held`. */
  isHeld?: boolean;
  /** The message of a deletion that waits already tells of `retain`, so the engine need not. */
  namesWayOut?: boolean;
}

export const ready = (reason: Reason = 'InSync', message = ''): Verdict => ({
  state: 'ready',
  reason,
  message,
});

export function waiting(reason: Reason, message: string, retryAfter?: number): Verdict {
  return { state: 'waiting', reason, message, retryAfter };
}

export const waitingFor = (what: string): Verdict => waiting('WaitingForDependency', `Waiting for ${what}`);

export function failed(reason: Reason, message: string, retryAfter?: number): Verdict {
  return { state: 'failed', reason, message, retryAfter };
}

export const stalled = (reason: Reason, message: string): Verdict => ({ state: 'stalled', reason, message });

/** Ends the step under way with a verdict: `throw new Problem(waiting(...))`. */
export class Problem extends Error {
  readonly verdict: Verdict;
  /** To report all the same. */
  readonly statusFields: object | undefined;

  constructor(verdict: Verdict, statusFields?: object) {
    super(verdict.message);
    this.verdict = verdict;
    this.statusFields = statusFields;
  }
}

/** Thrown into a script when its request got no usable answer. */
export class Unreachable extends Problem {
  /** False only when it is certain that the request had no effect. */
  readonly mayHaveActed: boolean;
  /** The reply was too large or too slow, so asking for less may work. */
  readonly isTooMuch: boolean;
  /** It was too large, so asking for the same again will not. */
  readonly isTooLarge: boolean;

  constructor(
    message: string,
    {
      mayHaveActed,
      isTooMuch = false,
      isTooLarge = false,
      reason = 'Unreachable',
      retryAfter,
    }: UnreachableDetails,
  ) {
    super(failed(reason, message, retryAfter));
    this.mayHaveActed = mayHaveActed;
    this.isTooMuch = isTooMuch;
    this.isTooLarge = isTooLarge;
  }
}

interface UnreachableDetails {
  mayHaveActed: boolean;
  isTooMuch?: boolean;
  isTooLarge?: boolean;
  reason?: Reason;
  retryAfter?: number;
}

/** Ends the call with nothing learnt, as when the snapshot is out of date. The status stands. */
export class Postponed extends Error {
  readonly retryAfter: number;

  constructor(why: string, retryAfter = 1000) {
    super(why);
    this.retryAfter = retryAfter;
  }
}

/** For what only a person can cure: `throw stall(...)`. */
export const stall = (reason: Reason, message: string): Problem => new Problem(stalled(reason, message));

export function invalidSpec(fault: string): Problem {
  return stall('InvalidSpec', fault);
}
