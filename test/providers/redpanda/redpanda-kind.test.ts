import { describe, expect, test } from 'vitest';
import { planText } from '../../../src/cli/output/plan-text.ts';
import { redpanda as provider } from '../../../src/providers/redpanda/index.ts';
import { PROPERTIES } from '../../../src/sandbox/redpanda/properties.ts';
import { basicCredentials } from '../../../src/sandbox/simulator.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { applied, chartConfigMap, redpandaManifest, secretManifest } from './fixtures.ts';
import { bedAround } from './setup.ts';

const hostsOf = (domain) => [0, 1, 2].map((index) => `rp-${index}.${domain}`);
const HOSTS = hostsOf('rp.shop.svc.cluster.local.');
const SIZE = { log_segment_size: '536870912' };
const TLS = { ca_file: 'ca.crt' };
const CA = secretManifest('shop', 'rp-default-cert', { 'ca.crt': 'the CA', 'tls.crt': 'the leaf' });

/** By default all is as the chart installs it, and nothing has drifted. */
async function start({
  clusterSpec = {},
  annotations = {},
  status = applied(),
  hosts = HOSTS,
  port = 9644,
  tls = TLS,
  texts = {},
  fixups = [],
  values = {},
  fullname = 'rp',
  addresses = hosts.map((host) => `${host}:${port}`),
  configMap = chartConfigMap('shop', fullname, { ...SIZE, ...texts }, { addresses, tls }, fixups),
  others = [CA],
  settings = {},
  ...options
} = {}) {
  const manifest = redpandaManifest('shop', 'rp', clusterSpec, annotations);
  const around = bedAround(manifest, hosts, {
    scheme: tls ? 'https' : 'http',
    port,
    values: { ...SIZE, ...values },
    settings: { 'redpanda-hosts': '', ...settings },
    ...options,
  });
  const sent = [];
  around.bed.intercept = (request, deliver) => {
    if (request.origin !== 'https://kubernetes') sent.push(request);
    return deliver();
  };
  await around.bed.apply(...others, ...(configMap ? [configMap] : []), { ...manifest, status });
  const names = (type) => around.condition(type)?.message.split(': ').at(-1).split(', ');
  return { ...around, manifest, sent, names };
}

describe('an audit', () => {
  test('lists what Undeclared does, and offers no manifest that would fight the operator', async () => {
    const { audit, names } = await start({
      clusterSpec: { config: { cluster: { default_topic_partitions: 0 } } },
      values: { default_topic_partitions: 3, cloud_storage_region: 'a' },
    });
    const { report, adoption } = await audit();
    expect([report.undeclared.map(({ name }) => name), report.errors]).toEqual([names('Undeclared'), []]);
    expect(adoption(false)).toEqual({ manifests: [], notes: [expect.stringContaining('Redpanda shop/rp')] });
  });

  test('passes over one that is not managed', async () => {
    const { audit } = await start({ annotations: { 'cluster.redpanda.com/managed': 'false' } });
    expect((await audit()).report).toMatchObject({
      errors: [],
      notes: [expect.stringContaining('Not checked')],
    });
  });
});

