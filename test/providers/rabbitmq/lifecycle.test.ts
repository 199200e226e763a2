import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { NoAnswer } from '../../../src/io/http/transport.ts';
import { annotated, conditionOf, decoded, manifest, named, secret, TAKE_ALL } from './manifests.ts';
import { ADDRESS, CONNECTION, crd, examples, namespace, setUp } from './setup.ts';

const ALL = examples();
const OBJECTS = ALL.filter(({ kind }) => kind !== 'Secret');
const CREDENTIALS = secret('checkout-user-credentials');
const anyOrder = (items) => fc.shuffledSubarray(items, { minLength: items.length });

function contents({ read }) {
  const lists = [
    'vhosts',
    'vhost-limits',
    'exchanges',
    'bindings',
    'policies',
    'operator-policies',
    'permissions',
  ];
  const more = [
    'topic-permissions',
    'parameters/shovel',
    'parameters/federation-upstream',
    'parameters/federation-upstream-set',
    'global-parameters',
  ];
  const sorted = (path) =>
    read(path)
      .filter(({ name }) => name !== 'internal_cluster_id')
      .map((entry) => JSON.stringify(entry))
      .sort();
  return [...lists, ...more, 'queues?disable_stats=true', 'users?columns=name,tags,limits'].flatMap(sorted);
}

const states = ({ state }) => new Set(OBJECTS.map(state));

describe('a topology of every kind', () => {
  it('converges in any order of applying', async () => {
    await fc.assert(
      fc.asyncProperty(anyOrder(ALL), async (order) => {
        const test = setUp();
        test.bed.cluster.apply(ALL.find(({ kind }) => kind === 'Queue'));
        for (const object of order) await test.bed.apply(object);
        await test.bed.advance(5000);
        expect(states(test)).toEqual(new Set(['Ready']));
      }),
      { numRuns: 3 },
    );
  });

  it('at rest writes nothing and asks Kubernetes nothing', async () => {
    const test = setUp();
    const { bed } = test;
    await test.converge(...ALL);
    const said = () => bed.logs.filter(({ level }) => level !== 'debug');
    const [version, logged] = [bed.cluster.version, said()];
    test.writes();
    bed.api.requests.length = 0;
    await bed.advance(180_000);
    expect([...test.writes(), ...bed.api.requests]).toEqual([]);
    expect([bed.cluster.version, said()]).toEqual([version, logged]);
  });

  it("keeps the topology operator's reasons on Ready", async () => {
    const { bed } = setUp();
    const [good, bad] = [named('Queue', 'good'), named('Queue', 'bad', { vhost: 'none' })];
    await bed.apply(good, bad);
    expect(conditionOf(bed.cluster.get(good), 'Ready').reason).toBe('SuccessfulCreateOrUpdate');
    expect(conditionOf(bed.cluster.get(bad), 'Ready').reason).toBe('FailedCreateOrUpdate');
  });

  it('comes back on a broker wiped blank, with the same password', async () => {
    const test = setUp();
    await test.converge(...ALL);
    const before = contents(test);
    const { username, password } = decoded(test.bed.cluster.get(CREDENTIALS));
    test.broker.wipe();
    await test.bed.advance(90_000);
    expect(contents(test)).toEqual(before);
    expect(test.logsIn(username, password)).toBe(true);
  });

  it.each(['Queue', 'Binding'])(
    'is back soon after an interval from a wipe that each %s notices first',
    async (first) => {
      const { bed, broker, read, converge } = setUp();
      const route = { vhost: 'v', source: 'amq.direct', destinationType: 'queue' };
      // Twenty of each, since every retry has its jitter.
      const pairs = Array.from({ length: 20 }, (_, id) => [
        named('Queue', `q${id}`, { vhost: 'v' }),
        manifest('Binding', `b${id}`, { ...route, destination: `q${id}` }),
      ]);
      const parts = [named('Vhost', 'v'), ...pairs.flat()];
      await converge(...parts);
      // The others have just been checked, so the first have the longest time in which to tire of asking.
      for (const part of parts) await bed.sync(part);
      broker.wipe();
      for (const part of parts.filter(({ kind }) => kind === first)) await bed.sync(part);
      await bed.advance(65_000);
      expect(read('bindings/v').filter(({ source }) => source === 'amq.direct')).toHaveLength(20);
    },
  );

  it('is not Ready during an outage, and changes nothing after it', async () => {
    const test = setUp();
    await test.converge(...ALL);
    test.writes();
    test.broker.isDown = true;
    await test.bed.advance(61_000);
    expect(states(test)).not.toContain('Ready');
    test.broker.isDown = false;
    await test.bed.advance(31_000);
    expect(states(test)).toEqual(new Set(['Ready']));
    expect(test.writes()).toEqual([]);
  });

  it('arrives although the first reply to every write is lost', async () => {
    const test = setUp();
    const seen = new Set();
    test.bed.intercept = async (request, deliver) => {
      const reply = await deliver();
      const key = `${request.method} ${request.path}`;
      if (request.origin !== ADDRESS || request.method === 'GET' || seen.has(key)) return reply;
      seen.add(key);
      throw new NoAnswer('broke off the connection');
    };
    await test.bed.apply(...ALL);
    await test.bed.advance(15_000);
    expect(states(test)).toEqual(new Set(['Ready']));
    expect(test.read('users')).toHaveLength(2);
  });
});

