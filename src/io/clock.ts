import { setTimeout as sleep } from 'node:timers/promises';

export interface Clock {
  now(this: void): number;
  sleep(this: void, milliseconds: number): Promise<void>;
}

export const systemClock: Clock = { now: Date.now, sleep };

/** Whether the work ends in time. It goes on either way. */
export async function endsWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  if (ms <= 0) return false;
  const ended = work.then(() => true);
  if (ms === Infinity) return ended;
  const timer = new AbortController();
  return Promise.race([ended, sleep(ms, false, { signal: timer.signal })]).finally(() => timer.abort());
}
