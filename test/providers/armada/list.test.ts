import { expect, test } from 'vitest';
import { CHARTS } from '../../../src/providers/armada/resources.ts';
import { annotated, chart, openArmada, withMetadata } from './support.ts';

test('lists the releases that charts made, and others only where there are charts', async () => {
  const w = await openArmada();
  const orphan = withMetadata(annotated(chart('orphan'), 'deletion-policy', 'retain'), { namespace: 'old' });
  await w.apply(chart('app'), orphan);
  await w.remove(orphan);
  const byHand = (name, namespace, version, status) => {
    const labels = { owner: 'helm', name, version, status };
    w.cluster.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: `${name}.v${version}`, namespace, labels },
    });
  };
  byHand('manual', 'shop', '1', 'deployed');
  byHand('removed', 'shop', '9', 'superseded');
  byHand('removed', 'shop', '10', 'uninstalled');
  byHand('unrelated', 'elsewhere', '1', 'deployed');

  const kind = w.bed.kinds.find(({ resource }) => resource === CHARTS);
  const found = await w.bed.run(kind.list({ charts: w.cluster.list(CHARTS) }));
  expect(Object.fromEntries(found.map(({ what, notes }) => [what, notes]))).toEqual({
    'release "app" in namespace "shop"': [],
    'release "manual" in namespace "shop"': [],
    'release "orphan" in namespace "old"': [expect.stringContaining('is gone')],
  });
});
