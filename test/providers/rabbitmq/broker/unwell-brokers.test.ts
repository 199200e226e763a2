import { describe, expect, it } from 'vitest';
import { annotated, conditionOf, manifest, named, secret, TAKE_ALL } from '../manifests.ts';
import { ADDRESS, setUp } from '../setup.ts';

const vhost = named('Vhost', 'v');
const inVhost = (kind, name, spec) => named(kind, name, { vhost: 'v', ...spec });
const CLASSIC = inVhost('Queue', 'q', { type: 'classic' });
const ofTwo = (type, key) => inVhost('Queue', 'q', { type, arguments: { [key]: 2 } });
const QUORUM = ofTwo('quorum', 'x-quorum-initial-group-size');
const STREAM = ofTwo('stream', 'x-initial-cluster-size');
const POLICY = inVhost('Policy', 'p', { pattern: 'x', definition: { expires: 5 } });
const HELD_DOWN = /^DeletionHeld: The queue "q" in vhost "v" is down, and may hold messages/;

const matching = (pattern) => expect.stringMatching(pattern);

/** Objects declared through the last of three nodes, and then looked at through the first. */
async function onCluster(objects, { nodes = 3, ...traits } = {}) {
  const test = setUp();
  const { bed, broker } = test;
  Object.assign(broker, traits).nodes.growTo(nodes);
  broker.answering = nodes;
  await test.converge(vhost, ...objects);
  broker.answering = 1;
  await bed.advance();
  test.writes();
  return {
    ...test,
    remove: async (...refs) => {
      await bed.delete(...refs);
      await bed.advance();
    },
    drain: () => broker.api('POST', 'queues/v/q/get', TAKE_ALL).body,
  };
}

describe.each([
  ['classic queue', CLASSIC],
  ['quorum queue of two members', QUORUM],
  ['stream of two members', STREAM],
])('a %s whose node is killed', (_, queue) => {
  it('is not Ready until the node is back, and is not declared anew', async () => {
    const { bed, broker, state, writes } = await onCluster([queue]);
    broker.nodes.kill(3);
    await bed.advance();
    expect([state(queue), state(vhost)]).toEqual([
      expect.stringMatching(/^QueueDown: The queue "q"/),
      'Ready',
    ]);
    broker.nodes.heal();
    await bed.advance();
    expect([state(queue), ...writes()]).toEqual(['Ready']);
  });

  it('holds the deletion of its object and of its vhost, and goes once it is seen to be empty', async () => {
    const { bed, broker, state, remove, writes } = await onCluster([queue]);
    broker.nodes.kill(3);
    await remove(queue, vhost);
    expect([state(queue), state(vhost), ...writes()]).toEqual([HELD_DOWN, HELD_DOWN].map(matching));
    broker.nodes.heal();
    await bed.advance();
    expect([state(queue), state(vhost), broker.depths()]).toEqual(['Gone', 'Gone', {}]);
  });
});

it('with one node of three down, a quorum queue is Ready, and a new one is declared', async () => {
  const [old, added] = ['old', 'added'].map((name) => inVhost('Queue', name, { type: 'quorum' }));
  const { bed, broker, state } = await onCluster([old]);
  broker.nodes.kill(3);
  await bed.apply(added);
  await bed.advance();
  expect([state(old), state(added)]).toEqual(['Ready', 'Ready']);
});

it('a Vhost waits through the empty list of a node that has just restarted', async () => {
  const { bed, broker, publish, state } = await onCluster([], { nodes: 1 });
  broker.api('PUT', 'queues/v/q', { durable: true });
  publish('q', 'v');
  await bed.delete(vhost);
  bed.clock.advance(60_000);
  broker.nodes.start(1);
  await bed.sync(vhost);
  expect([state(vhost), broker.depths()]).toEqual([expect.stringMatching(HELD_DOWN), { 'v/q': 1 }]);
});