describe('drift', () => {
  test('a cluster that matches is checked, and its object is never written to', async () => {
    const { bed, checks, object, kubernetesWrites } = await start();
    await bed.advance();
    expect(checks()).toBeGreaterThan(1);
    expect([object().metadata.annotations ?? {}, kubernetesWrites()]).toEqual([{}, []]);
  });

  test.each([undefined, 'correct'])('is named and left, under the default policy %s', async (driftPolicy) => {
    const { bed, redpanda, report, condition, events, writes, object, kubernetesWrites } = await start({
      texts: { delete_retention_ms: '1000' },
      values: { log_retention_ms: 1000 },
      defaults: { driftPolicy },
    });
    const { spec, status } = object();
    redpanda.set({ log_retention_ms: 5 });
    await bed.advance();
    expect(report().drift).toEqual([{ path: 'log_retention_ms', desired: '1000', observed: '5' }]);
    expect([condition().status, bed.driftCounts]).toEqual(['True', ['Redpanda reported']]);

    const written = kubernetesWrites();
    await bed.advance(600_000);
    expect([kubernetesWrites(), writes(), object().metadata.finalizers ?? []]).toEqual([written, [], []]);
    expect([object().spec, object().status]).toEqual([spec, status]);

    redpanda.set({ log_retention_ms: 1000 });
    await bed.advance();
    expect([report(), events().map(({ reason }) => reason)]).toEqual([
      {},
      ['DriftDetected', 'DriftResolved'],
    ]);
  });

  test.each(['correct', 'signal', 'block'])('the policy %s stalls it', async (policy) => {
    const { condition, sent } = await start({ annotations: { 'hawser.dev/drift-policy': policy } });
    expect([condition('Stalled').reason, sent]).toEqual(['InvalidAnnotation', []]);
  });

  test.each([[['frozen', 'archive']], [['frozen archive']]])('list text matches %j', async (list) => {
    const { report, checks } = await start({
      texts: { kafka_nodelete_topics: '[frozen archive]' },
      values: { kafka_nodelete_topics: list },
    });
    expect([report(), checks()]).toEqual([{}, 1]);
  });

  test('superusers under SASL, and what a fixup completes, are neither drift nor undeclared', async () => {
    const { report, names } = await start({
      texts: { enable_sasl: 'true', superusers: '["admin"]' },
      fixups: ['delete_retention_ms'],
      values: { enable_sasl: true, superusers: ['admin', 'from-a-secret'], log_retention_ms: 5 },
    });
    expect([report().drift, names('Undeclared')]).toEqual([undefined, undefined]);
    expect(names('Unverifiable')).toEqual(['delete_retention_ms', 'superusers']);
  });

  test('without SASL, superusers can drift', async () => {
    const { report } = await start({ texts: { superusers: '["admin"]' }, values: { superusers: ['other'] } });
    expect(report().drift).toMatchObject([{ path: 'superusers' }]);
  });
});

describe('gates', () => {
  const rendered = chartConfigMap('shop', 'rp', SIZE, { addresses: [`${HOSTS[0]}:9644`], tls: TLS });
  const without = (key) => ({ ...rendered, data: { ...rendered.data, [key]: undefined } });
  test.each([
    ['Unmanaged', { annotations: { 'cluster.redpanda.com/managed': 'false' }, status: {}, configMap: null }],
    ['AwaitingOperator', { status: {}, configMap: null }],
    ['AwaitingOperator', { status: applied(1, 'False') }],
    ['AwaitingOperator', { status: applied(0) }],
    ['NoBaseline', { configMap: null }],
    ['NoBaseline', { configMap: without('bootstrap.yaml.fixups') }],
    ['NoBaseline', { configMap: without('.bootstrap.json.in') }],
    ['InvalidBaseline', { configMap: without('redpanda.yaml') }],
    ['InvalidBaseline', { addresses: [`${HOSTS[0]}:9644/v1/brokers?`] }],
    ['InvalidBaseline', { addresses: [`${HOSTS[0]}:99999`] }],
    ['SecretNotFound', { others: [] }],
  ])('%s ends the check before any broker is asked, with one event (%#)', async (reason, options) => {
    const { bed, condition, events, sent } = await start(options);
    await bed.advance();
    expect([condition().reason, events().length, sent]).toEqual([reason, 1, []]);
  });

  test('an edit is no drift until the operator has applied it', async () => {
    const { bed, manifest, object, report, condition } = await start();
    const addresses = [`${HOSTS[0]}:9644`];
    bed.cluster.apply({
      ...manifest,
      spec: { clusterSpec: { config: { cluster: { log_segment_size: 2 ** 30 } } } },
    });
    await bed.apply(
      chartConfigMap('shop', 'rp', { log_segment_size: '1073741824' }, { addresses, tls: TLS }),
    );
    await bed.advance();
    expect([condition().reason, report().drift]).toEqual(['AwaitingOperator', undefined]);
    bed.cluster.setStatus(object(), applied(2));
    await bed.settle();
    expect(report().drift).toHaveLength(1);
  });

  test("the operator's heartbeat and its sync mode change nothing", async () => {
    const annotations = { 'operator.redpanda.com/config-sync-mode': 'disabled' };
    const { bed, object, report, checks } = await start({
      annotations,
      values: { log_segment_size: 2 ** 30 },
    });
    const [before, count] = [report(), checks()];
    const lastTransitionTime = new Date(bed.clock.now()).toISOString();
    bed.cluster.setStatus(object(), { conditions: [{ ...applied().conditions[0], lastTransitionTime }] });
    await bed.settle();
    expect([report(), before.drift.length, checks()]).toEqual([before, 1, count + 1]);
  });
});

