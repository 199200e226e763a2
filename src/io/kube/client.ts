import { isObject, objectIn, stringifyJson, type Json } from '../../data/json.ts';
import type { RequestOptions } from '../../engine/io.ts';
import { hasValues } from '../../sdk/kube/client.ts';
import type { KubeObject } from '../../sdk/kube/objects.ts';
import { succeeded, type HttpReply, type KubeRead, type KubeWrite } from '../../sdk/requests.ts';
import type { Clock } from '../clock.ts';
import type { Meter } from '../http/client.ts';
import { ReplyCache, type Lookup } from '../http/reply-cache.ts';
import { WIDEST } from '../http/reply-limits.ts';
import { SharedReads } from '../http/shared-reads.ts';
import { decode, NoAnswer, TIMED_OUT, TooLarge, type Incoming, type Outgoing } from '../http/transport.ts';
import { prepare, type Prepared } from './prepare.ts';
import { only, withoutBulk } from './trim.ts';

const PAGE_SIZE = 500;
/** A page that is larger is asked for again with fewer objects, down to one. */
export const PAGE_LIMIT = { ...WIDEST, bytes: 2 * 2 ** 20 };
const WATCH_LIMIT = { ...WIDEST, bytes: 8 * 2 ** 20 };
const PAGE_SHRINKAGE = 8;
/** So the state in such a reply is also no more than this much older than its `Date`. */
const SHARED_MAX_AGE = 1000;
/** A timestamp is cut to the second, and another API server may have made it. */
const CLOCK_DOUBT = 2000;
const ALWAYS_SERVED = /^\/(api|apis\/apiextensions\.k8s\.io)\/v1\//;

/** Reaches the API server with Hawser's credentials. It throws `NoAnswer` and nothing else. */
export type ApiServer = (request: Omit<Outgoing, 'origin' | 'tls'>) => Promise<Incoming>;

/**
 * Kubernetes requests as plain HTTP. The generated client would round 64-bit integers, and costs more
 * memory than the rest of the service.
 */
export class KubernetesClient {
  readonly #apiServer: ApiServer;
  readonly #clock: Clock;
  readonly #meter: Meter | undefined;
  readonly #cache: ReplyCache;
  readonly #shared: SharedReads;

  constructor(apiServer: ApiServer, clock: Clock, meter?: Meter) {
    this.#apiServer = apiServer;
    this.#clock = clock;
    this.#meter = meter;
    this.#cache = new ReplyCache(clock);
    this.#shared = new SharedReads(clock);
  }

  async perform(request: KubeRead | KubeWrite, options: RequestOptions): Promise<HttpReply> {
    const outgoing = prepare(request);
    const scope = `${request.resource.apiVersion} ${request.resource.plural}`;
    // A wait for another's read is not this request's time.
    const timeout = options.deadline - this.#clock.now();
    const exchange = (): Promise<HttpReply> => {
      if (request.type === 'kube-write' || request.name || request.discovery)
        return this.#send(outgoing, timeout);
      return request.watchFrom
        ? this.#watch(request, outgoing, timeout)
        : this.#list(request, outgoing, timeout, options);
    };
    const send = (): Promise<HttpReply> =>
      exchange().catch((error: unknown) => {
        throw error instanceof NoAnswer ? error.at('The Kubernetes API') : error;
      });
    if (request.type === 'kube-write') return send().finally(() => this.#cache.invalidate(scope));
    if (!request.maxAge && !request.shared) return send();

    const key = JSON.stringify([outgoing, request.where, request.keep]);
    const read = request.shared ? (): Promise<HttpReply> => this.#shared.next(key, send) : send;
    const reuse = request.maxAge ? { maxAge: request.maxAge } : givenAfter(request.after);
    return this.#cache.through({ key, scope, ...reuse, fresh: options.fresh }, () =>
      read().then((reply) => [reply, succeeded(reply) || reply.status === 404]),
    );
  }

