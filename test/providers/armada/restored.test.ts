import { expect, test } from 'vitest';
import { annotated, chart, openArmada } from './support.ts';

test('a copy of a chart that adopted its release takes nothing until it asks again', async () => {
  const w = await openArmada();
  const original = annotated(chart('app'), 'adopt', 'app');
  await w.apply(original);
  await w.ready('app');
  const { annotations } = w.cluster.get(original).metadata;
  const made = chart('copy', { release: 'app' });
  const copy = { ...made, metadata: { ...made.metadata, annotations } };

  await w.apply(copy);
  expect(w.says(copy)).toContain('ReleaseNotOwned');
  await w.remove(copy);
  expect(w.runs()).toEqual(['install app']);

  await w.apply(copy);
  w.cluster.patch(copy, { metadata: { annotations: { 'hawser.dev/adopt': 'app' } } });
  await w.apply();
  expect(w.runs()).toEqual(['install app', 'upgrade app']);
});
