import { describe, expect, it } from 'vitest';
import { annotated, edited, named, secret, TAKE_ALL } from '../manifests.ts';
import { setUp } from '../setup.ts';

const FAR = 'amqp://link:link-password@far/up';
const inDown = (kind, name, spec) => named(kind, name, { vhost: 'down', ...spec });
const uriSecret = { name: 'uris' };
const VHOST = named('Vhost', 'down');
const EXCHANGE = inDown('Exchange', 'e');
const SHOVEL = inDown('Shovel', 's', { uriSecret, srcExchange: 'amq.topic', destExchange: 'amq.topic' });
const FEDERATION = inDown('Federation', 'f', { uriSecret });
const POLICY = inDown('Policy', 'p', { pattern: '^e$', definition: { 'federation-upstream': 'f' } });
const SET = inDown('FederationUpstreamSet', 'set', { upstreams: [{ upstream: 'f' }] });
const FEDERATED = [FEDERATION, EXCHANGE, POLICY];
const NAMESAKE = named('Federation', 'namesake', { name: 'f', uriSecret });
const slower = (link) => edited(link, { reconnectDelay: 7 });
const lengths = (spec) =>
  inDown('Policy', 'lengths', { pattern: '.', priority: 1, definition: { 'max-length': 9 }, ...spec });

const WRITES = [
  ['an edit of a Shovel', [SHOVEL], slower(SHOVEL)],
  ['an edit of a Federation', FEDERATED, slower(FEDERATION)],
  ['an edit of the Policy that federates', FEDERATED, edited(POLICY, { priority: 1 })],
  ['a Policy that takes its place', FEDERATED, lengths()],
  ['a new set', FEDERATED, SET],
  ['a new upstream of its name in another vhost', FEDERATED, NAMESAKE],
  ['an edit of such an upstream', [NAMESAKE, ...FEDERATED], slower(NAMESAKE)],
];

async function linked(objects, source = FAR) {
  const test = setUp();
  const takeDown = test.broker.addOtherBroker('far');
  test.broker.api('PUT', 'vhosts/up', {});
  await test.converge(VHOST, secret('uris', { uri: source, srcUri: source, destUri: 'amqp:///down' }));
  for (const object of objects) await test.converge(object);
  await test.bed.advance();
  test.writes();
  return { ...test, takeDown };
}

