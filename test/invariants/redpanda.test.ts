import { afterAll, describe, expect, it } from 'vitest';
import { defaultKinds } from '../../scripts/generate/kinds.ts';
import { sameJson, stringifyJson } from '../../src/data/json.ts';
import { redpanda } from '../../src/providers/redpanda/index.ts';
import { CLUSTERS, REDPANDAS } from '../../src/providers/redpanda/resources.ts';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { RedpandaSimulator } from '../../src/sandbox/redpanda/cluster.ts';
import { changeConditions } from '../../src/sdk/kube/conditions.ts';
import {
  applied,
  chartConfigMap,
  configuredOf,
  secretManifest,
  templateBaseline,
} from '../providers/redpanda/fixtures.ts';
import { examplesOf, plotsOf, storyOf } from './story.ts';
import { proveInvariants } from './suite.ts';

const PASSWORD = 'admin/pass word';
const BUCKET_KEY = 'bucket/secret+key';
const BASELINE = { default_topic_partitions: '12', cloud_storage_secret_key: BUCKET_KEY };
/** Set by someone else, and so never to be reset. */
const FOREIGN = { admin_api_require_auth: true, superusers: ['hawser', 'someone'], retention_bytes: 1000 };

const hostsOf = (name, domain) => [0, 1, 2].map((id) => `${name}-${id}.${domain}`);

/** The methods that have reached a cluster of the chart's, in any schedule. */
const sentToCharts = new Set();

const habitat = {
  provider: redpanda,
  secrets: [PASSWORD, BUCKET_KEY],
  editsMayRepeat: true,
  plots: {
    'Cluster under correct': {
      kind: 'Cluster',
      annotations: { 'hawser.dev/drift-policy': 'correct' },
      phases: ['drift'],
    },
    Redpanda: { needs: [] },
    'RedpandaConfig of a chart': { kind: 'RedpandaConfig', example: 'chart-install', needs: [] },
    RedpandaConfig: {
      needs: [],
      // A change, a reset, and a name that is left in place.
      edit: {
        properties: { log_retention_ms: -1, default_topic_replications: null, kafka_nodelete_topics: null },
      },
    },
  },
  adapt(manifest) {
    const { kind, metadata, spec } = manifest;
    const annotations = { 'redpanda.hawser.dev/credentials-secret': 'admin' };
    if (kind !== 'RedpandaConfig') return { ...manifest, metadata: { ...metadata, annotations } };
    const own = spec.chartConfigMapRef
      ? { metadata: { ...metadata, namespace: 'default' } }
      : { spec: { secretProperties: { cloud_storage_secret_key: { name: 'bucket', key: 'key' } } } };
    return mergePatch(mergePatch(manifest, own), {
      spec: { credentialsSecretRef: { name: 'admin', username: null } },
    });
  },

  start(makeBed, { now }) {
    const simulate = (hosts, values) =>
      new RedpandaSimulator({ now, hosts, values: { ...FOREIGN, ...values }, users: { hawser: PASSWORD } });
    const operated = simulate(hostsOf('payments', 'payments.default.svc.cluster.local.'), BASELINE);
    const standalone = simulate(hostsOf('redpanda', 'redpanda.streaming'), {});
    const today = simulate(hostsOf('orders', 'orders.default.svc.cluster.local.'), BASELINE);
    const charted = simulate(hostsOf('redpanda', 'redpanda.streaming.svc.cluster.local'), BASELINE);
    for (const one of [today, charted]) one.onRequest = ({ method }) => sentToCharts.add(method);
    const all = [operated, standalone, today, charted];
    let changes = 0;
    for (const one of all) {
      const commit = one.commit.bind(one);
      one.commit = (change) => {
        if (!one.committed.after(change).sameValues(one.committed)) changes++;
        return commit(change);
      };
    }
    const upstreams = Object.fromEntries(
      all.flatMap((one) =>
        one.brokers.map(({ host }) => [
          `${one === today || one === charted ? 'https' : 'http'}://${host}:9644`,
          one,
        ]),
      ),
    );
    const bed = makeBed({ upstreams, settings: { 'redpanda-hosts': '*' } });
    const { cluster } = bed;
    cluster.apply(secretManifest('default', 'admin', { username: 'hawser', password: PASSWORD }));
    cluster.apply(secretManifest('default', 'bucket', { key: BUCKET_KEY }));
    cluster.apply(templateBaseline({ metadata: { name: 'payments', namespace: 'default' } }, BASELINE));
    const adminApi = { addresses: today.brokers.map(({ host }) => `${host}:9644`), tls: {} };
    for (const name of ['orders', 'redpanda']) {
      cluster.apply(chartConfigMap('default', name, BASELINE, adminApi));
      cluster.apply(secretManifest('default', `${name}-default-cert`, { 'ca.crt': 'a CA' }));
    }

    return {
      bed,
      simulators: all,
      outside: () =>
        all.map((one) => one.properties.map(({ name }) => stringifyJson(one.value(name))).join()),
      data: () =>
        all.flatMap((one, index) =>
          Object.keys(FOREIGN).map((name) => `${name} ${stringifyJson(one.value(name))} of cluster ${index}`),
        ),
      // The API has no compare-and-swap, so two calls at once may both send a patch; only one changes anything.
      onceOnly: () => ({ 'a change of values': changes }),
      tamper({ kind, spec }) {
        const other = spec.chartConfigMapRef ? charted : { Cluster: operated, Redpanda: today }[kind];
        if (other) other.set({ default_topic_partitions: 1 }, ['cloud_storage_secret_key']);
        else standalone.set({ log_retention_ms: 1000 }, ['cloud_storage_secret_key']);
      },
      /** The operator, which applies its baseline whenever its condition is not True. */
      tick() {
        for (const object of cluster.list(REDPANDAS)) {
          const status = applied(object.metadata.generation);
          if (!sameJson(object.status, status)) cluster.setStatus(object, status);
        }
        for (const object of cluster.list(CLUSTERS)) {
          const condition = configuredOf(object);
          if (condition?.status === 'True') continue;
          if (condition) operated.set(BASELINE);
          const done = [{ type: 'ClusterConfigured', status: 'True' }];
          cluster.setStatus(object, { conditions: changeConditions([], done, now()) });
        }
      },
    };
  },
};

