import { describe, expect, it } from 'vitest';
import { annotated, manifest, named, TAKE_ALL } from '../manifests.ts';
import { setUp } from '../setup.ts';

const vhost = named('Vhost', 'shop');
const inShop = (kind, name, spec) => named(kind, name, { vhost: 'shop', ...spec });
const queue = (spec) => inShop('Queue', 'q', spec);
const exchange = inShop('Exchange', 'e');
const policy = inShop('Policy', 'p', { pattern: 'x', definition: { expires: 5 } });
const under = (name, object) => annotated(object, 'deletion-policy', name);

async function withShop(...objects) {
  const test = setUp();
  await test.converge(vhost, ...objects);
  await test.bed.advance();
  return {
    ...test,
    hasShop: () => test.read('vhosts/shop') !== undefined,
    remove: async (...refs) => {
      await test.bed.delete(...refs);
      await test.bed.advance();
    },
  };
}

describe.each(['guarded', 'delete'])('a Vhost under %s', (mine) => {
  it.each([
    ['is retained', queue({ deletionPolicy: 'retain' })],
    ['is retained', under('retain', exchange)],
    ['is retained', under('retain', policy)],
    ['is guarded', under('delete', queue({ deleteIfUnused: true }))],
    ['is not being deleted', queue()],
  ])('waits for an object that %s (%#), and ends after it', async (why, object) => {
    const { state, remove, hasShop, reasons } = await withShop(under(mine, vhost), object);
    await remove(vhost);
    expect(state(vhost)).toContain(`${object.kind} default/${object.metadata.name}, which ${why}`);
    await remove(object);
    expect([state(vhost), state(object)]).toEqual(['Gone', 'Gone']);
    expect([hasShop(), ...reasons(vhost)]).toEqual(
      why === 'is retained' ? [true, 'LeftOnBroker'] : [false, 'Deleted'],
    );
  });

  it.each([
    ['is retained', 'deletion-policy', 'retian'],
    ['is paused', 'paused', 'true'],
  ])('waits for a Queue that is being deleted and %s', async (why, key, value) => {
    const { bed, state, remove, read } = await withShop(under(mine, vhost), queue());
    await bed.apply(annotated(queue(), key, value));
    await remove(queue(), vhost);
    expect(state(vhost)).toContain(`Queue default/q, which ${why}`);
    expect(read('queues/shop/q')).toBeDefined();
  });

  it.each(['classic', 'quorum', 'stream'])(
    'waits while the %s queue of a deleted Queue holds messages',
    async (type) => {
      const { bed, state, remove, publish, hasShop } = await withShop(under(mine, vhost), queue({ type }));
      publish('q', 'shop');
      await remove(vhost, queue());
      expect(state(vhost)).toMatch(/^DeletionHeld: The queue "q" in vhost "shop" holds messages/);
      bed.cluster.patch(queue(), under('delete', { metadata: {} }));
      await bed.advance();
      expect([state(vhost), state(queue()), hasShop()]).toEqual(['Gone', 'Gone', false]);
    },
  );
});

