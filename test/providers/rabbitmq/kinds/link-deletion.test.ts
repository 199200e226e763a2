import { describe, expect, it } from 'vitest';
import { plan } from '../../../commands/support.ts';
import { annotated, edited, manifest, named, secret, TAKE_ALL } from '../manifests.ts';
import { EVERYTHING } from '../migration/exports.ts';
import { ADDRESS, setUp } from '../setup.ts';

const uriSecret = { name: 'uris' };
const uris = (source) => secret('uris', { uri: source, srcUri: source, destUri: 'amqp://' });
const shovel = (name = 's') =>
  named('Shovel', name, { uriSecret, srcExchange: 'amq.topic', destQueue: 'to' });
const federation = (spec = {}, name = 'f') => named('Federation', name, { uriSecret, ...spec });
const federate = (exchange, upstream = 'f') =>
  named('Policy', upstream, { pattern: `^${exchange}$`, definition: { 'federation-upstream': upstream } });

/** The link takes from the vhost `up`, where its queue is the only one. */
async function linked(objects, source = 'amqp://guest:guest@broker/up') {
  const test = setUp();
  const { broker, bed, read } = test;
  broker.api('PUT', 'vhosts/up', {});
  await test.converge(uris(source), ...objects);
  const [{ name: queue }] = read('queues/up');
  return {
    ...test,
    queue,
    fill: (unacknowledged) => broker.attach('up', queue, { unacknowledged }),
    depth: () => broker.depths()[`up/${queue}`],
    async remove(object) {
      await bed.delete(object);
      await bed.advance(30_000);
      return test.state(object);
    },
    async logInAsPolicymaker(...vhosts) {
      broker.api('PUT', 'users/maker', { tags: 'policymaker', password: 'maker-password' });
      for (const one of vhosts) broker.api('PUT', `permissions/${one}/maker`, EVERYTHING);
      await test.converge(
        secret('rabbitmq', { uri: ADDRESS, username: 'maker', password: 'maker-password' }),
      );
    },
  };
}

describe.each([
  ['a Shovel from an exchange', shovel(), []],
  ['a Federation', federation(), [federate('amq.topic')]],
  ['a Federation with a quorum queue', federation({ queueType: 'quorum' }), [federate('amq.topic')]],
])('deleting %s', (_, link, others) => {
  it.each([
    ['as an administrator', () => {}],
    ['on a broker without statistics', ({ broker }) => void (broker.hasCollector = false)],
    ['on a broker that reports on no links', ({ broker }) => void (broker.hasLinkReports = false)],
    ['as a policymaker', (test) => test.logInAsPolicymaker('%2F', 'up')],
  ])('waits while its queue holds messages, %s', async (_how, prepare) => {
    const test = await linked([link, ...others], link.kind === 'Shovel' ? 'amqp:///up' : undefined);
    await prepare(test);
    test.fill(3);
    test.writes();
    expect(await test.remove(link)).toMatch(/^DeletionHeld: Deleting the .* would destroy its queue/);
    expect(test.state(link)).toContain(`"${test.queue}" in vhost "up" holds messages`);
    expect([test.depth(), ...test.writes()]).toEqual([3]);
    test.fill(0);
    await test.bed.advance();
    expect([test.state(link), test.depth()]).toEqual(['Gone', undefined]);
  });

  it('is not the only way to lose the queue, so a new URI says that it does', async () => {
    const { bed, converge } = await linked([link, ...others]);
    await converge(uris('amqp://guest:guest@alias/up'));
    await bed.advance(15_000);
    expect(bed.cluster.events(link)).toContainEqual(
      expect.objectContaining({ reason: 'LinkRestarted', message: expect.stringContaining('discards') }),
    );
  });

  it.each([
    ['the queue is empty', (test) => test.fill(0)],
    ['the policy is delete', ({ converge }) => converge(annotated(link, 'deletion-policy', 'delete'))],
  ])('and a new URI, which would cost messages, waits until %s', async (_until, release) => {
    const test = await linked([link, ...others]);
    test.fill(3);
    await test.bed.advance(6000);
    test.writes();
    await test.converge(uris('amqp://guest:guest@alias/up'));
    expect([test.state(link), ...test.writes()]).toEqual([expect.stringMatching(/^LinksBusy: .*messages/)]);
    await release(test);
    await test.bed.advance();
    expect(test.writes()).toEqual([expect.stringMatching(/^PUT .*parameters/)]);
  });

  it('waits while the queue is down', async () => {
    const test = await linked([link, ...others]);
    test.fill(3);
    test.broker.stopVhost('up');
    expect(await test.remove(link)).toMatch(/^DeletionHeld: .* is down/);
  });

  it('waits while the login may not look into the vhost', async () => {
    const test = await linked([link, ...others]);
    await test.logInAsPolicymaker('%2F');
    expect(await test.remove(link)).toMatch(/^DeletionHeld: .* vhost "up", where the login may not look/);
  });

  it('destroys the messages only under the policy delete', async () => {
    const test = await linked([annotated(link, 'deletion-policy', 'delete'), ...others]);
    test.fill(3);
    expect([await test.remove(link), test.depth()]).toEqual(['Gone', undefined]);
  });

  it('goes ahead if the source is a vhost that this broker does not have', async () => {
    const test = await linked([link, ...others]);
    await test.converge(uris('amqp://guest:guest@elsewhere/far'));
    expect(await test.remove(link)).toBe('Gone');
  });
});

