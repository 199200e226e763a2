import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDuration } from '../../src/data/duration.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { NAMESPACE } from './install.ts';
import { readManifests, ref } from './kube-api.ts';
import { createKubelet } from './kubelet.ts';
import { ROOT } from './needs.ts';
import { freePort, output, temporaryFolder } from './process.ts';
import { startProxy } from './proxy.ts';

export const CHART = join(ROOT, 'charts/hawser');

/** For `apiServerArgs`. With that API served, the chart sets the finalizers at admission. */
export const MUTATING_ADMISSION = [
  '--feature-gates=MutatingAdmissionPolicy=true',
  '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
];

/** `helm install`, and the Deployment's replicas as local processes. */
export async function installFromChart(cluster, options) {
  const { args, env, nodeFlags, replicas, values = {} } = options;
  const ports = await Promise.all(Array.from({ length: replicas }, freePort));
  const hookPort = replicas > 1 ? await freePort() : ports[0];
  const hookUrl = `https://127.0.0.1:${hookPort}`;

  const home = temporaryFolder('helm');
  const base = join(home, 'values.json');
  writeFileSync(base, JSON.stringify(valuesFor(options, hookUrl)));
  const helm = (command, input = '') =>
    output('helm', [...command, '--namespace', NAMESPACE], {
      input,
      env: { KUBECONFIG: cluster.kubeconfig, HOME: home },
    });
  /** `changes` hold for this revision only. */
  const upgrade = (changes = values, flags = []) =>
    helm(['upgrade', 'hawser', CHART, '--install', ...flags, '-f', base, '-f', '-'], JSON.stringify(changes));
  await upgrade(values, ['--create-namespace', '--take-ownership', '--force-conflicts']);

  const kubelet = await createKubelet(cluster, { ports, args, env, nodeFlags });
  let proxy;
  async function stop() {
    proxy?.close();
    await Promise.all(kubelet.replicas.map((replica) => replica.dispose()));
  }

  try {
    const [host] = await Promise.all([
      narrowMetacontroller(cluster),
      untilCrdsServed(cluster),
      ...kubelet.replicas.map((replica) => replica.start()),
    ]);
    const mounted = await kubelet.projectSecrets();
    if (replicas > 1) {
      const tls = { cert: mounted.tls['tls.crt'], key: mounted.tls['tls.key'], ca: mounted.tls['ca.crt'] };
      const running = () => kubelet.replicas.filter((each) => each.running()).map(({ port }) => port);
      proxy = await startProxy(running, { port: hookPort, tls });
    }
    return { ...kubelet, hookUrl, host, helm, upgrade, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function valuesFor({ providers, interval, settings = {} }, hookUrl) {
  const valuesOf = (provider) => ({
    enabled: !providers || [providers].flat().includes(provider.name),
    settings: Object.fromEntries(
      Object.entries(settings).filter(([key]) => provider.settings.some(({ name }) => name === key)),
    ),
  });
  return {
    providers: Object.fromEntries(PROVIDERS.map((provider) => [provider.name, valuesOf(provider)])),
    intervalSeconds: parseDuration(interval) / 1000,
    hooks: { url: hookUrl },
  };
}

async function untilCrdsServed(cluster) {
  const crds = await cluster.list('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, {
    labelSelector: 'app.kubernetes.io/part-of=hawser',
  });
  await Promise.all(crds.map(cluster.untilServed));
}

/** Metacontroller with the arguments and role that its chart makes of our values, and what ours binds to it. */
async function narrowMetacontroller(cluster) {
  const [{ clusterRole, serviceAccount, commandArgs }] = readManifests(
    join(ROOT, 'charts/metacontroller-values.yaml'),
  );
  const rbac = (kind) => ref('rbac.authorization.k8s.io/v1', kind, 'metacontroller');
  await cluster.createNamespace('metacontroller');
  await cluster.apply([
    { ...rbac('ClusterRole'), rules: clusterRole.rules },
    {
      ...rbac('ClusterRoleBinding'),
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'metacontroller' },
      subjects: [{ kind: 'ServiceAccount', name: serviceAccount.name, namespace: 'metacontroller' }],
    },
  ]);
  return {
    kubeconfig: await cluster.kubeconfigFor('metacontroller', serviceAccount.name),
    // A test listens on loopback, and waits neither for an election nor 20 s for a new CRD to be noticed.
    args: commandArgs.filter(
      (arg) => !/^--(health-probe-bind-address|leader-election|discovery-interval)/.test(arg),
    ),
  };
}
