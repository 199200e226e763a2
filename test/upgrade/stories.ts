import { NoAnswer } from '../../src/io/http/transport.ts';
import { rollOut } from '../../src/sandbox/armada/setup.ts';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { KUBERNETES_ORIGIN } from '../../src/sandbox/test-bed.ts';
import { DEPLOYMENTS } from '../../src/sdk/kube/objects.ts';
import { secret } from '../providers/rabbitmq/manifests.ts';
import { CONFIGURED, templateBaseline } from '../providers/redpanda/fixtures.ts';
import { allExamples, readExamples } from '../support/examples.ts';
import { adminUrl, BROKER, MINUTE, OPERATED } from './site.ts';

const control = (key, value, manifest) =>
  mergePatch(manifest, { metadata: { annotations: { [`hawser.dev/${key}`]: value } } });
const under = (policy, manifest) =>
  manifest.kind === 'Secret' ? manifest : control('drift-policy', policy, manifest);

/** The example of a kind, under another name. */
const variantsOf = (provider) => (kind, name, spec) =>
  mergePatch(readExamples(`${provider}/${kind.toLowerCase()}`).at(-1), {
    metadata: { name },
    spec: spec ?? {},
  });

/** Calls until a once-only request goes unanswered, whether it arrives or not. No call follows to settle it. */
async function leaveOpen({ bed }, manifest, { arrives }) {
  const { intercept } = bed;
  let isLost = false;
  bed.intercept = async (request, deliver) => {
    if (request.method === 'GET' || request.origin === KUBERNETES_ORIGIN) return deliver();
    if (arrives) await intercept(request, deliver);
    isLost = true;
    throw new NoAnswer('broke off the connection');
  };
  bed.cluster.apply(manifest);
  for (let calls = 0; calls < 3; calls++) if (!isLost) await bed.sync(manifest);
  if (!isLost) throw new Error(`${manifest.kind} ${manifest.metadata.name} sent nothing`);
  bed.intercept = intercept;
}

/** What a release does before it is upgraded. upgrade.test.ts knows the objects by these names. */
export const STORIES = {
  async rabbitmq(site) {
    const { bed } = site;
    const variant = variantsOf('rabbitmq');
    const named = (kind, name, spec) => variant(kind, name, { name, ...spec });
    const byHand = (method, path, body) =>
      site.send({ origin: BROKER, method, path: `/api/${path}`, body: JSON.stringify(body) });
    const policy = (name) => named('Policy', name, { pattern: name, definition: { overflow: null } });
    const oneShot = (name) => named('Shovel', name, { srcQueue: name, srcDeleteAfter: 'queue-length' });
    const classic = { type: 'classic', arguments: null };
    const [leaving, kept] = [
      named('Queue', 'leaving', classic),
      control('deletion-policy', 'retain', named('Queue', 'kept', { ...classic, vhost: 'archive' })),
    ];

    await bed.apply(
      ...allExamples('rabbitmq').map((manifest) => under('report', manifest)),
      secret('login', { username: 'reports', password: 'first' }),
      variant('User', 'corrected', { importCredentialsSecret: { name: 'login' } }),
      named('Queue', 'corrected', { deleteIfEmpty: null }),
      under('report', policy('reported')),
      under('block', policy('blocked')),
      named('Vhost', 'archive'),
      leaving,
      kept,
    );
    await bed.advance();
    await bed.apply(oneShot('finished'));
    const message = { routing_key: 'leaving', payload: 'order', payload_encoding: 'string', properties: {} };
    await byHand('POST', 'exchanges/shop/amq.default/publish', message);
    await byHand('PUT', 'policies/shop/reported', {
      pattern: 'reported',
      'apply-to': 'queues',
      priority: 9,
      definition: { 'max-length': 100_000 },
    });
    await bed.delete(leaving, kept);
    await bed.advance(2 * MINUTE);
    await leaveOpen(site, oneShot('unsent'), { arrives: false });
  },

  async instaclustr(site) {
    const { bed } = site;
    const variant = variantsOf('instaclustr');
    const kafka = (name, spec) => variant('Kafka', name, { userRefs: null, ...spec });
    const topic = (name) => variant('Topic', name, { topic: name });
    const leaving = kafka('leaving', { twoFactorDelete: [{ email: 'ops@example.com' }] });

    await bed.apply(
      ...allExamples('instaclustr').map((one) => (one.spec?.clusterRef ? under('report', one) : one)),
      topic('corrected'),
      under('report', topic('reported')),
      under('block', topic('blocked')),
      leaving,
    );
    await bed.advance(5 * MINUTE);
    await bed.delete(leaving);
    await bed.advance();
    await leaveOpen(site, variant('ClusterBackup', 'unsent'), { arrives: false });
    await leaveOpen(site, kafka('unsent'), { arrives: false });
    await leaveOpen(site, kafka('unanswered'), { arrives: true });
  },

  async redpanda(site) {
    const { bed } = site;
    const byHand = (host, upsert) =>
      site.send({
        origin: adminUrl(host),
        method: 'PUT',
        path: '/v1/cluster_config',
        body: JSON.stringify({ upsert, remove: [] }),
      });
    const config = (name) =>
      variantsOf('redpanda')('RedpandaConfig', name, {
        adminUrls: [adminUrl(name)],
        secretProperties: { cloud_storage_secret_key: { name: 'bucket', key: 'key' } },
      });
    const cluster = variantsOf('redpanda')('Cluster', 'payments', { replicas: 1 });

    await byHand(OPERATED, { default_topic_partitions: 12 });
    await bed.apply(
      secret('bucket', { key: 'first' }),
      templateBaseline(cluster, { default_topic_partitions: '12' }),
      mergePatch(cluster, { status: { conditions: [CONFIGURED] } }),
      ...['corrected', 'reported', 'blocked'].map(config),
    );
    await bed.advance();
    await bed.apply(under('report', config('reported')), under('block', config('blocked')));
    await bed.advance();
    await byHand(OPERATED, { default_topic_partitions: 1 });
    await byHand('reported', { auto_create_topics_enabled: true });
    await bed.advance(3 * MINUTE);
  },

  async armada({ bed, helm }) {
    const chart = (name) =>
      variantsOf('armada')('ArmadaChart', name, {
        release: name,
        target_state: 'deployed',
        values: { greeting: null },
      });
    const lists = ['backend', 'armadachart', 'armadachartgroup', 'armadamanifest'];

    await bed.apply(
      ...readExamples(...lists.map((name) => `armada/${name}`)),
      under('report', chart('reported')),
      under('block', chart('blocked')),
      chart('leaving'),
    );
    for (let turn = 0; turn < 6; turn++) {
      await bed.advance(10_000);
      for (const deployment of bed.cluster.list(DEPLOYMENTS)) rollOut(bed.cluster, deployment);
    }
    bed.cluster.patch({ ...DEPLOYMENTS, metadata: { name: 'reported' } }, { spec: { replicas: 2 } });
    rollOut(bed.cluster, { ...DEPLOYMENTS, metadata: { name: 'reported' } });
    await bed.advance(2 * MINUTE);
    // The Pod is stopped while Helm waits for a pre-delete hook.
    helm.hook = () => new Promise(() => {});
    await bed.delete(chart('leaving'));
  },
};