describe('Undeclared', () => {
  test('lists sorted names and no value, leaves it ready, and is an event whenever it changes', async () => {
    const { bed, redpanda, condition, names, report, events, everythingSaid } = await start({
      clusterSpec: { config: { tunable: { delete_retention_ms: 0 } } },
      values: { cluster_id: 'a', log_retention_ms: 0, superusers: ['left-behind'], disable_metrics: true },
    });
    expect(condition('Undeclared')).toMatchObject({ status: 'True', reason: 'SetOutsideManifest' });
    expect(names('Undeclared')).toEqual(['disable_metrics', 'superusers']);
    expect([condition().status, report().drift]).toEqual(['True', undefined]);
    expect(everythingSaid()).not.toContain('left-behind');

    await bed.advance();
    redpanda.set({}, ['superusers']);
    await bed.advance();
    expect(events('Undeclared').map(({ type }) => type)).toEqual(['Warning', 'Warning']);
    redpanda.set({}, ['disable_metrics']);
    await bed.advance();
    expect(condition('Undeclared')).toBeUndefined();
  });

  test('says how many more there are than its message has room for', async () => {
    const extra = Array.from({ length: 100 }, (_, index) => `a_rather_long_property_name_${index}`);
    const properties = [
      ...PROPERTIES,
      ...extra.map((name) => ({ ...PROPERTIES.find(({ name }) => name === 'disable_metrics'), name })),
    ];
    const { condition } = await start({
      properties,
      values: Object.fromEntries(extra.map((name) => [name, true])),
    });
    const { message } = condition('Undeclared');
    expect(message.match(/a_rather/g).length + Number(/ and (\d+) more$/.exec(message)[1])).toBe(100);
  });
});

describe('NotRendered', () => {
  const LOST = { cluster: { log_retention_ms: 0 } };
  test.each([
    ['a zero', LOST, {}, ['log_retention_ms']],
    ['an alias', { tunable: { delete_retention_ms: 0 } }, {}, ['log_retention_ms']],
    ['an empty list', { cluster: { kafka_nodelete_topics: [] } }, {}, ['kafka_nodelete_topics']],
    ['a null', { cluster: { log_segment_size: null } }, {}, ['log_segment_size']],
    [
      'a value that loses to another',
      { cluster: { log_segment_size: 2 ** 30 }, tunable: { log_segment_size: 2 ** 29 } },
      {},
      ['log_segment_size'],
    ],
    [
      'no rendered value, though it has drifted',
      { cluster: { log_segment_size: 2 ** 29 } },
      { values: { log_segment_size: 2 ** 30 } },
      undefined,
    ],
    ['no value that the cluster has anyway', { tunable: { disable_metrics: false } }, {}, undefined],
    [
      'no name that is overridden on purpose',
      { ...LOST, extraClusterConfiguration: { delete_retention_ms: { repr: '5' } } },
      {},
      undefined,
    ],
    ['no name with a fixup', LOST, { fixups: ['log_retention_ms'] }, undefined],
    [
      'no secret that is set',
      { cluster: { cloud_storage_secret_key: '' } },
      { values: { cloud_storage_secret_key: 'hunter2' } },
      undefined,
    ],
  ])('lists %s', async (_, config, options, expected) => {
    const { names, checks, events } = await start({ clusterSpec: { config }, ...options });
    expect(checks()).toBeGreaterThan(0);
    expect([names('NotRendered'), events('NotRendered').length]).toEqual([expected, expected ? 1 : 0]);
  });
});