describe.each(['Policy', 'Exchange'])('deleting the %s of a federation link', (kind) => {
  const [policy, exchange] = [federate('e'), named('Exchange', 'e')];
  const [target, bystander] =
    kind === 'Policy' ? [policy, federate('other', 'g')] : [exchange, named('Exchange', 'other')];

  it("waits while the link's queue holds messages, and holds up nothing else", async () => {
    const test = await linked([federation(), policy, exchange, bystander]);
    test.fill(3);
    expect(await test.remove(target)).toMatch(
      /^DeletionHeld: Deleting the .* would destroy .*"federation: e ->/,
    );
    expect([await test.remove(bystander), test.depth()]).toEqual(['Gone', 3]);
    test.fill(0);
    await test.bed.advance();
    expect([test.state(target), test.depth()]).toEqual(['Gone', undefined]);
  });
});

describe("a Shovel's destination queue", () => {
  const mover = named('Shovel', 's', { uriSecret, srcQueue: 'from', destQueue: 'to' });
  const to = named('Queue', 'to');

  it('is not deleted before the shovel, which would discard its messages', async () => {
    const { bed, broker, converge, publish, state } = setUp();
    await converge(uris('amqp://'), mover, to);
    await bed.delete(to);
    expect(state(to)).toMatch(/^DeletionHeld: The shovel "s" delivers to queue "to"/);
    publish('from');
    expect(broker.depths()).toEqual({ '//from': 0, '//to': 1 });
    broker.api('POST', 'queues/%2F/to/get', TAKE_ALL);
    await bed.delete(mover);
    await bed.advance();
    expect(state(to)).toBe('Gone');
  });

  it.each([
    [
      'is held by one in another vhost that names this host',
      'alias',
      { 'dest-queue': 'to' },
      /^DeletionHeld: A shovel in/,
    ],
    [
      'is held by one that names it as a key',
      'alias',
      { 'dest-exchange': '', 'dest-exchange-key': 'to' },
      /^DeletionHeld/,
    ],
    ['is not held by one that delivers to another broker', 'far', { 'dest-queue': 'to' }, /^Gone/],
  ])('%s', async (_, host, destination, expected) => {
    const { bed, broker, converge, state } = setUp();
    broker.addOtherBroker('far');
    broker.api('PUT', 'vhosts/other', {});
    await converge(to);
    const ends = { 'src-uri': 'amqp://', 'src-queue': 'from', 'dest-uri': `amqp://guest:guest@${host}/%2F` };
    broker.api('PUT', 'parameters/shovel/other/s', { value: { ...ends, ...destination } });
    await bed.advance();
    await bed.delete(to);
    expect(state(to)).toMatch(expected);
  });

  it.each([
    'amqp://',
    'amqp://guest:guest@alias',
    'amqp://guest:guest@node-1/%2F,amqp://guest:guest@node-2/%2F',
  ])('that is deleted by hand from %s is declared again, as the shovel would', async (destUri) => {
    const { bed, broker, converge, publish, read, reasons, state, writes } = setUp();
    const destQueueArgs = { 'x-queue-type': 'quorum' };
    await converge(secret('uris', { srcUri: 'amqp://', destUri }), edited(mover, { destQueueArgs }));
    await bed.advance();
    broker.api('DELETE', 'queues/%2F/to');
    writes();
    await bed.advance();
    expect([state(mover), reasons(mover).at(-1), ...writes()]).toEqual([
      'Ready',
      'DriftCorrected',
      'PUT queues/%2F/to',
    ]);
    publish('from');
    expect(read('queues/%2F/to')).toMatchObject({ durable: true, arguments: destQueueArgs });
    expect(broker.depths()['//to']).toBe(1);
  });

  describe('on another broker is not declared on this one', () => {
    const away = secret('uris', { srcUri: 'amqp://guest:guest@alias', destUri: 'amqp://guest:guest@far' });

    it('when a queue of that name is deleted here', async () => {
      const { bed, broker, converge, state, writes } = setUp();
      broker.addOtherBroker('far');
      broker.api('PUT', 'queues/%2F/to', { durable: true });
      await converge(away, named('Shovel', 's', { uriSecret, srcExchange: 'amq.topic', destQueue: 'to' }));
      await bed.advance();
      broker.api('DELETE', 'queues/%2F/to');
      writes();
      await bed.advance();
      expect([state(mover), ...writes()]).toEqual(['Ready']);
    });

    it('when a shovel of the same name delivers here', async () => {
      const { bed, broker, converge, read, state } = setUp();
      broker.addOtherBroker('far');
      broker.api('PUT', 'vhosts/other', {});
      const value = {
        'src-uri': 'amqp:///other',
        'src-queue': 'a',
        'dest-uri': 'amqp://',
        'dest-queue': 'b',
      };
      broker.api('PUT', 'parameters/shovel/other/s', { value });
      await converge(away, mover);
      await bed.advance();
      expect([state(mover), read('queues/%2F/to')]).toEqual(['Ready', undefined]);
    });
  });

  const reporting = (object) => annotated(object, 'drift-policy', 'report');
  it.each([
    ['the drift policy is report', [reporting(mover)]],
    ['a Queue names it', [reporting(to), mover]],
    ['the shovel is not to declare it', [edited(mover, { destPredeclared: true })]],
  ])('that is deleted by hand only makes the Shovel say so if %s', async (_, objects) => {
    const { bed, broker, converge, state, writes } = setUp();
    broker.api('PUT', 'queues/%2F/to', { durable: true });
    await converge(uris('amqp://'), ...objects);
    broker.api('DELETE', 'queues/%2F/to');
    writes();
    await bed.advance();
    expect([state(mover), ...writes()]).toEqual([expect.stringMatching(/^DestinationMissing: .*queue "to"/)]);
  });

  it('is not declared anew while its stopped vhost hides it', async () => {
    const { bed, broker, converge, state, writes } = setUp();
    broker.version = '4.1.0';
    broker.api('PUT', 'vhosts/far', {});
    await converge(secret('uris', { srcUri: 'amqp://', destUri: 'amqp:///far' }), mover);
    broker.stopVhost('far');
    writes();
    await bed.advance();
    expect([state(mover), ...writes()]).toEqual([expect.stringMatching(/^VhostStopped/)]);
  });
});

