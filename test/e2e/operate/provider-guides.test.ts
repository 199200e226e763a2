import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import { CREDENTIALS } from '../../providers/instaclustr/scene.ts';
import { parseManifests, ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { blocksOf, pathWithHawser } from '../../support/manual.ts';
import { lacks, ROOT } from '../../support/needs.ts';
import { output, temporaryFolder } from '../../support/process.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { startVendor } from '../instaclustr/site.ts';

/** The one code block of a page that holds this text. */
function printed(page, text) {
  const found = blocksOf(`docs/${page}.md`).filter((code) => code.includes(text));
  expect(found).toHaveLength(1);
  return found[0];
}

// Hawser runs as a process here, so its settings stand in for the pages' `helm upgrade`.
describe.skipIf(lacks(...STACK_NEEDS, 'kube-controller-manager'))("the providers' guides, as printed", () => {
  const redpanda = new RedpandaSimulator({ hosts: [0, 1].map((n) => `redpanda-${n}.redpanda.streaming`) });
  const cwd = temporaryFolder('guides');
  const charts = join(ROOT, 'examples/armada/charts');
  let stack, vendor, brokers, sh;

  beforeAll(async () => {
    [vendor, brokers] = await Promise.all([startVendor(), serveSimulator(redpanda)]);
    const env = {
      ...CREDENTIALS,
      HAWSER_INSTACLUSTR_NAMESPACES: 'default',
      HAWSER_INSTACLUSTR_URL: vendor.url,
      HAWSER_CONNECT_TO: `:9644:127.0.0.1:${brokers.port}`,
    };
    stack = await startStack({
      providers: ['instaclustr', 'redpanda', 'armada'],
      args: ['--armada-chart-root', charts],
      env,
      controllerManager: true,
    });
    cpSync(join(ROOT, 'examples'), join(cwd, 'examples'), { recursive: true });
    for (const name of ['armadachart', 'backend']) {
      const file = join(cwd, `examples/armada/${name}.yaml`);
      writeFileSync(file, readFileSync(file, 'utf8').replace('location: /charts', `location: ${charts}`));
    }
    const shell = { ...env, KUBECONFIG: stack.cluster.kubeconfig, PATH: pathWithHawser() };
    sh = (script) => output('bash', ['-euc', script], { cwd, env: shell });
  });
  afterAll(() => Promise.all([stack?.stop(), vendor?.close(), brokers?.close()]));

  test.concurrent('Instaclustr: a Kafka with a user, a topic and a firewall rule, and their import', async () => {
    await sh(printed('instaclustr/README', 'kubectl wait'));
    await stack.cluster.apply(parseManifests(printed('instaclustr/networking', 'kind:')));
    await sh(
      'kubectl wait kafkauser/checkout clusternetworkfirewallrule/shop --for=condition=Ready --timeout=2m',
    );
    await eventually(() => sh('kubectl get service/orders-service secret/default-user-password-orders'));

    await sh(printed('instaclustr/migration', 'hawser import'));
    const imported = parseManifests(readFileSync(join(cwd, 'account.yaml'), 'utf8'));
    expect(imported.map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(['Kafka', 'Topic', 'ClusterNetworkFirewallRule']),
    );

    await sh(printed('instaclustr/accounts', 'kubectl annotate'));
    await sh(`${printed('instaclustr/topics-and-users', 'kubectl annotate')}\nkubectl delete topic payments`);
    await eventually(async () =>
      expect(await sh('kubectl get events --field-selector reason=Retained')).toContain('topic "payments"'),
    );
  });

  test.concurrent('Redpanda: a property is set, and its import plans nothing', async () => {
    await stack.cluster.createNamespace('streaming');
    await stack.cluster.apply([
      {
        ...ref('v1', 'Service', 'redpanda', 'streaming'),
        spec: { clusterIP: 'None', selector: { app: 'redpanda' } },
      },
    ]);
    writeFileSync(join(cwd, 'events.yaml'), printed('redpanda/README', 'kind:'));
    await sh(printed('redpanda/README', 'kubectl wait'));

    await sh(printed('redpanda/migration', 'hawser import'));
    const [{ spec }] = parseManifests(readFileSync(join(cwd, 'events.yaml'), 'utf8'));
    expect(spec.properties).toMatchObject({ default_topic_replications: 3 });
  });

  test.concurrent('Armada: two charts are rolled out in order, and removed', async () => {
    const { cluster } = stack;
    // There is no kubelet, so the test says when a Deployment is ready.
    async function startPods() {
      const names = ['backend', 'frontend'];
      for (const [index, name] of names.entries()) {
        await eventually(async () =>
          expect(await sh('kubectl get -n shop armadamanifest site')).toContain(`Deployment ${name}`),
        );
        const deployments = await cluster.list('apps/v1', 'Deployment', 'shop');
        expect(deployments.map(({ metadata }) => metadata.name)).toEqual(names.slice(0, index + 1));
        const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
        await cluster.patchStatus(ref('apps/v1', 'Deployment', name, 'shop'), {
          observedGeneration: 1,
          ...counts,
        });
      }
    }
    const [releases] = await Promise.all([sh(printed('armada/README', 'kubectl wait')), startPods()]);
    expect(releases).toMatch(/^backend\b.*\bdeployed\b.*\nfrontend\b.*\bdeployed\b/m);

    for (const annotation of ['reconcile-requested-at', 'ignore-drift'])
      await sh(printed('armada/releases', `hawser.dev/${annotation}`));
    await sh(printed('armada/rollouts', 'kubectl patch'));
    await sh(printed('armada/rollouts', 'kubectl delete'));
    expect(await sh('helm list -n shop --short')).toBe('');
  });
});
