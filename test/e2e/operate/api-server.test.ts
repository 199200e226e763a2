import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { PROVIDERS } from '../../../src/providers/index.ts';
import { named } from '../../providers/rabbitmq/manifests.ts';
import { CLUSTER_NEEDS, ref, startCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { NAMESPACE } from '../../support/install.ts';
import { CHART, installFromChart, MUTATING_ADMISSION } from '../../support/install-chart.ts';
import { lacks, ROOT } from '../../support/needs.ts';

const HAWSER = `system:serviceaccount:${NAMESPACE}:hawser`;
const METACONTROLLER = 'system:serviceaccount:metacontroller:metacontroller';
const HOOK_SECRET = ref('v1', 'Secret', 'hawser-hook', NAMESPACE);

// What needs no Metacontroller, for all providers together. The tests run in order.
describe.skipIf(lacks(...CLUSTER_NEEDS, 'helm', 'upstream'))('the API server', () => {
  let cluster, release;
  const ourCrds = () =>
    cluster.list('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, {
      labelSelector: 'app.kubernetes.io/part-of=hawser',
    });
  const admitted = (queue) =>
    cluster.request('POST', '/apis/rabbitmq.com/v1beta1/namespaces/default/queues?dryRun=All', queue);
  async function may(user, verb, target, name) {
    const [resource, ...group] = target.split('.');
    const resourceAttributes = { verb, resource, group: group.join('.'), name, namespace: 'default' };
    const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
    return (await cluster.request('POST', path, { spec: { user, resourceAttributes } })).status.allowed;
  }

  beforeAll(async () => {
    cluster = await startCluster({ apiServerArgs: MUTATING_ADMISSION });
    await cluster.applyMetacontrollerCrds();
  });
  afterAll(() => Promise.all([release?.stop(), cluster?.stop()]));

  it('accepts the kustomization', async () => {
    const applied = await cluster.kubectl(['apply', '--server-side', '-k', join(ROOT, 'metacontroller')]);
    for (const { name } of PROVIDERS)
      expect(applied).toMatch(new RegExp(`/hawser-${name}-.* serverside-applied`));
  });

  it('lets the chart take those objects over, and put its CRDs right', async () => {
    const crd = ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'queues.rabbitmq.com');
    await cluster.patch(crd, { spec: { names: { categories: ['older'] } } });
    const values = { networkPolicy: { enabled: true } };
    release = await installFromChart(cluster, { args: [], env: {}, interval: '60s', replicas: 1, values });
    expect((await cluster.get(crd)).spec.names.categories).toContain('hawser');
    expect(await cluster.list('networking.k8s.io/v1', 'NetworkPolicy', NAMESPACE)).toHaveLength(1);
    expect(await cluster.list('policy/v1', 'PodDisruptionBudget', NAMESPACE)).toHaveLength(1);
  });

  it('keeps the credentials when a new render is applied, as by a GitOps tool', async () => {
    const { data } = await cluster.get(HOOK_SECRET);
    expect(data).toHaveProperty('token');
    const rendered = await release.helm([
      'template',
      'hawser',
      CHART,
      '--show-only',
      'templates/secret.yaml',
    ]);
    for (const how of ['--server-side=false', '--server-side=true'])
      await cluster.kubectl(['apply', how, '-f', '-'], rendered);
    expect((await cluster.get(HOOK_SECRET)).data).toEqual(data);
  });

  it('sets the finalizer at admission', () =>
    eventually(async () =>
      expect((await admitted(named('Queue', 'new'))).metadata.finalizers).toEqual([
        'metacontroller.io/decoratorcontroller-hawser-rabbitmq-queues',
      ]),
    ));

  it('admits the Pod under the restricted security profile', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'strict', labels } });
    const { spec } = (await cluster.get(ref('apps/v1', 'Deployment', 'hawser', NAMESPACE))).spec.template;
    const pod = (changes) =>
      cluster.apply({ ...ref('v1', 'Pod', 'hawser', 'strict'), spec: { ...spec, ...changes } });
    await expect(pod({ securityContext: {} })).rejects.toThrow('violates PodSecurity');
    await expect(pod({})).resolves.toMatchObject({ kind: 'Pod' });
  });

  it.each([
    [HAWSER, true, 'get', 'secrets'],
    [HAWSER, false, 'list', 'secrets'],
    [HAWSER, false, 'delete', 'configmaps'],
    [HAWSER, false, 'create', 'pods'],
    [HAWSER, false, 'delete', 'topics.kafkamanagement.instaclustr.com'],
    [HAWSER, false, 'create', 'leases.coordination.k8s.io'],
    [HAWSER, true, 'impersonate', 'serviceaccounts', 'armada-deployer'],
    [HAWSER, false, 'impersonate', 'serviceaccounts', 'default'],
    [METACONTROLLER, true, 'update', 'kafkas.clusters.instaclustr.com'],
    [METACONTROLLER, false, 'delete', 'kafkas.clusters.instaclustr.com'],
    [METACONTROLLER, false, 'create', 'pods'],
    [METACONTROLLER, false, 'create', 'rolebindings.rbac.authorization.k8s.io'],
  ])('answers %s with %s for: %s %s', async (user, allowed, ...request) => {
    expect(await may(user, ...request)).toBe(allowed);
  });

  it('gives the built-in view and edit roles our kinds', async () => {
    await cluster.startControllerManager();
    for (const role of ['view', 'edit'])
      await cluster.kubectl(['create', 'rolebinding', role, `--clusterrole=${role}`, `--user=${role}`]);
    const rights = (user) =>
      Promise.all(['list', 'create'].map((verb) => may(user, verb, 'queues.rabbitmq.com')));
    await eventually(async () =>
      expect({ view: await rights('view'), edit: await rights('edit') }).toEqual({
        view: [true, false],
        edit: [true, true],
      }),
    );
    const readsCharts = (user) => may(user, 'get', 'armadacharts.armada.airshipit.org');
    expect([await readsCharts('view'), await readsCharts('edit')]).toEqual([false, true]);
  });

  it('loses no CRD and no object when a provider is turned off, or the chart uninstalled', async () => {
    const queue = await cluster.apply(named('Queue', 'kept'));
    const living = async () => (await ourCrds()).filter(({ metadata }) => !metadata.deletionTimestamp).length;
    const before = await living();
    await release.upgrade({ providers: { instaclustr: { enabled: false } } });
    await release.helm(['uninstall', 'hawser']);
    expect(await living()).toBe(before);
    expect(await cluster.get(queue)).toEqual(queue);
    await eventually(async () =>
      expect((await admitted(named('Queue', 'new'))).metadata.finalizers).toBeUndefined(),
    );
  });
});
