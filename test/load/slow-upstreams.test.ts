import { describe, expect, it } from 'vitest';
import { SimulatedBroker } from '../../src/sandbox/rabbitmq/broker.ts';
import { KUBERNETES_ORIGIN } from '../../src/sandbox/test-bed.ts';
import { annotated, manifest, named, secret } from '../providers/rabbitmq/manifests.ts';
import { ADDRESS, setUp } from '../providers/rabbitmq/setup.ts';
import { startHost } from './host.ts';

// All times are the manual clock's.

const range = (count) => [...Array(count).keys()];
const taking = (origin, milliseconds) => (request) => (request.origin === origin ? milliseconds : 0);
const through = (name) => ({ rabbitmqClusterReference: { connectionSecret: { name } } });
const login = (name, uri) => secret(name, { uri, username: 'guest', password: 'guest' });

const classic = named('Queue', 'orders');
const binding = manifest('Binding', 'b', {
  source: 'amq.direct',
  destination: 'amq.topic',
  destinationType: 'exchange',
  routingKey: 'k',
});

describe.each([
  ['the broker', ADDRESS, 4500],
  ['the API server', KUBERNETES_ORIGIN, 2500],
])('when each request to %s is slow', (_, origin, latency) => {
  it.each([
    ['a classic queue', classic, 'queues/%2F/orders'],
    ['a quorum queue', named('Queue', 'orders', { type: 'quorum' }), 'queues/%2F/orders'],
    ['a binding', binding, 'bindings/%2F/e/amq.direct/e/amq.topic'],
    ['a vhost', named('Vhost', 'shop'), 'vhosts/shop'],
  ])('%s is made and deleted, each within a minute', async (__, object, path) => {
    const { bed, state, read } = setUp();
    const host = startHost(bed, taking(origin, latency));
    bed.cluster.apply(object);
    expect(await host.runUntil(() => state(object) === 'Ready')).toBeLessThan(60);
    const found = () => [read(path) ?? []].flat();
    expect(found()).toHaveLength(1);
    bed.cluster.delete(object);
    expect(await host.runUntil(() => state(object) === 'Gone')).toBeLessThan(60);
    expect(found()).toEqual([]);
    expect(host.longestCall).toBeLessThanOrEqual(8100);
  });

  it('two replicas in turn make a generated user and delete it', async () => {
    const { bed, state, statusOf, read } = setUp();
    const host = startHost(bed, taking(origin, latency), [bed.replica(), bed.replica()]);
    const user = manifest('User', 'app');
    bed.cluster.apply(user);
    expect(await host.runUntil(() => state(user) === 'Ready')).toBeLessThan(120);
    expect(read('users').map(({ name }) => name)).toEqual(expect.arrayContaining([statusOf(user).username]));
    expect(read('users')).toHaveLength(2);
    bed.cluster.delete(user);
    expect(await host.runUntil(() => state(user) === 'Gone')).toBeLessThan(120);
    expect(read('users')).toHaveLength(1);
  });
});

describe('a check that has outlived its call', () => {
  it('deletes nothing once retain is set', async () => {
    const { bed, state, read } = setUp();
    await bed.apply(classic);
    const host = startHost(bed, taking(ADDRESS, 4500));
    bed.cluster.delete(classic);
    await host.runUntil(() => false, 10);
    bed.cluster.patch(classic, { metadata: annotated(classic, 'deletion-policy', 'retain').metadata });
    expect(await host.runUntil(() => state(classic) === 'Gone')).toBeLessThan(60);
    expect(read('queues/%2F/orders')).toBeDefined();
  });

  it('makes nothing for an object that has gone meanwhile', async () => {
    const { bed, writes } = setUp();
    const host = startHost(bed, taking(ADDRESS, 4500));
    bed.cluster.apply(binding);
    await host.runUntil(() => false, 10);
    bed.cluster.patch(binding, { metadata: { finalizers: [] } });
    bed.cluster.delete(binding);
    await host.runUntil(() => false, 30);
    expect(writes()).toEqual([]);
  });

  it('asks the upstream nothing more once its object is deleted', async () => {
    const { bed, state } = setUp();
    const paths = [];
    const host = startHost(bed, (request) => {
      if (request.origin === ADDRESS) paths.push(request.path);
      return taking(ADDRESS, 4500)(request);
    });
    bed.cluster.apply(binding);
    await host.runUntil(() => false, 8.5);
    bed.cluster.delete(binding);
    expect(await host.runUntil(() => state(binding) === 'Gone')).toBeLessThan(60);
    expect(paths.filter((path) => path.includes('/exchanges/'))).toHaveLength(1);
  });

  it('does not answer for a spec that was edited meanwhile', async () => {
    const { bed, state, read } = setUp();
    const host = startHost(bed, taking(ADDRESS, 4500));
    const policy = (length) => named('Policy', 'cap', { pattern: '.', definition: { 'max-length': length } });
    bed.cluster.apply(policy(1));
    await host.runUntil(() => false, 12);
    bed.cluster.apply(policy(2));
    expect(await host.runUntil(() => state(policy(2)) === 'Ready')).toBeLessThan(60);
    expect(read('policies/%2F/cap').definition).toEqual({ 'max-length': 2 });
  });
});

it.each([
  ['one slow broker', () => 'http://slow'],
  ['a slow address each', (id) => `http://slow-${id}`],
])('200 queues on %s keep no other waiting, and become Ready', { timeout: 120_000 }, async (_, addressOf) => {
  const { bed, state } = setUp();
  const slowBroker = new SimulatedBroker({ now: bed.clock.now });
  const host = startHost(bed, ({ origin }) => (origin.startsWith('http://slow') ? 4500 : 0));
  const crowd = range(200).map((id) => {
    bed.upstreams[addressOf(id)] = slowBroker;
    bed.cluster.apply(login(`slow-${id}`, addressOf(id)));
    return bed.cluster.apply(named('Queue', `a-${id}`, through(`slow-${id}`)));
  });
  await host.runUntil(() => false, 0);
  bed.cluster.apply(classic);
  expect(await host.runUntil(() => state(classic) === 'Ready', 20)).toBeLessThan(5);
  expect(await host.runUntil(() => crowd.every((one) => state(one) === 'Ready'))).toBeLessThan(120);
});

it('a path of a gateway that never answers does not fail another', async () => {
  const { bed, broker, state } = setUp();
  bed.upstreams['http://gateway'] = {
    handle: (request) => broker.handle({ ...request, path: request.path.replace('/live', '') }),
  };
  const host = startHost(bed, ({ path }) => (path.startsWith('/dead') ? Infinity : 0));
  for (const name of ['live', 'dead']) bed.cluster.apply(login(name, `http://gateway/${name}`));
  const dead = range(8).map((id) => bed.cluster.apply(named('Queue', `q-${id}`, through('dead'))));
  await host.runUntil(() => dead.every((one) => state(one).includes('did not answer in time')));
  const live = bed.cluster.apply(named('Queue', 'orders', through('live')));
  await host.runUntil(() => state(live) !== 'Unchecked');
  expect(await host.runUntil(() => state(live) !== 'Ready', 130)).toBe(Infinity);
});
