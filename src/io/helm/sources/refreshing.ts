import { LRUCache } from 'lru-cache';
import { backOff } from '../../../data/back-off.ts';
import { endsWithin } from '../../clock.ts';

const FIRST_BACK_OFF = 2_000;

export type Loaded<T> = { value: T } | { error: unknown };

/** A value that takes long to load, for callers who cannot wait. */
export class Refreshing<T> {
  readonly #load: () => Promise<T>;
  /** When each `dedupeKey` was first seen. */
  readonly #firstSeen = new LRUCache<string, number>({ maxSize: 200, sizeCalculation: () => 1 });
  #last: { outcome: Loaded<T>; begunAt: number; endedAt: number } | undefined;
  #loading: { done: Promise<void>; begunAt: number } | undefined;
  #failures = 0;

  constructor(load: () => Promise<T>) {
    this.#load = load;
  }

  /**
   * The outcome of a load begun since `dedupeKey` was first seen, or undefined while there is none.
   * Nobody waits for a load that is older than `patience`, so a slow one costs that time only once.
   */
  async get(dedupeKey: string, maxAge: number, patience: number): Promise<Loaded<T> | undefined> {
    const since = this.#firstSeen.get(dedupeKey) ?? performance.now();
    this.#firstSeen.set(dedupeKey, since);
    const current = (): Loaded<T> | undefined =>
      this.#last && this.#last.begunAt >= since ? this.#last.outcome : undefined;
    if (current() && !this.#isDue(maxAge)) return current();
    do {
      const { done, begunAt } = this.#start();
      if (!(await endsWithin(done, begunAt + patience - performance.now()))) break;
    } while (!current());
    return current();
  }

  /** Loads now, unless a load is under way, and waits however long it takes. */
  async reload(): Promise<Loaded<T> | undefined> {
    await this.#start().done;
    return this.#last?.outcome;
  }

  get latest(): Loaded<T> | undefined {
    return this.#last?.outcome;
  }

  #isDue(maxAge: number): boolean {
    const wait = this.#failures > 0 ? backOff(this.#failures, FIRST_BACK_OFF, maxAge) : maxAge;
    return performance.now() - (this.#last?.endedAt ?? 0) >= wait;
  }

  #start(): { done: Promise<void>; begunAt: number } {
    if (this.#loading) return this.#loading;
    const begunAt = performance.now();
    const settle = (outcome: Loaded<T>): void => {
      this.#failures = 'error' in outcome ? this.#failures + 1 : 0;
      this.#last = { outcome, begunAt, endedAt: performance.now() };
      this.#loading = undefined;
    };
    const done = this.#load().then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error }),
    );
    return (this.#loading = { done, begunAt });
  }
}
