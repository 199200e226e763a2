// Loaded with the first request that needs a proxy. undici's ProxyAgent needs the entry point.
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { Agent, buildConnector, Pool, ProxyAgent, Socks5ProxyAgent, type Dispatcher } from 'undici';
import { portOf } from './address.ts';
import { ConnectError, ProxyUnreachable } from './connect-errors.ts';

export type ClientFactory = NonNullable<Agent.Options['factory']>;

export interface ProxyOptions {
  /** Opens a connection to the proxy itself. */
  connect: buildConnector.connector;
  /** Milliseconds that the proxy has to open a tunnel. */
  timeout: number;
  /** For the server at the other end of a tunnel. */
  requestTls(): buildConnector.BuildOptions;
  /** Makes an origin's client, in place of a pool. It is given a tunnel even for plain HTTP. */
  factory?: ClientFactory;
}

/** Reaches origins of one protocol through a proxy. */
export function proxyAgent(proxy: URL, protocol: string, options: ProxyOptions): Dispatcher {
  const [username, password] = [unescape(proxy.username), unescape(proxy.password)];
  const token =
    (username || password) && `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
  const connect: buildConnector.connector = (target, callback) =>
    // undici would take the name to verify from the Host header, which is not the proxy's.
    options.connect({ ...target, host: proxy.host, servername: undefined }, (error, socket) => {
      if (!error) return callback(null, socket);
      const cause = error instanceof ConnectError ? error.cause : error;
      callback(new ProxyUnreachable('no connection to the proxy', { cause }), null);
    });

  const { factory } = options;
  const isSocks = proxy.protocol === 'socks5:';
  if (isSocks && factory) return new Agent({ connect: throughSocks(proxy, options), factory });
  if (protocol === 'http:' && !isSocks && !factory) {
    return forwarding(proxy, connect, token ? { 'proxy-authorization': token } : {});
  }
  return new ProxyAgent({
    uri: proxy.href,
    token: token || undefined,
    requestTls: options.requestTls(),
    factory,
    clientFactory: () => new Pool(proxy.origin, { connect, headersTimeout: options.timeout }),
  });
}

/** undici's SOCKS agent ignores a factory, so only its handshake is used. Its types leave that method out. */
function throughSocks(proxy: URL, options: ProxyOptions): buildConnector.connector {
  const agent = new Socks5ProxyAgent(proxy) as Socks5ProxyAgent & {
    createSocks5Connection(host: string, port: number): Promise<Socket>;
  };
  return (target, callback) =>
    void agent
      .createSocks5Connection(target.hostname, Number(portOf(target)))
      .then((httpSocket) => {
        if (target.protocol === 'http:') return callback(null, httpSocket);
        buildConnector(options.requestTls())({ ...target, servername: undefined, httpSocket }, callback);
      })
      .catch((error: Error) => callback(error, null));
}

/**
 * Plain HTTP is handed over as a whole URL, as by Go, since proxies commonly tunnel only to port 443.
 * ProxyAgent can do that too, but would then reach the proxy without the address check.
 */
function forwarding(
  proxy: URL,
  connect: buildConnector.connector,
  login: Record<string, string>,
): Dispatcher {
  return new Pool(proxy.origin, { connect }).compose((dispatch) => (request, handler) => {
    const { origin, host } = new URL(request.origin ?? '');
    const headers = { ...(request.headers as Record<string, string>), host, ...login };
    return dispatch({ ...request, origin: proxy.origin, path: origin + request.path, headers }, handler);
  });
}
