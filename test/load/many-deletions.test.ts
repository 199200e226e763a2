import { expect, it } from 'vitest';
import { named } from '../providers/rabbitmq/manifests.ts';
import { ADDRESS, CONNECTION, setUp } from '../providers/rabbitmq/setup.ts';
import { startHost } from './host.ts';

// All times are the manual clock's.

const queues = (count, spec) => [...Array(count).keys()].map((id) => named('Queue', `q-${id}`, spec));
const isVhostsList = ({ path }) => path.startsWith('/api/queues/%2F?');

it("a crowd of deletions leaves workers for a new queue, and for another namespace's deletion", async () => {
  const { bed, state } = setUp();
  const [crowd, theirs] = [queues(200), named('Queue', 'theirs', {}, { namespace: 'shop' })];
  await bed.apply({ ...CONNECTION, metadata: { name: 'rabbitmq', namespace: 'shop' } }, theirs, ...crowd);
  const host = startHost(bed, () => 50);
  for (const object of crowd) bed.cluster.delete(object);
  await host.runUntil(() => false, 0);
  bed.cluster.delete(theirs);
  const fresh = bed.cluster.apply(named('Queue', 'fresh'));
  expect(await host.runUntil(() => state(fresh) === 'Ready' && state(theirs) === 'Gone')).toBeLessThan(2);
  expect(await host.runUntil(() => crowd.every((one) => state(one) === 'Gone'))).toBeLessThan(30);
  expect(host.calls).toBeLessThan(4 * crowd.length);
});

it("a deletion asks the API server's cache for duplicates, as of its own version at least", async () => {
  const { bed } = setUp();
  const [queue] = queues(1);
  await bed.apply(queue);
  bed.cluster.delete(queue);
  const { resourceVersion } = bed.cluster.get(queue).metadata;
  await bed.settle();
  expect(bed.api.requests.filter((line) => line.includes('/queues?'))).toEqual([
    expect.stringContaining(`resourceVersion=${resourceVersion}&resourceVersionMatch=NotOlderThan`),
  ]);
});

it('the deletions of many quorum queues share their lists', { timeout: 120_000 }, async () => {
  const { bed, state, read } = setUp();
  await bed.apply(...queues(250, { type: 'quorum' }));
  await bed.advance(10_000);
  let lists = 0;
  const host = startHost(bed, (request) => {
    if (isVhostsList(request)) lists++;
    return request.origin === ADDRESS ? 50 : 0;
  });
  const doomed = queues(150);
  for (const object of doomed) bed.cluster.delete(object);
  expect(await host.runUntil(() => doomed.every((one) => state(one) === 'Gone'))).toBeLessThan(60);
  expect(read('queues/%2F')).toHaveLength(100);
  expect(lists).toBeLessThan(doomed.length / 2);
});

it('the list that ends a wait is never one from before its end', async () => {
  const { bed, broker, state } = setUp();
  for (let id = 0; id < 100; id++) broker.api('PUT', `queues/%2F/other-${id}`, { durable: true });
  const [first, second] = queues(2, { type: 'quorum' });
  await bed.apply(first, second);
  await bed.advance(10_000);
  await bed.delete(first);
  await bed.advance(9900);
  await bed.delete(second);
  const seen = [];
  bed.intercept = (request, deliver) => (seen.push(request), deliver());
  await bed.advance(100);
  expect([state(first), seen.filter(isVhostsList).length]).toEqual(['Gone', 1]);
});