it('a Shovel to an exchange starts only once the Bindings from that are there', async () => {
  const { bed, converge, state, read } = setUp();
  const mover = named('Shovel', 's', { uriSecret, srcQueue: 'from', destExchange: 'amq.fanout' });
  const route = manifest('Binding', 'b', {
    source: 'amq.fanout',
    destination: 'to',
    destinationType: 'queue',
  });
  await converge(uris('amqp://'), route, mover);
  expect([state(mover), read('parameters/shovel')]).toEqual([
    'WaitingForDependency: Waiting for Binding default/b',
    [],
  ]);
  await converge(named('Queue', 'to'));
  await bed.advance();
  expect(state(mover)).toBe('Ready');
});

it("a Shovel's deletion waits though the broker does not list its connection yet", async () => {
  const test = await linked([shovel()]);
  test.fill(3);
  test.bed.intercept = async (request, deliver) =>
    request.path.includes('/connections') ? { status: 200, headers: {}, body: '[]' } : deliver();
  expect(await test.remove(shovel())).toMatch(/^DeletionHeld: .* holds messages/);
});

describe("a shovel's login", () => {
  const login = (username) => secret('login', { username, password: 'mover-password' });
  const user = manifest('User', 'u', { importCredentialsSecret: { name: 'login' } });
  const permit = (vhost, name) =>
    manifest('Permission', name, { vhost, user: 'mover', permissions: EVERYTHING });
  const [up, down] = [permit('up', 'up'), permit('/', 'down')];
  const AS_MOVER = 'amqp://m%6Fver:mover-password@broker';

  async function loggedIn(srcUri, destUri) {
    const test = await linked([login('mover'), user, up, down, shovel()], 'amqp:///up');
    test.broker.addOtherBroker('far');
    await test.converge(secret('uris', { srcUri, destUri }));
    test.fill(3);
    return test;
  }

  it.each([
    ['User at its source', user, `${AS_MOVER}/up`, 'amqp://'],
    ['User at its destination', user, 'amqp:///up', AS_MOVER],
    ['Permission at its source', up, `${AS_MOVER}/up`, 'amqp://'],
    ['Permission at its destination', down, 'amqp:///up', AS_MOVER],
  ])('keeps its %s while its queue holds messages', async (_, object, ...ends) => {
    const test = await loggedIn(...ends);
    expect(await test.remove(object)).toMatch(
      /^DeletionHeld: Deleting the .* stopping a shovel, would destroy/,
    );
    expect(test.depth()).toBe(3);
    test.fill(0);
    await test.bed.advance();
    expect(test.state(object)).toBe('Gone');
  });

  it('keeps its former name for as long', async () => {
    const test = await loggedIn(`${AS_MOVER}/up`, 'amqp://');
    expect(JSON.stringify(await plan(test.bed, [login('renamed'), user]))).toMatch(
      /delete user ."mover.*holds messages/,
    );
    await test.converge(login('renamed'));
    expect([test.state(user), test.depth()]).toEqual([expect.stringMatching(/^LinksBusy: .*"mover"/), 3]);
    test.fill(0);
    await test.bed.advance();
    expect([test.state(user), test.read('users/mover')]).toEqual(['Ready', undefined]);
  });

  it.each([
    ['a Permission in another vhost', down, `${AS_MOVER}/up`, 'amqp://'],
    ['a User whose name it has on another broker', user, 'amqp:///up', 'amqp://mover:x@far/up'],
    ['a User under the policy delete', annotated(user, 'deletion-policy', 'delete'), 'amqp:///up', AS_MOVER],
  ])('does not hold %s', async (_, object, ...ends) => {
    const test = await loggedIn(...ends);
    await test.bed.apply(object);
    expect(await test.remove(object)).toBe('Gone');
  });
});

