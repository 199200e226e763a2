import type { Clock } from '../io/clock.ts';

/** Time that moves only when it is told to. Sleeping tells it to. */
export class ManualClock implements Clock {
  #time: number;

  constructor(start = Date.parse('2026-01-01T00:00:00Z')) {
    this.#time = start;
  }

  readonly now = (): number => this.#time;

  readonly sleep = async (milliseconds: number): Promise<void> => this.advance(milliseconds);

  advance(milliseconds: number): void {
    this.#time += Math.max(0, Math.ceil(milliseconds));
  }
}
