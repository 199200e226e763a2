import { countValues, stringifyJson } from '../../data/json.ts';
import type { HttpReply } from '../../sdk/requests.ts';
import { weigh } from './reply-limits.ts';

const MAX_ENTRIES = 4096;
/** Bytes of heap in all. A tenant's upstream chooses how large its replies are. */
const MAX_SIZE = 16 * 2 ** 20;

interface Entry {
  scope: string;
  reply: HttpReply;
  size: number;
  askedAt: number;
  maxAge: number;
}

interface Lookup {
  key: string;
  /** What a write must name to make this reply stale. */
  scope: string;
  maxAge: number;
  now: number;
  /** A reply that was asked for before this will not do, however young. */
  since?: number;
  fresh?: boolean;
}

/** Replies to reads that said how old an answer may be. */
export class ReplyCache {
  readonly #entries = new Map<string, Entry>();
  #size = 0;
  #writes = 0;

  /** @param read returns the reply, and whether it may be kept. */
  async through(
    { key, scope, maxAge, now, since = -Infinity, fresh }: Lookup,
    read: () => Promise<[reply: HttpReply, keep: boolean]>,
  ): Promise<HttpReply> {
    const known = this.#entries.get(key);
    if (known && !fresh && now - known.askedAt < maxAge && known.askedAt >= since) return known.reply;

    const writes = this.#writes;
    const [reply, keep] = await read();
    this.#forget(key);
    // A reply that crossed a write may show the state before it.
    const size = keep && writes === this.#writes ? weightOf(reply) : Infinity;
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

function weightOf({ headers, body = null }: HttpReply): number {
  const text = stringifyJson(body);
  return weigh(text.length + stringifyJson(headers).length, countValues(text));
}
