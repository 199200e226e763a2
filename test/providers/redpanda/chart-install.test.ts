import { expect, test } from 'vitest';
import { readMemory } from '../../../src/sdk/memory.ts';
import { chartConfigMap, configManifest, secretManifest } from './fixtures.ts';
import { ADMIN_URLS, configBed } from './setup.ts';

const SIZE = { log_segment_size: '536870912' };
const rendered = (texts = SIZE, fixups = []) => chartConfigMap('shop', 'redpanda', texts, {}, fixups);
const config = (spec = {}, annotations = {}) =>
  configManifest(
    'shop',
    'events',
    { adminUrls: ADMIN_URLS, chartConfigMapRef: { name: 'redpanda' }, ...spec },
    annotations,
  );

test.each([undefined, 'correct', 'block'])(
  'it reports under the default policy %s, and no edit is applied',
  async (driftPolicy) => {
    const { bed, redpanda, report, condition, writes, object } = configBed({
      values: SIZE,
      defaults: { driftPolicy },
    });
    await bed.apply(rendered(), config());
    expect([condition().status, report().drift]).toEqual(['True', undefined]);

    bed.cluster.apply(rendered({ delete_retention_ms: '1000' }));
    await bed.advance();
    expect(report().drift).toEqual([{ path: 'log_retention_ms', desired: '1000', observed: '604800000' }]);
    expect([condition().status, report().undeclaredProperties]).toEqual(['True', ['log_segment_size']]);

    redpanda.set({ log_retention_ms: 1000 }, ['log_segment_size']);
    await bed.advance();
    expect([report().drift, report().undeclaredProperties, condition('Undeclared')]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect([writes(), object().metadata.annotations ?? {}]).toEqual([[], {}]);
  },
);

test('undeclared names are a condition and one event, and have no values', async () => {
  const values = {
    ...SIZE,
    cluster_id: 'a',
    enable_sasl: true,
    superusers: ['a'],
    cloud_storage_region: 'left-behind',
    log_retention_ms: 5,
  };
  const { bed, report, condition, events, everythingSaid, plan } = configBed({ values });
  await bed.apply(rendered({ ...SIZE, enable_sasl: 'true' }, ['log_retention_ms']), config());
  await bed.advance();
  expect(report()).toMatchObject({
    undeclaredProperties: ['cloud_storage_region'],
    unverifiableProperties: ['log_retention_ms', 'superusers'],
  });
  expect([condition('Undeclared').reason, events('Undeclared').length]).toEqual(['SetOutsideManifest', 1]);
  expect(everythingSaid()).not.toContain('left-behind');
  expect((await plan()).objects).toMatchObject([
    { action: 'none', remarks: [expect.stringContaining('cloud_storage_region')] },
  ]);
});

test('an audit takes what the chart renders as declared, and offers no manifest that would fight it', async () => {
  const { bed, audit } = configBed({ values: { ...SIZE, log_retention_ms: 5, cloud_storage_region: 'a' } });
  await bed.apply(rendered(SIZE, ['log_retention_ms']), config());
  const { report, adoption } = await audit();
  expect([report.undeclared.map(({ name }) => name), report.errors]).toEqual([['cloud_storage_region'], []]);
  expect(adoption(false)).toEqual({ manifests: [], notes: [expect.stringContaining("chart's values")] });
});

test.each([
  ['InvalidAnnotation', config({}, { 'hawser.dev/drift-policy': 'correct' })],
  ['InvalidAnnotation', config({}, { 'hawser.dev/drift-policy': 'block' })],
  ['InvalidSpec', config({ properties: {} })],
  ['InvalidSpec', config({ secretProperties: { a: { name: 'b', key: 'c' } } })],
  ['NoBaseline', config({ chartConfigMapRef: { name: 'other' } })],
])('%s stops it before any request (%#)', async (reason, manifest) => {
  const { bed, condition, requests } = configBed();
  await bed.apply(rendered(), manifest);
  expect([condition().reason, requests]).toEqual([reason, []]);
});

test('the host must be one that the object may use', async () => {
  const { bed, condition, requests } = configBed({ settings: { 'redpanda-hosts': '' } });
  await bed.apply(rendered(), config());
  expect([condition().reason, requests]).toEqual(['HostNotAllowed', []]);
});

test('adding the field resets nothing, and neither does taking it out again', async () => {
  const { bed, apply, redpanda, writes, object, report, condition } = configBed();
  await apply({ disable_metrics: true });
  await bed.advance();
  expect([writes().length, readMemory(object()).facts.managed]).toEqual([1, ['disable_metrics']]);

  await bed.apply(rendered({}), config({}, { 'hawser.dev/drift-policy': 'report' }));
  await bed.advance();
  expect([report().undeclaredProperties, readMemory(object()).facts]).toEqual([['disable_metrics'], {}]);

  await apply({});
  await bed.advance();
  expect([writes().length, redpanda.value('disable_metrics')]).toEqual([1, true]);
  expect([condition().status, condition('Undeclared'), report().undeclaredProperties]).toEqual([
    'True',
    undefined,
    undefined,
  ]);
});

test.each([{}, { username: 'someone-else' }])(
  'a username in the spec stands in for that of a Secret with %j',
  async (more) => {
    const values = { admin_api_require_auth: true, superusers: ['root'] };
    const { bed, apply, redpanda } = configBed({ values, users: { root: 'root-password' } });
    bed.cluster.apply(secretManifest('shop', 'login', { password: 'root-password', ...more }));
    await apply({ disable_metrics: true }, { credentialsSecretRef: { name: 'login', username: 'root' } });
    expect(redpanda.value('disable_metrics')).toBe(true);
  },
);
