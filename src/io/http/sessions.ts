import { LRUCache } from 'lru-cache';
import { valueAt } from '../../data/paths.ts';
import type { RequestOptions } from '../../engine/io.ts';
import { succeeded, type HttpRead, type HttpReply, type Session } from '../../sdk/requests.ts';
import type { Clock } from '../clock.ts';
import type { HttpClient } from './client.ts';

const LOGOUT_TIME = 2000;

interface Open {
  reply: HttpReply;
  token: string;
  since: number;
  logOut(): Promise<void>;
}

/**
 * Logins that an upstream stores, one for each key. The reply cache will not do for them: it forgets a
 * reply for many reasons, and each time a token would be left behind.
 */
export class Sessions {
  readonly #http: HttpClient;
  readonly #clock: Clock;
  readonly #open = new LRUCache<string, Open>({
    max: 1024,
    dispose: (open, _, reason) => reason === 'evict' && void open.logOut(),
  });
  /** By URL, since a login that is redirected is made twice. */
  readonly #opening = new Map<string, Promise<HttpReply>>();

  constructor(http: HttpClient, clock: Clock) {
    this.#http = http;
    this.#clock = clock;
  }

  async logIn(request: HttpRead, session: Session, options: RequestOptions): Promise<HttpReply> {
    const open = this.#open.get(session.key);
    if (open) {
      const isReplaced = session.refused !== undefined && session.refused !== open.token;
      if (isReplaced || this.#clock.now() - open.since < session.maxAge) return open.reply;
    }
    const attempt = `${session.key} ${request.url}`;
    const opening =
      this.#opening.get(attempt) ??
      this.#replace(request, session, options).finally(() => this.#opening.delete(attempt));
    this.#opening.set(attempt, opening);
    return opening;
  }

  async close(): Promise<void> {
    const all = [...this.#open.values()];
    this.#open.clear();
    await Promise.all(all.map((open) => open.logOut()));
  }

  async #replace(request: HttpRead, session: Session, options: RequestOptions): Promise<HttpReply> {
    const reply = await this.#http.perform(request, options);
    const token = textAt(reply, session.tokenAt);
    if (token === undefined) return reply;

    // A token that cannot be logged out lapses in its own time.
    const { provider } = options;
    const logOut = (): Promise<void> =>
      this.#logOut(request, session, token, provider).catch(() => undefined);
    const former = this.#open.get(session.key);
    this.#open.set(session.key, { reply, token, since: this.#clock.now(), logOut });
    // A caching proxy answers the same login with the same token.
    if (former?.token !== token) await former?.logOut();
    return reply;
  }

  async #logOut(
    { headers, tls, proxy }: HttpRead,
    session: Session,
    token: string,
    provider: string,
  ): Promise<void> {
    const { header, lookup, logoutUrl } = session;
    const common = { headers: { ...headers, [header]: token }, tls, proxy };
    const options = { provider, deadline: this.#clock.now() + LOGOUT_TIME };
    const found = await this.#http.perform({ type: 'http-read', url: lookup.url, ...common }, options);
    if (textAt(found, lookup.tokenAt) !== token) return;
    await this.#http.perform({ type: 'http-write', method: 'POST', url: logoutUrl, ...common }, options);
  }
}

function textAt(reply: HttpReply, path: string): string | undefined {
  const found = valueAt(reply.body, path);
  return succeeded(reply) && typeof found === 'string' ? found : undefined;
}
