import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectApi, readManifests, ref } from './kube-api.ts';
import { upstream } from './needs.ts';
import { freePort, output, startProcess, temporaryFolder } from './process.ts';
import { answersOk, restartable } from './service.ts';

export { parseManifests, readManifests, ref } from './kube-api.ts';

/** For `describe.skipIf(lacks(...CLUSTER_NEEDS))`. */
export const CLUSTER_NEEDS = ['etcd', 'kube-apiserver', 'kubectl'];

/**
 * A real API server with RBAC on and no kubelet. It has every method of `connectApi`, acting as an
 * administrator. `stop()` ends all that was started through it.
 */
export async function startCluster({ apiServerArgs = [] } = {}) {
  const folder = temporaryFolder('cluster');
  const token = randomUUID();
  const services = [];
  const stopServices = () => Promise.all(services.map((service) => service.dispose()));

  const etcd = await startEtcd(folder);
  const apiServer = await startApiServer(folder, etcd.url, token, apiServerArgs).catch(async (error) => {
    await etcd.program.kill();
    throw error;
  });
  const { url, ca } = apiServer;
  const api = connectApi({ url, ca, token });
  const kubeconfig = writeKubeconfig({ url, ca, token });

  const cluster = {
    ...api,
    url,
    ca,
    token,
    /** The path of an administrator's kubeconfig. */
    kubeconfig,
    /** The path of the key to `ca`, which is the API server's own certificate. */
    keyFile: join(folder, 'apiserver.key'),
    /** A `restartable`. */
    apiServer: apiServer.service,

    /** Standard output; throws with standard error when kubectl fails. */
    kubectl: (args, input = '') =>
      output('kubectl', ['--cache-dir', join(folder, 'kubectl'), ...args], {
        input,
        env: { KUBECONFIG: kubeconfig },
      }),

    /** Creates the ServiceAccount if it is missing. */
    async tokenFor(namespace, name) {
      const account = ref('v1', 'ServiceAccount', name, namespace);
      if (!(await api.get(account))) await api.apply(account);
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
      return (await api.request('POST', path, { spec: { expirationSeconds: 86_400 } })).status.token;
    },

    /** The path of a kubeconfig that acts as a ServiceAccount. */
    kubeconfigFor: async (namespace, name) =>
      writeKubeconfig({ url, ca, token: await cluster.tokenFor(namespace, name) }),

    /** Garbage collection and namespace deletion. It sees new CRDs only every 30 s: start it after them. */
    startControllerManager() {
      const launch = () =>
        startProcess('kube-controller-manager', [
          `--kubeconfig=${kubeconfig}`,
          '--controllers=garbagecollector,namespace,clusterrole-aggregation',
          '--leader-elect=false',
          '--secure-port=0',
        ]);
      const service = restartable('kube-controller-manager', launch, async () => {
        // The role has no rules until the aggregation controller has run.
        const { rules } = await api.get(ref('rbac.authorization.k8s.io/v1', 'ClusterRole', 'view'));
        if (!rules?.length) throw new Error('its controllers have not started');
      });
      services.push(service);
      return service.start();
    },

    applyMetacontrollerCrds: () =>
      api.apply(readManifests(upstream('metacontroller', 'metacontroller-crds-v1.yaml'))),

    /** A `restartable`. Needs `metacontroller` and `upstream`. Later `args` win over the defaults. */
    async startMetacontroller(options = {}) {
      await cluster.applyMetacontrollerCrds();
      const [metrics, probes] = [await loopback(), await loopback()];
      const launch = ({ args = options.args ?? [] }) =>
        startProcess(
          'metacontroller',
          [
            `--metrics-address=${metrics}`,
            `--health-probe-bind-address=${probes}`,
            '--discovery-interval=2s',
            '--workers=20',
            '--client-go-qps=2000',
            '--client-go-burst=4000',
            ...args,
          ],
          { env: { KUBECONFIG: options.kubeconfig ?? kubeconfig } },
        );
      const service = restartable('metacontroller', launch, () => answersOk(`http://${probes}/readyz`));
      services.push(service);
      return Object.assign(await service.start(), { metricsUrl: `http://${metrics}/metrics` });
    },

    async stop() {
      await Promise.all([stopServices(), api.close(), apiServer.service.dispose(), etcd.program.kill()]);
    },
  };
  return cluster;
}

const loopback = async () => `127.0.0.1:${await freePort()}`;

async function startEtcd(folder) {
  const [url, peer] = [`http://${await loopback()}`, `http://${await loopback()}`];
  const program = startProcess('etcd', [
    `--data-dir=${join(folder, 'etcd')}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
    '--unsafe-no-fsync',
    '--log-level=warn',
  ]);
  await program.until(() => answersOk(`${url}/health`));
  return { url, program };
}

async function startApiServer(folder, etcdUrl, token, extraArgs) {
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const [tokens, key] = [join(folder, 'tokens.csv'), join(folder, 'service-accounts.key')];
  writeFileSync(tokens, `${token},admin,admin,system:masters\n`);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(key, privateKey.export({ type: 'sec1', format: 'pem' }));

  const args = [
    `--etcd-servers=${etcdUrl}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    `--cert-dir=${folder}`,
    `--token-auth-file=${tokens}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${key}`,
    `--service-account-signing-key-file=${key}`,
    '--service-cluster-ip-range=10.96.0.0/16',
    '--endpoint-reconciler-type=none',
    '--disable-admission-plugins=ServiceAccount',
    // As on OpenShift. It only refuses more.
    '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
    ...extraArgs,
  ];
  const certificate = () => readFileSync(join(folder, 'apiserver.crt'), 'utf8');
  async function check() {
    const api = connectApi({ url, ca: certificate(), token });
    try {
      await api.request('GET', '/readyz');
      await api.request('GET', '/api/v1/namespaces/default');
    } finally {
      await api.close();
    }
  }
  const service = await restartable(
    'kube-apiserver',
    () => startProcess('kube-apiserver', args),
    check,
  ).start();
  return { url, ca: certificate(), service };
}

function writeKubeconfig({ url, ca, token }) {
  const path = join(temporaryFolder('kubeconfig'), 'config');
  const cluster = { server: url, 'certificate-authority-data': Buffer.from(ca).toString('base64') };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  };
  writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
  return path;
}
