import { describe, expect, test } from 'vitest';
import { STORAGE_CLASSES } from '../../../src/providers/armada/resources.ts';
import { annotated, chart, deployment, object, openArmada, withMetadata } from './support.ts';

const database = object('example.com/v1', 'Database', 'main', { spec: { size: 1 } });
const claim = object('v1', 'PersistentVolumeClaim', 'data', { spec: { storageClassName: 'disks' } });
const having = (conditions) => ({
  conditions: Object.entries(conditions).map(([type, status]) => ({ type, status, message: 'hunter2' })),
});

async function installed(extra, status, spec = {}) {
  const w = await openArmada();
  const { apiVersion, kind } = extra;
  w.cluster.install({ apiVersion, kind, plural: `${kind.toLowerCase()}s` }, STORAGE_CLASSES);
  await w.apply(chart('app', { values: { extra: [extra] }, ...spec }));
  w.cluster.setStatus(extra, status);
  await w.ready('app');
  return { ...w, state: () => w.says(chart('app')) };
}

test.each([
  [{}, 'deployed'],
  [{ conditions: 'none' }, 'deployed'],
  [having({ Ready: 'True', Degraded: 'True' }), 'deployed'],
  [having({ Ready: 'Unknown' }), 'running WaitingForWorkloads: Database main is not ready'],
  [having({ Reconciling: 'True' }), 'running WaitingForWorkloads: Database main is being reconciled'],
  [having({ Stalled: 'True' }), 'error WorkloadFailed: Database main is stalled'],
  [{ ...having({ Stalled: 'True' }), observedGeneration: 0 }, 'has not been seen by its controller'],
])('a custom resource with the status %j', async (status, words) => {
  const state = (await installed(database, status)).state();
  expect(state).toContain(words);
  expect(state).not.toContain('hunter2');
});

test('a kind can be passed over', async () => {
  const w = await installed(database, having({ Ready: 'False' }), {
    wait: { native: { skip_kinds: ['Database'] } },
  });
  expect(w.state()).toContain('deployed');
});

test('a volume claim is waited for, but not while it waits for its first consumer', async () => {
  const w = await installed(claim, { phase: 'Pending' });
  const after = async (change) => {
    change();
    await w.bed.advance();
    return w.state();
  };
  expect(w.state()).toContain('PersistentVolumeClaim data is not bound');
  const disks = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'disks' } };
  expect(
    await after(() => w.cluster.apply({ ...disks, volumeBindingMode: 'WaitForFirstConsumer' })),
  ).toContain('deployed');
  const annotations = { 'volume.kubernetes.io/selected-node': 'one' };
  expect(await after(() => w.cluster.patch(claim, { metadata: { annotations } }))).toContain('is not bound');
  expect(await after(() => w.cluster.setStatus(claim, { phase: 'Bound' }))).toContain('deployed');
});

describe('hawser.dev/ignore-drift', () => {
  const settings = (data, globs) => ({
    ...annotated(object('v1', 'ConfigMap', 'settings'), 'ignore-drift', globs),
    data,
  });

  test('on the chart keeps what has drifted through an upgrade, and lets the rest change', async () => {
    const w = await openArmada();
    const app = (image) => annotated(chart('app', { values: { image } }), 'ignore-drift', 'Deployment/*');
    await w.apply(app('web:1'));
    w.cluster.patch(deployment('app'), { spec: { replicas: 9 } });
    await w.apply(app('web:2'));
    expect(w.cluster.get(deployment('app')).spec).toMatchObject({
      replicas: 9,
      template: { spec: { containers: [{ image: 'web:2' }] } },
    });
  });

  test('counts on an object as the chart renders it, and not as someone has edited it', async () => {
    const w = await openArmada();
    const app = (image) =>
      chart('app', { values: { image, extra: [settings({ tuned: 'a', fixed: 'a' }, 'data.tuned')] } });
    await w.apply(app('web:1'));
    await w.ready('app');
    const live = settings();
    w.cluster.patch(
      live,
      withMetadata({ data: { tuned: 'b', fixed: 'b' } }, { annotations: { 'hawser.dev/ignore-drift': '*' } }),
    );
    await w.bed.advance();
    await w.bed.advance();
    expect([w.cluster.get(live).data, w.status(app()).drift]).toEqual([
      { tuned: 'b', fixed: 'a' },
      undefined,
    ]);
    await w.apply(app('web:2'));
    expect([w.cluster.get(live).data, w.runs()]).toEqual([
      { tuned: 'b', fixed: 'a' },
      ['install app', 'upgrade app'],
    ]);
  });
});
