import type { HttpReply } from '../engine/requests.ts';

const MAX_ENTRIES = 4096;

interface Entry {
  scope: string;
  reply: HttpReply;
  askedAt: number;
  maxAge: number;
}

/** Replies to reads that said how old an answer may be. */
export class ReplyCache {
  readonly #entries = new Map<string, Entry>();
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
    this.#entries.delete(key);
    // A reply that crossed a write may show the state before it.
    if (keep && writes === this.#writes) this.#entries.set(key, { scope, reply, askedAt: now, maxAge });
    for (const [oldest, entry] of this.#entries) {
      if (this.#entries.size <= MAX_ENTRIES && now - entry.askedAt < entry.maxAge) break;
      this.#entries.delete(oldest);
    }
    return reply;
  }

  invalidate(scope: string): void {
    this.#writes++;
    for (const [key, entry] of this.#entries) if (entry.scope === scope) this.#entries.delete(key);
  }
}