describe.each(['4.2.5', '4.1.3'])('a vhost that is stopped on %s', (version) => {
  it.each([CLASSIC, QUORUM])(
    'is not Ready, nor is its $spec.type queue, and loses nothing',
    async (queue) => {
      const { bed, broker, publish, state, statusOf, remove, writes } = await onCluster([queue], {
        nodes: 1,
        version,
      });
      publish('q', 'v');
      const start = broker.stopVhost('v');
      await bed.advance();
      expect([state(vhost), state(queue)]).toEqual(
        [/^VhostStopped/, /^(QueueDown|VhostStopped)/].map(matching),
      );
      expect(statusOf(queue).drift).toBeUndefined();
      await remove(queue, vhost);
      expect(writes()).toEqual([]);
      start();
      await bed.advance();
      expect(state(queue)).toMatch(/holds messages/);
    },
  );
});

describe('without the metrics collector, through a follower', () => {
  const uncounted = (queue) => onCluster([queue], { nodes: 2, hasCollector: false });
  const quorum = (spec) =>
    inVhost('Queue', 'q', { type: 'quorum', arguments: { 'x-delivery-limit': 0 }, ...spec });

  it('a quorum queue keeps every message, and goes with its vhost once it is drained', async () => {
    const { bed, state, publish, remove, drain } = await uncounted(quorum());
    for (let count = 0; count < 3; count++) publish('q', 'v');
    await remove(quorum(), vhost);
    expect([state(quorum()), drain().length]).toEqual([expect.stringMatching(/holds messages/), 3]);
    await bed.advance();
    expect([state(quorum()), state(vhost)]).toEqual(['Gone', 'Gone']);
  });

  it('an unacknowledged message holds the deletion', async () => {
    const { broker, state, remove } = await uncounted(quorum());
    broker.attach('v', 'q', { unacknowledged: 1 });
    await remove(quorum());
    expect(state(quorum())).toMatch(/holds messages/);
  });

  it('two objects for one empty queue go together', async () => {
    const twin = { ...quorum(), metadata: { name: 'twin' } };
    const { bed, broker, state, remove } = await uncounted(quorum());
    await bed.apply(twin);
    await remove(quorum(), twin);
    expect([state(quorum()), state(twin), broker.depths()]).toEqual(['Gone', 'Gone', {}]);
  });

  it.each([quorum({ deleteIfUnused: true }), STREAM])(
    'a guard that cannot be checked stalls (%#)',
    async (queue) => {
      const { state, statusOf, remove } = await uncounted(queue);
      await remove(queue);
      expect(state(queue)).toMatch(/^StatisticsDisabled: This broker keeps no statistics.*=retain.*=delete$/);
      expect(conditionOf({ status: statusOf(queue) }, 'Stalled')).toBeDefined();
    },
  );

  it("the broker's own refusal holds a classic queue that is in use", async () => {
    const { broker, state, remove } = await uncounted(CLASSIC);
    broker.attach('v', 'q', { consumers: 1 });
    await remove(CLASSIC);
    expect(state(CLASSIC)).toMatch(/^DeletionHeld: .* has consumers/);
  });
});

describe('a node that is cut off', () => {
  const exchanges = ['correct', 'report'].map((name) =>
    annotated(inVhost('Exchange', name), 'drift-policy', name),
  );

  async function behind() {
    const test = await onCluster([]);
    test.broker.nodes.cutOff(3);
    await test.converge(...exchanges, CLASSIC);
    test.broker.answering = 3;
    return test;
  }

  it('is not believed about what is missing', async () => {
    const { bed, broker, state, statusOf, reasons } = await behind();
    await bed.advance();
    for (const one of exchanges) {
      expect([state(one), statusOf(one).drift]).toEqual([
        expect.stringMatching(/^NodeInMinority/),
        undefined,
      ]);
    }
    broker.nodes.heal();
    await bed.advance();
    expect(exchanges.map(state)).toEqual(['Ready', 'Ready']);
    expect(exchanges.flatMap(reasons)).toEqual(['NodeInMinority', 'NodeInMinority']);
  });

  it('is not believed in the moment when it is connected again, and still catching up', async () => {
    for (const one of [...exchanges, CLASSIC]) {
      const { bed, broker, state, reasons } = await behind();
      if (one === CLASSIC) bed.cluster.delete(one);
      // An object under correct is not held up unless it has seen the trouble.
      if (one === exchanges[0]) await bed.advance();
      broker.nodes.reconnect(3);
      await bed.sync(one);
      expect(reasons(one).filter((reason) => reason.startsWith('Drift'))).toEqual([]);
      expect([state(one), 'v/q' in broker.depths()]).toEqual(
        one === CLASSIC ? ['Gone', false] : ['Ready', true],
      );
    }
  });

  it.each([1, 3])(
    'does not end a deletion, even if it gets only every other request after node %i',
    async (node) => {
      const { bed, broker, state, remove } = await behind();
      for (const one of exchanges) bed.cluster.apply(annotated(one, 'paused', 'true'));
      await remove(CLASSIC);
      expect(state(CLASSIC)).toMatch(/^NodeInMinority/);
      broker.answering = node;
      bed.intercept = (request, deliver) => {
        if (request.origin === ADDRESS) broker.answering = 4 - broker.answering;
        return deliver();
      };
      await bed.advance();
      // Which of the two depends on the read that meets that node first.
      expect(state(CLASSIC)).toMatch(/^NodeInMinority|^DeletionHeld: .* is down/);
      broker.nodes.heal();
      await bed.advance();
      expect([state(CLASSIC), broker.depths()]).toEqual(['Gone', {}]);
    },
  );
});

