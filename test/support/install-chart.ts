import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDuration } from '../../src/engine/duration.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { CLI, NAMESPACE } from './install.ts';
import { readManifests, ref } from './kube-api.ts';
import { ROOT } from './needs.ts';
import { freePort, output, startProcess, temporaryFolder } from './process.ts';
import { startRoundRobin } from './round-robin.ts';
import { answersOk, restartable } from './service.ts';

export const CHART = join(ROOT, 'charts/hawser');

/**
 * `helm install`, and then what a kubelet would do: runs the Deployment's arguments under its
 * ServiceAccount, with the ports moved to loopback and the mounts to a folder.
 */
export async function installFromChart(cluster, options) {
  const { providers, args, env, interval, replicas, settings = {}, values = {} } = options;
  const ports = await Promise.all(Array.from({ length: replicas }, freePort));
  const hookPort = replicas > 1 ? await freePort() : ports[0];
  const hookUrl = `https://127.0.0.1:${hookPort}`;
  const isEnabled = (name) => !providers || [providers].flat().includes(name);
  const ours = (provider) =>
    Object.entries(settings).filter(([key]) => provider.settings.some(({ name }) => name === key));
  const base = {
    providers: Object.fromEntries(
      PROVIDERS.map((one) => [
        one.name,
        { enabled: isEnabled(one.name), settings: Object.fromEntries(ours(one)) },
      ]),
    ),
    intervalSeconds: parseDuration(interval) / 1000,
    hooks: { url: hookUrl },
  };

  const home = temporaryFolder('helm');
  const helm = (command, input = '') =>
    output('helm', [...command, '--namespace', NAMESPACE], {
      input,
      env: { KUBECONFIG: cluster.kubeconfig, HOME: home },
    });
  writeFileSync(join(home, 'base.json'), JSON.stringify(base));
  /** `changes` hold for this revision only. */
  const upgrade = (changes = values) =>
    helm(
      [
        'upgrade',
        '--install',
        'hawser',
        CHART,
        '--create-namespace',
        '--take-ownership',
        '--force-conflicts',
      ].concat(['-f', join(home, 'base.json'), '-f', '-']),
      JSON.stringify(changes),
    );
  await upgrade();

  const podSpec = async () =>
    (await cluster.get(ref('apps/v1', 'Deployment', 'hawser', NAMESPACE))).spec.template.spec;
  let pod = await podSpec();
  const kubeconfig = await cluster.kubeconfigFor(NAMESPACE, pod.serviceAccountName);
  const root = temporaryFolder('pod');
  const secretData = async (name) => (await cluster.get(ref('v1', 'Secret', name, NAMESPACE))).data ?? {};

  /** Brings the mounted Secrets up to date, once. */
  async function projectSecrets() {
    for (const { name, secret } of pod.volumes.filter((volume) => volume.secret)) {
      const folder = join(
        root,
        pod.containers[0].volumeMounts.find((mount) => mount.name === name).mountPath,
      );
      const data = await secretData(secret.secretName);
      mkdirSync(folder, { recursive: true });
      for (const key of readdirSync(folder)) if (!(key in data)) rmSync(join(folder, key));
      for (const [key, value] of Object.entries(data)) {
        writeFileSync(join(root, 'next'), Buffer.from(String(value), 'base64'));
        renameSync(join(root, 'next'), join(folder, key));
      }
    }
  }
  await projectSecrets();

  async function createReplica(port, index) {
    const [name, probes] = [`hawser-${index}`, `127.0.0.1:${await freePort()}`];
    const rendered = () =>
      pod.containers[0].args
        .filter((arg) => !/^--(probe-)?listen=/.test(arg))
        .map((arg) => arg.replaceAll('/etc/hawser/', `${root}/etc/hawser/`));
    const launch = (overrides) =>
      startProcess(
        process.execPath,
        [
          CLI,
          ...rendered(),
          `--listen=127.0.0.1:${port}`,
          `--probe-listen=${probes}`,
          ...(overrides.args ?? args),
        ],
        { name, env: { KUBECONFIG: kubeconfig, ...env, ...overrides.env } },
      );
    return {
      ...restartable(name, launch, () => answersOk(`http://${probes}/readyz`)),
      port,
      url: `http://${probes}`,
    };
  }

  const services = await Promise.all(ports.map(createReplica));

  /** After an upgrade: replaces the replicas with ones of the new Deployment. */
  async function rollOut() {
    pod = await podSpec();
    await projectSecrets();
    await Promise.all(services.map((service) => service.restart()));
  }

  let proxy;
  async function stop() {
    proxy?.close();
    await Promise.all(services.map((service) => service.dispose()));
  }

  try {
    await Promise.all(services.map((service) => service.start()));
    if (replicas > 1) {
      const data = await secretData(pod.volumes.find(({ name }) => name === 'tls').secret.secretName);
      const [cert, key, ca] = ['tls.crt', 'tls.key', 'ca.crt'].map((file) =>
        Buffer.from(data[file], 'base64'),
      );
      const running = () => services.filter((each) => each.running()).map(({ port }) => port);
      proxy = await startRoundRobin(running, { port: hookPort, tls: { cert, key, ca } });
    }
    const metacontroller = { kubeconfig: await narrowKubeconfig(cluster) };
    return {
      replicas: services,
      hookUrl,
      stop,
      helm,
      upgrade,
      rollOut,
      projectSecrets,
      host: metacontroller,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Metacontroller's identity, with the role that its chart makes of our values, and what ours binds to it. */
async function narrowKubeconfig(cluster) {
  const [{ clusterRole, serviceAccount }] = readManifests(join(ROOT, 'charts/metacontroller-values.yaml'));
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
  return cluster.kubeconfigFor('metacontroller', serviceAccount.name);
}
