import { describe, expect, it } from 'vitest';
import { SimulatedBroker } from '../../../../src/sandbox/rabbitmq/broker.ts';
import { annotated, edited, named, secret, TAKE_ALL } from '../manifests.ts';
import { CONNECTION, namespace, setUp } from '../setup.ts';

const AT = 'queues/%2F/q';
const queue = (spec, metadata) => named('Queue', 'q', spec, metadata);
const login = (uri, metadata) => secret('rabbitmq', { uri, username: 'guest', password: 'guest' }, metadata);

async function withQueue(object, { messages = 0, age = 60_000, ...options } = {}) {
  const test = setUp(options);
  await test.bed.apply(object);
  await test.bed.advance(age);
  for (let count = 0; count < messages; count++) test.publish('q');
  return { ...test, drain: () => test.broker.api('POST', `${AT}/get`, TAKE_ALL).body };
}

describe.each([
  ['classic', { type: 'classic' }],
  ['quorum', { type: 'quorum' }],
  ['quorum by argument', { arguments: { 'x-queue-type': 'quorum' } }],
  ['stream', { type: 'stream' }],
])('a %s queue', (_name, typed) => {
  describe.each([
    ['by default', () => queue(typed)],
    [
      'by its spec, under delete',
      (flag) => annotated(queue({ ...typed, [flag]: true }), 'deletion-policy', 'delete'),
    ],
  ])('that is guarded %s', (_how, guarded) => {
    it.each([0, 60_000])(
      'and %i ms old survives a message published just before its deletion',
      async (age) => {
        const { bed, state, writes } = await withQueue(guarded('deleteIfEmpty'), { messages: 1, age });
        writes();
        await bed.delete(queue());
        await bed.advance();
        expect(state(queue())).toMatch(
          /^DeletionHeld: The queue "q" in vhost "\/" holds messages\. If this was an accident/,
        );
        // A peek would count as a delivery.
        expect(writes()).toEqual([]);
      },
    );

    it.each([
      ['deleteIfEmpty', 'unacknowledged', /^DeletionHeld: .* holds messages/],
      ['deleteIfUnused', 'consumers', /^DeletionHeld: .* has consumers/],
    ])('waits, as %s does, until its %s are gone', async (flag, counter, expected) => {
      const { bed, broker, state, read, reasons } = await withQueue(guarded(flag));
      broker.attach('/', 'q', { [counter]: 1 });
      await bed.delete(queue());
      await bed.advance();
      expect(state(queue())).toMatch(expected);
      broker.attach('/', 'q', { [counter]: 0 });
      await bed.advance();
      expect([state(queue()), read(AT), reasons(queue())]).toEqual(['Gone', undefined, ['Deleted']]);
    });

    it('does not hold an object whose queue is already gone', async () => {
      const { bed, broker, state } = await withQueue(guarded('deleteIfEmpty'));
      broker.api('DELETE', AT);
      await bed.delete(queue());
      expect(state(queue())).toBe('Gone');
    });
  });

  it('goes with its messages once that is asked for', async () => {
    const { bed, state, read } = await withQueue(queue({ ...typed, deletionPolicy: 'delete' }), {
      messages: 1,
    });
    await bed.delete(queue());
    await bed.advance();
    expect(state(queue())).toMatch(
      typed.type === 'stream' ? /=delete; reading does not empty/ : /drain the queue, or .*=delete$/,
    );
    bed.cluster.patch(queue(), annotated({ metadata: {} }, 'deletion-policy', 'delete'));
    await bed.settle();
    expect([state(queue()), read(AT)]).toEqual(['Gone', undefined]);
  });
});

it('an empty classic queue is deleted at once, and only if the broker finds it empty and unused', async () => {
  const { bed, state, writes } = await withQueue(queue(), { age: 0 });
  writes();
  await bed.delete(queue());
  expect([state(queue()), ...writes()]).toEqual(['Gone', `DELETE ${AT}?if-empty=true&if-unused=true`]);
});

it('a message that comes between the count and the deletion of a classic queue holds it', async () => {
  const { bed, state, publish, reasons, drain } = await withQueue(queue());
  bed.intercept = (request, deliver) => {
    if (request.method === 'DELETE') publish('q');
    return deliver();
  };
  await bed.delete(queue());
  expect([state(queue()), reasons(queue()), drain().length]).toEqual([
    expect.stringMatching(/^DeletionHeld/),
    [],
    1,
  ]);
});

it('the default policy delete deletes a queue with its messages', async () => {
  const settings = { 'default-deletion-policy': 'delete' };
  const { bed, state, read } = await withQueue(queue({ type: 'quorum' }), { messages: 1, settings });
  await bed.delete(queue());
  expect([state(queue()), read(AT)]).toEqual(['Gone', undefined]);
});

