import dns, { type LookupAddress } from 'node:dns';
import { isIP, type LookupFunction } from 'node:net';
import tls from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import buildConnector from 'undici/lib/core/connect.js';
import Agent from 'undici/lib/dispatcher/agent.js';
import type { TlsOptions } from '../../sdk/requests.ts';
import {
  destination,
  plainHost,
  portOf,
  refusedAddress,
  refusedThroughProxy,
  type ConnectTo,
} from './address.ts';
import { ConnectError, RefusedAddress } from './connect-errors.ts';
import { connections, type Connections } from './proxied.ts';
import type { ProxyChoice } from './proxies.ts';
import type { ClientFactory } from './proxy-agent.ts';
import { addressesOf, recentAddresses } from './resolver.ts';

/** Under a request's own timeout, so that a host that drops packets is known not to have been sent anything. */
const CONNECT_TIMEOUT = 4000;
const ELSEWHERE =
  "its name leads to no address of its Service or Pods. After a Pod's restart, that ends once DNS has caught up";

interface DialerOptions {
  /** PEM, trusted beside the system's roots. */
  extraRoots?: string;
  connectTo?: ConnectTo[];
  proxies?: ProxyChoice;
  /** The system's resolver when absent. */
  lookup?: LookupFunction;
}

/** Connections to addresses that tenants name: pooled, rerouted or proxied as asked, and never link-local. */
export class Dialer {
  readonly options: DialerOptions;
  /** Rotated certificates would otherwise pile up. */
  readonly #agents = new LRUCache<string, Connections>({
    max: 128,
    dispose: (agent) => void agent.end('close').catch(() => undefined),
  });
  readonly #lookup: LookupFunction;
  readonly #resolve: (host: string) => Promise<string[]>;

  constructor(options: DialerOptions = {}) {
    this.options = options;
    const { lookup = dns.lookup } = options;
    this.#lookup = checked(lookup);
    this.#resolve = recentAddresses(lookup);
  }

  /**
   * @param proxy a URL, which takes the place of the environment's proxies and their exemptions.
   * @param addresses the only ones that a name may lead to.
   */
  dispatcher(options: TlsOptions = {}, proxy = '', addresses?: string[]): Dispatcher {
    const { ca, cert, key, servername } = options;
    const identity = [ca, cert, key, servername, proxy, JSON.stringify(addresses?.toSorted())].join('\0');
    const agent = this.#agents.get(identity) ?? this.#connections(options, proxy, addresses);
    this.#agents.set(identity, agent);
    return agent.dispatcher;
  }

  /** Connections outside the pool, for the caller to end. Each leads to one server, even through a proxy. */
  tunnelled(factory: ClientFactory, options: TlsOptions = {}, proxy = '', addresses?: string[]): Connections {
    return this.#connections(options, proxy, addresses, factory);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#agents.values()].map((agent) => agent.end('destroy')));
    this.#agents.clear();
  }

  #connections(
    options: TlsOptions,
    proxy: string,
    addresses?: string[],
    factory?: ClientFactory,
  ): Connections {
    const direct = new Agent({ connect: this.#connector(options, addresses), factory });
    // A proxy would resolve the name itself.
    if (addresses) return connections(direct, undefined);
    const proxyFor = proxy ? () => new URL(proxy) : this.#environmentsProxies();
    return connections(
      direct,
      proxyFor && {
        proxyFor,
        factory,
        vet: async (host) => {
          const refusal = refusedThroughProxy(host, await this.#resolve(host));
          if (refusal) throw new RefusedAddress(refusal);
        },
        connect: this.#connector({}),
        timeout: CONNECT_TIMEOUT,
        requestTls: () => ({
          timeout: CONNECT_TIMEOUT,
          secureContext: this.#secureContext(options),
          servername: isIP(options.servername ?? '') ? undefined : options.servername,
          checkServerIdentity: (host, certificate) =>
            tls.checkServerIdentity(plainHost(options.servername || host), certificate),
        }),
      },
    );
  }

  /** `--connect-to` says where to connect, so it wins over a proxy that was set for everything. */
  #environmentsProxies(): ProxyChoice | undefined {
    const { proxies, connectTo = [] } = this.options;
    if (!proxies) return undefined;
    return (origin) => {
      const port = portOf(origin);
      const to = destination(connectTo, origin.hostname, port);
      return to.host === origin.hostname && to.port === port ? proxies(origin) : undefined;
    };
  }

  #secureContext({ ca, cert, key }: TlsOptions): tls.SecureContext {
    // As in Go, a certificate that is trusted by name need not be a root.
    const options = { allowPartialTrustChain: Boolean(ca), ...(cert && key && { cert, key }) };
    return trusting([this.options.extraRoots, ca], options);
  }

  #connector(identity: TlsOptions, addresses?: string[]): buildConnector.connector {
    const { connectTo = [] } = this.options;
    let secureContext: tls.SecureContext | undefined;
    const connect: buildConnector.connector = (options, callback) => {
      const { host, port } = destination(connectTo, options.hostname, portOf(options));
      const refusal = refusedAddress(host);
      if (refusal) throw new RefusedAddress(refusal);

      const name = plainHost(identity.servername || options.hostname);
      if (options.protocol === 'https:') secureContext ??= this.#secureContext(identity);
      const open = buildConnector({
        timeout: CONNECT_TIMEOUT,
        // Another host than was asked for is the administrator's choice.
        lookup: addresses && host === options.hostname ? among(addresses, this.#lookup) : this.#lookup,
        secureContext,
        checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
      });
      open({ ...options, hostname: host, port, servername: isIP(name) ? undefined : name }, callback);
    };
    return (options, callback) => {
      const fail = (cause: unknown): void => callback(new ConnectError('no connection', { cause }), null);
      try {
        connect(options, (error, socket) => (error ? fail(error) : callback(null, socket)));
      } catch (error) {
        fail(error);
      }
    };
  }
}

export function trusting(
  roots: (string | undefined)[],
  identity: tls.SecureContextOptions,
): tls.SecureContext {
  const secureContext = tls.createSecureContext({ minVersion: 'TLSv1.2', ...identity });
  // The `ca` option would replace the roots that Node was started with; this adds to them.
  const native = secureContext.context as { addCACert(pem: string): void };
  for (const pem of roots) if (pem) native.addCACert(pem);
  return secureContext;
}

/** Checks the addresses that are then connected to, so that a name cannot change its answer in between. */
function checked(lookup: LookupFunction): LookupFunction {
  return (hostname, options, callback) => {
    lookup(hostname, options, (error, found, family) => {
      if (error) return callback(error, found, family);
      const refusal = addressesOf(found).map(refusedAddress).find(Boolean);
      return callback(refusal ? new RefusedAddress(refusal) : null, found, family);
    });
  };
}

/** Drops the other addresses, since a name of several Pods still has the old one of a Pod that has restarted. */
function among(addresses: string[], lookup: LookupFunction): LookupFunction {
  return (hostname, options, callback) => {
    lookup(hostname, { ...options, all: true }, (error, found) => {
      if (error) return callback(error, found);
      const kept = (found as LookupAddress[]).filter(({ address }) => addresses.includes(address));
      if (!kept[0]) return callback(new RefusedAddress(ELSEWHERE), []);
      return options.all ? callback(null, kept) : callback(null, kept[0].address, kept[0].family);
    });
  };
}
