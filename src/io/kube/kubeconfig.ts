import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import type * as library from '@kubernetes/client-node/dist/config_types.js';
import { newClusters, newContexts, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import { SettingError } from '../../sdk/provider.ts';
import type { Environment } from '../http/proxies.ts';
import { readTextFile } from '../text.ts';

// The library's own `KubeConfig` imports its whole generated client, so only its parts are used.

export const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

const PLUGIN_EXTENSION = 'client.authentication.k8s.io/exec';

export interface Cluster extends library.Cluster {
  /** What the cluster's entry has to say to a credential plugin. */
  pluginConfig?: unknown;
}

export interface User extends library.User {
  exec?: ExecConfig;
  impersonate?: { user: string; uid?: string; groups?: string[]; extra?: Record<string, string[]> };
}

export interface ExecConfig {
  apiVersion?: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  interactiveMode?: 'Never' | 'IfAvailable' | 'Always';
  provideClusterInfo?: boolean;
}

export interface ClusterAccess {
  cluster: Cluster;
  user: User;
  /** The context's, or the Pod's. */
  namespace?: string;
}

export class KubeconfigError extends SettingError {}

/** Finds the cluster as kubectl does, or else from the Pod. Undefined when there is none. */
export async function findCluster(
  environment: Environment,
  warn?: (message: string) => void,
): Promise<ClusterAccess | undefined> {
  const paths = kubeconfigPaths(environment).filter(existsSync);
  const files = await Promise.all(paths.map(readKubeconfig));
  const current = files.map((file) => file.current).find(Boolean);
  if (!current) {
    const pod = fromPod(environment);
    // Not an error: an empty kubeconfig is also how one asks for no cluster.
    if (environment.KUBECONFIG && paths.length > 0) {
      const instead = pod ? "The Pod's ServiceAccount is used instead" : 'No cluster is read';
      warn?.(`${noCluster(paths.join(delimiter))}: it is empty, or has no current-context. ${instead}`);
    }
    return pod;
  }

  // The first file that defines a name wins.
  const named = <T extends { name: string }>(
    what: string,
    name: string,
    of: (file: Kubeconfig) => T[],
  ): T => {
    const found = files.flatMap(of).find((one) => one.name === name);
    if (found) return found;
    throw new KubeconfigError(`The kubeconfig has no ${what} named "${name}"`);
  };
  const { cluster, user, namespace } = named('context', current, (file) => file.contexts);
  return {
    cluster: named('cluster', cluster, (file) => file.clusters),
    user: user ? usable(named('user', user, (file) => file.users)) : { name: '' },
    namespace,
  };
}

function noCluster(path: string): string {
  return `The kubeconfig ${path} has no usable cluster`;
}

export function kubeconfigPaths({ KUBECONFIG = '', HOME = homedir() }: Environment): string[] {
  const named = KUBECONFIG.split(delimiter).filter(Boolean);
  return named.length > 0 ? named : [join(HOME, '.kube', 'config')];
}

interface Kubeconfig {
  current?: string;
  contexts: library.Context[];
  clusters: Cluster[];
  users: User[];
}

/** What the library leaves out of a user. */
interface WrittenUser {
  tokenFile?: string;
  exec?: ExecConfig;
  as?: string;
  'as-uid'?: string;
  'as-groups'?: string[];
  'as-user-extra'?: Record<string, string[]>;
}

async function readKubeconfig(path: string): Promise<Kubeconfig> {
  const { parse } = (await import('yaml')).default;
  const beside = (file: string | undefined): string | undefined => file && resolve(dirname(path), file);
  const text = readTextFile(path, (message) => new KubeconfigError(`The kubeconfig ${message}`));
  try {
    // A pretty error would quote the line, and that may be a token.
    const file = (parse(text, { prettyErrors: false }) ?? {}) as {
      'current-context'?: string;
      contexts?: unknown;
      clusters?: { cluster: { extensions?: { name: string; extension: unknown }[] } }[];
      users?: { user?: WrittenUser }[];
    };
    if (typeof file !== 'object')
      throw new KubeconfigError(`${noCluster(path)}: it is no YAML mapping. If it is base64, decode it`);
    return {
      current: file['current-context'],
      contexts: newContexts(file.contexts),
      clusters: newClusters(file.clusters).map((cluster, index) => ({
        ...cluster,
        caFile: beside(cluster.caFile),
        pluginConfig: file.clusters?.[index]?.cluster.extensions?.find(
          ({ name }) => name === PLUGIN_EXTENSION,
        )?.extension,
      })),
      users: newUsers(file.users).map((user, index) => ({
        ...user,
        ...restOfUser(file.users?.[index]?.user ?? {}, dirname(path)),
        certFile: beside(user.certFile),
        keyFile: beside(user.keyFile),
      })),
    };
  } catch (error) {
    if (error instanceof KubeconfigError) throw error;
    throw new KubeconfigError(`The kubeconfig ${path} cannot be read: ${(error as Error).message}`);
  }
}

function restOfUser(written: WrittenUser, folder: string): Partial<User> {
  const { tokenFile, exec, as: user, 'as-uid': uid, 'as-groups': groups, 'as-user-extra': extra } = written;
  const isImpersonating = user || uid || groups?.length || Object.keys(extra ?? {}).length > 0;
  return {
    ...fromTokenFile(tokenFile && resolve(folder, tokenFile)),
    // A bare name is looked for on the PATH.
    exec: exec?.command?.includes(sep) ? { ...exec, command: resolve(folder, exec.command) } : exec,
    impersonate: isImpersonating ? { user: user ?? '', uid, groups, extra } : undefined,
  };
}

/** Only the user in use has to make sense. */
function usable(user: User): User {
  const refuse = (fault: string): never => {
    throw new KubeconfigError(`The kubeconfig's user "${user.name}" ${fault}`);
  };
  if (user.exec && !user.exec.command) refuse('has an exec without a command');
  if (user.impersonate?.user === '') refuse('has as-groups, as-uid or as-user-extra, but no as');
  const { groups, extra } = user.impersonate ?? {};
  const lists = [user.exec?.args, groups, ...Object.values(extra ?? {})];
  if (
    !lists.every((list) => !list || (Array.isArray(list) && list.every((one) => typeof one === 'string')))
  ) {
    refuse('needs lists of strings in exec.args, as-groups and as-user-extra');
  }
  return user;
}

/** A certificate or key, which a kubeconfig gives in either of two ways. */
export function pem(base64: string | undefined, file: string | undefined): string | undefined {
  if (base64) return Buffer.from(base64, 'base64').toString();
  return file && readTextFile(file, (message) => new KubeconfigError(`The kubeconfig's file ${message}`));
}

/** Where a Pod finds the API server. */
export function podServer({
  KUBERNETES_SERVICE_HOST: host,
  KUBERNETES_SERVICE_PORT: port,
}: Environment): string | undefined {
  return host && `https://${isIPv6(host) ? `[${host}]` : host}:${port ?? 443}`;
}

function fromPod(environment: Environment): ClusterAccess | undefined {
  const server = podServer(environment);
  if (!server || !existsSync(`${SERVICE_ACCOUNT}/token`)) return undefined;
  return {
    cluster: { name: 'in-cluster', server, caFile: `${SERVICE_ACCOUNT}/ca.crt`, skipTLSVerify: false },
    user: { name: 'in-cluster', ...fromTokenFile(`${SERVICE_ACCOUNT}/token`) },
    namespace: readFileSync(`${SERVICE_ACCOUNT}/namespace`, 'utf8').trim(),
  };
}

function fromTokenFile(tokenFile: string | undefined): Pick<User, 'authProvider'> {
  return tokenFile ? { authProvider: { name: 'tokenFile', config: { tokenFile } } } : {};
}
