import { describe, expect, it } from 'vitest';
import { CROWD, LIFETIME, MAX_SILENCE } from '../../src/engine/census.ts';
import { BACKLOG, LONE_BACKLOG } from '../../src/engine/workload.ts';
import { annotated, manifest, named } from '../providers/rabbitmq/manifests.ts';
import { CONNECTION, setUp } from '../providers/rabbitmq/setup.ts';
import { startHost } from './host.ts';

const crowd = [...Array(CROWD + 20).keys()].map((id) => named('Queue', `q-${id}`));
const [LAST, NAME] = [crowd.at(-1), crowd.at(-1).metadata.name];
const HEIR = manifest('Queue', 'heir', { name: NAME });

/** All of the crowd are being deleted, and all but ten have gone. */
async function nearlyGone({ before = [], refuse = (_path) => false } = {}) {
  const site = setUp();
  const { bed } = site;
  await bed.apply(...crowd, ...before);
  bed.intercept = async ({ path }, deliver) =>
    refuse(path) ? { status: 403, headers: {}, body: '{"kind":"Status"}' } : deliver();
  for (const object of crowd) bed.cluster.delete(object);
  const waiting = [...crowd];
  async function finalize(count) {
    for (const object of waiting.splice(0, count)) await bed.sync(object);
  }
  await finalize(CROWD + 10);
  bed.api.requests.length = 0;
  return {
    ...site,
    finalize,
    searches: () => bed.api.requests.filter((line) => line.includes('fieldSelector=spec.')).length,
    isKept: () => site.read(`queues/%2F/${NAME}`) !== undefined,
  };
}

describe('a long crowd of deletions', () => {
  it('stops searching for duplicates', async () => {
    const { finalize, searches, isKept, state } = await nearlyGone();
    await finalize(10);
    expect([searches(), state(LAST), isKept()]).toEqual([0, 'Gone', false]);
  });

  it('leaves a queue that another object has named all along', async () => {
    const { finalize, searches, isKept } = await nearlyGone({ before: [HEIR] });
    await finalize(10);
    expect([searches(), isKept()]).toEqual([1, true]);
  });

  it.each([
    ['is new', []],
    ['was edited', [manifest('Queue', 'heir', { name: 'elsewhere' })]],
  ])('leaves a queue that is named by an object that %s', async (_, before) => {
    const { bed, finalize, isKept, state } = await nearlyGone({ before });
    bed.cluster.apply(HEIR);
    await finalize(10);
    expect([state(LAST), isKept()]).toEqual(['Gone', true]);
  });

  it('leaves a queue that a new object has taken up, before the watch has told of that', async () => {
    const { bed, finalize, isKept } = await nearlyGone();
    await finalize(9);
    await bed.sync(bed.cluster.apply(HEIR));
    await finalize(1);
    expect(isKept()).toBe(true);
  });

  it('always searches under the policy delete, which takes messages along', async () => {
    const { bed, finalize, isKept } = await nearlyGone();
    await finalize(9);
    bed.cluster.apply(annotated(LAST, 'deletion-policy', 'delete'));
    bed.cluster.apply(HEIR);
    await finalize(1);
    expect(isKept()).toBe(true);
  });

  it('searches again after a silence', async () => {
    const { bed, finalize, isKept } = await nearlyGone();
    await finalize(9);
    bed.cluster.apply(HEIR);
    bed.clock.advance(MAX_SILENCE);
    await finalize(1);
    expect(isKept()).toBe(true);
  });

  it('goes on searching without the right to watch, and does not ask again', async () => {
    const { bed, finalize, searches, isKept } = await nearlyGone({
      refuse: (path) => path.includes('watch='),
    });
    await finalize(10);
    expect([searches(), isKept()]).toEqual([10, false]);
    expect(bed.api.requests.filter((line) => line.includes('watch='))).toEqual([]);
  });

  it('is forgotten after a while', async () => {
    const { bed, finalize, searches } = await nearlyGone();
    bed.clock.advance(LIFETIME + 1);
    await finalize(10);
    expect(searches()).toBe(10);
  });
});

describe("a crowd of deletions that fills Metacontroller's queue", { timeout: 120_000 }, () => {
  const many = [...Array(600).keys()].map((id) => named('Queue', `q-${id}`));
  const [theirs, ours] = [named('Queue', 'theirs', {}, { namespace: 'shop' }), named('Queue', 'ours')];

  /** They have waited longer than they may keep others waiting, and need twelve seconds more. */
  async function underWay({ waited = 0 } = {}) {
    const { bed, state } = setUp();
    await bed.apply(
      { ...CONNECTION, metadata: { name: 'rabbitmq', namespace: 'shop' } },
      theirs,
      ours,
      ...many,
    );
    for (const object of many) bed.cluster.delete(object);
    bed.clock.advance(waited);
    const host = startHost(bed, ({ method }) => (method === 'DELETE' ? 700 : 0));
    await host.runUntil(() => false, BACKLOG / 1000 + 1);
    return { bed, state, host };
  }

  it('takes one call for each, while nobody else waits', async () => {
    const { state, host } = await underWay();
    expect(await host.runUntil(() => many.every((one) => state(one) === 'Gone'))).toBeGreaterThan(10);
    expect(host.calls).toBe(many.length + 2);
  });

  it.each([
    ['a new queue', (cluster) => cluster.apply(named('Queue', 'fresh')), 'Ready'],
    ["another namespace's deletion", (cluster) => (cluster.delete(theirs), theirs), 'Gone'],
  ])('makes way for %s', async (_, arrive, outcome) => {
    const { bed, state, host } = await underWay();
    const object = arrive(bed.cluster);
    expect(await host.runUntil(() => state(object) === outcome)).toBeLessThan(4);
  });

  it('makes way for a check that an annotation asks for', async () => {
    const { bed, host } = await underWay();
    bed.cluster.apply(annotated(ours, 'reconcile-requested-at', 'now'));
    const isHandled = () => bed.cluster.get(ours).status.lastHandledReconcileAt === 'now';
    expect(await host.runUntil(isHandled)).toBeLessThan(4);
  });

  it('makes way in the end for periodic checks, which no watch shows', async () => {
    const { host } = await underWay({ waited: LONE_BACKLOG });
    await host.runUntil(() => false, 5);
    const before = host.calls;
    await host.runUntil(() => false, 2);
    // Twenty workers that each stay with a deletion make sixty calls in that time.
    expect(host.calls - before).toBeGreaterThan(100);
  });
});
