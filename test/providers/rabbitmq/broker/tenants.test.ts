import { describe, expect, it } from 'vitest';
import { tenantRules } from '../../../../src/manifests/rbac.ts';
import { rabbitmq } from '../../../../src/providers/rabbitmq/index.ts';
import { CLUSTERS } from '../../../../src/providers/rabbitmq/resources.ts';
import { SimulatedBroker } from '../../../../src/sandbox/rabbitmq/broker.ts';
import { readSettings } from '../../../../src/sdk/settings.ts';
import { annotated, edited, manifest, named, provisionedCluster, secret } from '../manifests.ts';
import { ADDRESS, CONNECTION, namespace, setUp } from '../setup.ts';

const ALLOWED = 'rabbitmq.com/topology-allowed-namespaces';
const ALL = { configure: '.*', write: '.*', read: '.*' };
const MEMORY = 'state.hawser.dev/memory';

const inOther = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'other' } });
const connection = (data = {}) => inOther(secret('rabbitmq', { ...CONNECTION.stringData, ...data }));

const VHOST = named('Vhost', 'shop');
const QUEUE = named('Queue', 'orders', { vhost: 'shop' });
const POLICY = named('Policy', 'cap', { vhost: 'shop', pattern: '^o', definition: { 'max-length': 5 } });
const LOGIN = secret('login', { username: 'app', password: 'app-password' });
const USER = manifest('User', 'app', { importCredentialsSecret: { name: 'login' } });
const PERMISSION = manifest('Permission', 'app', { vhost: 'shop', user: 'app', permissions: ALL });
const RETAINED = inOther(named('Queue', 'their-words', { vhost: 'shop', deletionPolicy: 'retain' }));

/** The namespace `default` has the vhost, and `other` a Secret with this data in place of the right one. */
async function withNeighbour(data) {
  const test = setUp();
  test.broker.api('PUT', 'users/visitor', { tags: 'policymaker', password: 'visitor-password' });
  await test.converge(VHOST, connection(data));
  return {
    ...test,
    remove: async (...objects) => {
      await test.bed.delete(...objects);
      await test.bed.advance(30_000);
    },
    told: (object) => JSON.stringify([test.bed.cluster.find(object), test.bed.cluster.events(object)]),
  };
}

