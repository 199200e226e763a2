import { describe, expect, test } from 'vitest';
import {
  annotated,
  chart,
  deployment,
  fate,
  group,
  installed,
  manifest,
  member,
  openArmada,
  PARKED,
} from './support.ts';

const RELEASE = 'The release "app" in namespace "shop"';

describe('a release', () => {
  test('that its chart made is uninstalled, and was never taken over', async () => {
    const w = await installed(annotated(chart('app'), 'adopt', 'app'));
    await w.remove(chart('app'));
    expect(fate(w, chart('app'))).toEqual([`Deleted: ${RELEASE} is uninstalled`]);
  });

  test('that is retained is left, with an event', async () => {
    const w = await installed(annotated(chart('app'), 'deletion-policy', 'retain'));
    await w.remove(chart('app'));
    expect([w.runs(), fate(w, chart('app'))]).toEqual([
      ['install app'],
      [`Retained: ${RELEASE} is left as it is, since the deletion policy is retain`],
    ]);
  });

  test.each(['guarded', 'delete'])('that a chart merely found is left under %s', async (policy) => {
    const w = await installed();
    const finder = annotated(chart('finder', { release: 'app' }), 'deletion-policy', policy);
    await w.apply(finder);
    await w.remove(finder);
    expect([w.runs(), fate(w, finder)]).toEqual([
      ['install app'],
      [`Retained: ${RELEASE} is left as it is, since it belongs to someone else`],
    ]);
  });

  test('that a chart was told to adopt is taken over once, and goes with it', async () => {
    const w = await installed();
    const heir = annotated(chart('heir', { release: 'app' }), 'adopt', 'app');
    await w.apply(heir);
    await w.bed.advance(130_000);
    await w.remove(chart('app'), heir);
    expect(fate(w, heir)).toEqual([
      `TakenOver: ${RELEASE} already exists, and this object now manages it`,
      `Deleted: ${RELEASE} is uninstalled`,
    ]);
  });

  test('says so when it takes over objects that had no release', async () => {
    const w = await openArmada();
    await w.apply(deployment('app'));
    await w.apply(annotated(chart('app'), 'adopt', 'app'));
    expect(fate(w, chart('app'))).toEqual([expect.stringMatching(/^TakenOver/)]);
  });
});

describe("a list's deletion policy", () => {
  async function site(policy, settings, own = (one) => one) {
    const w = await openArmada(settings);
    const objects = [
      annotated(manifest('site', ['all']), 'deletion-policy', policy),
      group('all', ['a', 'b'], PARKED),
      member('a'),
      own(member('b')),
    ];
    await w.apply(...objects);
    await w.ready('a', 'b');
    await w.bed.advance(5000);
    w.helm.runs.length = 0;
    return { w, objects };
  }

  test.each([
    ['lists first', (objects) => objects],
    ['charts first', (objects) => objects.toReversed()],
  ])('of retain keeps the releases through a prune, %s', async (_, order) => {
    const { w, objects } = await site('retain');
    for (const object of order(objects)) await w.bed.delete(object);
    await w.bed.advance(20_000);
    expect([w.runs(), objects.filter((one) => w.cluster.find(one))]).toEqual([[], []]);
    expect(fate(w, member('a'))).toEqual([
      expect.stringContaining('its group or manifest shop/all is set to retain'),
    ]);
  });

  test("gives way to a member's own", async () => {
    const { w, objects } = await site('retain', {}, (one) => annotated(one, 'deletion-policy', 'guarded'));
    await w.remove(...objects);
    expect(w.runs()).toEqual(['uninstall b']);
  });

  test('of retain ends with the list', async () => {
    const { w, objects } = await site('retain');
    await w.remove(objects[0]);
    await w.remove(objects[1]);
    expect(w.runs()).toEqual(['uninstall b', 'uninstall a']);
  });

  test('of delete reaches its members where the default is retain', async () => {
    const { w, objects } = await site('delete', { 'default-deletion-policy': 'retain' });
    await w.remove(objects[0]);
    expect(w.runs()).toEqual(['uninstall b', 'uninstall a']);
  });
});
