import { expect, test } from 'vitest';
import { annotationBaseline, clusterManifest, CONFIGURED, configuredOf } from './fixtures.ts';
import { configRig, rigAround } from './rig.ts';

const HOSTS = [0, 1, 2].map((index) => `rp-${index}.rp.shop.svc.cluster.local.`);

async function clusterIgnoring(policy, baseline) {
  const annotations = { 'hawser.dev/drift-policy': policy, 'hawser.dev/ignore-drift': 'log_segment_*' };
  const cluster = clusterManifest('shop', 'rp', { replicas: 3 }, annotations);
  const world = rigAround(cluster, HOSTS);
  await world.rig.apply(annotationBaseline(cluster, baseline), {
    ...cluster,
    status: { conditions: [CONFIGURED] },
  });
  return world;
}

test("a Cluster's ignored property is not signalled", async () => {
  const { object, condition } = await clusterIgnoring('signal', { log_segment_size: 536870912 });
  expect([configuredOf(object()).status, condition('Drifted').status]).toEqual(['True', 'False']);
});

test("a Cluster's ignored property is left out of a repair", async () => {
  const { writes } = await clusterIgnoring('correct', { log_segment_size: 536870912, retention_bytes: 1 });
  expect(writes()).toEqual([{ upsert: { retention_bytes: 1 }, remove: [] }]);
});

test("a RedpandaConfig's ignored property is left out of a write", async () => {
  const { rig, manifest, writes, condition } = configRig();
  const config = manifest({ enable_sasl: true, retention_bytes: 1 });
  config.metadata.annotations['hawser.dev/ignore-drift'] = 'spec.properties.enable_sasl';
  await rig.apply(config);
  await rig.advance(120_000);
  expect([writes(), condition().status]).toEqual([[{ upsert: { retention_bytes: 1 }, remove: [] }], 'True']);
});

test('a write that never shows is not sent at every check', async () => {
  const { rig, apply, condition } = configRig();
  let sent = 0;
  rig.intercept = async ({ method }, deliver) =>
    method === 'PUT' && ++sent ? { status: 200, headers: {}, body: '{"config_version": 9}' } : deliver();
  await apply({ enable_sasl: true });
  await rig.advance(240_000);
  expect([condition().reason, sent]).toEqual(['WriteHadNoEffect', 2]);
});
