import { describe, expect, it } from 'vitest';
import { QUEUES } from '../../../../src/providers/rabbitmq/resources.ts';
import { annotated, BY_SECRET, conditionOf, manifest, named } from '../manifests.ts';
import { ownedBy, setUp } from '../setup.ts';

const stream = (spec) => named('SuperStream', 's', spec);
const streams = ({ read }) => read('queues').map(({ name, type }) => `${type} ${name}`);

describe('a SuperStream', () => {
  it('is Ready only when its parts are, and names the one that is not', async () => {
    const test = setUp();
    await test.converge(stream({ vhost: 'shop' }));
    expect(test.state(stream())).toBe(
      'WaitingForPart: Waiting for Exchange default/s-exchange: Waiting for vhost "shop"',
    );
    await test.converge(named('Vhost', 'shop'));
    expect(test.state(stream())).toBe('Ready');
    expect(test.statusOf(stream()).partitions).toEqual(['s-0', 's-1', 's-2']);
    expect(test.read('bindings/shop/e/s/q/s-2')).toMatchObject([
      { routing_key: '2', arguments: { 'x-stream-partition-order': 2 } },
    ]);
  });

  it('grows, takes keys that are no valid labels, and is deleted with its streams', async () => {
    const test = setUp();
    await test.converge(stream({ partitions: 1, routingKeys: ['eu'] }));
    await test.converge(stream({ partitions: 2, routingKeys: ['eu', 'us/west'] }));
    expect(streams(test)).toEqual(['stream s-eu', 'stream s-us/west']);
    expect(
      test.bed.cluster
        .list(QUEUES)
        .map(({ metadata }) => metadata.labels['rabbitmq.com/super-stream-routing-key']),
    ).toEqual(['eu', undefined]);
    await test.bed.delete(stream());
    await test.bed.advance();
    expect([streams(test), test.read('exchanges/%2F/s')]).toEqual([[], undefined]);
  });

  it.each([
    [{ partitions: 1, routingKeys: ['a'] }, /^PartitionWouldBeLost: .*"s-b"/],
    [{ partitions: 2, routingKeys: ['b', 'a'] }, /^PartitionWouldBeLost: .*"s-a"/],
    [{ partitions: 3, routingKeys: ['a', 'b'] }, /^InvalidSpec: spec.routingKeys has 2 keys for 3/],
    [{ partitions: 3, routingKeys: ['a', 'b', 'a'] }, /^InvalidSpec: spec.routingKeys has a key twice/],
    [{ partitions: 1e9 }, /^InvalidSpec: .*limit of 1000/],
  ])('edited to %j stalls and keeps its streams, even with no status to go by', async (spec, expected) => {
    const test = setUp();
    await test.converge(stream({ partitions: 2, routingKeys: ['a', 'b'] }));
    test.bed.cluster.setStatus(stream(), {});
    await test.converge(stream(spec));
    expect(test.state(stream())).toMatch(expected);
    expect(streams(test)).toEqual(['stream s-a', 'stream s-b']);
  });

  it('retained at the last moment keeps its streams', async () => {
    const test = setUp();
    await test.converge(stream({ partitions: 1 }));
    test.writes();
    test.bed.cluster.apply(annotated(stream({ partitions: 1 }), 'deletion-policy', 'retain'));
    await test.bed.delete(stream());
    expect([test.state(stream()), ...test.bed.cluster.list(QUEUES), ...test.writes()]).toEqual(['Gone']);
  });

  it('takes over the parts that the topology operator made', async () => {
    const { bed, inherit, converge, state } = setUp();
    const parent = inherit(stream({ partitions: 1 }), { partitions: ['s-0'] });
    const rabbitmqClusterReference = { ...BY_SECRET, namespace: 'default' };
    const part = inherit(
      manifest(
        'Queue',
        's-partition-0',
        { name: 's-0', type: 'stream', durable: true, deletionPolicy: 'retain', rabbitmqClusterReference },
        { labels: { 'rabbitmq.com/super-stream': 's' }, ownerReferences: ownedBy(parent, true) },
      ),
    );
    await converge();
    expect(state(stream())).toBe('Ready');
    const { uid, ownerReferences } = part.metadata;
    expect(bed.cluster.get(part)).toMatchObject({ metadata: { uid, ownerReferences }, spec: part.spec });
  });

  it("leaves someone else's object of a part's name alone", async () => {
    const { bed, converge, state } = setUp();
    const other = named('Queue', 's-partition-0');
    await converge(other, stream());
    expect(state(stream())).toMatch(/^NameTaken: Queue default\/s-partition-0/);
    await bed.delete(stream());
    expect(state(other)).toBe('Ready');
  });

  it('says that spec.name is not used', async () => {
    const { bed, converge } = setUp();
    await converge(stream({ name: 'other', partitions: 1 }));
    expect(conditionOf(bed.cluster.get(stream()), 'Ready').message).toMatch(
      /named "s": spec.name is not used/,
    );
  });
});
