import { describe, expect, it } from 'vitest';
import { DATA_VOLUMES, MACHINES } from '../../../src/providers/instaclustr/resources.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { PODS, secretValue, SERVICES } from '../../../src/sdk/kube/objects.ts';
import { kafkaBody } from '../../sandbox/instaclustr/vendor.ts';
import {
  BOTH_WAYS,
  control,
  core,
  examples,
  formerly,
  kafka,
  OLD_FINALIZER,
  onPremises,
  openSearch,
  scene,
} from './scene.ts';

const addresses = (bed, name) =>
  bed.cluster.get(core('Endpoints', name)).subsets[0].addresses.map(({ ip }) => ip);
const names = (bed, resource) =>
  bed.cluster
    .list(resource)
    .map(({ metadata }) => metadata.name)
    .sort();

describe('the expose Service', () => {
  it('lists brokers only, follows replaced nodes, and is repaired', async () => {
    const { bed, running, wait } = scene({ behaviour: { resizeReplacesNodes: true } });
    const spec = { privateNetwork: true, dedicatedZookeeper: [{ nodeSize: 'KDZ', nodesNumber: 3 }] };
    await running(kafka(spec));
    expect(addresses(bed, 'orders-service')).toEqual(['10.0.0.1', '10.0.0.2', '10.0.0.3']);
    await bed.delete(core('Service', 'orders-service'));
    await bed.apply(kafka({ ...spec, centre: { nodeSize: 'KFK-large' } }));
    await wait();
    expect(addresses(bed, 'orders-service')).toEqual(['10.0.0.7', '10.0.0.8', '10.0.0.9']);
    expect(bed.cluster.get(core('Service', 'orders-service')).spec).toEqual({
      type: 'ClusterIP',
      clusterIP: 'None',
      ports: [{ name: 'app', protocol: 'TCP', port: 80, targetPort: 9092 }],
    });
  });

  it('and the Secret do not collide when a Kafka and an OpenSearch share a name', async () => {
    const { bed, vendor, running } = scene();
    await running(kafka());
    await running(openSearch({}, { name: 'orders' }), kafka({ name: 'dotted' }, { name: '1.orders' }));
    expect(names(bed, SERVICES)).toEqual([
      expect.stringMatching(/^kafka-\w+-service$/),
      'orders-opensearch-service',
      'orders-service',
    ]);
    expect(addresses(bed, 'orders-opensearch-service')).toEqual([
      '203.0.113.4',
      '203.0.113.5',
      '203.0.113.6',
    ]);
    const logins = ['default-user-password-orders', 'default-user-password-orders-opensearch'].map((name) =>
      ['username', 'password'].map((key) => secretValue(bed.cluster.get(core('Secret', name)), key)),
    );
    const [first, second] = vendor.named('orders').map((cluster) => cluster.defaultUserPassword);
    expect(logins).toEqual([
      ['ickafka', first],
      ['icopensearch', second],
    ]);
  });

  it.each([
    ["the operator's", { 'instaclustr.com/clusterName': 'orders' }, ['orders-service']],
    ["never a stranger's", {}, ['orders-kafka-service', 'orders-service']],
  ])('takes over %s', async (_, labels, expected) => {
    const { bed, vendor, running } = scene();
    const service = mergePatch(core('Service', 'orders-service'), {
      metadata: { labels },
      spec: { ports: [{ port: 80, targetPort: 9092 }] },
    });
    await running(formerly(kafka(), { id: vendor.existing(kafkaBody()).id }), service);
    expect(names(bed, SERVICES)).toEqual(expected);
    expect(addresses(bed, expected[0])).toHaveLength(3);
  });
});

