import { CLUSTER_NEEDS, startCluster } from './cluster.ts';
import { CLI } from './install.ts';
import { installFromChart } from './install-chart.ts';
import { run } from './process.ts';

/** For `describe.skipIf(lacks(...STACK_NEEDS))`. */
export const STACK_NEEDS = [...CLUSTER_NEEDS, 'helm', 'metacontroller', 'upstream'];

/**
 * An API server, Hawser as built in dist/ and installed by its chart, and Metacontroller with narrow rights.
 *
 * - `providers`: a name or a list; all by default.
 * - `args`, `env`, `nodeFlags`: for `hawser serve`.
 * - `settings`, `values`: the providers' settings by flag name, and other values, for the chart.
 * - `replicas`: more than one run behind a round-robin proxy.
 * - `before(cluster)`: runs before Hawser is installed, for other CRDs or an old operator.
 * - `controllerManager`: also start garbage collection and namespace deletion.
 * - `metacontroller`: `{ args, kubeconfig }`, or a function of the cluster that gives them.
 * - `install`: `installFromManifests`, with its `manifestArgs`, in place of the chart.
 */
export async function startStack({
  apiServerArgs = [],
  before = async (_cluster) => {},
  controllerManager = false,
  metacontroller: host = {},
  install = installFromChart,
  ...options
} = {}) {
  const cluster = await startCluster({ apiServerArgs });
  let installed;
  async function stop() {
    await Promise.all([installed?.stop(), cluster.stop()]);
  }

  try {
    await cluster.applyMetacontrollerCrds();
    await before(cluster);
    const defaults = { args: [], env: {}, manifestArgs: [], interval: '2s', replicas: 1 };
    installed = await install(cluster, { ...defaults, ...options });
    const hostOptions = typeof host === 'function' ? await host(cluster) : host;
    const [metacontroller] = await Promise.all([
      cluster.startMetacontroller({ ...installed.host, ...hostOptions }),
      controllerManager && cluster.startControllerManager(),
    ]);
    return {
      ...installed,
      cluster,
      metacontroller,
      /** The first replica: `kill()`, `stop()`, `start()`, `restart()`, `url`. */
      hawser: installed.replicas[0],
      /** What every replica has logged, across restarts. */
      log: () => installed.replicas.map((replica) => replica.log()).join(''),
      /** Runs a command such as `plan` as the administrator: `{ code, stdout, stderr }`. */
      cli: (args, { env = {}, input = '' } = {}) =>
        run(process.execPath, [CLI, ...args], { input, env: { KUBECONFIG: cluster.kubeconfig, ...env } }),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