describe('a link whose queue is on another broker', () => {
  describe.each(WRITES)('holds %s', (_, objects, write) => {
    it.each([
      ['its messages are given up', (test) => test.converge(annotated(write, 'deletion-policy', 'delete'))],
      ['it has failed', (test) => test.takeDown()],
    ])('until %s', async (_until, release) => {
      const test = await linked(objects);
      await test.converge(write);
      expect([test.state(write), ...test.writes()]).toEqual([
        expect.stringMatching(
          /^LinksBusy: .*("s"|"f" to exchange "e") in vhost "down", which is on another broker.*=delete until/,
        ),
      ]);
      await release(test);
      await test.bed.advance();
      expect(test.writes()).toEqual([expect.stringMatching(/^PUT /)]);
    });
  });

  it.each([
    ['Shovel', [SHOVEL], [SHOVEL]],
    ['Federation', FEDERATED, [FEDERATION]],
    ['Policy', FEDERATED, [POLICY]],
    ['Exchange', FEDERATED, [EXCHANGE]],
    ['Vhost, with a Shovel', [SHOVEL], [VHOST, SHOVEL]],
    ['Vhost, with a Federation', FEDERATED, [VHOST, ...FEDERATED]],
  ])('holds the deletion of its %s', async (_, objects, pruned) => {
    const { bed, state, writes } = await linked(objects);
    await bed.delete(...pruned);
    await bed.advance();
    expect([state(pruned[0]), ...writes()]).toEqual([
      expect.stringMatching(/^DeletionHeld: .*another broker/),
    ]);
    const link = pruned.find((one) => one === SHOVEL || one === FEDERATION) ?? pruned[0];
    bed.cluster.patch(link, annotated({ metadata: {} }, 'deletion-policy', 'delete'));
    await bed.advance(180_000);
    expect(new Set(pruned.map(state))).toEqual(new Set(['Gone']));
  });

  it.each(WRITES.slice(0, 2))('holds %s on a broker that reports on no links', async (_, objects, write) => {
    const { broker, converge, state } = await linked(objects);
    broker.hasLinkReports = false;
    await converge(write);
    expect(state(write)).toMatch(/^LinksBusy/);
  });

  it("is what a Shovel's source with a host counts as, where no statistics tell", async () => {
    const { broker, converge, state } = await linked([SHOVEL], 'amqp://guest:guest@alias/up');
    broker.hasCollector = false;
    await converge(slower(SHOVEL));
    expect(state(SHOVEL)).toMatch(/^LinksBusy: .*cannot be told/);
  });

  const kept = edited(FEDERATION, { resourceCleanupMode: 'never' });
  const fromQueue = inDown('Shovel', 's', { uriSecret, srcQueue: 'q', destExchange: 'amq.topic' });
  const ofQueues = edited(POLICY, { applyTo: 'queues' });
  it.each([
    ['a Shovel from a queue', [fromQueue], slower(fromQueue)],
    ['a Federation that keeps its queues', [kept, EXCHANGE, POLICY], slower(kept)],
    ['a Federation of queues', [FEDERATION, EXCHANGE, ofQueues], slower(FEDERATION)],
    ['an upstream of another name', FEDERATED, edited(NAMESAKE, { name: 'g' })],
    ['the namesake of an upstream that keeps its queues', [kept, EXCHANGE, POLICY], NAMESAKE],
    ['a Policy for queues', FEDERATED, lengths({ applyTo: 'queues' })],
    ['a Policy for other names', FEDERATED, lengths({ pattern: '^other$' })],
    ['a Policy of a lower priority', FEDERATED, lengths({ priority: -1 })],
  ])('does not hold %s', async (_, objects, write) => {
    const { converge, writes } = await linked(objects);
    await converge(write);
    expect(writes()).toEqual([expect.stringMatching(/^PUT /)]);
  });

  it('holds the deletion of another Vhost, if a set would go with that', async () => {
    const [plain, withSet] = [named('Vhost', 'plain'), named('Vhost', 'sets')];
    const { bed, state, takeDown } = await linked([
      plain,
      withSet,
      edited(SET, { vhost: 'sets' }),
      ...FEDERATED,
    ]);
    await bed.delete(plain, withSet, SET);
    await bed.advance();
    expect([state(plain), state(withSet)]).toEqual([
      'Gone',
      expect.stringMatching(/^DeletionHeld: .*every federation link.*another broker/),
    ]);
    takeDown();
    await bed.advance(180_000);
    expect(state(withSet)).toBe('Gone');
  });

  it.each([
    ['holds', '^e', /^LinksBusy/, /^DeletionHeld/],
    ['does not hold', '^other', /^Ready/, /^Gone/],
  ])(
    '%s an OperatorPolicy that the broker applies to the exchanges %s',
    async (_, pattern, written, deleted) => {
      const { bed, broker, converge, state } = await linked(FEDERATED);
      const settings = { pattern, definition: { 'max-length': 9 } };
      broker.api('PUT', 'operator-policies/down/o', { ...settings, 'apply-to': 'all' });
      const object = inDown('OperatorPolicy', 'o', settings);
      await converge(object);
      expect(state(object)).toMatch(written);
      await bed.delete(object);
      await bed.advance();
      expect(state(object)).toMatch(deleted);
    },
  );

  it("goes by a set's setting, which wins over the upstream's", async () => {
    const set = edited(SET, { upstreams: [{ upstream: 'f', resourceCleanupMode: 'default' }] });
    const policy = edited(POLICY, { definition: { 'federation-upstream-set': 'set' } });
    const { converge, state } = await linked([kept, set, EXCHANGE, policy]);
    await converge(slower(kept));
    expect(state(kept)).toMatch(/^LinksBusy/);
  });

  it('is not taken for the link on this broker whose queue has the same name', async () => {
    const policy = edited(POLICY, { definition: { 'federation-upstream-set': 'all' } });
    const { broker, converge, state } = await linked([FEDERATION, EXCHANGE, policy]);
    broker.api('PUT', 'parameters/federation-upstream/down/near', { value: { uri: 'amqp:///up' } });
    await converge(slower(FEDERATION));
    expect(state(FEDERATION)).toMatch(/^LinksBusy: .*another broker/);
  });
});

