import { describe, expect, test } from 'vitest';
import { predatesCentralConfig } from '../../../src/providers/redpanda/kinds/cluster/gates.ts';
import { timestamp } from '../../../src/sdk/kube/objects.ts';
import {
  annotationBaseline,
  clusterManifest,
  CONFIGURED,
  configuredOf,
  podManifest,
  podStatus,
  secretManifest,
  templateBaseline,
} from './fixtures.ts';
import { bedAround } from './setup.ts';

const CLUSTER = clusterManifest('shop', 'rp');
const HOSTS = [0, 1, 2].map((index) => `rp-${index}.rp.shop.svc.cluster.local.`);
const SIZE = { log_segment_size: 536870912 };

/** By default the baseline's one property has drifted. */
async function start({
  spec = {},
  annotations = {},
  status = { conditions: [CONFIGURED] },
  others = [annotationBaseline(CLUSTER, SIZE)],
  cluster = clusterManifest('shop', 'rp', { replicas: 3, ...spec }, annotations),
  ...options
} = {}) {
  const io = bedAround(cluster, HOSTS, options);
  const sent = [];
  io.bed.intercept = (request, deliver) => {
    if (request.origin !== 'https://kubernetes') sent.push(request);
    return deliver();
  };
  await io.bed.apply(...others, { ...cluster, status });
  return { ...io, sent, configured: () => configuredOf(io.object()) };
}

describe('gates', () => {
  test.each([
    'v22.1.0-rc1',
    '22.1',
    'v23.3.5-arm64',
    'dev',
    'latest',
    '',
    'sha256:21ab',
    'v0.0.0-20240101git',
  ])('version "%s" is checked', (tag) => expect(predatesCentralConfig(tag)).toBe(false));
  test.each(['v21.11.19', 'v21.11.3-beta1', 'v22.0.9', '22', '21.4+build'])('version "%s" is not', (tag) =>
    expect(predatesCentralConfig(tag)).toBe(true),
  );

  const unready = { ...podManifest(CLUSTER, 'rp-0'), status: podStatus('False') };
  const justMoved = { conditions: [{ ...CONFIGURED, lastTransitionTime: '2026-01-01T00:10:00Z' }] };
  const optOut = { 'redpanda.vectorized.io/managed': 'false' };
  test.each([
    ['VersionTooOld', { spec: { version: 'v21.11.19' }, annotations: optOut, status: {}, others: [unready] }],
    ['Unmanaged', { annotations: optOut, status: {}, others: [unready] }],
    ['Unmanaged', { annotations: { 'cluster.redpanda.com/managed': 'false' } }],
    ['AwaitingOperator', { status: {}, others: [unready] }],
    ['AwaitingOperator', { status: { conditions: [{ ...CONFIGURED, status: 'Unknown' }] } }],
    ['Settling', { status: justMoved, others: [unready] }],
    ['PodsNotReady', { others: [unready] }],
    ['NoBaseline', { others: [], spec: { configuration: {} } }],
    ['NoBaseline', { others: [{ ...templateBaseline(CLUSTER, {}), data: { '.bootstrap.json.in': 'x' } }] }],
    ['InvalidBaseline', { others: [annotationBaseline(CLUSTER, '{"cloud_storage_secret_key": "hunter2"')] }],
    [
      'InvalidBaseline',
      { others: [{ ...templateBaseline(CLUSTER, {}), data: { 'bootstrap.yaml.fixups': '[]' } }] },
    ],
    ['NoAdminListener', { spec: { configuration: { adminApi: [{ external: { enabled: true } }] } } }],
    ['SecretNotFound', { spec: { configuration: { adminApi: [{ tls: { enabled: true } }] } } }],
    ['NoBrokers', { spec: { replicas: 0 } }],
  ])('%s comes before the gates after it, and is said once', async (reason, options) => {
    const { bed, events, sent, object, everythingSaid } = await start(options);
    await bed.advance(300_000);
    expect(events()).toMatchObject([{ reason }]);
    expect(sent).toEqual([]);
    expect(object().status).toEqual(options.status ?? { conditions: [CONFIGURED] });
    expect(everythingSaid()).not.toContain('hunter2');
  });

  test.each([
    ['only the exact word false opts out', { annotations: { 'redpanda.vectorized.io/managed': 'False' } }],
    ['a missing time passes', { status: { conditions: [{ type: 'ClusterConfigured', status: 'True' }] } }],
    [
      'an equal time passes',
      { status: { conditions: [{ ...CONFIGURED, lastTransitionTime: '2025-12-31T23:59:00Z' }] } },
    ],
    [
      "a Cluster's own label replaces the selector's",
      {
        cluster: {
          ...CLUSTER,
          metadata: { ...CLUSTER.metadata, labels: { 'app.kubernetes.io/name': 'other' } },
        },
        others: [annotationBaseline(CLUSTER, SIZE), unready],
      },
    ],
  ])('%s', async (_, options) => {
    expect((await start(options)).configured().reason).toBe('Drift');
  });

  test('a Cluster that is being deleted is left alone', async () => {
    const cluster = {
      ...CLUSTER,
      metadata: { ...CLUSTER.metadata, finalizers: ['operator.redpanda.com/finalizer'] },
    };
    const { bed, redpanda, checks, configured } = await start({ cluster, values: SIZE });
    await bed.delete(cluster);
    redpanda.set({ log_segment_size: 1 << 30 });
    await bed.advance();
    expect([checks(), configured()]).toEqual([1, CONFIGURED]);
  });

  test('the check comes as soon as the settling time is over', async () => {
    const status = { conditions: [{ ...CONFIGURED, lastTransitionTime: '2026-01-01T00:00:00Z' }] };
    const { bed, configured } = await start({ status, settings: { 'redpanda-settle': '10s' } });
    await bed.advance(9999);
    expect(configured().status).toBe('True');
    await bed.advance(1);
    expect(configured().status).toBe('False');
  });

  test('an operator that stamps the condition every minute starves no check, and causes no write', async () => {
    const { bed, checks, kubernetesWrites } = await start({
      values: SIZE,
      settings: { 'redpanda-settle': '5m' },
    });
    for (let minute = 1; minute <= 5; minute++) {
      const time = timestamp(bed.clock.now());
      const conditions = [{ ...CONFIGURED, lastTransitionTime: time, message: `Reasserted at ${time}` }];
      bed.cluster.setStatus(CLUSTER, { conditions });
      const before = checks();
      await bed.advance(60_000);
      expect(checks()).toBeGreaterThan(before);
    }
    expect(kubernetesWrites()).toEqual([]);
  });
});

