import { armada } from '../../src/providers/armada/index.ts';
import { instaclustr } from '../../src/providers/instaclustr/index.ts';
import { rabbitmq } from '../../src/providers/rabbitmq/index.ts';
import { redpanda } from '../../src/providers/redpanda/index.ts';
import { rollOut } from '../../src/sandbox/armada/setup.ts';
import { SANDBOX_ACCOUNT } from '../../src/sandbox/instaclustr/simulator.ts';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { DEPLOYMENTS } from '../../src/sdk/kube/objects.ts';
import { openArmada, WEB } from '../providers/armada/support.ts';
import { scene } from '../providers/instaclustr/scene.ts';
import { message, secret } from '../providers/rabbitmq/manifests.ts';
import { setUp } from '../providers/rabbitmq/setup.ts';
import { bedAround } from '../providers/redpanda/setup.ts';
import { allExamples, inDefault, readExamples } from '../support/examples.ts';

// A site is one provider in memory, with manifests for it, edits to them, and ways to tamper by hand.

/** The provider's examples of these names, or else all of them. */
export const examples = (provider, ...names) =>
  (names.length > 0
    ? readExamples(...names.map((name) => `${provider}/${name}`))
    : allExamples(provider)
  ).map(inDefault);

/** Calls for every object, round after round. The retries in between would only cost time. */
async function inRounds(bed, rounds, between = () => {}) {
  for (let round = 0; round < rounds; round++) {
    bed.clock.advance(2 * bed.runtime.defaults.interval);
    await bed.settle();
    between();
  }
}

export const BROKER = 'http://rabbitmq.messaging.svc:15672';

const ON_BROKER = {
  vhost: 'vhosts/shop',
  queue: 'queues/shop/orders',
  stream: 'queues/shop/invoices-europe',
  exchange: 'exchanges/shop/events',
  user: 'users/clerk',
  federation: 'parameters/federation-upstream/shop/head-office',
};

export const RABBITMQ = {
  provider: rabbitmq,
  manifests: [
    // A shovel declares its queues, so what becomes of them would be a race.
    ...examples('rabbitmq').map((one) =>
      one.kind === 'Shovel' ? mergePatch(one, { spec: { destQueue: 'moved' } }) : one,
    ),
    inDefault(secret('clerk-login', { username: 'clerk', password: 'first-password' })),
    ...examples('rabbitmq', 'user', 'permission').map((one) =>
      mergePatch(one, {
        metadata: { name: 'clerk' },
        spec:
          one.kind === 'User'
            ? { importCredentialsSecret: { name: 'clerk-login' } }
            : { userReference: { name: 'clerk' } },
      }),
    ),
  ],
  edits: {
    'Vhost shop': { spec: { tags: ['edited'], limits: { connections: 7 } } },
    'Policy orders': { spec: { definition: { 'max-length': 7 } } },
    'Permission clerk': { spec: { permissions: { read: '.*' } } },
    'User checkout': { spec: { tags: [] } },
    'Secret clerk-login': { stringData: { password: 'second-password' } },
    'Federation head-office': { spec: { maxHops: 2 } },
    'SuperStream invoices': { spec: { partitions: 3, routingKeys: ['europe', 'america', 'asia'] } },
  },
  deletable: ['Binding orders', 'Policy orders', 'Federation head-office', 'TopicPermission checkout'],
  tampering: {
    ...Object.fromEntries(
      Object.entries(ON_BROKER).map(([name, path]) => [
        `delete the ${name}`,
        ({ broker }) => broker.api('DELETE', path),
      ]),
    ),
    'edit the policy': ({ broker }) =>
      broker.api('PUT', 'policies/shop/orders', { pattern: 'other', definition: { 'max-length': 1 } }),
    'set a password': ({ broker }) =>
      broker.api('PUT', 'users/clerk', { tags: '', password: 'hand-made-password' }),
    'publish a message': ({ broker }) =>
      broker.api('POST', 'exchanges/shop/amq.default/publish', message('orders')),
    'declare the queue otherwise': ({ broker }) => {
      broker.api('DELETE', ON_BROKER.queue);
      broker.api('PUT', ON_BROKER.queue, { durable: true, arguments: { 'x-queue-type': 'classic' } });
    },
  },
  secrets: ['first-password', 'second-password', 'change-me'],
  start(provider = rabbitmq) {
    const { bed, broker } = setUp({ providers: [provider] });
    bed.upstreams[BROKER] = broker;
    return { bed, broker, serve: () => inRounds(bed, 3) };
  },
};

const [kafka] = examples('instaclustr', 'kafka');
const onCluster =
  (tamper) =>
  ({ vendor }) =>
    vendor.clusters().forEach(tamper);

