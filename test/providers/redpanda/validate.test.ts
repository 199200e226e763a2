import { expect, test } from 'vitest';
import { said } from '../../commands/validate/support.ts';
import { redpandaManifest } from './fixtures.ts';

const redpanda = (config, annotations = {}) => redpandaManifest('shop', 'rp', { config }, annotations);
const chartInstall = (spec, annotations = {}) => ({
  apiVersion: 'hawser.dev/v1alpha1',
  kind: 'RedpandaConfig',
  metadata: { name: 'rp', annotations },
  spec: { chartConfigMapRef: { name: 'rp' }, adminUrls: ['http://rp.default:9644'], ...spec },
});
const CORRECT = { 'hawser.dev/drift-policy': 'correct' };

test.each([
  [redpanda({ cluster: { a: 0 } }), /^warning: .*config\.cluster\.a is 0, which the chart drops/],
  [redpanda({ cluster: { a: [] } }), /^warning: .*a is \[\]/],
  [redpanda({ tunable: { a: false } }), /^warning: .*config\.tunable\.a is false/],
  [redpanda({}, CORRECT), /^error: .*drift-policy.*report/],
  [chartInstall({}, CORRECT), /^error: .*drift-policy.*report/],
  [chartInstall({ properties: { a: 1 } }), /^error: .*chartConfigMapRef excludes/],
])('validate objects to %j', async (object, finding) => {
  expect(await said([object])).toEqual([expect.stringMatching(finding)]);
});

test.each([
  redpanda({ cluster: { a: false, b: '0' } }),
  redpanda({ cluster: { a: 0 }, extraClusterConfiguration: { a: { repr: '0' } } }),
  redpandaManifest('shop', 'rp', { statefulset: { replicas: 3 } }),
  chartInstall({}),
])('validate accepts %j', async (object) => {
  expect(await said([object])).toEqual([]);
});
