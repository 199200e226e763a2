import { readFileSync } from 'node:fs';
import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';
import type { User } from '@kubernetes/client-node/dist/config_types.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import type { Dispatcher } from 'undici';
import Agent from 'undici/lib/dispatcher/agent.js';
import { KubeconfigError } from './kubeconfig.ts';
import type { ClusterAccess } from './kubeconfig.ts';
import type { ApiServer } from './kubernetes.ts';
import { NoAnswer, undiciTransport } from './transport.ts';

/** Stands in when no cluster is configured: objects that need none still work. */
export const noApiServer: ApiServer = () =>
  Promise.reject(
    new NoAnswer('is not configured: there is no kubeconfig, and this is no Pod', { sent: false }),
  );

export async function connectToApiServer({ cluster, user }: ClusterAccess): Promise<ApiServer> {
  if (!URL.canParse(cluster.server))
    throw new KubeconfigError(`The kubeconfig's server "${cluster.server}" is no URL`);
  const { origin, pathname } = new URL(cluster.server);
  const authenticator = await authenticatorFor(user);
  const trust = {
    ca: pem(cluster.caData, cluster.caFile),
    servername: cluster.tlsServerName,
    rejectUnauthorized: !cluster.skipTLSVerify,
  };
  const identity = { cert: pem(user.certData, user.certFile), key: pem(user.keyData, user.keyFile) };

  const ProxyAgent = cluster.proxyUrl ? (await import('undici')).default.ProxyAgent : undefined;

  let pool: { cert?: string; dispatcher: Dispatcher } | undefined;
  const transport = undiciTransport(({ cert, key } = {}) => {
    // A credential plugin can renew the client certificate.
    if (!pool || pool.cert !== cert) {
      pool?.dispatcher.close().catch(() => undefined);
      const connect = { ...trust, cert, key };
      const proxy =
        cluster.proxyUrl && ProxyAgent && new ProxyAgent({ uri: cluster.proxyUrl, requestTls: connect });
      pool = { cert, dispatcher: proxy || new Agent({ connect, keepAliveTimeout: 60_000 }) };
    }
    return pool.dispatcher;
  });

  return async (request) => {
    const credentials = { ...identity, headers: { Authorization: staticAuthorization(user) } };
    await authenticator?.applyAuthentication(user, credentials).catch(() => {
      throw new NoAnswer("cannot be asked: the kubeconfig's credentials could not be obtained", {
        sent: false,
      });
    });
    const { cert, key, headers } = credentials;
    return transport({
      ...request,
      origin,
      path: pathname.replace(/\/$/, '') + request.path,
      tls: { cert, key },
      headers: {
        'user-agent': 'hawser',
        ...(headers.Authorization && { authorization: headers.Authorization.trim() }),
        ...(user.impersonateUser && { 'impersonate-user': user.impersonateUser }),
        ...request.headers,
      },
    });
  };
}

async function authenticatorFor(user: User): Promise<Authenticator | undefined> {
  if ((user.authProvider as { name?: string } | undefined)?.name === 'oidc') {
    const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
    return new OpenIDConnectAuth();
  }
  return [new ExecAuth(), new FileAuth()].find((authenticator) => authenticator.isAuthProvider(user));
}

function staticAuthorization({ token, username, password }: User): string | undefined {
  if (token) return `Bearer ${token}`;
  return username ? `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` : undefined;
}

function pem(base64: string | undefined, file: string | undefined): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString();
  try {
    return file && readFileSync(file, 'utf8');
  } catch (error) {
    throw new KubeconfigError(`The kubeconfig names a file that cannot be read: ${(error as Error).message}`);
  }
}