describe('policies', () => {
  test('signal: within one period, only the condition changes, and only the operator sets it back', async () => {
    const quiescent = {
      type: 'OperatorQuiescent',
      status: 'True',
      lastTransitionTime: '2021-01-01T00:00:00Z',
    };
    const status = { replicas: 3, nodes: { internal: ['a'] }, conditions: [CONFIGURED, quiescent] };
    const { bed, redpanda, object, writes, events, report, configured } = await start({
      status,
      values: SIZE,
    });
    expect((await bed.sync(CLUSTER)).status).toBeNull();

    redpanda.set({ log_segment_size: 1 << 30, enable_sasl: true });
    await bed.advance(60_000);
    const signal = { status: 'False', reason: 'Drift', message: 'Drift detected by periodic check' };
    const lastTransitionTime = expect.stringMatching(/^2026-01-01T00:0\d:\d\dZ$/);
    expect(object().status).toEqual({
      ...status,
      conditions: [{ ...CONFIGURED, ...signal, lastTransitionTime }, quiescent],
    });
    expect(report().drift).toEqual([
      { path: 'log_segment_size', desired: '536870912', observed: '1073741824' },
    ]);
    expect(object().metadata.finalizers).toBeUndefined();

    redpanda.set(SIZE);
    await bed.advance(120_000);
    expect(configured().status).toBe('False');
    bed.cluster.setStatus(CLUSTER, status);
    await bed.advance();
    expect(events('Drift').map(({ reason }) => reason)).toEqual([
      'DriftSignalled',
      'DriftDetected',
      'DriftResolved',
    ]);
    expect([object().metadata.annotations, writes()]).toEqual([undefined, []]);
  });

  test('report: one event, and nothing else is touched', async () => {
    const { bed, writes, events, configured, object } = await start({
      annotations: { 'hawser.dev/drift-policy': 'report' },
    });
    await bed.advance(300_000);
    expect(events()).toMatchObject([{ message: 'log_segment_size: desired 536870912, observed 134217728' }]);
    expect([configured(), writes()]).toEqual([CONFIGURED, []]);
    expect(object().metadata.annotations['state.hawser.dev/memory']).toBeUndefined();
  });

  const correct = { 'hawser.dev/drift-policy': 'correct' };

  test("correct: one write of the operator's values that differ, and no signal", async () => {
    const others = [annotationBaseline(CLUSTER, { ...SIZE, enable_sasl: 'false', retention_bytes: '1003' })];
    const { bed, writes, events, configured } = await start({ annotations: correct, others });
    await bed.advance(300_000);
    expect(writes()).toEqual([{ upsert: { ...SIZE, retention_bytes: 1003 }, remove: [] }]);
    expect(events('Drift')).toMatchObject([{ reason: 'DriftCorrected' }]);
    expect(configured()).toEqual(CONFIGURED);
  });

  test('correct: a refusal names the property, and corrects nothing', async () => {
    const others = [annotationBaseline(CLUSTER, { default_topic_replications: '2' })];
    const { condition, events } = await start({ annotations: correct, others });
    expect(condition('Stalled').message).toContain('default_topic_replications: value must be odd');
    expect(events('DriftCorrected')).toEqual([]);
  });
});

