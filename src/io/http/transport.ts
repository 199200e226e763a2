import type { Dispatcher } from 'undici';
import { JsonError, parseJson, TooManyValues } from '../../data/json.ts';
import type { HttpReply, TlsOptions } from '../../sdk/requests.ts';
import { Unreachable } from '../../sdk/verdict.ts';
import { ConnectError, ProxyUnreachable, RefusedAddress, tunnelRefusal } from './connect-errors.ts';
import { weigh, WIDEST, type ReplyLimit } from './reply-limits.ts';

export interface Outgoing {
  origin: string;
  /** With its query, exactly as it goes on the wire. */
  path: string;
  method: string;
  headers: Record<string, string>;
  body?: string;
  tls?: TlsOptions;
  proxy?: string;
  /** The path of `HttpRequest`'s. `dialedTransport` acts on it; in memory, a name cannot move. */
  loginRequiredAt?: string;
  /** As in `HttpRequest`, and likewise for `dialedTransport`. */
  addresses?: string[];
  /** Milliseconds for the whole exchange. */
  timeout: number;
  intake?: Intake;
}

/** How much of a reply is taken in. */
export interface Intake {
  limit: ReplyLimit;
  /** Is told the bytes of heap that the reply is about to take. What it throws ends the exchange. */
  hold?(this: void, bytes: number): void;
}

export interface Incoming {
  status: number;
  headers: Record<string, string | undefined>;
  body: string;
}

/** One exchange of bytes. It throws `NoAnswer`, or what `hold` does, and nothing else. */
export type Transport = (request: Outgoing) => Promise<Incoming>;

/** Its message completes "The upstream ...", and is the same on every try. */
export class NoAnswer extends Error {
  readonly sent: boolean;
  readonly timedOut: boolean;
  readonly isTooLarge: boolean;

  constructor(message: string, { sent = true, timedOut = false, isTooLarge = false } = {}) {
    super(message);
    this.sent = sent;
    this.timedOut = timedOut;
    this.isTooLarge = isTooLarge;
  }

  at(upstream: string): Unreachable {
    const isTooMuch = this.isTooLarge || (this.sent && this.timedOut);
    return new Unreachable(`${upstream} ${this.message}`, {
      mayHaveActed: this.sent,
      isTooMuch,
      isTooLarge: this.isTooLarge,
    });
  }
}

export class TooLarge extends NoAnswer {
  constructor({ bytes }: ReplyLimit) {
    super(`sent a reply over the limit of ${bytes / 2 ** 20} MiB`, { isTooLarge: true });
  }
}

export const TIMED_OUT = 'did not answer in time';
export const UNRESOLVED = 'has a host name that does not resolve';

/** A header with several values is sent once for each. */
type Repeating = Omit<Outgoing, 'headers'> & { headers: Record<string, string | string[]> };

export function undiciTransport(
  dispatcherFor: (tls?: TlsOptions, proxy?: string, addresses?: string[]) => Dispatcher,
): (request: Repeating) => Promise<Incoming> {
  return ({
    origin,
    path,
    method,
    headers,
    body,
    tls,
    proxy,
    addresses,
    timeout,
    intake = { limit: WIDEST },
  }) =>
    // undici's lowest level: no stream and no abort signal for each of the small replies that are the rule.
    new Promise((resolve, reject) => {
      let exchange: Dispatcher.DispatchController | undefined;
      let failure: Error | undefined;
      let head: Omit<Incoming, 'body'> = { status: 0, headers: {} };
      let size = 0;
      const chunks: Buffer[] = [];
      const fail = (error: Error): void => {
        if (failure) return;
        failure = error;
        clearTimeout(timer);
        chunks.length = 0;
        exchange?.abort(error);
        reject(error);
      };
      const timer = setTimeout(() => fail(new NoAnswer(TIMED_OUT, { timedOut: true })), timeout);

      dispatcherFor(tls, proxy, addresses).dispatch(
        { origin, path, method, headers, body, idempotent: false },
        {
          onRequestStart(controller) {
            exchange = controller;
            // The caller has given up while this waited for a connection, so it must not go out now.
            if (failure) controller.abort(failure);
          },
          onResponseStart(_, status, received) {
            head = { status, headers: received as Incoming['headers'] };
            if (Number(received['content-length']) > intake.limit.bytes) fail(new TooLarge(intake.limit));
          },
          onResponseData(_, chunk) {
            size += chunk.length;
            try {
              if (size > intake.limit.bytes) throw new TooLarge(intake.limit);
              intake.hold?.(weigh(size, 0));
              chunks.push(chunk);
            } catch (error) {
              fail(error as Error);
            }
          },
          onResponseEnd() {
            clearTimeout(timer);
            resolve({ ...head, body: Buffer.concat(chunks).toString() });
          },
          onResponseError: (_, error) => fail(explain(error, exchange !== undefined)),
        },
      );
    });
}