describe.each([
  ['a wrong password', { password: 'wrong' }],
  ['a password that no header can hold', { password: 'x'.repeat(100_000) }],
  ['a login without rights in the vhost', { username: 'visitor', password: 'visitor-password' }],
])('an object of another namespace with %s', (_, data) => {
  it('does not keep a permission from being revoked', async () => {
    const { converge, remove, read } = await withNeighbour(data);
    await converge(LOGIN, USER, PERMISSION, inOther(PERMISSION));
    expect(read('permissions/shop/app')).toBeDefined();
    await remove(PERMISSION);
    expect(read('permissions/shop/app')).toBeUndefined();
  });

  it.each(['http://elsewhere:15672', 'http://broker.shop.svc.example.com:15672'])(
    'does not keep a login alive by having worked at %s',
    async (elsewhere) => {
      const { bed, broker, converge, remove, state, read } = await withNeighbour({ uri: elsewhere });
      const uri = 'http://broker.shop.svc:15672';
      Object.assign(bed.upstreams, { [uri]: broker, [elsewhere]: new SimulatedBroker() });
      await converge(secret('rabbitmq', { ...CONNECTION.stringData, uri }), LOGIN, USER);
      await converge(inOther(LOGIN), inOther(USER));
      expect([state(USER), state(inOther(USER))]).toEqual(['Ready', 'Ready']);
      await converge(connection({ ...data, uri }));
      await remove(USER);
      expect(read('users/app')).toBeUndefined();
    },
  );

  it('does not block an edit by being older', async () => {
    const { converge, state, read } = await withNeighbour(data);
    await converge(inOther(POLICY));
    await converge(POLICY);
    await converge(edited(POLICY, { priority: 7 }));
    expect([state(POLICY), read('policies/shop/cap').priority]).toEqual(['Ready', 7]);
  });

  it.each([
    ['while it is retained', []],
    ['by having been retained', [RETAINED]],
  ])('neither holds nor marks a Vhost %s', async (_when, first) => {
    const { converge, remove, state, read, told } = await withNeighbour(data);
    await converge(RETAINED);
    await remove(...first);
    expect(told(VHOST)).not.toContain('their-words');
    await remove(VHOST);
    expect([state(VHOST), read('vhosts/shop')]).toEqual(['Gone', undefined]);
    expect(told(VHOST)).not.toContain('their-words');
  });

  it('gains nothing from the memory of one that has access, and is not told of that one', async () => {
    const { bed, converge, remove, read, told } = await withNeighbour(data);
    await converge(annotated(POLICY, 'drift-policy', 'report'));
    const copy = inOther(POLICY);
    await converge(copy);
    const memory = JSON.parse(bed.cluster.get(POLICY).metadata.annotations[MEMORY]);
    const forged = JSON.stringify({ ...memory, uid: bed.cluster.get(copy).metadata.uid });
    bed.cluster.patch(copy, { metadata: { annotations: { [MEMORY]: forged } } });
    await remove(copy);
    expect(told(copy)).not.toContain('default/cap');
    await remove(POLICY);
    expect(read('policies/shop/cap')).toBeUndefined();
  });

  it('is not told what is retained in the vhost that it names', async () => {
    const { converge, remove, told } = await withNeighbour(data);
    const kept = edited(QUEUE, { deletionPolicy: 'retain' });
    await converge(inOther(VHOST), kept);
    await remove(kept);
    expect(told(VHOST)).toContain('orders');
    expect(told(inOther(VHOST))).not.toContain('orders');
  });
});

it('naming a vhost before it exists proves no access to it', async () => {
  const { bed, broker, converge, read } = setUp();
  broker.api('PUT', 'users/visitor', { tags: 'management', password: 'visitor-password' });
  await converge(connection({ username: 'visitor', password: 'visitor-password' }), RETAINED);
  await converge(VHOST);
  await bed.delete(VHOST);
  await bed.advance(30_000);
  expect(read('vhosts/shop')).toBeUndefined();
});

describe.each([ADDRESS, 'http://alias:15672'])('an object of another namespace that logs in at %s', (uri) => {
  async function withColleague() {
    const test = await withNeighbour({ uri });
    test.bed.upstreams[uri] = test.broker;
    return test;
  }

  it('shares a queue, which goes with the last', async () => {
    const { converge, remove, read, writes } = await withColleague();
    await converge(QUEUE, inOther(QUEUE));
    writes();
    await remove(QUEUE);
    expect(writes()).toEqual([]);
    await remove(inOther(QUEUE));
    expect(read('queues/shop/orders')).toBeUndefined();
  });

  it('wins a policy by being older', async () => {
    const { converge, state } = await withColleague();
    await converge(inOther(POLICY));
    await converge(edited(POLICY, { priority: 7 }));
    expect(state(POLICY)).toMatch(/^NamedTwice: Policy other\/cap/);
  });

  it('holds a Vhost while it is retained, and marks it as it goes', async () => {
    const { converge, remove, state, read } = await withColleague();
    await converge(RETAINED);
    await remove(VHOST);
    expect(state(VHOST)).toMatch(/^DeletionHeld: .*other\/their-words/);
    await remove(RETAINED);
    await remove();
    expect([state(VHOST), read('queues/shop/their-words')?.name]).toEqual(['Gone', 'their-words']);
  });

  it.each([
    ['has not been checked yet', ({ bed }, object) => bed.cluster.apply(object)],
    ['is paused', ({ bed }, object) => bed.apply(annotated(object, 'paused', 'true'))],
    ['was left by the topology operator', ({ inherit }, object) => inherit(object)],
  ])('keeps a queue that moves to it while it %s', async (_when, arrive) => {
    const test = await withColleague();
    const { bed, converge, state, writes } = test;
    await converge(QUEUE);
    writes();
    await arrive(test, inOther(QUEUE));
    bed.cluster.delete(QUEUE);
    await bed.sync(QUEUE);
    expect([state(QUEUE), ...writes()]).toEqual(['Gone']);
  });

  it('has a record that shows neither the address nor the id of the broker', async () => {
    const { converge, statusOf, read } = await withColleague();
    await converge(inOther(QUEUE));
    const status = statusOf(inOther(QUEUE));
    expect(status.accessedBroker).toMatch(/^[0-9a-f]{16}$/);
    expect(JSON.stringify(status)).not.toContain(read('global-parameters/internal_cluster_id').value);
  });
});

