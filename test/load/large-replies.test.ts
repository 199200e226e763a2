import { describe, expect, it } from 'vitest';
import { brief } from '../../src/providers/rabbitmq/api.ts';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { compare } from '../../src/sdk/fields.ts';
import { manifest, named, secret } from '../providers/rabbitmq/manifests.ts';
import { ADDRESS, CONNECTION, setUp } from '../providers/rabbitmq/setup.ts';
import { startHost } from './host.ts';

const MIB = 2 ** 20;
const range = (count) => [...Array(count).keys()];
const members = (count) => Object.fromEntries(range(count).map((id) => [`k${id}`, 0]));

const queue = named('Queue', 'orders');
const binding = (name, metadata = {}) =>
  manifest('Binding', name, { source: 'a', destination: 'b', routingKey: '7' }, metadata);
const bindings = (count) =>
  range(count).map((id) => ({
    source: 'a',
    vhost: '/',
    destination: 'b',
    destination_type: 'exchange',
    routing_key: String(id),
    arguments: {},
    properties_key: String(id),
  }));

describe.each([
  ['1 MiB', queue, () => jsonReply(200, { auto_delete: false, padding: 'x'.repeat(MIB) })],
  ['1 MiB', queue, () => jsonReply(404, { error: 'Object Not Found', reason: 'x '.repeat(MIB) })],
  ['20,000 values', queue, () => jsonReply(200, { auto_delete: false, arguments: members(20_000) })],
  ['4 MiB', binding('b'), () => jsonReply(200, ['x'.repeat(4 * MIB)])],
  ['200,000 values', binding('b'), () => jsonReply(200, range(200_001))],
])('a reply past the limit of %s', (limit, object, reply) => {
  it('is refused by name, and is neither "in sync" nor "absent"', async () => {
    const { bed, state, inherit } = setUp();
    const methods = new Set();
    const answer = reply();
    bed.upstreams[ADDRESS] = { handle: ({ method }) => (methods.add(method), answer) };
    inherit(object);
    await bed.settle();
    expect(state(object)).toContain(`the limit of ${limit}`);
    await bed.delete(object);
    expect(state(object)).toContain(`the limit of ${limit}`);
    expect([...methods]).toEqual(['GET']);
  });
});

it('a list of 10,000 bindings is read', async () => {
  const { bed, state } = setUp();
  bed.upstreams[ADDRESS] = { handle: () => jsonReply(200, bindings(10_000)) };
  await bed.apply(binding('b'));
  expect(state(binding('b'))).toBe('Ready');
});

it("a namespace's large replies take turns, and leave room for another's", async () => {
  const { bed, state } = setUp();
  const [huge, usual] = [
    jsonReply(
      200,
      range(199_000).map((id) => 1e9 + id),
    ),
    jsonReply(200, bindings(10_000)),
  ];
  bed.upstreams[ADDRESS] = { handle: () => usual };
  let held = 0;
  bed.upstreams['http://hog'] = { handle: () => huge };
  // What follows the list is slow, so the check keeps its room.
  const host = startHost(bed, ({ origin, path }) => {
    if (origin !== 'http://hog' || path.includes('/bindings/')) return 0;
    held++;
    return 4000;
  });
  bed.cluster.apply(
    secret('rabbitmq', { ...CONNECTION.stringData, uri: 'http://hog' }, { namespace: 'hog' }),
  );
  const hogs = range(2).map((id) => bed.cluster.apply(binding(`b-${id}`, { namespace: 'hog' })));
  await host.runUntil(() => false, 0.2);
  bed.cluster.apply(binding('b'));
  expect(await host.runUntil(() => state(binding('b')) === 'Ready')).toBeLessThan(0.5);
  expect(held).toBe(1);
  expect(await host.runUntil(() => hogs.every((one) => state(one) !== 'Unchecked'), 20)).toBeLessThan(20);
});

it('a long key is not repeated for each member below it', () => {
  const fields = compare('spec', {}, { ['k'.repeat(1000)]: members(1000) });
  expect(fields.map(({ matches }) => matches)).toEqual([false]);
});

it('a reason is cut between words before it is tidied', () => {
  expect(brief(`refused${' '.repeat(2035)}a-password ${'x '.repeat(1000)}`)).toBe('refused …');
});
