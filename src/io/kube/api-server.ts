import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import buildConnector from 'undici/lib/core/connect.js';
import Agent from 'undici/lib/dispatcher/agent.js';
import { PROXY_FORMS, proxyUrl } from '../../data/urls.ts';
import type { TlsOptions } from '../../sdk/requests.ts';
import { endsWithin } from '../clock.ts';
import { trusting } from '../http/dialer.ts';
import { connections, type Connections } from '../http/proxied.ts';
import type { ProxyChoice } from '../http/proxies.ts';
import { NoAnswer, undiciTransport, type Incoming } from '../http/transport.ts';
import type { ApiServer } from './client.ts';
import {
  credentialsFor,
  impersonation,
  type Credentials,
  type CredentialSource,
} from './cluster-credentials.ts';
import { KubeconfigError, pem, type Cluster, type ClusterAccess } from './kubeconfig.ts';

/** As many as client-go makes. */
const MAX_RETRIES = 10;
/** With less time than this left for it, another try would only turn an answer into a timeout. */
const FAIR_CHANCE = 500;
const TUNNEL_TIMEOUT = 10_000;

interface Circumstances {
  /** For a cluster without a `proxy-url`. */
  proxies?: ProxyChoice;
  /** A person may be signing in, so the time that a credential plugin takes is not the request's. */
  attended?: boolean;
}

/** Stands in when no cluster is configured: objects that need none still work. */
export const noApiServer: ApiServer = () =>
  Promise.reject(
    new NoAnswer('is not configured: there is no kubeconfig, and this is no Pod', { sent: false }),
  );

export async function connectToApiServer(
  access: ClusterAccess,
  { proxies, attended = false }: Circumstances = {},
): Promise<ApiServer> {
  const { cluster, user } = access;
  if (!URL.canParse(cluster.server))
    throw new KubeconfigError(`The kubeconfig's server "${cluster.server}" is no URL`);
  const { origin, pathname } = new URL(cluster.server);
  const source = await credentialsFor(access);
  const transport = undiciTransport(dispatchersFor(cluster, ownProxy(cluster) ?? proxies));
  const actingAs = impersonation(user);

  return async (request) => {
    let deadline = performance.now() + request.timeout;
    const timeLeft = (): number => deadline - performance.now();
    const obtain: CredentialSource = async (refused) => {
      if (!user.exec) return source(refused);
      const left = timeLeft();
      if (!attended) return inTime(source(refused), left);
      return source(refused).finally(() => (deadline = performance.now() + left));
    };
    const send = ({ authorization, cert, key }: Credentials): Promise<Incoming> =>
      transport({
        ...request,
        origin,
        path: pathname.replace(/\/$/, '') + request.path,
        timeout: timeLeft(),
        tls: { cert, key },
        headers: {
          'user-agent': 'hawser',
          ...(authorization && { authorization: authorization.trim() }),
          // The kubeconfig's groups would add their rights to those of a tenant's ServiceAccount.
          ...(!request.headers['impersonate-user'] && actingAs),
          ...request.headers,
        },
      });
    const authenticated = async (): Promise<Incoming> => {
      const first = await obtain();
      const reply = await send(first);
      if (reply.status !== 401) return reply;
      const second = await obtain(first);
      return second.authorization === first.authorization && second.cert === first.cert
        ? reply
        : send(second);
    };

    // undici's own retries know no deadline.
    for (let retries = 0; ; retries++) {
      const reply = await authenticated();
      const wait = retryAfter(request.method, reply);
      if (wait === undefined || retries === MAX_RETRIES || wait + FAIR_CHANCE > timeLeft()) return reply;
      await sleep(wait);
    }
  };
}

/** A 429 was turned away unseen. After a 5xx a write may have been carried out, so only a read is repeated. */
function retryAfter(method: string, { status, headers }: Incoming): number | undefined {
  if (status !== 429 && !(status >= 500 && method === 'GET')) return undefined;
  const seconds = headers['retry-after'] ?? '';
  return /^\d+$/.test(seconds) ? Number(seconds) * 1000 : undefined;
}

async function inTime(credentials: Promise<Credentials>, milliseconds: number): Promise<Credentials> {
  if (await endsWithin(credentials, Math.max(milliseconds, 1))) return credentials;
  throw new NoAnswer("cannot be asked: the kubeconfig's credential plugin has not finished", { sent: false });
}

function ownProxy(cluster: Cluster): ProxyChoice | undefined {
  if (!cluster.proxyUrl) return undefined;
  const proxy = proxyUrl(cluster.proxyUrl);
  if (!proxy) throw new KubeconfigError(`The kubeconfig's proxy-url must be ${PROXY_FORMS}`);
  return () => proxy;
}

function dispatchersFor(
  cluster: Cluster,
  proxyFor: ProxyChoice | undefined,
): (tls?: TlsOptions) => Dispatcher {
  const trust = {
    ca: pem(cluster.caData, cluster.caFile),
    servername: cluster.tlsServerName,
    rejectUnauthorized: !cluster.skipTLSVerify,
  };
  let pool: (Connections & { cert?: string }) | undefined;
  return ({ cert, key } = {}) => {
    // A credential plugin can renew the client certificate.
    if (!pool || pool.cert !== cert) {
      pool?.end('close').catch(() => undefined);
      const connect = { ...trust, cert, key };
      const routes = proxyFor && {
        proxyFor,
        // kubectl expects a proxy's certificate to come from the cluster's authority.
        connect: buildConnector({ secureContext: trusting([trust.ca], {}) }),
        timeout: TUNNEL_TIMEOUT,
        requestTls: () => connect,
      };
      pool = { cert, ...connections(new Agent({ connect, keepAliveTimeout: 60_000 }), routes) };
    }
    return pool.dispatcher;
  };
}
