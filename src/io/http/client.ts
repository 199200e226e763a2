import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { stringifyJson } from '../../data/json.ts';
import type { RequestOptions } from '../../engine/io.ts';
import { succeeded, type HttpRead, type HttpReply, type HttpWrite } from '../../sdk/requests.ts';
import { stall, type Problem } from '../../sdk/verdict.ts';
import type { Clock } from '../clock.ts';
import { refusedUrl } from './address.ts';
import { Breakers } from './breaker.ts';
import { RateLimits } from './rate-limits.ts';
import { ReplyCache } from './reply-cache.ts';
import { LIST, ONE_THING, WIDEST } from './reply-limits.ts';
import { SharedReads } from './shared-reads.ts';
import {
  decode,
  NoAnswer,
  TIMED_OUT,
  type Incoming,
  type Intake,
  type Outgoing,
  type Transport,
} from './transport.ts';

export const DEFAULT_TIMEOUT = 5000;
/** A timeout shorter than this says more about our deadline than about the upstream. */
const FAIR_CHANCE = 1000;

/** @param outcome the status code, or `error`. */
export type Meter = (upstream: string, method: string, outcome: string, seconds: number) => void;

/** Requests to upstreams, each behind its breaker, rate limit and cache. */
export class HttpClient {
  readonly #transport: Transport;
  readonly #clock: Clock;
  readonly #meter: Meter | undefined;
  readonly #breakers = new Breakers();
  readonly #rateLimits: RateLimits;
  readonly #shared: SharedReads;
  readonly #cache: ReplyCache;
  readonly #proofsOfExistence: ReplyCache;

  constructor(transport: Transport, clock: Clock, meter?: Meter) {
    this.#transport = transport;
    this.#clock = clock;
    this.#meter = meter;
    this.#rateLimits = new RateLimits(clock);
    this.#shared = new SharedReads(clock);
    this.#cache = new ReplyCache(clock);
    this.#proofsOfExistence = new ReplyCache(clock);
  }

  async perform(request: HttpRead | HttpWrite, options: RequestOptions): Promise<HttpReply> {
    const outgoing = prepare(request);
    const send = (): Promise<HttpReply> => this.#send(request, outgoing, options);
    if (request.type === 'http-write')
      return request.sparesCache ? send() : send().finally(() => this.#invalidate(outgoing));
    if (!request.maxAge && request.sharedSince === undefined) return send();

    // The key holds the credentials, so that one tenant is never handed another's reply.
    const key = JSON.stringify(outgoing);
    if (request.sharedSince !== undefined) {
      // The wait for another's read is not this request's time.
      const time = options.deadline - this.#clock.now();
      return this.#shared.through(key, request.sharedSince, () =>
        this.#send(request, outgoing, { ...options, deadline: this.#clock.now() + time }),
      );
    }
    const entry = { key, scope: outgoing.origin, maxAge: request.maxAge ?? 0, fresh: options.fresh };
    const cache = request.provesExistence ? this.#proofsOfExistence : this.#cache;
    return cache.through(entry, () => send().then((reply) => [reply, succeeded(reply)]));
  }

  #invalidate({ origin, method }: Outgoing): void {
    this.#cache.invalidate(origin);
    if (method === 'DELETE') this.#proofsOfExistence.invalidate(origin);
  }

  async #send(
    request: HttpRead | HttpWrite,
    outgoing: Outgoing,
    options: RequestOptions,
  ): Promise<HttpReply> {
    const { origin, method, headers } = outgoing;
    const { rateLimit, base = origin } = request;
    // One login may hang in the upstream's directory, and must not fail the others.
    const upstream = `${base} ${headers.authorization}`;
    const intake = intakeFor(request, options);
    if (rateLimit) await this.#rateLimits.take(rateLimit, origin, options.deadline);
    let timeout = Math.min(outgoing.timeout, options.deadline - this.#clock.now());
    // In the words of a real timeout, so that failing fast does not change the object's status.
    if (timeout <= 0 || !this.#breakers.admits(upstream, this.#clock.now(), timeout)) {
      throw new NoAnswer(TIMED_OUT, { sent: false }).at(origin);
    }
    if (options.beforeSend) timeout = await options.beforeSend();

    const started = performance.now();
    let outcome = 'error';
    try {
      const incoming = await this.#transport({ ...outgoing, timeout, intake });
      outcome = String(incoming.status);
      this.#breakers.record(upstream, this.#clock.now(), false);
      if (rateLimit)
        this.#rateLimits.record(rateLimit, origin, incoming.status, incoming.headers['retry-after']);
      const known = request.type === 'http-read' ? request.ifNoneMatch : undefined;
      return decode(known === undefined ? incoming : tagged(incoming, known), intake);
    } catch (error) {
      if (!(error instanceof NoAnswer)) throw error;
      if (timeout >= Math.min(FAIR_CHANCE, outgoing.timeout)) {
        this.#breakers.record(upstream, this.#clock.now(), error.timedOut);
      }
      throw error.at(origin);
    } finally {
      this.#meter?.(options.provider, method, outcome, (performance.now() - started) / 1000);
    }
  }
}

function tagged(incoming: Incoming, known: string): Incoming {
  if (incoming.status !== 200) return incoming;
  const headers = { ...incoming.headers, etag: hash('sha256', incoming.body, 'base64') };
  return headers.etag === known ? { status: 304, headers, body: '' } : { ...incoming, headers };
}

function intakeFor(request: HttpRead | HttpWrite, { hold }: RequestOptions): Intake {
  if (!hold) return { limit: WIDEST };
  return { limit: request.type === 'http-read' && request.isList ? LIST : ONE_THING, hold };
}

/** A check reads several times from one origin, mostly from the cache, and parsing it was most of that. */
const origins = new LRUCache<string, string>({
  max: 256,
  memoMethod(start) {
    const refusal = refusedUrl(start);
    if (refusal) throw refused(refusal);
    return new URL(start).origin;
  },
});

function refused(why: string): Problem {
  return stall('InvalidAddress', `The address is refused: ${why}`);
}

function prepare(request: HttpRead | HttpWrite): Outgoing {
  const { url, method = 'GET', headers, basicAuth, body, tls, proxy, timeout, loginRequiredAt } = request;
  // Cut from the text: `URL` would resolve `%2E` as a path segment, and so address something else.
  const [, start, path = '/'] = /^(https?:\/\/[^/?#\\]+)(\/[^#]*)?$/i.exec(url) ?? [];
  if (!start) throw refused(refusedUrl(url) ?? 'it is not a plain http or https URL');

  const credentials =
    basicAuth && Buffer.from(`${basicAuth.username}:${basicAuth.password}`).toString('base64');
  return {
    origin: origins.memo(start),
    path,
    method,
    headers: {
      // A route that answers with no body may not offer JSON: RabbitMQ's for limits would refuse with 406.
      accept: 'application/json, */*;q=0.1',
      'user-agent': 'hawser',
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...(credentials && { authorization: `Basic ${credentials}` }),
      ...Object.fromEntries(
        Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
      ),
    },
    body: body === undefined ? undefined : stringifyJson(body),
    tls,
    proxy,
    loginRequiredAt: loginRequiredAt?.slice(start.length),
    addresses: request.addresses,
    timeout: timeout ?? DEFAULT_TIMEOUT,
  };
}
