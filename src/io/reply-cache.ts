import { stringifyJson } from '../engine/json.ts';
import type { HttpReply } from '../engine/requests.ts';

const MAX_ENTRIES = 4096;
/** Characters of JSON in all. A tenant's upstream chooses how large its replies are. */
const MAX_SIZE = 8 * 2 ** 20;

interface Entry {
  scope: string;
  reply: HttpReply;
  size: number;
  askedAt: number;
  maxAge: number;
}

/** Replies to reads that said how old an answer may be. */
export class ReplyCache {
  readonly #entries = new Map<string, Entry>();
  #size = 0;
  #writes = 0;

  /**
   * @param scope what a write must name to make this reply stale.
   * @param read returns the reply, and whether it may be kept.
   */
  async through(
    {
      key,
      scope,
      maxAge,
      now,
      fresh,
    }: { key: string; scope: string; maxAge: number; now: number; fresh?: boolean },
    read: () => Promise<[reply: HttpReply, keep: boolean]>,
  ): Promise<HttpReply> {
    const known = this.#entries.get(key);
    if (known && !fresh && now - known.askedAt < maxAge) return known.reply;

    const writes = this.#writes;
    const [reply, keep] = await read();
    this.#forget(key);
    // A reply that crossed a write may show the state before it.
    const size = keep && writes === this.#writes ? stringifyJson(reply).length : Infinity;
    if (size <= MAX_SIZE) {
      this.#entries.set(key, { scope, reply, size, askedAt: now, maxAge });
      this.#size += size;
    }
    for (const [oldest, entry] of this.#entries) {
      const hasRoom = this.#entries.size <= MAX_ENTRIES && this.#size <= MAX_SIZE;
      if (hasRoom && now - entry.askedAt < entry.maxAge) break;
      this.#forget(oldest);
    }
    return reply;
  }

  invalidate(scope: string): void {
    this.#writes++;
    for (const [key, entry] of this.#entries) if (entry.scope === scope) this.#forget(key);
  }

  #forget(key: string): void {
    this.#size -= this.#entries.get(key)?.size ?? 0;
    this.#entries.delete(key);
  }
}
