import dns from 'node:dns';
import { isIP } from 'node:net';
import type { LookupFunction } from 'node:net';
import tls from 'node:tls';
import type { Dispatcher } from 'undici';
import buildConnector from 'undici/lib/core/connect.js';
import Agent from 'undici/lib/dispatcher/agent.js';
import type { TlsOptions } from '../engine/requests.ts';
import { destination, plainHost, refusedAddress } from './address.ts';
import type { Detour } from './address.ts';

/** Under a request's own timeout, so that a host that drops packets is known not to have been sent anything. */
const CONNECT_TIMEOUT = 4000;
const MAX_AGENTS = 128;

interface DialerOptions {
  /** PEM, trusted beside the system's roots. */
  extraRoots?: string;
  detours?: Detour[];
}

/** No connection came about, so nothing was sent. */
export class ConnectError extends Error {}

export class RefusedAddress extends Error {}

/** Connections to addresses that tenants name: pooled, rerouted as asked, and never link-local. */
export class Dialer {
  readonly options: DialerOptions;
  readonly #agents = new Map<string, Agent>();

  constructor(options: DialerOptions = {}) {
    this.options = options;
  }

  dispatcher({ ca = '', cert = '', key = '', servername = '' }: TlsOptions = {}): Dispatcher {
    const identity = [ca, cert, key, servername].join('\0');
    const agent =
      this.#agents.get(identity) ?? new Agent({ connect: this.#connector({ ca, cert, key, servername }) });
    this.#agents.delete(identity);
    this.#agents.set(identity, agent);
    // Rotated certificates would otherwise pile up. The first is the one unused for longest.
    for (const [oldest, unused] of this.#agents) {
      if (this.#agents.size <= MAX_AGENTS) break;
      this.#agents.delete(oldest);
      unused.close().catch(() => undefined);
    }
    return agent;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#agents.values()].map((agent) => agent.destroy()));
    this.#agents.clear();
  }

  #connector({ ca, cert, key, servername }: Required<TlsOptions>): buildConnector.connector {
    const { extraRoots, detours = [] } = this.options;
    let secureContext: tls.SecureContext | undefined;
    const connect: buildConnector.connector = (options, callback) => {
      const secure = options.protocol === 'https:';
      const { host, port } = destination(detours, options.hostname, options.port || (secure ? '443' : '80'));
      const refusal = refusedAddress(host);
      if (refusal) throw new RefusedAddress(refusal);

      const name = plainHost(servername || options.hostname);
      if (secure) secureContext ??= trusting([extraRoots, ca], cert && key ? { cert, key } : {});
      const open = buildConnector({
        timeout: CONNECT_TIMEOUT,
        lookup: checkedLookup,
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
const checkedLookup: LookupFunction = (hostname, options, callback) => {
  dns.lookup(hostname, options, (error, found, family) => {
    if (error) return callback(error, found, family);
    const addresses = typeof found === 'string' ? [found] : found.map(({ address }) => address);
    const refusal = addresses.map(refusedAddress).find(Boolean);
    return callback(refusal ? new RefusedAddress(refusal) : null, found, family);
  });
};