describe('a login without a permission in the vhost', () => {
  const asTenant = secret('rabbitmq', { uri: ADDRESS, username: 'tenant', password: 'tenant-password' });
  const ALL = { configure: '.*', write: '.*', read: '.*' };

  it.each(['4.2.5', '4.2.9'])('is refused on %s, which is never taken for absence', async (version) => {
    const { bed, broker, state, statusOf, converge } = setUp();
    broker.version = version;
    broker.api('PUT', 'vhosts/v', {});
    broker.api('PUT', 'users/tenant', { password: 'tenant-password', tags: 'policymaker,monitoring' });
    broker.api('PUT', 'permissions/v/tenant', ALL);
    await converge(asTenant, CLASSIC, POLICY);
    broker.api('DELETE', 'permissions/v/tenant');
    await bed.advance();
    expect(statusOf(POLICY).drift).toBeUndefined();
    await bed.delete(CLASSIC, POLICY);
    await bed.advance();
    for (const one of [CLASSIC, POLICY]) expect(state(one)).toMatch(/^AccessRefused: .* in vhost "v"/);
  });

  it('names the vhost, though it is an administrator', async () => {
    const { bed, broker, state } = setUp();
    broker.api('PUT', 'vhosts/v', {});
    broker.api('DELETE', 'permissions/v/guest');
    await bed.apply(CLASSIC);
    expect(state(CLASSIC)).toMatch(/^AccessRefused: .* in vhost "v": it needs a permission there/);
  });

  it.each([
    ['Vhost', vhost],
    ['Permission', manifest('Permission', 'own', { vhost: 'v', user: 'guest', permissions: ALL })],
  ])('is no cause for a warning while a %s is about to grant it', async (_, grantor) => {
    const { bed, broker, state, reasons } = setUp();
    broker.api('PUT', 'vhosts/v', {});
    broker.api('DELETE', 'permissions/v/guest');
    for (const object of [grantor, CLASSIC]) bed.cluster.apply(object);
    await bed.sync(CLASSIC);
    expect(state(CLASSIC)).toMatch(/^WaitingForDependency/);
    broker.api('PUT', 'permissions/v/guest', ALL);
    await bed.advance();
    expect([state(CLASSIC), ...reasons(CLASSIC)]).toEqual(['Ready']);
  });
});

it('a 500 for a thing whose vhost is gone means that the thing is gone too', async () => {
  const { bed, broker, state, converge } = setUp();
  broker.api('PUT', 'vhosts/v', {});
  await converge(POLICY);
  bed.intercept = async (request, deliver) =>
    request.path.startsWith('/api/policies/v/') ? { status: 500, headers: {}, body: '' } : deliver();
  await bed.advance();
  expect(state(POLICY)).toMatch(/^BrokerError/);
  broker.api('DELETE', 'vhosts/v');
  await bed.advance();
  expect(state(POLICY)).toBe('WaitingForDependency: Waiting for vhost "v"');
  await bed.delete(POLICY);
  expect(state(POLICY)).toBe('Gone');
});

it("shows the broker's reason without its HTML escapes", async () => {
  const { state } = await onCluster(
    [inVhost('Policy', 'p', { pattern: 'x', definition: { 'ha-mode': 'all' } })],
    { nodes: 1, version: '4.1.3' },
  );
  expect(state(POLICY)).toContain('<<"ha-mode">>');
});
