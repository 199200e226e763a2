import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readManifests, ref, startCluster } from '../support/cluster.ts';
import { imageEnvironment } from '../support/dockerfile.ts';
import { installFromManifests } from '../support/install.ts';
import { MUTATING_ADMISSION } from '../support/install-chart.ts';
import { ROOT, upstream } from '../support/needs.ts';
import { freePort, startProcess } from '../support/process.ts';
import { answersOk, restartable } from '../support/service.ts';
import { startStack } from '../support/stack.ts';
import { scrape } from './figures.ts';

// Each contender starts a cluster of its own, and gives:
// - `cluster` and `stop()`;
// - `pids`: the ids of its `own` process and of the others whose CPU counts against it;
// - `checks()`, how many times it has looked at a queue.

/** As an install has them, and not as the tests do, which look for new CRDs every two seconds. */
const [{ commandArgs }] = readManifests(join(ROOT, 'charts/metacontroller-values.yaml'));
const HOST_ARGS = commandArgs.filter((arg) => !/^--(health-probe-bind-address|leader-election)/.test(arg));

/**
 * As the chart installs it: every provider on, TLS and the token, and the image's environment.
 * @param plain over plain HTTP instead, as the floor hook is called.
 */
export async function hawser({ intervalSeconds, admission = false, plain = false }) {
  const stack = await startStack({
    ...(plain && { install: installFromManifests }),
    interval: `${intervalSeconds}s`,
    // Without it Metacontroller keeps trying to start that controller, with an event each time.
    before: (fresh) => fresh.apply(readManifests(upstream('redpanda/redpanda.vectorized.io_clusters.yaml'))),
    // As for the other contenders: a ServiceAccount's requests cost the API server more.
    metacontroller: ({ kubeconfig }) => ({ kubeconfig, args: HOST_ARGS }),
    env: imageEnvironment(),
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
    checks: () => count('hawser_hook_duration_seconds_count', 'kind="Queue"', 'hook="sync"'),
    brokerRequests: (label = '') =>
      count('hawser_upstream_request_duration_seconds_count', 'upstream="rabbitmq"', label),
  };
}

/** Without its admission webhooks, which would only slow it. */
export async function operator({ intervalSeconds, workers }) {
  const cluster = await clusterWithOperatorsCrds();
  const probes = `127.0.0.1:${await freePort()}`;
  const env = {
    KUBECONFIG: cluster.kubeconfig,
    OPERATOR_NAMESPACE: 'default',
    ENABLE_WEBHOOKS: 'false',
    ...(workers && { MAX_CONCURRENT_RECONCILES: String(workers), SYNC_PERIOD: `${intervalSeconds}s` }),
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

export async function floor({ intervalSeconds, broker, admission = false }) {
  const cluster = await clusterWithOperatorsCrds(admission ? MUTATING_ADMISSION : []);
  if (admission) await cluster.apply(finalizerAtAdmission('metacontroller.io/decoratorcontroller-floor'));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env = { PORT: String(port), BROKER_URL: broker.url, INTERVAL_SECONDS: String(intervalSeconds) };
  const service = await restartable(
    'floor hook',
    () => startProcess(process.execPath, [join(import.meta.dirname, 'floor-hook.js')], { env }),
    () => answersOk(url),
  ).start();
  const metacontroller = await cluster.startMetacontroller({ args: HOST_ARGS });
  const hook = { version: 'v2', webhook: { url } };
  await cluster.apply({
    apiVersion: 'metacontroller.k8s.io/v1alpha1',
    kind: 'DecoratorController',
    metadata: { name: 'floor' },
    spec: {
      resources: [{ apiVersion: 'rabbitmq.com/v1beta1', resource: 'queues' }],
      hooks: { sync: hook, finalize: hook },
    },
  });
  return {
    cluster,
    stop: () => Promise.all([service.dispose(), cluster.stop()]),
    pids: { own: service.pid(), metacontroller: metacontroller.pid(), apiServer: cluster.apiServer.pid() },
    checks: async () => Number(await (await fetch(url)).text()),
  };
}

function finalizerAtAdmission(finalizer) {
  const named = (kind) => ref('admissionregistration.k8s.io/v1beta1', kind, 'floor');
  const queues = { apiGroups: ['rabbitmq.com'], apiVersions: ['v1beta1'], resources: ['queues'] };
  const expression = `[JSONPatch{op: "add", path: "/metadata/finalizers", value: ["${finalizer}"]}]`;
  const spec = {
    reinvocationPolicy: 'Never',
    matchConstraints: { resourceRules: [{ ...queues, operations: ['CREATE'] }] },
    mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
  };
  return [
    { ...named('MutatingAdmissionPolicy'), spec },
    { ...named('MutatingAdmissionPolicyBinding'), spec: { policyName: 'floor' } },
  ];
}

async function clusterWithOperatorsCrds(apiServerArgs = []) {
  const cluster = await startCluster({ apiServerArgs });
  const folder = upstream('rabbitmq/crds');
  await cluster.apply(readManifests(...readdirSync(folder).map((file) => join(folder, file))));
  return cluster;
}
