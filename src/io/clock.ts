import { setTimeout as sleep } from 'node:timers/promises';

export interface Clock {
  now(this: void): number;
  sleep(this: void, milliseconds: number): Promise<void>;
}

export const systemClock: Clock = { now: Date.now, sleep };