describe('baselines', () => {
  test.each([
    ['a quoted string', 'cloud_storage_region', '"007"', '007'],
    ['a bare string', 'cloud_storage_region', 'eu-west-1\n', 'eu-west-1'],
    ['a string that the operator reads as a number', 'cloud_storage_region', '1.10', '1.1'],
    ['a string that looks like a mapping', 'cloud_storage_region', 'a: b', 'a: b'],
    ['a quoted integer', 'retention_bytes', '"1800"', 1800],
    ['a retention of null', 'log_retention_ms', 'null', -1],
    ["Go's boolean", 'enable_sasl', 't', true],
    ['null', 'cloud_storage_segment_max_upload_interval_sec', 'null', null],
    ['an ordered list, as given', 'sasl_kerberos_principal_mapping', '["b","a"]', ['b', 'a']],
    ['an ordered list, as the operator sorts it', 'sasl_kerberos_principal_mapping', '[b, a]', ['a', 'b']],
  ])('in a template, %s is in sync', async (_, name, text, live) => {
    const others = [templateBaseline(CLUSTER, { [name]: text })];
    const { checks, events } = await start({ others, values: { [name]: live } });
    expect([checks(), events()]).toEqual([1, []]);
  });

  describe.each([
    ['an annotation', annotationBaseline],
    ['a template', templateBaseline],
  ])('in %s, a list with spaces for commas', (_, baseline) => {
    const NAME = 'kafka_nodelete_topics';
    const TOPICS = ['_schemas', '_audit', '__consumer_offsets'];
    const others = [baseline(CLUSTER, { [NAME]: `[${TOPICS.join(' ')}]` })];
    const annotations = { 'hawser.dev/drift-policy': 'correct' };

    test.each([[TOPICS], [[TOPICS.join(' ')]]])('is in sync with %j', async (live) => {
      const { checks, events } = await start({ others, values: { [NAME]: live } });
      expect([checks(), events()]).toEqual([1, []]);
    });

    test('is shown and written as the longer list', async () => {
      expect((await start({ others })).report().drift).toMatchObject([{ desired: JSON.stringify(TOPICS) }]);
      expect((await start({ others, annotations })).redpanda.value(NAME)).toEqual(TOPICS);
    });

    test.each([
      ['["a b"]', ['a b']],
      ['[a b, c]', ['a b', 'c']],
      ['- a b', ['a b']],
    ])('is not what %j is', async (text, list) => {
      const { redpanda } = await start({ others: [baseline(CLUSTER, { [NAME]: text })], annotations });
      expect(redpanda.value(NAME)).toEqual(list);
    });
  });

  test('a list of superusers that an old operator sent as text is in sync', async () => {
    const values = { superusers: '[a, b]' };
    const { checks, events } = await start({ others: [annotationBaseline(CLUSTER, values)], values });
    expect([checks(), events()]).toEqual([1, []]);
  });

  test('the template wins over an annotation that was left behind', async () => {
    const both = {
      ...templateBaseline(CLUSTER, { enable_sasl: 'true' }),
      ...annotationBaseline(CLUSTER, SIZE),
    };
    expect((await start({ others: [both] })).report().drift).toMatchObject([{ path: 'enable_sasl' }]);
  });

  test('what a fixup completes is unverifiable, under any of its names', async () => {
    const texts = { superusers: '["admin"]', log_retention_ms: '' };
    const others = [templateBaseline(CLUSTER, texts, ['superusers', 'superusers', 'delete_retention_ms'])];
    const { condition, configured } = await start({ others });
    expect(condition('Unverifiable').message).toMatch(/: delete_retention_ms, superusers$/);
    expect(configured()).toEqual(CONFIGURED);
  });
});

