import { describe, expect, it } from 'vitest';
import { stringifyJson } from '../../src/data/json.ts';
import { redpanda } from '../../src/providers/redpanda/index.ts';
import { CLUSTERS } from '../../src/providers/redpanda/resources.ts';
import { RedpandaSimulator } from '../../src/sandbox/redpanda/cluster.ts';
import { changeConditions } from '../../src/sdk/kube/conditions.ts';
import { kindsOf } from '../../src/sdk/provider.ts';
import { readSettings } from '../../src/sdk/settings.ts';
import { configuredOf, secretManifest, templateBaseline } from '../providers/redpanda/fixtures.ts';
import { examplesOf, plotsOf, storyOf } from './story.ts';
import { proveInvariants } from './suite.ts';

const PASSWORD = 'admin/pass word';
const BUCKET_KEY = 'bucket/secret+key';
const BASELINE = { default_topic_partitions: '12', cloud_storage_secret_key: BUCKET_KEY };
/** Set by someone else, and so never to be reset. */
const FOREIGN = { admin_api_require_auth: true, superusers: ['hawser', 'someone'], retention_bytes: 1000 };

const hostsOf = (name, domain) => [0, 1, 2].map((id) => `${name}-${id}.${domain}`);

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
    RedpandaConfig: {
      needs: [],
      // A change, a reset, and a name that is left in place.
      edit: {
        properties: { log_retention_ms: -1, default_topic_replications: null, kafka_nodelete_topics: null },
      },
    },
  },
  adapt: ({ metadata, spec, ...manifest }) =>
    manifest.kind === CLUSTERS.kind
      ? {
          ...manifest,
          metadata: {
            ...metadata,
            annotations: { 'redpanda.hawser.dev/credentials-secret': 'admin' },
          },
          spec,
        }
      : {
          ...manifest,
          metadata,
          spec: {
            ...spec,
            credentialsSecretRef: { name: 'admin' },
            secretProperties: { cloud_storage_secret_key: { name: 'bucket', key: 'key' } },
          },
        },

  start(makeBed, { now }) {
    const simulate = (hosts, values) =>
      new RedpandaSimulator({ now, hosts, values: { ...FOREIGN, ...values }, users: { hawser: PASSWORD } });
    const operated = simulate(hostsOf('payments', 'payments.default.svc.cluster.local.'), BASELINE);
    const standalone = simulate(hostsOf('redpanda', 'redpanda.streaming'), {});
    const both = [operated, standalone];
    let changes = 0;
    for (const one of both) {
      const commit = one.commit.bind(one);
      one.commit = (change) => {
        if (!one.committed.after(change).sameValues(one.committed)) changes++;
        return commit(change);
      };
    }
    const upstreams = Object.fromEntries(
      both.flatMap((one) => one.brokers.map(({ host }) => [`http://${host}:9644`, one])),
    );
    const bed = makeBed({ upstreams, settings: { 'redpanda-hosts': '*' } });
    const { cluster } = bed;
    cluster.apply(secretManifest('default', 'admin', { username: 'hawser', password: PASSWORD }));
    cluster.apply(secretManifest('default', 'bucket', { key: BUCKET_KEY }));
    cluster.apply(templateBaseline({ metadata: { name: 'payments', namespace: 'default' } }, BASELINE));

    return {
      bed,
      simulators: both,
      outside: () =>
        both.map((one) => one.properties.map(({ name }) => stringifyJson(one.value(name))).join()),
      data: () =>
        both.flatMap((one, index) =>
          Object.keys(FOREIGN).map((name) => `${name} ${stringifyJson(one.value(name))} of cluster ${index}`),
        ),
      // The API has no compare-and-swap, so two calls at once may both send a patch; only one changes anything.
      onceOnly: () => ({ 'a change of values': changes }),
      tamper({ kind }) {
        if (kind === CLUSTERS.kind)
          operated.set({ default_topic_partitions: 1 }, ['cloud_storage_secret_key']);
        else standalone.set({ log_retention_ms: 1000 }, ['cloud_storage_secret_key']);
      },
      /** The operator, which applies its baseline whenever its condition is not True. */
      tick() {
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

describe('a write that is accepted and not carried out', { timeout: 240_000 }, () => {
  const kinds = kindsOf([redpanda], readSettings(redpanda.settings));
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
