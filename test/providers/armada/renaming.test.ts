import { describe, expect, test } from 'vitest';
import { annotated, chart, fate, installed, object, openArmada, PARKED, withMetadata } from './support.ts';

const RELEASE = 'The release "app" in namespace "shop"';
const DATA = object('v1', 'ConfigMap', 'data');
const named = (name, spec = {}) => chart(name, { release: 'app', values: { extra: [DATA] }, ...spec });
const [OLD, NEW] = [named('old'), named('new')];
const adopting = (paused = 'false') =>
  withMetadata(NEW, { annotations: { 'hawser.dev/adopt': 'app', 'hawser.dev/paused': paused } });

describe('a renamed chart', () => {
  test.each([
    ['waits to be told to adopt', NEW],
    ['is parked', named('new', PARKED)],
    ['has not got round to adopting', adopting('true')],
  ])('leaves its release to one that %s', async (_, heir) => {
    const w = await installed(OLD);
    await w.apply(heir);
    await w.remove(OLD);
    expect(fate(w, OLD)).toEqual([
      `Retained: ${RELEASE} is left as it is, since ArmadaChart shop/new names the same release`,
    ]);
    await w.apply(adopting('false'));
    await w.ready('app');
    expect([w.runs(), w.status(NEW).actual_state]).toEqual([['install app', 'upgrade app'], 'deployed']);
  });

  test('keeps its release when the rename is taken back', async () => {
    const w = await installed(OLD);
    await w.apply(adopting());
    await w.remove(NEW);
    expect(w.runs()).toEqual(['install app', 'upgrade app']);
    await w.bed.advance(130_000);
    expect(w.says(OLD)).toContain('hawser.dev/adopt=app');
  });

  test('is not kept by a release of that name in another namespace', async () => {
    const w = await installed(OLD);
    await w.apply({ ...named('new', PARKED), metadata: { name: 'new', namespace: 'default' } });
    await w.remove(OLD);
    expect(w.runs()).toEqual(['install app', 'uninstall app']);
  });
});

describe('an uninstall that waits for an object to go', () => {
  async function uninstalled() {
    const w = await installed(OLD);
    w.cluster.patch(DATA, { metadata: { finalizers: ['example.com/in-use'] } });
    await w.remove(OLD);
    return w;
  }

  test('holds back the next chart, and is told as a deletion', async () => {
    const w = await uninstalled();
    await w.apply(NEW);
    expect(w.runs()).toEqual(['install app', 'uninstall app']);
    w.cluster.patch(DATA, { metadata: { finalizers: null } });
    await w.bed.advance(60_000);
    expect([w.runs().at(-1), fate(w, OLD)]).toEqual(['install app', [`Deleted: ${RELEASE} is uninstalled`]]);
  });

  test('is not called retained when the chart is let go', async () => {
    const w = await uninstalled();
    await w.apply(annotated(OLD, 'deletion-policy', 'retain'));
    expect([w.cluster.find(OLD), fate(w, OLD)]).toEqual([undefined, []]);
  });
});

test('an install that adopts objects keeps the keys that a workload has filled', async () => {
  const w = await openArmada();
  const blank = object('v1', 'Secret', 'keys', { data: { key: '' } });
  const values = { extra: [blank] };
  await w.apply(chart('old', { values }));
  w.cluster.patch(blank, { data: { key: btoa('filled') } });
  const heir = annotated(chart('new', { values }), 'adopt', 'new');
  await w.bed.advance(2000);
  await w.apply(heir);
  expect(w.cluster.get(blank).data).toEqual({ key: btoa('filled') });
  expect(fate(w, heir)).toEqual([expect.stringMatching(/^TakenOver: The content of release "new"/)]);
});