describe('an on-premises cluster', () => {
  const [script] = examples('kafka-on-premises');
  const settings = { kubevirt: true };
  const nodeIds = (bed) =>
    Object.fromEntries(
      bed.cluster.list(MACHINES).map(({ metadata }) => [metadata.name, metadata.labels.nodeID]),
    );

  it.each(BOTH_WAYS)('gets a machine for each node, old and new, the %s way', async (_, behaviour) => {
    const { bed, running, wait, condition } = scene({
      behaviour: { ...behaviour, resizeReplacesNodes: false },
      settings,
    });
    const cluster = await running(onPremises(), script);
    const before = nodeIds(bed);
    expect(names(bed, MACHINES)).toEqual([
      'gateway-vm-factory',
      'node-vm-0-factory',
      'node-vm-1-factory',
      'node-vm-2-factory',
    ]);
    expect(names(bed, DATA_VOLUMES)).toHaveLength(7);
    expect(bed.cluster.list(SERVICES).filter(({ spec }) => spec.type === 'LoadBalancer')).toMatchObject([
      { metadata: { name: 'gateway-service-gateway-vm-factory' }, spec: { ports: [{ port: 22 }] } },
    ]);
    await bed.apply(onPremises({ centre: { nodesNumber: 6 } }));
    await wait(2);
    expect(nodeIds(bed)).toMatchObject(before);
    expect(new Set(Object.values(nodeIds(bed)))).toEqual(
      new Set([cluster.dataCentreId, ...cluster.nodes.map(({ id }) => id)]),
    );
    expect(condition(onPremises(), 'MachinesReady').message).toBe('0 of 6 nodes have a running machine');

    await bed.delete(onPremises());
    expect(names(bed, DATA_VOLUMES)).toHaveLength(13);
    await wait();
    expect([MACHINES, DATA_VOLUMES, SERVICES].flatMap((resource) => names(bed, resource))).toEqual([]);
  });

  it('warns once of an address that differs, and says which machines an edit did not reach', async () => {
    const { bed, running, wait, condition, events } = scene({ settings });
    const cluster = await running(onPremises({ privateNetwork: false }), script);
    const pod = (node, podIP, name = node.id, phase = 'Running') =>
      mergePatch(core('Pod', name), {
        metadata: {
          labels: { 'instaclustr.com/clusterID': cluster.id, node: 'worker-node', nodeID: node.id },
        },
        status: { podIP, phase },
      });
    const [first] = cluster.nodes;
    await bed.apply(
      pod(first, '10.1.1.1', 'finished', 'Succeeded'),
      ...cluster.nodes.map((node) => pod(node, cluster.addressesOf(node).privateAddress)),
    );
    const balanced = (ip) =>
      bed.cluster.setStatus(core('Service', 'node-service-node-vm-0-factory'), {
        loadBalancer: { ingress: [{ ip }] },
      });
    balanced('198.51.100.1');
    await wait(3);
    expect(condition(onPremises(), 'MachinesReady').message).toContain(
      'public address 198.51.100.1, but Instaclustr expects 203.0.113.1',
    );
    expect(events(onPremises())).toEqual(['Created', 'AddressMismatch']);

    balanced('203.0.113.1');
    await bed.apply(onPremises({ privateNetwork: false, onPremisesSpec: { nodeCPU: 8 } }));
    expect(condition(onPremises(), 'MachinesReady')).toMatchObject({
      status: 'True',
      message: expect.stringContaining('earlier onPremisesSpec'),
    });
    expect(bed.cluster.list(PODS)).toHaveLength(4);
  });

  it.each([
    ['KubeVirtDisabled', {}, [onPremises(), script]],
    ['SecretNotFound', settings, [onPremises()]],
    ['InvalidSpec', settings, [onPremises({ onPremisesSpec: { sshGatewayCPU: null } }), script]],
    ['InvalidSpec', settings, [onPremises({ onPremisesSpec: { nodeMemory: 'lots' } }), script]],
  ])('is not billed under %s, while others work', async (expected, settings, manifests) => {
    const { vendor, running, reason } = scene({ settings });
    await running(kafka(), ...manifests);
    expect([reason(onPremises()), reason(kafka()), vendor.everCreated().length]).toEqual([
      expected,
      'Running',
      1,
    ]);
  });

  it("keeps the operator's numbering, and releases its finalizers when retained", async () => {
    const { bed, vendor, running } = scene({ settings });
    const cluster = vendor.existing(kafkaBody({ name: 'factory' }, { cloudProvider: 'ONPREMISES' }));
    const labels = { 'instaclustr.com/clusterID': cluster.id, nodeID: cluster.nodes[2].id };
    const old = {
      ...MACHINES,
      metadata: { name: 'node-vm-0-factory', labels, finalizers: [OLD_FINALIZER] },
      spec: { old: true },
    };
    await running(
      control(formerly(onPremises(), { id: cluster.id }), 'deletion-policy', 'retain'),
      script,
      old,
    );
    expect(Object.values(nodeIds(bed))).toEqual([2, 0, 1].map((index) => cluster.nodes[index].id));
    await bed.delete(onPremises());
    expect(names(bed, MACHINES)).toHaveLength(3);
    expect([bed.cluster.get(old).spec, bed.cluster.get(old).metadata.finalizers]).toEqual([
      { old: true },
      undefined,
    ]);
  });

  it("never boots a node from another cluster's disk", async () => {
    const { bed, running, reason } = scene({ settings });
    await running(onPremises({ privateNetwork: false }), script, {
      ...DATA_VOLUMES,
      metadata: { name: 'node-data-volume-pvc-0-factory' },
    });
    expect([reason(onPremises()), names(bed, MACHINES)]).toEqual(['NameTaken', []]);
  });
});
