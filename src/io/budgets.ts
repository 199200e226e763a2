import type { Budget } from '../engine/requests.ts';
import { Postponed, Unreachable } from '../engine/verdict.ts';
import type { Clock } from './clock.ts';

/** A longer wait would hold one of Metacontroller's workers; the call comes back later instead. */
const LONGEST_WAIT = 2000;
const FIRST_PAUSE = 2000;
const LONGEST_PAUSE = 120_000;

interface Bucket {
  /** Below zero while requests wait their turn. */
  tokens: number;
  filledAt: number;
  refusals: number;
  pausedUntil: number;
}

/** Token buckets, which also stop for a while when the upstream says 429. */
export class Budgets {
  readonly #byKey = new Map<string, Bucket>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async take(budget: Budget, origin: string, deadline: number): Promise<void> {
    const now = this.#clock.now();
    const bucket = this.#bucket(budget);
    if (now < bucket.pausedUntil) throw rateLimited(origin, bucket.pausedUntil - now);

    bucket.tokens = Math.min(
      budget.burst,
      bucket.tokens + ((now - bucket.filledAt) / 1000) * budget.perSecond,
    );
    bucket.filledAt = now;
    const wait = ((1 - bucket.tokens) / budget.perSecond) * 1000;
    if (wait > 0 && wait > Math.min(LONGEST_WAIT, (deadline - now) / 2)) {
      // Spread out, or all who were turned away would come back together.
      throw new Postponed(`the request budget for ${origin} is spent`, wait * (1 + 2 * Math.random()));
    }
    bucket.tokens--;
    if (wait > 0) await this.#clock.sleep(wait);
  }

  /** Throws for a 429. */
  record(budget: Budget, origin: string, status: number, retryAfter: string | undefined): void {
    const bucket = this.#bucket(budget);
    const now = this.#clock.now();
    if (status !== 429) {
      bucket.refusals = 0;
      return;
    }
    // Requests that were under way together count as one refusal.
    if (now >= bucket.pausedUntil) {
      const pause = Math.max(FIRST_PAUSE * 2 ** bucket.refusals++, Number(retryAfter) * 1000 || 0);
      bucket.pausedUntil = now + Math.min(pause, LONGEST_PAUSE);
    }
    throw rateLimited(origin, bucket.pausedUntil - now);
  }

  #bucket({ key, burst }: Budget): Bucket {
    const bucket = this.#byKey.get(key) ?? {
      tokens: burst,
      filledAt: this.#clock.now(),
      refusals: 0,
      pausedUntil: 0,
    };
    this.#byKey.set(key, bucket);
    return bucket;
  }
}

function rateLimited(origin: string, retryAfter: number): Unreachable {
  const message = `${origin} is limiting the rate of requests (429)`;
  return new Unreachable(message, { mayHaveActed: false, reason: 'RateLimited', retryAfter });
}
