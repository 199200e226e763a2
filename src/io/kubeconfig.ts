import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { newClusters, newContexts, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import type { Cluster, Context, User } from '@kubernetes/client-node/dist/config_types.js';
import { SettingError } from '../engine/provider.ts';

// The library's own `KubeConfig` imports its whole generated client, so only its parts are used.

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

type Environment = Record<string, string | undefined>;

export interface ClusterAccess {
  cluster: Cluster;
  user: User;
  /** The context's, or the Pod's. */
  namespace?: string;
}

export class KubeconfigError extends SettingError {}

/** Finds the cluster as kubectl does, or else from the Pod. Undefined when there is none. */
export async function findCluster(environment: Environment): Promise<ClusterAccess | undefined> {
  const candidates = environment.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (candidates.length === 0) candidates.push(join(environment.HOME ?? homedir(), '.kube', 'config'));
  const files = await Promise.all(candidates.filter((path) => existsSync(path)).map(readKubeconfig));
  const current = files.map((file) => file.current).find(Boolean);
  if (!current) return fromPod(environment);

  // The first file that defines a name wins.
  const named = <T extends { name: string }>(what: string, all: T[], name: string): T => {
    const found = all.find((one) => one.name === name);
    if (found) return found;
    throw new KubeconfigError(`The kubeconfig has no ${what} named "${name}"`);
  };
  const context = named(
    'context',
    files.flatMap((file) => file.contexts),
    current,
  );
  return {
    cluster: named(
      'cluster',
      files.flatMap((file) => file.clusters),
      context.cluster,
    ),
    user: context.user
      ? named(
          'user',
          files.flatMap((file) => file.users),
          context.user,
        )
      : { name: '' },
    namespace: context.namespace,
  };
}

interface Kubeconfig {
  current?: string;
  contexts: Context[];
  clusters: Cluster[];
  users: User[];
}

async function readKubeconfig(path: string): Promise<Kubeconfig> {
  const { parse } = (await import('yaml')).default;
  const beside = (file: string | undefined): string | undefined => file && resolve(dirname(path), file);
  try {
    // A pretty error would quote the line, and that may be a token.
    const file = (parse(readFileSync(path, 'utf8'), { prettyErrors: false }) ?? {}) as {
      'current-context'?: string;
      contexts?: unknown;
      clusters?: unknown;
      users?: { user?: { tokenFile?: string } }[];
    };
    return {
      current: file['current-context'],
      contexts: newContexts(file.contexts),
      clusters: newClusters(file.clusters).map((cluster) => ({ ...cluster, caFile: beside(cluster.caFile) })),
      users: newUsers(file.users).map((user, index) => ({
        ...user,
        ...fromTokenFile(beside(file.users?.[index]?.user?.tokenFile)),
        certFile: beside(user.certFile),
        keyFile: beside(user.keyFile),
      })),
    };
  } catch (error) {
    throw new KubeconfigError(`The kubeconfig ${path} cannot be read: ${(error as Error).message}`);
  }
}

function fromPod({
  KUBERNETES_SERVICE_HOST: host,
  KUBERNETES_SERVICE_PORT: port,
}: Environment): ClusterAccess | undefined {
  if (!host || !existsSync(`${SERVICE_ACCOUNT}/token`)) return undefined;
  return {
    cluster: {
      name: 'in-cluster',
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port ?? 443}`,
      caFile: `${SERVICE_ACCOUNT}/ca.crt`,
      skipTLSVerify: false,
    },
    user: { name: 'in-cluster', ...fromTokenFile(`${SERVICE_ACCOUNT}/token`) },
    namespace: readFileSync(`${SERVICE_ACCOUNT}/namespace`, 'utf8').trim(),
  };
}

function fromTokenFile(tokenFile: string | undefined): Pick<User, 'authProvider'> {
  return tokenFile ? { authProvider: { name: 'tokenFile', config: { tokenFile } } } : {};
}