test('a plan shows drift and both lists, and only drift is a difference', async () => {
  const { redpanda, plan, writes } = await start({
    clusterSpec: { config: { cluster: { log_retention_ms: 0 } } },
    values: { disable_metrics: true },
  });
  const calm = await plan();
  expect(calm.result).toBe('in-step');
  expect(planText(calm)).toMatch(/Undeclared: .*disable_metrics\n.*NotRendered: .*log_retention_ms/);
  redpanda.set({ log_segment_size: 2 ** 30 });
  expect((await plan()).objects).toMatchObject([
    { action: 'drift', steps: [], changes: [{ path: 'log_segment_size', cause: 'drift', applied: false }] },
  ]);
  expect(writes()).toEqual([]);
});

describe('doctor', () => {
  const examine = ({ bed }) => bed.run(provider.examine(readSettings(provider.settings, {})));

  test.each([
    ['AwaitingOperator', { status: {} }],
    ['NoBaseline', { configMap: null }],
    ['SecretNotFound', { others: [] }],
    ['HostNotAllowed', { hosts: hostsOf('rp.bank.svc.cluster.local.') }],
  ])('names a Redpanda that is not checked because of %s', async (reason, options) => {
    expect(await examine(await start(options))).toMatchObject([
      {
        severity: 'note',
        code: 'NotWatched',
        message: expect.stringContaining(`: Redpanda shop/rp (${reason})`),
      },
    ]);
  });

  test.each([{}, { 'cluster.redpanda.com/managed': 'false' }])(
    'is silent about one with %j',
    async (annotations) => {
      expect(await examine(await start({ annotations }))).toEqual([]);
    },
  );

  test.each([
    [{ properties: { log_retention_ms: 1 } }, ['ConfiguredTwice']],
    [{ chartConfigMapRef: { name: 'rp' } }, []],
  ])("judges a RedpandaConfig with %j for the chart's brokers", async (spec, codes) => {
    const place = await start();
    const metadata = { name: 'rp', namespace: 'shop' };
    place.bed.cluster.apply({
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: { app: 'rp' } },
    });
    place.bed.cluster.apply({
      apiVersion: 'hawser.dev/v1alpha1',
      kind: 'RedpandaConfig',
      metadata,
      spec: { adminUrls: [`https://${HOSTS[0]}:9644`], ...spec },
    });
    expect((await examine(place)).map(({ code }) => code)).toEqual(codes);
  });
});