it.each(['amqp:///down', 'amqp://guest:guest@broker/down'])(
  'a Vhost waits for a shovel elsewhere that delivers to %s',
  async (destUri) => {
    const [down, mover] = [
      named('Vhost', 'down'),
      named('Shovel', 's', { uriSecret, srcExchange: 'amq.topic' }),
    ];
    const test = await linked([down, mover], 'amqp:///up');
    await test.converge(secret('uris', { srcUri: 'amqp:///up', destUri }));
    expect(await test.remove(down)).toMatch(
      /^DeletionHeld: A shovel in another vhost delivers to vhost "down"/,
    );
    await test.remove(mover);
    await test.bed.advance();
    expect(test.state(down)).toBe('Gone');
  },
);

describe("another link's queue", () => {
  it('does not hold a Shovel', async () => {
    const test = await linked([shovel('other')]);
    test.fill(3);
    await test.converge(shovel());
    expect([await test.remove(shovel()), test.depth()]).toEqual(['Gone', 3]);
  });

  it('does not hold a Federation', async () => {
    const test = await linked([federation({}, 'other'), federate('amq.direct', 'other')]);
    test.fill(3);
    await test.converge(federation(), federate('amq.topic'));
    expect([await test.remove(federation()), test.depth()]).toEqual(['Gone', 3]);
  });
});

describe("a Federation's queue", () => {
  it("is found in the Federation's own vhost when the URI names none", async () => {
    const link = federation({ vhost: 'up', exchange: 'amq.direct' });
    const policy = federate('amq.topic');
    const test = await linked([link, { ...policy, spec: { ...policy.spec, vhost: 'up' } }], 'amqp://');
    test.fill(3);
    expect(await test.remove(link)).toContain('"federation: amq.direct -> rabbit@simulated:amq.topic"');
  });

  it('is found under the name that the cluster had when the link started', async () => {
    const test = await linked([federation(), federate('amq.topic')], 'amqp:///up');
    test.fill(3);
    test.bed.intercept = async (request, deliver) =>
      request.path.endsWith('columns=cluster_name')
        ? { status: 200, headers: {}, body: '{"cluster_name":"renamed"}' }
        : deliver();
    expect(await test.remove(federation())).toMatch(/^DeletionHeld: .* holds messages/);
  });

  it('holds nothing if it outlives the link', async () => {
    const link = federation({ resourceCleanupMode: 'never' });
    const test = await linked([link, federate('amq.topic')]);
    test.fill(3);
    expect([await test.remove(link), test.depth()]).toEqual(['Gone', 3]);
  });
});
