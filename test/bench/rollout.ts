import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Pool } from 'undici';
import { chartYaml, writeFiles } from '../io/helm/fixtures.ts';
import { ref } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { output, temporaryFolder } from '../support/process.ts';
import { startStack } from '../support/stack.ts';
import { median, medians, progress, secondsFor } from './figures.ts';

const API = 'armada.airshipit.org/v1alpha1';
const RBAC = 'rbac.authorization.k8s.io';
const DEPLOYER = 'armada-deployer';
const NAMES = Array.from({ length: 20 }, (_, index) => `app-${index}`);
const CALLS = {
  verb: ['GET', 'LIST', 'POST', 'PUT', 'PATCH', 'APPLY', 'DELETE'],
  resource: [
    'armadacharts',
    'armadachartgroups',
    'armadamanifests',
    'leases',
    'events',
    'secrets',
    'configmaps',
  ],
};

/** No workload, since a bare install waits for none. */
const SMALL_CHART = {
  'Chart.yaml': chartYaml('small'),
  'templates/settings.yaml': `
apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Release.Name }} }
data: { greeting: hello }
`,
};

/**
 * Medians for 20 charts: a sequenced group, from its first object's creation until it is deployed, and
 * `helm install` in a row. A hand-over lasts from a member's status until the next one's Lease.
 */
export async function measureRollout(rounds = 3) {
  const chart = writeFiles(join(temporaryFolder('charts'), 'small'), SMALL_CHART);
  const stack = await startStack({
    providers: 'armada',
    interval: '60s',
    args: ['--armada-chart-root', chart],
  });
  try {
    const { cluster } = stack;
    const env = { KUBECONFIG: cluster.kubeconfig, KUBECACHEDIR: temporaryFolder('discovery') };
    const install = (namespace, name) => output('helm', ['install', name, chart, '-n', namespace], { env });
    // The first of each waits for controllers to start, and fills caches.
    await install('default', 'warm-up');
    await asGroup(cluster, await namespaceWithDeployer(cluster, 'warm-up'), chart, NAMES.slice(0, 2));

    const runs = [];
    for (let round = 0; round < rounds; round++) {
      const bare = await cluster.createNamespace(`bare-${round}`);
      const grouped = await namespaceWithDeployer(cluster, `group-${round}`);
      const before = await cluster.requestCount(CALLS);
      const bareSeconds = await secondsFor(async () => {
        for (const name of NAMES) await install(bare, name);
      });
      const between = await cluster.requestCount(CALLS);
      const figures = await asGroup(cluster, grouped, chart, NAMES);
      const extra = (await cluster.requestCount(CALLS)) - between - (between - before);
      runs.push(
        progress('rollout', { ...figures, bareSeconds, extraRequestsPerChart: extra / NAMES.length }),
      );
      // Their periodic checks would weigh on the next round.
      for (const name of NAMES) {
        const annotations = { 'hawser.dev/paused': 'true' };
        await cluster.patch(ref(API, 'ArmadaChart', name, grouped), { metadata: { annotations } });
      }
    }
    return medians(runs);
  } finally {
    await stack.stop();
  }
}

async function asGroup(cluster, namespace, location, names) {
  const source = { type: 'local', location };
  const charts = names.map((name) => ({
    ...ref(API, 'ArmadaChart', name, namespace),
    spec: { chart_name: name, release: name, source, target_state: 'uninitialized' },
  }));
  const group = {
    ...ref(API, 'ArmadaChartGroup', 'all', namespace),
    spec: { chart_group: names, sequenced: true, target_state: 'deployed' },
  };

  const watches = new Pool(cluster.url, { connect: { ca: cluster.ca } });
  const firstSeen = (path, isIt) => watch(watches, cluster.token, path, isIt);
  const isDeployed = ({ status }) => status?.actual_state === 'deployed';
  try {
    const ready = await firstSeen(`/apis/${API}/namespaces/${namespace}/armadacharts`, isDeployed);
    const done = await firstSeen(`/apis/${API}/namespaces/${namespace}/armadachartgroups`, isDeployed);
    const leases = await firstSeen(
      '/apis/coordination.k8s.io/v1/namespaces/hawser-system/leases',
      () => true,
    );
    const begun = performance.now();
    await cluster.apply([...charts, group]);
    await eventually(() => assert(done.has('all'), 'the group is not deployed'));

    const startOf = (name) => [...leases].find(([lease]) => lease.startsWith(`armada-${name}-`))[1];
    const handOvers = names.slice(1).map((name, index) => startOf(name) - ready.get(names[index]));
    const revisions = await cluster.list('v1', 'Secret', namespace, { labelSelector: 'owner=helm' });
    assert.equal(revisions.length, names.length, 'one revision for each chart');
    return { groupSeconds: (done.get('all') - begun) / 1000, handOverSeconds: median(handOvers) / 1000 };
  } finally {
    await watches.destroy();
  }
}

/** By name, when each object was first seen to satisfy `isIt`. It fills until the client is destroyed. */
async function watch(client, token, path, isIt) {
  const headers = { authorization: `Bearer ${token}` };
  const { body } = await client.request({
    method: 'GET',
    path: `${path}?watch=true&resourceVersion=0`,
    headers,
  });
  const times = new Map();
  createInterface({ input: body })
    .on('error', () => {})
    .on('line', (line) => {
      const { type, object } = JSON.parse(line);
      assert.notEqual(type, 'ERROR', object.message);
      if (isIt(object) && !times.has(object.metadata.name))
        times.set(object.metadata.name, performance.now());
    });
  return times;
}

async function namespaceWithDeployer(cluster, namespace) {
  await cluster.createNamespace(namespace);
  await cluster.apply([
    {
      ...ref(`${RBAC}/v1`, 'Role', DEPLOYER, namespace),
      rules: [{ apiGroups: [''], resources: ['secrets', 'configmaps'], verbs: ['*'] }],
    },
    {
      ...ref(`${RBAC}/v1`, 'RoleBinding', DEPLOYER, namespace),
      roleRef: { apiGroup: RBAC, kind: 'Role', name: DEPLOYER },
      subjects: [{ kind: 'ServiceAccount', name: DEPLOYER, namespace }],
    },
  ]);
  return namespace;
}
