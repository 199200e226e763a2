import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mapValues } from '../../src/data/lists.ts';
import { CLI, NAMESPACE } from './install.ts';
import { ref } from './kube-api.ts';
import { freePort, startProcess, temporaryFolder } from './process.ts';
import { answersOk, restartable } from './service.ts';

const MOUNTS = '/etc/hawser/';

/**
 * Does a kubelet's part for the chart's Deployment: a replica runs its arguments under its ServiceAccount,
 * with the ports moved to loopback and the mounts to a folder. `args` come after the rendered ones.
 */
export async function createKubelet(cluster, { ports, args, env, nodeFlags = [] }) {
  const root = temporaryFolder('pod');
  let pod, kubeconfig;

  async function followDeployment() {
    pod = (await cluster.get(ref('apps/v1', 'Deployment', 'hawser', NAMESPACE))).spec.template.spec;
    kubeconfig = await cluster.kubeconfigFor(NAMESPACE, pod.serviceAccountName);
    await projectSecrets();
  }

  /** Brings the mounted Secrets up to date, once. Returns their files, by volume. */
  async function projectSecrets() {
    const mounted = {};
    for (const { name, secret } of pod.volumes.filter((volume) => volume.secret)) {
      const { mountPath } = pod.containers[0].volumeMounts.find((mount) => mount.name === name);
      const { data = {} } = await cluster.get(ref('v1', 'Secret', secret.secretName, NAMESPACE));
      mounted[name] = mapValues(data, atob);
      replaceFiles(join(root, mountPath), mounted[name]);
    }
    return mounted;
  }

  async function createReplica(port, index) {
    const [name, probes] = [`hawser-${index}`, `127.0.0.1:${await freePort()}`];
    const rendered = () =>
      pod.containers[0].args.map((arg) =>
        arg
          .replace(/^--listen=.*/, `--listen=127.0.0.1:${port}`)
          .replace(/^--probe-listen=.*/, `--probe-listen=${probes}`)
          .replaceAll(MOUNTS, root + MOUNTS),
      );
    const launch = (overrides) =>
      startProcess(process.execPath, [...nodeFlags, CLI, ...rendered(), ...(overrides.args ?? args)], {
        name,
        env: { KUBECONFIG: kubeconfig, ...env, ...overrides.env },
      });
    const url = `http://${probes}`;
    return { ...restartable(name, launch, () => answersOk(`${url}/readyz`)), port, url };
  }

  await followDeployment();
  const replicas = await Promise.all(ports.map(createReplica));
  return {
    replicas,
    projectSecrets,
    /** After an upgrade: replaces the replicas with ones of the new Deployment. */
    async rollOut() {
      await followDeployment();
      await Promise.all(replicas.map((replica) => replica.restart()));
    },
  };
}

function replaceFiles(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const name of readdirSync(folder)) if (!(name in files)) rmSync(join(folder, name));
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(`${folder}.next`, text);
    renameSync(`${folder}.next`, join(folder, name));
  }
}