describe.each(WRITES)('a link whose queue is on this broker holds %s', (_, objects, write) => {
  it.each([
    [
      'holds messages',
      (broker, queue) => {
        broker.attach('up', queue, { unacknowledged: 3 });
        return () => broker.attach('up', queue, { unacknowledged: 0 });
      },
    ],
    ['is down', (broker) => broker.stopVhost('up')],
  ])('while that %s', async (_while, disturb) => {
    const { bed, broker, converge, read, state, writes } = await linked(
      objects,
      'amqp://guest:guest@alias/up',
    );
    const mend = disturb(broker, read('queues/up')[0].name);
    await converge(write);
    expect([state(write), ...writes()]).toEqual([expect.stringMatching(/^LinksBusy/)]);
    mend();
    await bed.advance();
    expect(writes()).toEqual([expect.stringMatching(/^PUT /)]);
  });
});

it.each([
  ['on another broker', FAR, () => {}],
  ['not empty', 'amqp:///up', ({ publish, read }) => publish(read('queues/up')[0].name, 'up')],
])("a Federation is told of another name if only a namesake's queue is %s", async (_, source, fill) => {
  const test = await linked(FEDERATED, source);
  fill(test);
  await test.converge(NAMESAKE);
  expect(test.state(NAMESAKE)).toMatch(
    /^LinksBusy: .*same name in vhost "down".*a spec.name that no other vhost has.*=delete until/,
  );
  await test.converge(slower(FEDERATION));
  expect(test.state(FEDERATION)).toMatch(/^LinksBusy: (?!.*spec.name)/);
});

describe('a quorum link queue, whose counters are late,', () => {
  const asQuorum = (one) => (one.kind === 'Federation' ? edited(one, { queueType: 'quorum' }) : one);
  const QUORUM = asQuorum(FEDERATION);

  async function quorum(objects = FEDERATED) {
    const test = await linked(objects.map(asQuorum), 'amqp:///up');
    const [{ name }] = test.read('queues/up');
    return {
      ...test,
      burst: () => test.publish(name, 'up'),
      drain: () => test.broker.api('POST', `queues/up/${encodeURIComponent(name)}/get`, TAKE_ALL),
      depth: () => test.broker.depths()[`up/${name}`],
    };
  }

  it.each(WRITES.slice(1))('keeps what was published just before %s', async (_, objects, write) => {
    const { bed, burst, depth, drain, state, writes } = await quorum(objects);
    burst();
    await bed.apply(asQuorum(write));
    await bed.advance(30_000);
    expect([depth(), state(write), ...writes()]).toEqual([1, expect.stringMatching(/^LinksBusy: .*holds/)]);
    drain();
    await bed.advance(120_000);
    expect([state(write), ...writes()]).toEqual(['Ready', expect.stringMatching(/^PUT /)]);
  });

  it.each([
    ['is done', 30_000, (bed) => bed.apply(edited(QUORUM, { maxHops: 2 }))],
    ['still waits', 8000, (bed) => bed.apply(edited(QUORUM, { maxHops: 2 }))],
    ['is done, for a deletion', 30_000, (bed) => bed.delete(QUORUM)],
  ])('gets its time again after an edit that %s', async (_, time, next) => {
    const { bed, burst, depth } = await quorum();
    await bed.apply(slower(QUORUM));
    await bed.advance(time);
    burst();
    await next(bed);
    await bed.advance(30_000);
    expect(depth()).toBe(1);
  });

  it('is not waited for where drift is only reported', async () => {
    const policy = annotated(POLICY, 'drift-policy', 'report');
    const { bed, broker, burst, drain, state } = await quorum([FEDERATION, EXCHANGE, policy]);
    broker.api('PUT', 'policies/down/p', { pattern: '^e$', definition: POLICY.spec.definition, priority: 3 });
    await bed.advance(120_000);
    const version = () => bed.cluster.get(policy).metadata.resourceVersion;
    const before = version();
    for (const change of [burst, drain]) {
      change();
      await bed.advance(120_000);
    }
    expect([version(), state(policy)]).toEqual([before, expect.not.stringMatching(/^LinksBusy/)]);
  });
});
