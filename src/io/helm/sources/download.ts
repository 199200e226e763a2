import { unescape } from 'node:querystring';
import { endpointOf, type Credentials, type RemoteSource } from '../../../sdk/helm/chart-source.ts';
import { bytesUpTo } from '../../text.ts';
// The entry point, which also gives the dialer's dispatchers their `request`.
import 'undici';
import type { Dispatcher } from 'undici';
import { refusedUrl } from '../../http/address.ts';
import { ConnectError, RefusedAddress } from '../../http/connect-errors.ts';
import type { Dialer } from '../../http/dialer.ts';
import { explain } from '../../http/transport.ts';
import { Refusal, Unauthorized } from '../faults.ts';
import { MIB } from '../limits.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

interface Download {
  url: URL;
  proxy: string | undefined;
  /** But for their CA, they are shown to `origin` alone. */
  credentials?: Credentials & { origin: string | undefined };
  method?: 'GET' | 'HEAD' | 'POST';
  headers?: Record<string, string>;
  body?: Buffer;
  signal: AbortSignal;
}

export type Response = Dispatcher.ResponseData & { url: URL };

/** How a source is reached, for each of its requests. */
export function routeOf(source: RemoteSource): Pick<Download, 'proxy' | 'credentials'> {
  return { proxy: source.proxy, credentials: { ...source.credentials, origin: endpointOf(source)?.origin } };
}

/** Drops the body of an answer that is of no use, and says what its status means. */
export function rejection({ statusCode, body }: Response): Error {
  body.destroy();
  const message = `the server answered ${statusCode}`;
  return statusCode === 401 || statusCode === 403 ? new Unauthorized(message) : new Error(message);
}

export async function bodyOf(response: Response, limit: number, what: string): Promise<Buffer> {
  if (response.statusCode !== 200) throw rejection(response);
  const bytes = await bytesUpTo(limit, response.body);
  if (!bytes) throw new Refusal(`${what} is past the limit of ${limit / MIB} MiB`);
  return bytes;
}

/** Follows redirects, but those of a POST. `url` is where the answer came from. */
export async function download(dialer: Dialer, request: Download): Promise<Response> {
  const { method = 'GET' } = request;
  let { url } = request;
  for (let redirects = 0; ; redirects++) {
    const refusal = refusedUrl(url.href);
    if (refusal) throw new Refusal(refusal);
    const response = await send(dialer, { ...request, url }).catch((error: Error) => {
      request.signal.throwIfAborted();
      const cause = error instanceof ConnectError ? error.cause : error;
      if (cause instanceof RefusedAddress) throw new Refusal(cause.message);
      throw new Error(`the server ${explain(error, false).message}`);
    });
    // The caller may stop reading at any point, which undici reports as an error on the body.
    response.body.on('error', () => {});
    const { location } = response.headers;
    if (method === 'POST' || !REDIRECTS.includes(response.statusCode) || typeof location !== 'string') {
      return { ...response, url };
    }
    response.body.destroy();
    if (redirects === MAX_REDIRECTS)
      throw new Refusal(`the source redirects more than ${MAX_REDIRECTS} times`);
    url = redirected(url, location);
  }
}

function send(dialer: Dialer, request: Download): Promise<Dispatcher.ResponseData> {
  const { url, method = 'GET', body, signal } = request;
  const { origin, ca, ...own } = request.credentials ?? {};
  const shown: Credentials = origin === url.origin ? own : {};
  const headers = { 'user-agent': 'hawser', ...request.headers, ...authorization(shown, url) };
  const path = url.pathname + url.search;
  return dialer
    .dispatcher({ ca, cert: shown.cert, key: shown.key }, request.proxy)
    .request({ origin: url.origin, path, method, headers, body, signal });
}

function redirected(from: URL, location: string): URL {
  const to = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
  if (to?.protocol !== 'https:' && to?.protocol !== from.protocol) {
    throw new Refusal(
      `the source redirects away from ${from.protocol === 'https:' ? 'https' : 'http and https'}`,
    );
  }
  // Credentials stay with the origin that they were written for.
  const sameOrigin = to.origin === from.origin;
  to.username = sameOrigin ? from.username : '';
  to.password = sameOrigin ? from.password : '';
  return to;
}

function authorization(
  { token, username = '', password = '' }: Credentials,
  url: URL,
): Record<string, string> {
  if (token) return { authorization: `Bearer ${token}` };
  const login =
    username || password ? `${username}:${password}` : unescape(`${url.username}:${url.password}`);
  return login === ':' ? {} : { authorization: `Basic ${Buffer.from(login).toString('base64')}` };
}