describe('a Vhost', () => {
  it.each(['classic', 'quorum'])(
    'waits for a %s queue that has no object, until it is drained',
    async (type) => {
      const { bed, broker, state, remove, publish, hasShop } = await withShop();
      broker.api('PUT', 'queues/shop/theirs', { durable: true, arguments: { 'x-queue-type': type } });
      publish('theirs', 'shop');
      await remove(vhost);
      expect(state(vhost)).toMatch(
        /^DeletionHeld: The queue "theirs" in vhost "shop" holds messages.*=delete$/,
      );
      expect(broker.api('POST', 'queues/shop/theirs/get', TAKE_ALL).body).toHaveLength(1);
      await bed.advance();
      expect([state(vhost), hasShop()]).toEqual(['Gone', false]);
    },
  );

  it('that has waited long still gives the counters time once nothing else holds it', async () => {
    const { state, remove, publish } = await withShop(queue({ type: 'quorum' }));
    await remove(vhost);
    publish('q', 'shop');
    await remove(queue());
    expect(state(vhost)).toMatch(/holds messages/);
  });

  it('waits for the consumer of an empty queue', async () => {
    const { broker, state, remove } = await withShop();
    broker.api('PUT', 'queues/shop/theirs', { durable: true });
    broker.attach('shop', 'theirs', { consumers: 1 });
    await remove(vhost);
    expect(state(vhost)).toMatch(/"theirs" .* has consumers/);
  });

  it('waits for any object in it, unless it is told to delete', async () => {
    const { bed, broker, state, remove, publish, hasShop } = await withShop(exchange);
    broker.api('PUT', 'queues/shop/theirs', { durable: true });
    publish('theirs', 'shop');
    await remove(vhost);
    expect(state(vhost)).toContain('Exchange default/e, which is not being deleted');
    bed.cluster.patch(vhost, under('delete', { metadata: {} }));
    await bed.settle();
    expect([state(vhost), hasShop()]).toEqual(['Gone', false]);
  });

  it('under delete still spares the messages of a Queue that is not being deleted', async () => {
    const { state, remove, publish } = await withShop(under('delete', vhost), under('delete', queue()));
    publish('q', 'shop');
    await remove(vhost);
    expect(state(vhost)).toMatch(/holds messages.*Queue default\/q/);
  });

  it('does not wait for an object that goes with its owner', async () => {
    const user = manifest('User', 'app');
    const grant = manifest('Permission', 'app', {
      vhost: 'shop',
      userReference: { name: 'app' },
      permissions: {},
    });
    const { bed, state, remove } = await withShop(user, grant);
    bed.cluster.patch(user, annotated({ metadata: {} }, 'paused', 'true'));
    await remove(vhost);
    expect(state(vhost)).toContain('Permission default/app');
    await remove(user);
    expect([state(vhost), state(user)]).toEqual(['Gone', expect.stringMatching(/^Paused/)]);
  });

  it('spares a retained queue whose object went first, until that is removed from the broker', async () => {
    const retained = queue({ deletionPolicy: 'retain' });
    const { bed, broker, remove, hasShop, reasons } = await withShop(retained);
    await remove(queue());
    await remove(vhost);
    expect([hasShop(), ...reasons(vhost)]).toEqual([true, 'LeftOnBroker']);

    await bed.apply(vhost, retained);
    await remove(queue());
    broker.api('DELETE', 'queues/shop/q');
    await remove(vhost);
    expect(hasShop()).toBe(false);
  });

  it('that is renamed passes on what was retained in it', async () => {
    const renamed = { ...vhost, metadata: { name: 'renamed' } };
    const { bed, remove, hasShop } = await withShop(under('retain', policy));
    await remove(policy);
    await bed.apply(renamed);
    await remove(vhost);
    await remove(renamed);
    expect(hasShop()).toBe(true);
  });

  it('remembers what was retained in it while it was retained itself', async () => {
    const { bed, remove, hasShop } = await withShop(under('retain', vhost), under('retain', policy));
    await remove(policy);
    bed.cluster.patch(vhost, under(null, { metadata: {} }));
    await remove(vhost);
    expect(hasShop()).toBe(true);
  });

  it('is not kept by an object that was only renamed', async () => {
    const renamed = { ...policy, metadata: { name: 'renamed' } };
    const { remove, hasShop } = await withShop(policy, renamed);
    await remove(policy);
    await remove(renamed, vhost);
    expect(hasShop()).toBe(false);
  });
});

describe('a SuperStream', () => {
  const stream = inShop('SuperStream', 's', { partitions: 2 });
  const names = (read) => read('queues/shop')?.map(({ name }) => name);

  async function held() {
    const test = await withShop(stream);
    test.publish('s-1', 'shop');
    await test.remove(stream, vhost);
    expect(test.state(stream)).toMatch(
      /^DeletionHeld: The queue "s-1" in vhost "shop" holds messages.*=delete; reading/,
    );
    expect([test.state(vhost), names(test.read)]).toEqual([
      expect.stringMatching(/"s-1" .* holds/),
      ['s-0', 's-1'],
    ]);
    return test;
  }

  it.each([
    ['delete', stream, undefined],
    ['delete', named('Queue', 's-partition-1'), undefined],
    ['retain', stream, ['s-0', 's-1']],
  ])(
    'waits while a stream holds messages, and follows a %s that is set meanwhile (%#)',
    async (name, target, left) => {
      const { bed, state, read } = await held();
      bed.cluster.patch(target, under(name, { metadata: {} }));
      await bed.advance();
      expect([state(stream), state(vhost), names(read)]).toEqual(['Gone', 'Gone', left]);
    },
  );

  it('stops waiting when another object names the stream', async () => {
    const { bed, state, read } = await held();
    await bed.apply(inShop('Queue', 's-1', { type: 'stream' }));
    await bed.advance();
    expect([state(stream), names(read)]).toEqual(['Gone', ['s-1']]);
  });
});