describe('addresses', () => {
  const baseline = annotationBaseline(CLUSTER, SIZE);
  const elsewhere = { 'cluster-domain': 'corp' };
  const origins = ({ sent }) => [...new Set(sent.map(({ origin }) => origin))];

  test('ready Pods name the brokers, then status.currentReplicas, then spec.replicas', async () => {
    const pod = { ...podManifest(CLUSTER, 'rp-blue-0'), status: podStatus() };
    const status = { currentReplicas: 2, conditions: [CONFIGURED] };
    const at = (...names) => names.map((name) => `http://${name}.rp.shop.svc.corp.:9644`);
    expect(origins(await start({ settings: elsewhere, status, others: [baseline, pod] }))).toEqual(
      at('rp-blue-0'),
    );
    expect(origins(await start({ settings: elsewhere, status }))).toEqual(at('rp-0', 'rp-1'));
    expect(origins(await start({ settings: elsewhere }))).toEqual(at('rp-0', 'rp-1', 'rp-2'));
  });

  test('TLS on the external listener alone leaves it http, and port 0 means 9644', async () => {
    const adminApi = [{ port: 1, external: { enabled: true }, tls: { enabled: true } }, { port: 0 }];
    const io = await start({
      spec: { replicas: 1, dnsTrailingDotDisabled: true, configuration: { adminApi } },
    });
    expect(origins(io)).toEqual(['http://rp-0.rp.shop.svc.cluster.local:9644']);
  });

  test("any listener's requireClientAuth counts, and the first one's nodeSecretRef", async () => {
    const tls = { enabled: true, requireClientAuth: true, nodeSecretRef: { name: 'own', namespace: 'far' } };
    const adminApi = [
      { external: { enabled: true }, tls },
      { port: 9645, tls: { enabled: true } },
    ];
    const others = [
      baseline,
      secretManifest('shop', 'own', { 'ca.crt': 'CA' }),
      secretManifest('shop', 'rp-admin-api-client', { 'tls.crt': 'CERT', 'tls.key': 'KEY' }),
    ];
    expect((await start({ spec: { configuration: { adminApi } }, others })).sent[0]).toMatchObject({
      origin: 'https://rp-0.rp.shop.svc.cluster.local.:9645',
      tls: { ca: 'CA', cert: 'CERT', key: 'KEY', servername: 'rp-0.rp.shop.svc.cluster.local' },
    });
  });

  test('a long name is cut for its Secrets, and a missing ca.crt leaves the system roots', async () => {
    const adminApi = [{ tls: { enabled: true, requireClientAuth: true } }];
    const cluster = clusterManifest('shop', 'n'.repeat(55), { configuration: { adminApi } });
    const others = [
      annotationBaseline(cluster, SIZE),
      secretManifest('shop', `${'n'.repeat(49)}-admin-api-node`, { 'tls.crt': 'NODE' }),
      secretManifest('shop', `${'n'.repeat(47)}-admin-api-client`, { 'tls.crt': 'CERT', 'tls.key': 'KEY' }),
    ];
    expect((await start({ cluster, others })).sent[0].tls).toMatchObject({ ca: undefined, cert: 'CERT' });
  });

  test.each([
    ['none by default', {}, 'True'],
    ["rpk's under SASL", { spec: { enableSasl: true } }, 'False'],
    [
      'the named ones first',
      { spec: { enableSasl: true }, annotations: { 'redpanda.hawser.dev/credentials-secret': 'guest' } },
      'True',
    ],
    [
      'the named ones without SASL',
      { annotations: { 'redpanda.hawser.dev/credentials-secret': 'rp-rpk-sasl' } },
      'False',
    ],
  ])('credentials: %s', async (_, options, status) => {
    const { configured, events } = await start({
      ...options,
      users: { rpk: 'rpk-password', guest: 'guest-password' },
      values: { admin_api_require_auth: true, superusers: ['rpk'] },
      others: [
        baseline,
        secretManifest('shop', 'rp-rpk-sasl', { username: 'rpk', password: 'rpk-password' }),
        secretManifest('shop', 'guest', { username: 'guest', password: 'guest-password' }),
      ],
    });
    expect(configured().status).toBe(status);
    expect(events('Unauthorized')).toHaveLength(status === 'True' ? 1 : 0);
  });
});