it('a Queue says that it took over a queue, and does not take its messages along', async () => {
  const { bed, broker, publish, state, reasons } = setUp();
  broker.api('PUT', AT, { durable: true, arguments: { 'x-queue-type': 'quorum' } });
  publish('q');
  await bed.apply(queue());
  expect(bed.cluster.events(queue())).toMatchObject([
    { reason: 'TakenOver', message: expect.stringContaining('queue "q" in vhost "/"') },
  ]);
  await bed.delete(queue());
  await bed.advance();
  expect(state(queue())).toMatch(/holds messages/);
  bed.cluster.patch(queue(), annotated({ metadata: {} }, 'deletion-policy', 'retain'));
  await bed.settle();
  expect(reasons(queue())).toEqual(['TakenOver', 'Retained']);
});

describe('two objects for one queue', () => {
  const renamed = (spec) => queue(spec, { name: 'new' });

  it.each(['old', 'new'])(
    'keep its messages through a rename in which the %s one comes first',
    async (first) => {
      const { bed, state, drain } = await withQueue(queue({ type: 'quorum' }), { messages: 3 });
      const steps = [() => bed.delete(queue()), () => bed.apply(renamed({ type: 'quorum' }))];
      for (const step of first === 'old' ? steps : steps.toReversed()) await step();
      await bed.advance(10_000);
      expect([state(queue()), state(renamed()), drain().length]).toEqual(['Gone', 'Ready', 3]);
    },
  );

  it.each([
    ['deleteIfEmpty', annotated(renamed({ deleteIfEmpty: true }), 'deletion-policy', 'delete')],
    ['the default policy', renamed()],
  ])('that go together keep the guard that %s gives one of them', async (_, twin) => {
    const { bed, state, drain, read } = await withQueue(annotated(queue(), 'deletion-policy', 'delete'), {
      messages: 1,
    });
    await bed.apply(twin);
    await bed.delete(queue(), twin);
    await bed.advance();
    expect([state(queue()), drain().length]).toEqual([
      expect.stringMatching(/^DeletionHeld: Queue default\/new/),
      1,
    ]);
    await bed.advance();
    expect([state(queue()), state(twin), read(AT)]).toEqual(['Gone', 'Gone', undefined]);
  });

  async function moved(reach) {
    const test = await withQueue(annotated(queue(), 'deletion-policy', 'delete'), { messages: 3 });
    reach(test.bed.upstreams, test.broker);
    await test.bed.apply(login('http://alias:15672', { namespace: 'b' }), queue({}, { namespace: 'b' }));
    await test.bed.delete(queue());
    return [test.state(queue()), test.read(AT) !== undefined];
  }

  it('are told by the broker, however its address is spelt', async () => {
    expect(await moved((upstreams, broker) => (upstreams['http://alias:15672'] = broker))).toEqual([
      'Gone',
      true,
    ]);
  });

  it('are not seen where the other address leads to another broker, or to none', async () => {
    expect(await moved((upstreams) => (upstreams['http://alias:15672'] = new SimulatedBroker()))).toEqual([
      'Gone',
      false,
    ]);
    expect(await moved(() => {})).toEqual(['Gone', false]);
  });
});

describe('a namespace that is deleted', () => {
  it.each([
    ['before', []],
    ['after', ['slow.example/finalizer']],
  ])('leaves its queues if its own connection goes %s them', async (_, finalizers) => {
    const { bed, state, read } = await withQueue(annotated(queue(), 'deletion-policy', 'delete'));
    bed.cluster.apply(namespace('default'));
    bed.cluster.patch(CONNECTION, { metadata: { finalizers } });
    await bed.delete(namespace('default'));
    expect([state(queue()), read(AT)?.name]).toEqual(['Gone', 'q']);
  });

  it('with the connection elsewhere deletes an empty queue, and leaves a full one after two minutes', async () => {
    const reference = { connectionSecret: { name: 'rabbitmq' }, namespace: 'default' };
    const full = queue({ rabbitmqClusterReference: reference }, { namespace: 'team' });
    const empty = { ...edited(full, { name: 'empty' }), metadata: { name: 'empty', namespace: 'team' } };
    const { bed, publish, state, read } = setUp();
    const consent = { annotations: { 'rabbitmq.com/topology-allowed-namespaces': 'team' } };
    await bed.apply(namespace('team'), login(CONNECTION.stringData.uri, consent), full, empty);
    publish('q');
    await bed.delete(namespace('team'));
    expect([state(empty), state(full)]).toEqual(['Gone', expect.stringMatching(/^DeletionHeld/)]);
    await bed.advance(150_000);
    expect([state(full), read('queues?columns=name')]).toEqual(['Gone', [{ name: 'q' }]]);
  });
});

it('a Queue whose Secret went too says to restore that, or to retain', async () => {
  const { bed, state, read } = await withQueue(queue());
  await bed.delete(CONNECTION, queue());
  await bed.advance();
  expect(state(queue())).toMatch(/^SecretNotFound: .*default\/rabbitmq.*Restore it.*=retain/);
  await bed.apply(CONNECTION);
  await bed.advance();
  expect([state(queue()), read(AT)]).toEqual(['Gone', undefined]);
});
