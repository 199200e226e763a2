import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import type { HelmDeploy, HelmRender, HelmRollback, HelmWrite } from '../../sdk/helm/requests.ts';
import { kubeconfigPaths, podServer, SERVICE_ACCOUNT } from '../kube/kubeconfig.ts';
import { exactIntegerFlags } from './values.ts';

/** A tenant's text is either joined to its flag or stands after `--`. Values go to standard input. */
export function helmArguments(request: HelmWrite | HelmRender, chart: string): string[] {
  const { command, release, namespace, as, timeoutSeconds } = request;
  const common = [command, `--namespace=${namespace}`, `--timeout=${timeoutSeconds}s`];
  if (as !== undefined) common.push(`--kube-as-user=${as}`);
  if (request.type === 'chart-render') {
    // Either way, the capabilities are the cluster's.
    const side = request.lookups ? 'server' : 'client';
    const dryRun = [`--dry-run=${side}`, '--output=json', '--take-ownership', '--values=-'];
    const own = command === 'install' ? ['--replace', '--skip-crds'] : ['--reset-values'];
    return [...common, ...dryRun, ...own, ...exactIntegerFlags(request.values), '--', release, chart];
  }
  switch (request.command) {
    case 'install':
      // Helm would apply the CRDs over those that exist.
      return [...common, '--replace', '--skip-crds', ...deployFlags(request), '--', release, chart];
    case 'upgrade': {
      // Without a reset, empty values mean the last revision's.
      const own = ['--reset-values', `--history-max=${request.historyMax}`];
      return [...common, ...own, ...deployFlags(request), '--', release, chart];
    }
    case 'rollback':
      return [...common, '--history-max=0', ...applyFlags(request), '--', release, String(request.revision)];
    case 'uninstall':
      return [...common, '--ignore-not-found', '--keep-history', '--', release];
    case 'test':
      return [...common, '--', release];
  }
}

function applyFlags({ serverSide, hooks, replace }: HelmDeploy | HelmRollback): string[] {
  return [
    `--server-side=${serverSide}`,
    // Unforced, another writer's edit to any field fails the upgrade.
    ...(serverSide ? ['--force-conflicts'] : []),
    ...(replace ? ['--force-replace'] : []),
    ...(hooks ? [] : ['--no-hooks']),
  ];
}

function deployFlags(request: HelmDeploy): string[] {
  const { values, labels, serverSide, wait, takeOwnership } = request;
  return [
    '--values=-',
    ...exactIntegerFlags(values),
    ...Object.entries(labels).map(([name, value]) => `--labels=${name}=${value}`),
    ...applyFlags(request),
    // The API server validates an apply strictly, which Helm spends a third of a small install on finding out.
    ...(serverSide ? ['--disable-openapi-validation'] : []),
    ...(wait ? ['--wait=watcher'] : []),
    ...(takeOwnership ? ['--take-ownership'] : []),
  ];
}

/**
 * Hawser's environment, for credential plugins, without its secrets or anything that would steer Helm.
 * @param apiCache shared by all runs: fetching the API's schemas afresh is a quarter of a small install.
 */
export async function helmEnvironment(
  env: NodeJS.ProcessEnv,
  folder: string,
  apiCache: string,
): Promise<NodeJS.ProcessEnv> {
  const kubeconfigs = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const inherited = Object.entries(env).filter(([name]) => !/^(HAWSER|HELM)_/.test(name));
  return {
    ...Object.fromEntries(inherited),
    HELM_CACHE_HOME: join(folder, 'cache'),
    HELM_CONFIG_HOME: join(folder, 'config'),
    HELM_DATA_HOME: join(folder, 'data'),
    KUBECACHEDIR: apiCache,
    // Helm runs in a folder of its own.
    KUBECONFIG:
      kubeconfigs.map((file) => resolve(file)).join(delimiter) || (await podKubeconfig(env, folder)),
  };
}

/** Spelt out, since the client library's own fallback to the Pod's credentials can drop impersonation. */
async function podKubeconfig(env: NodeJS.ProcessEnv, folder: string): Promise<string | undefined> {
  const server = podServer(env);
  if (!server || kubeconfigPaths(env).some(existsSync)) return undefined;
  const file = join(folder, 'kubeconfig');
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'pod', cluster: { server, 'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt` } }],
    users: [{ name: 'pod', user: { tokenFile: `${SERVICE_ACCOUNT}/token` } }],
    contexts: [{ name: 'pod', context: { cluster: 'pod', user: 'pod' } }],
    'current-context': 'pod',
  };
  await writeFile(file, JSON.stringify(config), { mode: 0o600 });
  return file;
}