/** An error page need not be JSON, but a success that cannot be read is no answer. */
export function decode(
  { status, headers, body }: Incoming,
  { limit, hold }: Intake = { limit: WIDEST },
): HttpReply {
  if (status === 407) throw refusedByProxy(status);
  if (body === '') return { status, headers };
  if (body.length > limit.bytes) throw new TooLarge(limit);
  const beforeBuilding = (values: number): void => hold?.(weigh(body.length, values, limit));
  try {
    return { status, headers, body: parseJson(body, { maxValues: limit.values, beforeBuilding }) };
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    if (status < 300)
      throw new NoAnswer(`sent a reply that ${error.message}`, {
        isTooLarge: error instanceof TooManyValues,
      });
    return { status, headers };
  }
}

const NOT_HTTP = 'does not speak HTTP on this port; give the port of its management API';
const UNTRUSTED = 'has a certificate from an authority that is not trusted; add that with --ca-file';
const BY_CODE: Record<string, string> = {
  ECONNREFUSED: 'refused the connection',
  ENOTFOUND: UNRESOLVED,
  EAI_AGAIN: UNRESOLVED,
  UND_ERR_CONNECT_TIMEOUT: TIMED_OUT,
  UND_ERR_HEADERS_TIMEOUT: TIMED_OUT,
  ETIMEDOUT: TIMED_OUT,
  ECONNRESET: 'broke off the connection',
  EPIPE: 'broke off the connection',
  UND_ERR_SOCKET: 'broke off the connection',
  UND_ERR_PRX_CONN: 'cannot be reached: its proxy broke off the connection',
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: 'broke off the connection',
  UND_ERR_INVALID_ARG: 'cannot be sent this request: its path or a header holds a forbidden character',
  CERT_HAS_EXPIRED: 'has an expired certificate',
  ERR_TLS_CERT_ALTNAME_INVALID: 'has a certificate that is not valid for this host name',
  ERR_SSL_WRONG_VERSION_NUMBER: 'does not speak TLS on this port',
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
};

function refusedByProxy(status: number | string): NoAnswer {
  return new NoAnswer(`cannot be reached: its proxy answered ${status}`, { sent: false });
}

/** Node's own messages hold ports and addresses that vary, so only the code is used. */
export function explain(error: Error, sent: boolean): NoAnswer {
  if (error instanceof NoAnswer) return error;
  const status = tunnelRefusal(error);
  if (status) return refusedByProxy(status);
  if (error instanceof ProxyUnreachable) {
    const fault = explain(error.cause as Error, false);
    // A timeout keeps its words, which are also those of failing fast.
    return fault.timedOut
      ? fault
      : new NoAnswer(`cannot be reached: its proxy ${fault.message}`, { sent: false });
  }
  const cause = (error instanceof ConnectError ? error.cause : error) as Error & { code?: string };
  if (cause instanceof RefusedAddress) return new NoAnswer(`is refused: ${cause.message}`, { sent });
  if (cause.name === 'HTTPParserError') return new NoAnswer(NOT_HTTP, { sent });
  const code = cause.code ?? cause.name;
  const layer = /SSL|TLS|CERT/.test(code) ? 'failed the TLS handshake' : 'could not be reached';
  const message = BY_CODE[code] ?? `${layer} (${code})`;
  return new NoAnswer(message, { sent, timedOut: message === TIMED_OUT });
}
