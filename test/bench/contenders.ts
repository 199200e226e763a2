import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readManifests, startCluster } from '../support/cluster.ts';
import { imageEnvironment, imageFlags } from '../support/dockerfile.ts';
import { MUTATING_ADMISSION } from '../support/install-chart.ts';
import { ROOT, upstream } from '../support/needs.ts';
import { freePort, startProcess } from '../support/process.ts';
import { answersOk, restartable } from '../support/service.ts';
import { startStack } from '../support/stack.ts';
import { scrape } from './figures.ts';

// Each contender starts a cluster of its own, and gives:
// - `cluster` and `stop()`;
// - `pids`: the ids of its `own` process and of the others whose CPU counts against it;
// - `checks()`, how many times it has looked at a queue;
// - Hawser alone: `hookCalls()` and `brokerRequests()`, for all kinds.

/** As an install has them, and not as the tests do, which look for new CRDs every two seconds. */
const [{ commandArgs }] = readManifests(join(ROOT, 'charts/metacontroller-values.yaml'));
const HOST_ARGS = commandArgs.filter((arg) => !/^--(health-probe-bind-address|leader-election)/.test(arg));

const UPSTREAM_REQUESTS = 'hawser_upstream_request_duration_seconds_count';

/** As the chart installs it by default: RabbitMQ alone, TLS and the token, and the image's environment. */
export async function hawser({ intervalSeconds, admission = false }) {
  const stack = await startStack({
    providers: 'rabbitmq',
    interval: `${intervalSeconds}s`,
    // As for the operator: a ServiceAccount's requests cost the API server more.
    metacontroller: ({ kubeconfig }) => ({ kubeconfig, args: HOST_ARGS }),
    // The image has no such bundle of this machine's.
    env: { ...imageEnvironment(), NODE_EXTRA_CA_CERTS: '' },
    nodeFlags: imageFlags(),
    apiServerArgs: admission ? MUTATING_ADMISSION : [],
  });
  const { cluster, metacontroller } = stack;
  const count = (...series) => scrape(`${stack.hawser.url}/metrics`, ...series);
  return {
    cluster,
    stop: stack.stop,
    service: stack.hawser,
    pids: {
      own: stack.hawser.pid(),
      metacontroller: metacontroller.pid(),
      apiServer: cluster.apiServer.pid(),
    },
    // A call may be answered without a check. Each check reads its queue once, and all share a few more reads.
    checks: () => count(UPSTREAM_REQUESTS, 'upstream="rabbitmq"', 'method="GET"'),
    hookCalls: () => count('hawser_hook_duration_seconds_count'),
    brokerRequests: () => count(UPSTREAM_REQUESTS, 'upstream="rabbitmq"'),
  };
}

/** Hawser's controllers and Node, with a hook that does the least that makes a queue Ready. */
export async function bareHook(options) {
  // Hawser runs first, since it makes the certificate.
  const { cluster, stop, pids, service } = await hawser(options);
  await service.restart({ env: { NODE_OPTIONS: `--import=${new URL('bare-hook.ts', import.meta.url)}` } });
  return { cluster, stop, pids: { ...pids, own: service.pid() } };
}

/** With as many workers as Metacontroller, and without its admission webhooks, which would only slow it. */
export async function operator({ intervalSeconds }) {
  const cluster = await startCluster();
  const crds = upstream('rabbitmq/crds');
  await cluster.apply(readManifests(...readdirSync(crds).map((file) => join(crds, file))));
  const probes = `127.0.0.1:${await freePort()}`;
  const env = {
    KUBECONFIG: cluster.kubeconfig,
    OPERATOR_NAMESPACE: 'default',
    ENABLE_WEBHOOKS: 'false',
    MAX_CONCURRENT_RECONCILES: '20',
    SYNC_PERIOD: `${intervalSeconds}s`,
  };
  const service = await restartable(
    'topology-operator',
    () => startProcess('topology-operator', [`--health-probe-bind-address=${probes}`], { env }),
    () => answersOk(`http://${probes}/readyz`),
  ).start();
  return {
    cluster,
    stop: () => Promise.all([service.dispose(), cluster.stop()]),
    pids: { own: service.pid(), apiServer: cluster.apiServer.pid() },
    // It writes the status at the end of every check.
    checks: () => cluster.writeCount({ resource: 'queues', subresource: 'status' }),
  };
}
