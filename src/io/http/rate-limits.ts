import { LRUCache } from 'lru-cache';
import type { RateLimit } from '../../sdk/requests.ts';
import { Postponed, Unreachable } from '../../sdk/verdict.ts';
import type { Clock } from '../clock.ts';

/** A longer wait would hold one of Metacontroller's workers; the call comes back later instead. */
const LONGEST_WAIT = 2000;
const FIRST_PAUSE = 2000;
const LONGEST_PAUSE = 120_000;
/** Requests a second. Any slower, and a check of a few requests would not fit into one hook call. */
const SLOWEST = 0.9;
/** How long a rate of nothing takes to grow back to the full one. */
const RECOVERY_TIME = 10 * 60_000;

interface Bucket {
  /** Below zero while requests wait their turn. */
  tokens: number;
  filledAt: number;
  /** Below the limit's after a 429. */
  perSecond: number;
  refusals: number;
  pausedUntil: number;
}

/**
 * Token buckets. A 429 stops one for a while, and then it runs slower and without bursts: otherwise a
 * check with more requests than the upstream takes at once would be refused half-way for ever.
 */
export class RateLimits {
  readonly #byKey = new LRUCache<string, Bucket>({ max: 1024 });
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async take(rateLimit: RateLimit, origin: string, deadline: number): Promise<void> {
    const now = this.#clock.now();
    const bucket = this.#bucket(rateLimit);
    if (now < bucket.pausedUntil) throw rateLimited(origin, bucket.pausedUntil - now);

    const elapsed = now - bucket.filledAt;
    const recovered = bucket.perSecond + (rateLimit.perSecond * elapsed) / RECOVERY_TIME;
    bucket.perSecond = Math.min(rateLimit.perSecond, recovered);
    const burst = bucket.perSecond < rateLimit.perSecond ? 1 : rateLimit.burst;
    bucket.tokens = Math.min(burst, bucket.tokens + (elapsed / 1000) * bucket.perSecond);
    bucket.filledAt = now;
    const wait = ((1 - bucket.tokens) / bucket.perSecond) * 1000;
    if (wait > 0 && wait > Math.min(LONGEST_WAIT, (deadline - now) / 2)) {
      // Spread out, or all who were turned away would come back together.
      throw new Postponed(`Hawser's rate limit for ${origin} is reached`, wait * (1 + 2 * Math.random()));
    }
    bucket.tokens--;
    if (wait > 0) await this.#clock.sleep(wait);
  }

  /** Throws for a 429. */
  record(rateLimit: RateLimit, origin: string, status: number, retryAfter: string | undefined): void {
    const bucket = this.#bucket(rateLimit);
    const now = this.#clock.now();
    if (status !== 429) {
      bucket.refusals = 0;
      return;
    }
    // Requests that were under way together count as one refusal.
    if (now >= bucket.pausedUntil) {
      const pause = Math.max(FIRST_PAUSE * 2 ** bucket.refusals++, Number(retryAfter) * 1000 || 0);
      bucket.pausedUntil = now + Math.min(pause, LONGEST_PAUSE);
      bucket.perSecond = Math.min(rateLimit.perSecond, Math.max(SLOWEST, bucket.perSecond / 2));
    }
    throw rateLimited(origin, bucket.pausedUntil - now);
  }

  #bucket({ key, burst, perSecond }: RateLimit): Bucket {
    const bucket = this.#byKey.get(key) ?? {
      tokens: burst,
      filledAt: this.#clock.now(),
      perSecond,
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
