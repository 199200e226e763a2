import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
// The entry point, which also gives the dialer's dispatchers their `request`.
import { buildConnector, Client } from 'undici';
import type { Dispatcher } from 'undici';
import { refusedUrl } from '../address.ts';
import { ConnectError, RefusedAddress, trusting } from '../dialer.ts';
import type { Dialer } from '../dialer.ts';
import { explain } from '../transport.ts';
import { Refusal } from './limits.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

class TunnelRefused extends Error {}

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
      if (error instanceof TunnelRefused) throw error;
      throw new Error(`the server${request.proxy ? ' or its proxy' : ''} ${explain(error, false).message}`);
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
  const headers = { 'user-agent': 'hawser', ...request.headers, ...credentials('authorization', url) };
  const direct = { origin: url.origin, path: url.pathname + url.search, method, headers, body, signal };
  if (request.proxy === undefined) return dialer.dispatcher().request(direct);

  const proxy = new URL(request.proxy);
  if (url.protocol === 'https:') return tunnel(dialer, proxy, request).request({ ...direct, reset: true });
  return dialer.dispatcher().request({
    ...direct,
    origin: proxy.origin,
    path: url.origin + direct.path,
    headers: { ...headers, host: url.host, ...credentials('proxy-authorization', proxy) },
  });
}

/** undici's own ProxyAgent would reach the proxy without the dialer, and so without its address check. */
function tunnel(dialer: Dialer, proxy: URL, { url, signal }: Download): Dispatcher {
  const authority = `${url.hostname}:${url.port || 443}`;
  const headers = { host: authority, ...credentials('proxy-authorization', proxy) };
  const secure = buildConnector({ secureContext: trusting([dialer.options.extraRoots], {}) });
  return new Client(url.origin, {
    connect(options, callback) {
      dialer
        .dispatcher()
        .connect({ origin: proxy.origin, path: authority, headers, signal }, (error, opened) => {
          if (error) return callback(error, null);
          if (opened.statusCode === 200)
            return secure({ ...options, httpSocket: opened.socket as Socket }, callback);
          opened.socket.on('error', () => {}).destroy();
          callback(new TunnelRefused(`the proxy answered ${opened.statusCode}`), null);
        });
    },
  });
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

function credentials(header: string, { username, password }: URL): Record<string, string> {
  if (username === '' && password === '') return {};
  return { [header]: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` };
}
