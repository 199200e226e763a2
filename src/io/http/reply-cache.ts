import { LRUCache } from 'lru-cache';
import { countValues, stringifyJson } from '../../data/json.ts';
import type { HttpReply } from '../../sdk/requests.ts';
import type { Clock } from '../clock.ts';
import { weigh } from './reply-limits.ts';

/** Bytes of heap in all. A tenant's upstream chooses how large its replies are. */
const MAX_SIZE = 16 * 2 ** 20;
/** What the smallest reply counts as, for its key. */
const MIN_SIZE = 4096;

export interface Lookup {
  key: string;
  /** What a write must name to make this reply stale. */
  scope: string;
  maxAge: number;
  /** A reply that was asked for before this will not do, however young. */
  since?: number;
  accepts?(this: void, reply: HttpReply): boolean;
  fresh?: boolean;
}

/** Replies to reads that said how old an answer may be. */
export class ReplyCache {
  readonly #entries: LRUCache<string, { scope: string; reply: HttpReply; askedAt: number }>;
  readonly #clock: Clock;
  readonly #underWay = new Set<{ scope: string; hasCrossedWrite: boolean }>();

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#entries = new LRUCache({ maxSize: MAX_SIZE, ttlResolution: 0, perf: clock });
  }

  /** @param read returns the reply, and whether it may be kept. */
  async through(
    { key, scope, maxAge, since = -Infinity, accepts = () => true, fresh }: Lookup,
    read: () => Promise<[reply: HttpReply, keep: boolean]>,
  ): Promise<HttpReply> {
    const [known, askedAt] = [this.#entries.get(key), this.#clock.now()];
    const isYoung = known && askedAt - known.askedAt < maxAge && known.askedAt >= since;
    if (isYoung && !fresh && accepts(known.reply)) return known.reply;

    const reading = { scope, hasCrossedWrite: false };
    this.#underWay.add(reading);
    const [reply, keep] = await read().finally(() => this.#underWay.delete(reading));
    // Here, and not by a timer for each reply: those would never end on a clock that stands still.
    this.#entries.purgeStale();
    // A reply that crossed a write may show the state before it.
    if (!keep || reading.hasCrossedWrite) this.#entries.delete(key);
    else this.#entries.set(key, { scope, reply, askedAt }, { size: weightOf(reply), ttl: maxAge });
    return reply;
  }

  invalidate(scope: string): void {
    for (const reading of this.#underWay) reading.hasCrossedWrite ||= reading.scope === scope;
    for (const [key, { value }] of this.#entries.dump()) if (value.scope === scope) this.#entries.delete(key);
  }
}

function weightOf({ headers, body = null }: HttpReply): number {
  const text = stringifyJson(body);
  return Math.max(MIN_SIZE, weigh(text.length + stringifyJson(headers).length, countValues(text)));
}