describe('reaching the brokers', () => {
  const secret = (name, values) => secretManifest('shop', name, values);
  const PAIR = { 'tls.crt': 'client', 'tls.key': 'client key' };
  const MUTUAL = { ...TLS, cert_file: 'tls.crt' };
  const service = (spec) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'rp', namespace: 'shop' },
    spec,
  });

  test.each([
    [{ fullnameOverride: 'new', fullNameOverride: 'old' }, 'new'],
    [{ fullnameOverride: '', fullNameOverride: 'old' }, 'old'],
    [{ fullnameOverride: `${'a'.repeat(62)}-b` }, 'a'.repeat(62)],
  ])('%j names the ConfigMap and the Secrets', async (clusterSpec, fullname) => {
    const others = [secret(`${fullname}-default-cert`, { 'ca.crt': 'the CA' })];
    expect((await start({ clusterSpec, fullname, others })).checks()).toBe(1);
  });

  test('a Redpanda needs no clusterSpec', async () => {
    expect((await start({ clusterSpec: null })).checks()).toBe(1);
  });

  test.each([
    ['by default', {}, { ca: 'the CA' }],
    [
      'without a ca.crt',
      { others: [secret('rp-default-cert', { 'tls.crt': 'the leaf' })] },
      { ca: 'the leaf' },
    ],
    [
      'with a client certificate',
      {
        tls: MUTUAL,
        clusterSpec: { listeners: { admin: { tls: { cert: 'admin' } } } },
        others: [secret('rp-admin-cert', { 'ca.crt': 'admin CA' }), secret('rp-admin-client-cert', PAIR)],
      },
      { ca: 'admin CA', cert: 'client', key: 'client key' },
    ],
    [
      'with Secrets of its own',
      {
        tls: MUTUAL,
        clusterSpec: {
          tls: { certs: { default: { secretRef: { name: 'a' }, clientSecretRef: { name: 'b' } } } },
        },
        others: [secret('a', { 'ca.crt': 'own CA' }), secret('b', PAIR)],
      },
      { ca: 'own CA', cert: 'client', key: 'client key' },
    ],
  ])('TLS %s', async (_, options, tls) => {
    const { sent } = await start(options);
    expect(sent[0].tls).toEqual({ ...tls, servername: 'rp-0.rp.shop.svc.cluster.local' });
  });

  test.each([
    ['another Service, domain and port', { hosts: hostsOf('pool.shop.svc.example.test'), port: 9999 }],
    ['plain HTTP to its own Service', { tls: null, others: [service({ selector: { app: 'rp' } })] }],
    ['an allowed host', { hosts: hostsOf('example.test'), settings: { 'redpanda-hosts': '*.example.test' } }],
  ])('%s is used', async (_, options) => {
    const { checks, report } = await start(options);
    expect([checks(), report()]).toEqual([1, {}]);
  });

  test.each([
    ["another namespace's brokers", { hosts: hostsOf('rp.bank.svc.cluster.local.') }],
    [
      'plain HTTP under a domain that anyone may own',
      { tls: null, hosts: hostsOf('rp.shop.svc.example.test') },
    ],
    [
      'plain HTTP to a Service that leads anywhere',
      { tls: null, others: [service({ type: 'ExternalName' })] },
    ],
  ])('a ConfigMap that names %s gets no request sent', async (_, options) => {
    const { condition, sent } = await start(options);
    expect([condition('Stalled').reason, sent]).toEqual(['HostNotAllowed', []]);
  });

  test("a login that another namespace's brokers do not ask for reads nothing there", async () => {
    const clusterSpec = { auth: { sasl: { enabled: true } } };
    const { condition, checks } = await start({ hosts: hostsOf('rp.bank.svc.cluster.local.'), clusterSpec });
    expect([condition('Stalled').reason, checks()]).toEqual(['HostNotAllowed', 0]);
  });

  describe('credentials', () => {
    const users = { 'kubernetes-controller': 'first-password', root: 'second-password' };
    const GUARDED = { admin_api_require_auth: true, superusers: Object.keys(users) };
    const others = [
      CA,
      secret('rp-bootstrap-user', { password: users['kubernetes-controller'] }),
      secret('mine', { username: 'root', password: users.root, other: users.root }),
    ];
    const sasl = (more = {}) => ({
      auth: { sasl: { enabled: true, users: [{ name: 'a', password: 'clear-password' }], ...more } },
    });
    const bootstrapUser = { name: 'root', secretKeyRef: { name: 'mine', key: 'other' } };

    test.each([
      ['are not sent unasked', {}, [undefined]],
      ['are sent after a refusal', { values: GUARDED }, [undefined, 'kubernetes-controller']],
      [
        'are sent at once where the template requires them',
        { values: GUARDED, texts: { admin_api_require_auth: 'true' } },
        ['kubernetes-controller'],
      ],
      [
        "follow the spec's bootstrap user",
        { values: GUARDED, clusterSpec: sasl({ bootstrapUser }) },
        [undefined, 'root'],
      ],
      [
        'that are named are always sent',
        { annotations: { 'redpanda.hawser.dev/credentials-secret': 'mine' } },
        ['root'],
      ],
    ])('%s', async (_, options, expected) => {
      const { requests, checks, everythingSaid, plan } = await start({
        clusterSpec: sasl(),
        users,
        others,
        ...options,
      });
      expect([...new Set(requests.map((request) => basicCredentials(request)?.username))]).toEqual(expected);
      expect(checks()).toBeGreaterThan(0);
      expect(everythingSaid() + JSON.stringify(await plan())).not.toContain('-password');
    });

    test.each([
      ['Unauthorized', { others }],
      ['SecretNotFound', { clusterSpec: sasl() }],
    ])('that are required and lacking give %s', async (reason, options) => {
      expect((await start({ values: GUARDED, users, ...options })).condition().reason).toBe(reason);
    });
  });
});
