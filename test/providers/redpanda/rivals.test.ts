import { describe, expect, test } from 'vitest';
import {
  annotationBaseline,
  chartConfigMap,
  clusterManifest,
  configManifest,
  redpandaManifest,
  templateBaseline,
} from './fixtures.ts';
import { bedAround } from './setup.ts';

const HOST = 'redpanda-0.redpanda.shop.svc';
const THEIRS = { default_topic_partitions: '3' };
const CHART = chartConfigMap('shop', 'redpanda', THEIRS, {});
const redpandaWith = (annotations) => redpandaManifest('shop', 'redpanda', {}, annotations);
const clusterWith = (annotations) => clusterManifest('shop', 'redpanda', {}, annotations);
const LEGACY = templateBaseline(clusterWith(), THEIRS);

const writer = (properties) =>
  configManifest('shop', 'events', { adminUrls: [`http://${HOST}:9644`], properties });

async function beside(others, properties) {
  const around = bedAround(writer(), [HOST], { values: { default_topic_partitions: 3 } });
  await around.bed.apply(...others, writer(properties));
  await around.bed.advance();
  return around;
}

test.each([
  ['the chart', CHART],
  ['the legacy operator', LEGACY],
])('an object with properties says that %s configures its cluster too', async (_, configMap) => {
  const { bed, condition, events, plan } = await beside([configMap], { disable_metrics: true });
  expect([condition('ConfiguredTwice')?.message, events('ConfiguredTwice').length]).toEqual([
    expect.stringContaining(`ConfigMap ${configMap.metadata.name}`),
    1,
  ]);
  expect(JSON.stringify((await plan()).objects)).toContain('ConfiguredTwice');

  await bed.delete(configMap);
  await bed.advance(120_000);
  expect(condition('ConfiguredTwice')).toBeUndefined();
});

describe('a property that the operator sets', () => {
  test.each([
    ['a Redpanda', [redpandaWith(), CHART]],
    ['a Redpanda of another name', [redpandaManifest('shop', 'rp', { fullnameOverride: 'redpanda' }), CHART]],
    ['a Cluster', [clusterWith(), LEGACY]],
    [
      'a Cluster of 2022',
      [clusterWith(), annotationBaseline(clusterWith(), { default_topic_partitions: 3 })],
    ],
  ])('for %s is left to it, and the others are written', async (_, others) => {
    const { bed, writes, condition, plan } = await beside(others, {
      default_topic_partitions: 6,
      disable_metrics: true,
    });
    expect(writes()).toEqual([{ upsert: { disable_metrics: true }, remove: [] }]);
    expect(condition()).toMatchObject({
      status: 'False',
      reason: 'SetByOperator',
      message: expect.stringContaining('default_topic_partitions'),
    });
    expect((await plan()).objects.at(-1)).toMatchObject({ action: 'blocked', steps: [] });

    await bed.apply(writer({ disable_metrics: true }));
    expect([condition().status, writes().length]).toEqual(['True', 1]);
  });

  test('is left if the operator completes it from a Secret', async () => {
    const completed = chartConfigMap('shop', 'redpanda', { enable_sasl: 'true', superusers: '[a]' }, {});
    const { writes, condition } = await beside([redpandaWith(), completed], { superusers: ['a'] });
    expect([writes(), condition().reason]).toEqual([[], 'SetByOperator']);
  });

  test('is corrected if both want the same value', async () => {
    const { bed, redpanda } = await beside([redpandaWith(), CHART], { default_topic_partitions: 3 });
    redpanda.set({ default_topic_partitions: 1 });
    await bed.advance();
    expect(redpanda.value('default_topic_partitions')).toBe(3);
  });

  test.each([
    ['there is only the chart', [CHART]],
    ['the sync is disabled', [redpandaWith({ 'operator.redpanda.com/config-sync-mode': 'disabled' }), CHART]],
    ['the Redpanda is not managed', [redpandaWith({ 'cluster.redpanda.com/managed': 'false' }), CHART]],
    ['the Cluster is not managed', [clusterWith({ 'redpanda.vectorized.io/managed': 'false' }), LEGACY]],
  ])('is written if %s, since nothing sets it back', async (_, others) => {
    const { redpanda, condition } = await beside(others, { default_topic_partitions: 6 });
    expect([redpanda.value('default_topic_partitions'), condition().status]).toEqual([6, 'True']);
  });
});

test("a property that moves to the chart's values is not reset", async () => {
  const { bed, redpanda } = await beside([CHART], { disable_metrics: true, enable_rack_awareness: true });
  await bed.apply(chartConfigMap('shop', 'redpanda', { disable_metrics: 'true' }, {}), writer({}));
  await bed.advance();
  expect(['disable_metrics', 'enable_rack_awareness'].map((name) => redpanda.value(name))).toEqual([
    true,
    false,
  ]);
});