it('doctor names an object that has worked, has no record of it, and cannot log in', async () => {
  const { bed, converge, inherit } = await withNeighbour();
  await converge(inOther(POLICY));
  await converge(connection({ password: 'wrong' }), RETAINED);
  inherit(inOther(QUEUE));
  await bed.settle();
  expect(await bed.run(rabbitmq.predecessor.examine(readSettings([])))).toMatchObject([
    { code: 'AccessUnproven', message: expect.stringMatching(/: Queue other\/orders$/) },
  ]);
});

it('the role edit cannot write the record, nor any other of a status', () => {
  const resources = tenantRules(setUp().bed.kinds, 'edit').flatMap((rule) => rule.resources);
  expect(resources).toContain('queues');
  expect(resources.filter((name) => /[/*]/.test(name))).toEqual([]);
});

describe('a queue is kept', () => {
  it('for an object that has worked on the broker, and whose password is refused for now', async () => {
    const { converge, remove, state, writes } = await withNeighbour();
    await converge(QUEUE, inOther(QUEUE));
    await converge(connection({ password: 'rotated' }));
    expect(state(inOther(QUEUE))).toMatch(/^LoginRefused/);
    writes();
    await remove(QUEUE);
    expect([state(QUEUE), ...writes()]).toEqual(['Gone']);
  });

  it.each([
    ['this broker', (broker) => broker, []],
    ['another broker', () => new SimulatedBroker(), [expect.stringMatching(/^DELETE queues/)]],
  ])(
    'by what an object last met at its other address, now that it is refused: %s',
    async (_, behind, expected) => {
      const uri = 'http://alias:15672';
      const { bed, broker, converge, remove, state, writes } = await withNeighbour({ uri });
      bed.upstreams[uri] = behind(broker);
      await converge(QUEUE, inOther(VHOST), inOther(QUEUE));
      await converge(connection({ uri, password: 'rotated' }));
      expect(state(inOther(QUEUE))).toMatch(/^LoginRefused/);
      writes();
      await remove(QUEUE);
      expect([state(QUEUE), ...writes()]).toEqual(['Gone', ...expected]);
    },
  );

  it('for an object of the same namespace, whether or not its login works', async () => {
    const { converge, remove, state, writes } = await withNeighbour();
    const renamed = manifest('Queue', 'renamed', {
      ...QUEUE.spec,
      rabbitmqClusterReference: { connectionSecret: { name: 'next' } },
    });
    await converge(QUEUE, secret('next', { ...CONNECTION.stringData, password: 'not yet' }), renamed);
    writes();
    await remove(QUEUE);
    expect([state(QUEUE), ...writes()]).toEqual(['Gone']);
  });

  it('while the broker does not say whether the login of a new object works', async () => {
    const { bed, broker, converge, state, writes } = await withNeighbour({
      username: 'two',
      password: 'two',
    });
    broker.api('PUT', 'users/two', { tags: 'administrator', password: 'two' });
    await converge(QUEUE);
    writes();
    bed.intercept = async (request, deliver) =>
      request.headers?.authorization === `Basic ${btoa('two:two')}`
        ? { status: 503, headers: {}, body: '' }
        : deliver();
    await converge(inOther(QUEUE));
    await bed.delete(QUEUE);
    await bed.advance(30_000);
    expect([state(QUEUE), ...writes()]).toEqual([expect.stringMatching(/^BrokerError/)]);
  });
});

describe.each([
  ['Secret', { connectionSecret: { name: 'shared' } }],
  ['RabbitmqCluster', { name: 'shared' }],
])('a %s in another namespace', (kind, reference) => {
  const queue = inOther(named('Queue', 'q', { rabbitmqClusterReference: { ...reference, namespace: 'mq' } }));

  function withTarget() {
    const test = setUp();
    const { cluster, service, login } = provisionedCluster('shared', 'mq');
    const target = kind === 'Secret' ? secret('shared', CONNECTION.stringData, { namespace: 'mq' }) : cluster;
    test.bed.upstreams['http://shared.mq.svc:15672'] = test.broker;
    test.bed.cluster.install(CLUSTERS);
    for (const part of [namespace('other'), service, login, target]) test.bed.cluster.apply(part);
    const allow = (allowed) => {
      test.bed.cluster.patch(target, { metadata: { annotations: { [ALLOWED]: allowed } } });
      return test.bed.settle();
    };
    const seen = () => [
      test.bed.cluster.find(queue)?.status,
      test.bed.cluster.events(queue).map(({ type, reason, message }) => [type, reason, message]),
    ];
    return { ...test, target, allow, seen };
  }

  it.each([
    ['a new object', {}],
    [
      'one with a forged memory',
      { [MEMORY]: JSON.stringify({ version: 1, uid: 'any', facts: { sent: true } }) },
    ],
  ])('looks the same to %s without consent, whether or not it exists', async (_who, annotations) => {
    const stories = [];
    for (const exists of [true, false]) {
      const { bed, target, seen, state } = withTarget();
      if (!exists) bed.cluster.delete(target);
      await bed.apply({ ...queue, metadata: { ...queue.metadata, annotations } });
      expect(state(queue)).toMatch(/^NamespaceNotAllowed: .*topology-allowed-namespaces/);
      const alive = seen();
      await bed.delete(queue);
      stories.push([alive, seen()]);
    }
    expect(stories[0]).toEqual(stories[1]);
  });

  it('serves the object once it exists and consents', async () => {
    const { bed, target, allow, state } = withTarget();
    bed.cluster.delete(target);
    await bed.apply(queue);
    await bed.apply(target);
    await allow('other');
    expect(state(queue)).toBe('Ready');
  });

  it('that is gone lets an object that worked go, if that proves its queue gone', async () => {
    const { bed, target, allow, state } = withTarget();
    await allow('other');
    await bed.apply(queue);
    await bed.delete(target, queue);
    expect(state(queue)).toMatch(kind === 'Secret' ? /^NamespaceNotAllowed: .*retain/ : /^Gone/);
  });

  it.each([
    ['worked', 'other'],
    ['never had consent', 'nobody'],
  ])('that is gone holds a SuperStream that %s no longer than its streams', async (_how, allowed) => {
    const { bed, target, allow, state } = withTarget();
    const stream = inOther(
      named('SuperStream', 's', { rabbitmqClusterReference: queue.spec.rabbitmqClusterReference }),
    );
    await allow(allowed);
    await bed.apply(stream);
    await bed.delete(target, stream);
    expect(state(stream)).toMatch(
      kind === 'Secret' && allowed === 'other' ? /^NamespaceNotAllowed/ : /^Gone/,
    );
  });

  it('that takes its consent back holds a deletion, but not that of the namespace', async () => {
    const { bed, allow, state, read } = withTarget();
    await allow('other');
    await bed.apply(queue);
    await allow('');
    await bed.delete(queue);
    expect(state(queue)).toMatch(/^NamespaceNotAllowed: .*retain/);
    await bed.delete(namespace('other'));
    await bed.advance();
    expect([state(queue), read('queues/%2F/q')?.name]).toEqual(['Gone', 'q']);
  });
});