export const INSTACLUSTR = {
  provider: instaclustr,
  manifests: examples('instaclustr', 'kafka', 'kafkauser', 'topic', 'kafkaacl', 'clusternetworkfirewallrule'),
  edits: {
    'Kafka orders': { spec: { dataCentres: [{ ...kafka.spec.dataCentres[0], nodesNumber: 6 }] } },
    'Topic payments': { spec: { configs: { 'retention.ms': '1000' } } },
    'Secret checkout-login': { stringData: { password: 'second-password' } },
  },
  deletable: ['Topic payments', 'KafkaACL checkout', 'ClusterNetworkFirewallRule office'],
  tampering: {
    'delete the topic': onCluster(({ topics }) => topics.clear()),
    'delete the ACL': onCluster(({ acls }) => acls.clear()),
    'delete the rule': onCluster(({ firewallRules }) => firewallRules.splice(0)),
    'pick larger nodes': onCluster(
      ({ definition }) => (definition.dataCentres[0].nodeSize = 'KFK-DEV-t4g.medium-80'),
    ),
  },
  secrets: ['replace-this-password', 'second-password', SANDBOX_ACCOUNT.apiKey],
  start(provider = instaclustr) {
    const { bed, vendor } = scene({ provider });
    return { bed, vendor, serve: () => inRounds(bed, 6) };
  },
};

const [config] = examples('redpanda', 'redpandaconfig');

export const REDPANDA = {
  provider: redpanda,
  manifests: [
    inDefault(secret('bucket', { key: 'first-bucket-key' })),
    mergePatch(config, {
      spec: { secretProperties: { cloud_storage_secret_key: { name: 'bucket', key: 'key' } } },
    }),
  ],
  edits: {
    'RedpandaConfig events': { spec: { properties: { log_retention_ms: 7, log_segment_size: 2 ** 28 } } },
    'Secret bucket': { stringData: { key: 'second-bucket-key' } },
  },
  deletable: [],
  tampering: {
    'cut the retention': ({ cluster }) => cluster.set({ log_retention_ms: 1000 }),
    'create topics on demand': ({ cluster }) => cluster.set({ auto_create_topics_enabled: true }),
    'set what no manifest names': ({ cluster }) => cluster.set({ default_topic_partitions: 9 }),
  },
  secrets: ['first-bucket-key', 'second-bucket-key'],
  start(provider = redpanda) {
    const hosts = config.spec.adminUrls.map((url) => new URL(url).hostname);
    const settings = { 'redpanda-hosts': '*.streaming' };
    const { bed, redpanda: cluster } = bedAround(config, hosts, { provider, settings });
    return { bed, cluster, serve: () => inRounds(bed, 2) };
  },
};

const armadas = (kind, name, spec) =>
  inDefault({ apiVersion: 'armada.airshipit.org/v1alpha1', kind, metadata: { name }, spec });
const chart = (name, more) =>
  armadas('ArmadaChart', name, {
    chart_name: name,
    release: name,
    source: { type: 'local', location: WEB },
    ...more,
  });
const released = (apiVersion, kind, name) => inDefault({ apiVersion, kind, metadata: { name } });

export const ARMADA = {
  provider: armada,
  manifests: [
    chart('alone'),
    ...['first', 'second'].map((name) => chart(name, { target_state: 'uninitialized' })),
    armadas('ArmadaChartGroup', 'both', {
      chart_group: ['first', 'second'],
      sequenced: true,
      target_state: 'deployed',
    }),
  ],
  edits: {
    'ArmadaChart alone': { spec: { values: { image: 'web:2' } } },
    'ArmadaChart second': { spec: { values: { replicas: 2 } } },
  },
  deletable: ['ArmadaChart alone'],
  tampering: {
    'delete a ConfigMap': ({ bed }) => bed.cluster.delete(released('v1', 'ConfigMap', 'first')),
    'scale a Deployment': ({ bed: { cluster } }) => {
      const deployment = cluster.find(released('apps/v1', 'Deployment', 'alone'));
      if (deployment) rollOut(cluster, cluster.patch(deployment, { spec: { replicas: 9 } }));
    },
  },
  secrets: [],
  async start(provider = armada) {
    const { bed, helm } = await openArmada({}, provider);
    const startWorkloads = () => bed.cluster.list(DEPLOYMENTS).forEach((one) => rollOut(bed.cluster, one));
    return { bed, helm, serve: () => inRounds(bed, 7, startWorkloads) };
  },
};

export const SITES = [RABBITMQ, INSTACLUSTR, REDPANDA, ARMADA].map((site) => [site.provider.name, site]);