  /** All pages as one reply, or else the failure of any. Each page has the time of a request. */
  async #list(
    request: KubeRead,
    outgoing: Prepared,
    timeout: number,
    { hold }: RequestOptions,
  ): Promise<HttpReply> {
    const items: KubeObject[] = [];
    let position = startOf(request);
    for (let size = PAGE_SIZE; ;) {
      const query = new URLSearchParams({ limit: String(size), ...position }).toString();
      const path = `${outgoing.path}${outgoing.path.includes('?') ? '&' : '?'}${query}`;
      const intake = { limit: size > 1 ? PAGE_LIMIT : WIDEST };
      let reply: HttpReply;
      try {
        reply = await this.#send({ ...outgoing, path, intake }, timeout);
      } catch (error) {
        if (!(error instanceof TooLarge) || size === 1) throw error;
        size = Math.ceil(size / PAGE_SHRINKAGE);
        continue;
      }
      if (!succeeded(reply) || !isObject(reply.body) || !Array.isArray(reply.body.items)) return reply;

      const page = reply.body.items as unknown as KubeObject[];
      // A command may need an object whole, and shares its memory with nobody.
      for (const item of page)
        if (hasValues(item, request.where ?? {}))
          items.push(only(request.keep, hold ? withoutBulk(item) : item));
      const next = isObject(reply.body.metadata) && reply.body.metadata.continue;
      if (typeof next !== 'string' || next === '')
        return { ...reply, body: { metadata: reply.body.metadata, items: items as unknown as Json } };
      position = { continue: next };
      // A few large objects must not leave thousands of small ones to be read by the handful.
      if (stringifyJson(page).length < PAGE_LIMIT.bytes / PAGE_SHRINKAGE)
        size = Math.min(size * PAGE_SHRINKAGE, PAGE_SIZE);
    }
  }

  /** The events come a line each. */
  #watch({ keep }: KubeRead, outgoing: Prepared, timeout: number): Promise<HttpReply> {
    const eventsOf = (incoming: Incoming): HttpReply => {
      if (incoming.status !== 200) return decode(incoming);
      const events = incoming.body
        .split('\n')
        .filter(Boolean)
        .map((body) => {
          const { type, object } = objectIn(decode({ ...incoming, body }).body);
          return { type, object: only(keep, object as unknown as KubeObject) };
        });
      return { ...incoming, body: events as unknown as Json };
    };
    return this.#send({ ...outgoing, intake: { limit: WATCH_LIMIT } }, timeout, eventsOf);
  }

  async #send(outgoing: Prepared, timeout: number, read = decode): Promise<HttpReply> {
    const started = performance.now();
    let outcome = 'error';
    try {
      if (timeout <= 0) throw new NoAnswer(TIMED_OUT, { sent: false });
      const incoming = await this.#apiServer({ ...outgoing, timeout });
      outcome = String(incoming.status);
      const reply = read(incoming, outgoing.intake);
      if (reply.status === 404 && !isOwnNotFound(outgoing.path, incoming.body, reply)) {
        throw new NoAnswer("answered 404, but not in the API server's words");
      }
      return reply;
    } finally {
      this.#meter?.('kubernetes', outgoing.method, outcome, (performance.now() - started) / 1000);
    }
  }
}

/** Without a time, no earlier reply will do. */
function givenAfter(time = ''): Pick<Lookup, 'maxAge' | 'accepts'> {
  const earliest = Date.parse(time) + SHARED_MAX_AGE + CLOCK_DOUBT;
  return { maxAge: SHARED_MAX_AGE, accepts: ({ headers }) => Date.parse(headers.date ?? '') >= earliest };
}

function startOf({ notOlderThan = '' }: KubeRead): Record<string, string> {
  // A plan makes up versions for the objects of its files, and zero would mean any state at all.
  const isStored = /^[1-9]\d*$/.test(notOlderThan);
  return isStored ? { resourceVersion: notOlderThan, resourceVersionMatch: 'NotOlderThan' } : {};
}

/** A proxy's 404 proves nothing. The API server's is a Status, or plain text for a group that it lacks. */
function isOwnNotFound(path: string, text: string, { body }: HttpReply): boolean {
  if (isObject(body)) return body.kind === 'Status';
  return text.trim() === '404 page not found' && !ALWAYS_SERVED.test(path);
}
