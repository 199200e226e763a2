import { join } from 'node:path';
import { ROOT } from './needs.ts';
import { freePort, output, startProcess } from './process.ts';
import { startProxy } from './proxy.ts';
import { answersOk, restartable } from './service.ts';

export const CLI = join(ROOT, 'dist/cli/main.js');
export const NAMESPACE = 'hawser-system';

/**
 * Installs Hawser from `hawser manifests`, and runs it with no more rights than those give it.
 * Another way to install takes the same arguments and returns the same `{ replicas, stop }`.
 */
export async function installFromManifests(
  cluster,
  { providers, args, env, manifestArgs, interval, replicas },
) {
  const chosen = providers ? ['--providers', [providers].flat().join(',')] : [];
  const manifests = (what, ...flags) => {
    const extra = Array.isArray(manifestArgs) ? manifestArgs : (manifestArgs[what] ?? []);
    return output(process.execPath, [CLI, 'manifests', what, ...chosen, ...flags, ...extra]);
  };

  await cluster.createNamespace(NAMESPACE);
  for (const text of await Promise.all([manifests('crds'), manifests('rbac')])) await cluster.apply(text);
  const kubeconfig = await cluster.kubeconfigFor(NAMESPACE, 'hawser');

  async function createReplica(name) {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const fixed = ['--listen', `127.0.0.1:${port}`, '--namespace', NAMESPACE, '--interval', interval];
    const launch = (overrides) =>
      startProcess(process.execPath, [CLI, 'serve', ...fixed, ...chosen, ...(overrides.args ?? args)], {
        name,
        env: { KUBECONFIG: kubeconfig, ...env, ...overrides.env },
      });
    return { ...restartable(name, launch, () => answersOk(`${url}/readyz`)), port, url };
  }

  const names = Array.from({ length: replicas }, (_, index) => `hawser-${index}`);
  const services = await Promise.all(names.map(createReplica));
  const runningPorts = () => services.filter((each) => each.running()).map(({ port }) => port);
  const proxy = replicas > 1 ? await startProxy(runningPorts) : undefined;
  const hookUrl = (proxy ?? services[0]).url;

  async function stop() {
    proxy?.close();
    await Promise.all(services.map((service) => service.dispose()));
  }

  try {
    const [controllers] = await Promise.all([
      manifests('controllers', '--hook-url', hookUrl, '--interval', interval),
      ...services.map((service) => service.start()),
    ]);
    await cluster.apply(controllers);
  } catch (error) {
    await stop();
    throw error;
  }
  return { replicas: services, hookUrl, stop };
}
