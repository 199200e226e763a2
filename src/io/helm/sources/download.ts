import { unescape } from 'node:querystring';
// The entry point, which also gives the dialer's dispatchers their `request`.
import 'undici';
import type { Dispatcher } from 'undici';
import { refusedUrl } from '../../http/address.ts';
import { ConnectError, RefusedAddress } from '../../http/connect-errors.ts';
import type { Dialer } from '../../http/dialer.ts';
import { explain } from '../../http/transport.ts';
import { Refusal } from '../limits.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

interface Download {
  url: URL;
  proxy: string | undefined;
  method?: 'GET' | 'POST';
  headers?: Record<string, string>;
  body?: Buffer;
  signal: AbortSignal;
}

/** Follows the redirects of a GET. `url` is where the answer came from. */
export async function download(
  dialer: Dialer,
  request: Download,
): Promise<Dispatcher.ResponseData & { url: URL }> {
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
    if (method !== 'GET' || !REDIRECTS.includes(response.statusCode) || typeof location !== 'string') {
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
  const headers = { 'user-agent': 'hawser', ...request.headers, ...credentials(url) };
  const path = url.pathname + url.search;
  return dialer
    .dispatcher({}, request.proxy)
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

function credentials({ username, password }: URL): Record<string, string> {
  if (username === '' && password === '') return {};
  return { authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` };
}
