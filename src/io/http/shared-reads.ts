import type { HttpReply } from '../../sdk/requests.ts';
import type { Clock } from '../clock.ts';
import { ReplyCache } from './reply-cache.ts';

/** Anything shorter costs little, so its reply is not kept. */
const LONG_LIST = 100;
const KEEP_FOR = 40_000;

/** Lets many checks go by one read. Each says how recently that read must have begun. */
export class SharedReads {
  readonly #underWay = new Map<string, { begunAt: number; reply: Promise<HttpReply> }>();
  readonly #ended: ReplyCache;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#ended = new ReplyCache(clock);
  }

  /** Shares only a read that begins after this call. */
  async next(key: string, read: () => Promise<HttpReply>): Promise<HttpReply> {
    const askedAt = this.#clock.now();
    await this.#underWay.get(key)?.reply.catch(() => {});
    return this.through(key, askedAt, read);
  }

  async through(key: string, since: number, read: () => Promise<HttpReply>): Promise<HttpReply> {
    // One at a time, so that all who come too late for this read share the next.
    for (let other = this.#underWay.get(key); other; other = this.#underWay.get(key)) {
      if (other.begunAt >= since) return other.reply;
      await other.reply.catch(() => {});
    }
    const now = this.#clock.now();
    return this.#ended.through({ key, scope: key, maxAge: KEEP_FOR, since }, async () => {
      const reply = read().finally(() => this.#underWay.delete(key));
      this.#underWay.set(key, { begunAt: now, reply });
      const { status, body } = await reply;
      return [await reply, status === 200 && Array.isArray(body) && body.length >= LONG_LIST];
    });
  }
}