proveInvariants(habitat);

afterAll(() => expect([...sentToCharts].filter((method) => method !== 'GET')).toEqual([]));

describe('a write that is accepted and not carried out', { timeout: 240_000 }, () => {
  const kinds = defaultKinds([redpanda]);
  const OTHER_PHASES = {
    rotation: ({ bed }) => bed.cluster.apply(secretManifest('default', 'bucket', { key: 'rotated' })),
    reset: (life, subject) => life.edit(subject, { properties: { default_topic_replications: null } }),
  };

  it.each([
    ['RedpandaConfig', 'create'],
    ['RedpandaConfig', 'edit'],
    ['RedpandaConfig', 'drift'],
    ['RedpandaConfig', 'rotation'],
    ['RedpandaConfig', 'reset'],
    ['Cluster under correct', 'drift'],
  ])('is never reported as done, and is made up for: %s, %s', async (plotName, phaseName) => {
    const plot = plotsOf(habitat, kinds).find(({ name }) => name === plotName);
    const story = await storyOf(habitat, plot, examplesOf(habitat, kinds));
    const { subject, phases } = story;
    const own = phases.find(({ name }) => name === phaseName);
    const phase = own ?? { name: phaseName, begin: (life) => OTHER_PHASES[phaseName](life, subject) };
    const calm = await story.upTo(own ?? phases[1]);
    await story.live(calm, phase);

    const life = await story.upTo(own ?? phases[1]);
    const { bed, simulators } = life.place;
    const claims = () =>
      bed.cluster
        .events(subject)
        .filter(({ reason }) => /^(ConfigurationWritten|Drift(Corrected|Resolved))$/.test(reason));
    const before = claims();
    for (const { writeFaults } of simulators) writeFaults.push(...Array(1000).fill('lost'));
    await phase.begin(life);
    await life.until(() => simulators.some(({ writeFaults }) => writeFaults.length < 1000));
    const states = new Set();
    for (let second = 0; second < 300; second++) {
      states.add(life.stateOf(subject));
      await life.pass(1000);
    }
    expect([[...states], claims()]).toEqual([['busy'], before]);

    for (const { writeFaults } of simulators) writeFaults.length = 0;
    await life.until(() => life.stateOf(subject) === 'ready');
    expect([life.outcome(subject), life.faults()]).toEqual([calm.outcome(subject), []]);
  });
});