describe('credentials that are found by convention', () => {
  const RPK = { username: 'rpk', password: 'rpk-password' };
  const underSasl = (baseline, options = {}, login = RPK) =>
    start({
      spec: { enableSasl: true },
      users: { rpk: RPK.password },
      others: [baseline, secretManifest('shop', 'rp-rpk-sasl', login)],
      ...options,
    });
  const signedIn = ({ requests }) => requests.map(({ headers }) => headers.authorization !== undefined);

  test.each([
    ['by default', SIZE, {}],
    ['where only OIDC is taken', SIZE, { http_authentication: ['OIDC'] }],
    ['where the baseline asks for no login', { ...SIZE, admin_api_require_auth: 'false' }, {}],
  ])('are not sent %s', async (_, baseline, values) => {
    const io = await underSasl(annotationBaseline(CLUSTER, baseline), { values });
    expect(io.configured().reason).toBe('Drift');
    expect(signedIn(io)).not.toContain(true);
  });

  test('are not even read until they are needed', async () => {
    const { configured } = await underSasl(annotationBaseline(CLUSTER, SIZE), {}, { username: 'rpk' });
    expect(configured().reason).toBe('Drift');
  });

  const annotations = { 'hawser.dev/drift-policy': 'correct' };

  test('are sent after a refusal, and with the repair', async () => {
    const values = { admin_api_require_auth: true, superusers: ['rpk'] };
    const io = await underSasl(annotationBaseline(CLUSTER, SIZE), { values, annotations });
    expect([signedIn(io)[0], io.redpanda.value('log_segment_size')]).toEqual([false, 536870912]);
  });

  test.each([
    ['an annotation', annotationBaseline, true],
    ['a template', templateBaseline, '"true"\n'],
  ])('are sent at once where %s requires a login', async (_, baseline, value) => {
    const required = baseline(CLUSTER, { admin_api_require_auth: value });
    const io = await underSasl(required, { values: { superusers: ['rpk'] }, annotations });
    expect(signedIn(io)).not.toContain(false);
    expect(io.redpanda.value('admin_api_require_auth')).toBe(true);
  });

  test('differ from named ones, which are always sent', async () => {
    const named = { 'redpanda.hawser.dev/credentials-secret': 'rp-rpk-sasl' };
    const io = await underSasl(annotationBaseline(CLUSTER, SIZE), { annotations: named });
    expect(new Set(signedIn(io))).toEqual(new Set([true]));
  });
});

test.each([
  [{ values: SIZE }, { outcome: 'InSync', drifted: 0 }],
  [{ annotations: { 'hawser.dev/drift-policy': 'report' } }, { outcome: 'InSync', drifted: 1 }],
  [{ status: {} }, { outcome: 'AwaitingOperator' }],
])('each check leaves a debug line with the object and the outcome: %j', async (options, outcome) => {
  const { bed } = await start(options);
  bed.logs.length = 0;
  await bed.sync(CLUSTER);
  expect(bed.logs).toMatchObject([{ level: 'debug', object: 'Cluster shop/rp', ...outcome }]);
});
