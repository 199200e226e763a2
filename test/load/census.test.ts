import { describe, expect, it } from 'vitest';
import { CROWD, MAX_SILENCE } from '../../src/engine/drift/census.ts';
import { BACKLOG } from '../../src/engine/workload.ts';
import { annotated, manifest, named } from '../providers/rabbitmq/manifests.ts';
import { setUp } from '../providers/rabbitmq/setup.ts';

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
  bed.clock.advance(BACKLOG + 1000);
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

  it('goes on searching without the right to watch', async () => {
    const { finalize, searches, isKept } = await nearlyGone({ refuse: (path) => path.includes('watch=') });
    await finalize(10);
    expect([searches(), isKept()]).toEqual([10, false]);
  });
});