describe('teardown', () => {
  it('ends in any order, and leaves only the queue that the shovel made for itself', async () => {
    await fc.assert(
      fc.asyncProperty(anyOrder(OBJECTS), async (order) => {
        const test = setUp();
        test.broker.api('PUT', 'queues/%2F/legacy-orders', { durable: true });
        const blank = contents(test);
        await test.converge(...ALL);
        for (const object of order) await test.bed.delete(object);
        await test.bed.advance(30_000);
        expect(states(test)).toEqual(new Set(['Gone']));
        expect(contents(test)).toEqual(blank);
      }),
      { numRuns: 4 },
    );
  });

  it('of a namespace ends though its Secrets go first, and says what it left', async () => {
    const test = setUp();
    await test.converge(...ALL);
    test.writes();
    await test.bed.delete(namespace('default'));
    expect(test.bed.cluster.find(namespace('default'))).toBeUndefined();
    expect(test.writes()).toEqual([]);
    expect(test.bed.logs).toContainEqual(expect.objectContaining({ level: 'warn', reason: 'LeftOnBroker' }));
  });

  it('of a namespace gives up on a guard after two minutes, and keeps the messages', async () => {
    const { bed, state, publish, broker } = setUp();
    const reference = { namespace: 'default', connectionSecret: { name: 'rabbitmq' } };
    const queue = named(
      'Queue',
      'q',
      { deleteIfEmpty: true, rabbitmqClusterReference: reference },
      { namespace: 'shop' },
    );
    bed.cluster.patch(CONNECTION, {
      metadata: { annotations: { 'rabbitmq.com/topology-allowed-namespaces': '*' } },
    });
    await bed.apply(queue);
    publish('q');
    await bed.delete(namespace('shop'));
    await bed.advance(100_000);
    expect(state(queue)).toMatch(/^DeletionHeld/);
    await bed.advance(60_000);
    expect(state(queue)).toBe('Gone');
    expect(broker.api('POST', 'queues/%2F/q/get', TAKE_ALL).body).toHaveLength(1);
  });

  it.each(['vhosts', 'queues', 'users', 'superstreams'])(
    'of the CRD %s deletes nothing on the broker',
    async (plural) => {
      const test = setUp();
      await test.converge(...ALL);
      const credentials = test.bed.cluster.get(CREDENTIALS).data;
      test.writes();
      await test.bed.delete(crd(plural));
      expect(test.bed.cluster.find(crd(plural))).toBeUndefined();
      expect(test.writes()).toEqual([]);
      expect(test.bed.cluster.get(CREDENTIALS).data).toEqual(credentials);
    },
  );

  it('waits out a missing Secret and an outage, and retain needs neither', async () => {
    const { bed, broker, state, read } = setUp();
    const [first, second] = [named('Queue', 'first'), named('Queue', 'second')];
    await bed.apply(first, second);
    await bed.delete(CONNECTION, first, second);
    expect(state(first)).toMatch(/^SecretNotFound: .*deletion-policy=retain/);
    await bed.apply(annotated(second, 'deletion-policy', 'retain'));
    expect(state(second)).toBe('Gone');

    broker.isDown = true;
    await bed.apply(CONNECTION);
    await bed.advance(5000);
    expect(state(first)).toMatch(/^Unreachable/);
    broker.isDown = false;
    await bed.advance(5000);
    expect(state(first)).toBe('Gone');
    expect(read('queues?columns=name')).toEqual([{ name: 'second' }]);
  });

  describe.each([
    ['is lost', () => Promise.reject(new NoAnswer('broke off the connection'))],
    ["is a gateway's error", async () => ({ status: 504, headers: {}, body: 'Gateway Timeout' })],
    ['arrives', async (reply) => reply],
  ])('waits out an outage that follows a create whose reply %s', (_, instead) => {
    it.each([
      named('Vhost', 'v', { limits: { queues: 5 } }),
      named('Queue', 'q'),
      named('Policy', 'p', { pattern: '.', definition: { 'max-length': 1 } }),
      named('Shovel', 's', {
        uriSecret: { name: 'uris' },
        srcExchange: 'amq.topic',
        destExchange: 'amq.match',
      }),
      manifest('Permission', 'p', { vhost: '/', user: 'other', permissions: { read: '.*' } }),
    ])('for a $kind', async (object) => {
      const test = setUp();
      const { bed, broker, state } = test;
      broker.api('PUT', 'users/other', { tags: '', password: 'other-password' });
      const blank = contents(test);
      const { intercept } = bed;
      bed.intercept = async (request, deliver) => {
        const reply = await deliver();
        if (request.origin !== ADDRESS || request.method === 'GET') return reply;
        [broker.isDown, bed.intercept] = [true, intercept];
        return instead(reply);
      };
      await bed.apply(secret('uris', { srcUri: 'amqp://', destUri: 'amqp://' }), object);
      await bed.delete(object);
      expect(state(object)).toMatch(/^Unreachable/);
      broker.isDown = false;
      await bed.advance();
      expect([state(object), contents(test)]).toEqual(['Gone', blank]);
    });
  });

  it('does not wait out an outage for what the broker refused to create', async () => {
    const { bed, broker, state } = setUp();
    const policy = named('Policy', 'p', { pattern: '.', definition: { nonsense: 1 } });
    await bed.apply(policy);
    broker.isDown = true;
    await bed.delete(policy);
    expect(state(policy)).toBe('Gone');
  });

  it.each(['/', 'shop'])('does not take a wrong path for a queue that is gone from %s', async (vhost) => {
    const { bed, broker, state } = setUp();
    broker.api('PUT', 'vhosts/shop', {});
    const queue = named('Queue', 'q', { vhost });
    await bed.apply(queue);
    await bed.apply(secret('rabbitmq', { ...CONNECTION.stringData, uri: `${ADDRESS}/api` }));
    expect(state(queue)).toMatch(/^NotTheManagementApi/);
    await bed.delete(queue);
    expect(state(queue)).toMatch(/^NotTheManagementApi/);
  });

  it.each([
    ['a Secret that never existed', { rabbitmqClusterReference: { connectionSecret: { name: 'typo' } } }],
    ['a name that cannot be addressed', { name: '..' }],
    ['a vhost that never existed', { vhost: 'none' }],
  ])('lets an object with %s go at once', async (_name, spec) => {
    const { bed, state, writes } = setUp();
    const queue = named('Queue', 'q', spec);
    await bed.apply(queue);
    await bed.delete(queue);
    expect([state(queue), ...writes()]).toEqual(['Gone']);
  });

  it("keeps the managing login's permission while objects in the vhost need it", async () => {
    const { bed, read, state, converge } = setUp();
    const permissions = { configure: '.*', write: '.*', read: '.*' };
    const [queue, permission] = [
      named('Queue', 'q'),
      manifest('Permission', 'p', { vhost: '/', user: 'guest', permissions }),
    ];
    await converge(queue, permission);
    await bed.delete(permission);
    await bed.delete(queue);
    expect([state(permission), state(queue), read('queues/%2F/q')]).toEqual(['Gone', 'Gone', undefined]);
    await bed.apply(permission);
    await bed.delete(permission);
    expect(read('permissions/%2F/guest')).toBeUndefined();
  });
});

describe('two objects that name one thing', () => {
  const policy = (name, length, more = {}) =>
    manifest('Policy', name, { name: 'cap', pattern: '.*', definition: { 'max-length': length }, ...more });

  it('are told apart by age, also through different Secrets, and only the last one deletes it', async () => {
    const { bed, state, read } = setUp();
    const other = secret('other', { ...CONNECTION.stringData, uri: 'broker:15672/' });
    const [elder, younger] = [
      policy('z', 1),
      policy('a', 2, { rabbitmqClusterReference: { connectionSecret: { name: 'other' } } }),
    ];
    await bed.apply(other, elder);
    await bed.advance(2000);
    await bed.apply(younger);
    expect(state(younger)).toMatch(/^NamedTwice: Policy default\/z /);
    await bed.delete(elder);
    expect(read('policies/%2F/cap').definition).toEqual({ 'max-length': 1 });
    await bed.advance();
    expect(read('policies/%2F/cap').definition).toEqual({ 'max-length': 2 });
    await bed.delete(younger);
    expect(read('policies/%2F/cap')).toBeUndefined();
  });
});
