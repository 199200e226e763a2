import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { NoAnswer } from '../http/transport.ts';
import { pem, type Cluster, type ClusterAccess, type User } from './kubeconfig.ts';

export interface Credentials {
  authorization?: string;
  cert?: string;
  key?: string;
}

/**
 * It throws `NoAnswer` and nothing else.
 * @param refused credentials from this source that the API server has answered with a 401.
 */
export type CredentialSource = (refused?: Credentials) => Promise<Credentials>;

export async function credentialsFor({ cluster, user }: ClusterAccess): Promise<CredentialSource> {
  const written = {
    authorization: staticAuthorization(user),
    cert: pem(user.certData, user.certFile),
    key: pem(user.keyData, user.keyFile),
  };
  const authenticator = await authenticatorFor(user);
  if (authenticator) return async () => ({ ...written, ...(await authorizationBy(authenticator, user)) });
  // As with kubectl, a plugin is run only for a user who has no other credentials.
  if (!user.exec || written.authorization || written.cert) return () => Promise.resolve(written);
  const { execPlugin } = await import('./exec-plugin.ts');
  return execPlugin(user.exec, clusterInfo(cluster));
}

/** The headers for the kubeconfig's `as`, `as-uid`, `as-groups` and `as-user-extra`. */
export function impersonation({ impersonate }: User): Record<string, string[]> {
  if (!impersonate) return {};
  const { user, uid, groups, extra } = impersonate;
  const headers: [string, string[]][] = [
    ['impersonate-user', [user]],
    ['impersonate-uid', uid ? [uid] : []],
    ['impersonate-group', groups ?? []],
    ...Object.entries(extra ?? {}).map(([key, values]): [string, string[]] => [
      `impersonate-extra-${encodeURIComponent(key)}`,
      values,
    ]),
  ];
  // A header goes out one byte to a character, and the API server reads it as UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(headers.map(([name, values]) => [name, values.map(asBytes)]));
}

async function authenticatorFor(user: User): Promise<Authenticator | undefined> {
  if ((user.authProvider as { name?: string } | undefined)?.name === 'oidc') {
    const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
    return new OpenIDConnectAuth();
  }
  return [new FileAuth()].find((authenticator) => authenticator.isAuthProvider(user));
}

async function authorizationBy(authenticator: Authenticator, user: User): Promise<Credentials> {
  const headers: { Authorization?: string } = {};
  await authenticator.applyAuthentication(user, { headers }).catch(() => {
    const fault = "cannot be asked: the kubeconfig's credentials could not be obtained";
    throw new NoAnswer(fault, { sent: false });
  });
  return headers.Authorization ? { authorization: headers.Authorization } : {};
}

function staticAuthorization({ token, username, password }: User): string | undefined {
  if (token) return `Bearer ${token}`;
  return username ? `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` : undefined;
}

function clusterInfo(cluster: Cluster): object {
  const ca = pem(cluster.caData, cluster.caFile);
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    'proxy-url': cluster.proxyUrl,
    config: cluster.pluginConfig ?? null,
  };
}
