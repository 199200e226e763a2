import { expect, it } from 'vitest';
import { manifest, named } from '../providers/rabbitmq/manifests.ts';
import { ADDRESS, CONNECTION, crd, namespace, setUp } from '../providers/rabbitmq/setup.ts';
import { startHost } from './host.ts';

// All times are the manual clock's.

const queues = (count, spec) => [...Array(count).keys()].map((id) => named('Queue', `q-${id}`, spec));
const isVhostsList = ({ path }) => path.startsWith('/api/queues/%2F?') && path.includes('messages');

it(
  "a crowd of deletions leaves workers for a new queue, and for another namespace's deletion",
  { timeout: 120_000 },
  async () => {
    const { bed, state } = setUp();
    const [crowd, theirs] = [queues(400), named('Queue', 'theirs', {}, { namespace: 'shop' })];
    await bed.apply({ ...CONNECTION, metadata: { name: 'rabbitmq', namespace: 'shop' } }, theirs, ...crowd);
    const host = startHost(bed, () => 100);
    for (const object of crowd) bed.cluster.delete(object);
    await host.runUntil(() => false, 0);
    bed.cluster.delete(theirs);
    const fresh = bed.cluster.apply(named('Queue', 'fresh'));
    expect(await host.runUntil(() => state(fresh) === 'Ready' && state(theirs) === 'Gone')).toBeLessThan(12);
    expect(await host.runUntil(() => crowd.every((one) => state(one) === 'Gone'))).toBeLessThan(40);
    expect(host.calls).toBeLessThan(4 * crowd.length);
  },
);

it('a crowd of deletions goes as fast as the broker lets it, and shares what all of them ask', async () => {
  const { bed, state } = setUp();
  const crowd = queues(120);
  await bed.apply(...crowd);
  const asked = [];
  const host = startHost(bed, ({ method, path }) => {
    asked.push(path);
    return method === 'DELETE' ? 40 : 1;
  });
  for (const object of crowd) bed.cluster.delete(object);
  expect(await host.runUntil(() => crowd.every((one) => state(one) === 'Gone'))).toBeLessThan(3);
  expect(host.calls).toBe(crowd.length);
  for (const shared of [/customresourcedefinitions/, /namespaces\/default$/, /whoami/, /nodes/, /parameters/])
    expect(asked.filter((path) => shared.test(path)).length, String(shared)).toBeLessThan(crowd.length / 2);
});

it.each([
  ['CRD', crd('queues')],
  ['namespace', namespace('default')],
])('a deletion never goes by a read of its %s that began before it', async (_, doomed) => {
  const { bed, state, read } = setUp();
  const [first, second] = queues(2);
  await bed.apply(first, second);
  const host = startHost(bed, () => 0);
  let answer;
  const answered = new Promise((resolve) => (answer = resolve));
  let isRead = false;
  bed.intercept = async ({ path }, deliver) => {
    const reply = await deliver();
    if (!path.endsWith(`/${doomed.metadata.name}`)) return reply;
    isRead = true;
    return answered.then(() => reply);
  };
  bed.cluster.delete(first);
  await host.runUntil(() => isRead);
  bed.cluster.apply({ ...doomed, metadata: { ...doomed.metadata, finalizers: ['example.com/hold'] } });
  bed.cluster.delete(doomed);
  bed.cluster.delete(second);
  await host.runUntil(() => false, 0.2);
  answer();
  await host.runUntil(() => state(second) === 'Gone', 10);
  expect([state(second), read('queues/%2F/q-1')?.name]).toEqual(['Gone', 'q-1']);
});

it.each([
  ['CRD', crd('queues')],
  ['namespace', namespace('default')],
])(
  'deletions that have waited go by one read of their %s, and a newer deletion does not',
  async (_, doomed) => {
    const { bed, state, read } = setUp();
    const [first, second, third] = queues(3);
    await bed.apply(first, second, third);
    bed.cluster.delete(first);
    bed.cluster.delete(second);
    bed.clock.advance(5000);
    await bed.settle();
    const reads = bed.api.requests.filter((line) => line.endsWith(`/${doomed.metadata.name}`));
    expect([state(first), state(second), reads.length]).toEqual(['Gone', 'Gone', 1]);

    bed.cluster.apply({ ...doomed, metadata: { ...doomed.metadata, finalizers: ['example.com/hold'] } });
    await bed.delete(doomed, third);
    expect([state(third), read('queues/%2F/q-2')?.name]).toEqual(['Gone', 'q-2']);
  },
);

it.each(['user', 'userReference'])(
  "a Permission's deletion lists none of the others in its vhost, if all are by %s",
  async (field) => {
    const { bed, state, converge, read } = setUp();
    const users = ['a', 'b', 'c'].map((name) => manifest('User', name));
    await converge(...users);
    const permissions = users.map((user) => {
      const grantee = {
        user: bed.cluster.get(user).status.username,
        userReference: { name: user.metadata.name },
      };
      return manifest('Permission', user.metadata.name, {
        vhost: '/',
        permissions: {},
        [field]: grantee[field],
      });
    });
    await converge(...permissions);
    const listed = [];
    bed.intercept = async ({ path }, deliver) => {
      const reply = await deliver();
      if (path.includes('/permissions?')) listed.push(...JSON.parse(reply.body).items);
      return reply;
    };
    await bed.delete(permissions[0]);
    expect([state(permissions[0]), read('permissions').length]).toEqual(['Gone', 3]);
    expect(listed.map(({ metadata }) => metadata.name)).toEqual(['a']);
  },
);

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
