import { describe, expect, it } from 'vitest';
import { annotated, edited, manifest, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { ADDRESS, CONNECTION, setUp } from '../../providers/rabbitmq/setup.ts';
import { actionsIn, plan, titleOf } from '../support.ts';

const inUp = (kind, name, spec) => named(kind, name, { vhost: 'up', ...spec });
const uriSecret = { name: 'uris' };
const UP = named('Vhost', 'up');
const [FROM, TO] = [inUp('Queue', 'from'), inUp('Queue', 'to', { type: 'quorum' })];
const SHOVEL = inUp('Shovel', 's', { uriSecret, srcQueue: 'from', destQueue: 'to' });
const TAP = named('Shovel', 'tap', { uriSecret, srcExchange: 'amq.topic', destExchange: 'amq.direct' });
const FEDERATED = [
  named('Federation', 'f', { uriSecret }),
  named('Policy', 'p', { pattern: '^amq.topic$', definition: { 'federation-upstream': 'f' } }),
];

const ROUTE = [
  named('Queue', 'end'),
  manifest('Binding', 'direct', { source: 'amq.direct', destination: 'end', destinationType: 'queue' }),
  manifest('Binding', 'topic', { source: 'amq.topic', destination: 'end', destinationType: 'queue' }),
];
const INTO_ROUTE = inUp('Shovel', 'in', { uriSecret, srcQueue: 'from', destExchange: 'amq.direct' });
const UP_ROUTE = ROUTE.slice(0, 2).map((one) => ({ ...one, spec: { ...one.spec, vhost: 'up' } }));

const FAR = secret('far', { uri: 'amqp://far/up', srcUri: 'amqp://far/up', destUri: 'amqp:///up' });

/** Gives the objects that the plan calls blocked, those that then do stay, and what the plan cannot tell. */
async function removing(removed, kept, prepare = () => {}, added = []) {
  const test = setUp();
  test.broker.addOtherBroker('far');
  const uris = secret('uris', { uri: 'amqp:///up', srcUri: 'amqp:///up', destUri: 'amqp:///up' });
  await test.converge(uris, ...kept, ...removed);
  await test.bed.advance();
  prepare(test);
  await test.bed.advance();
  const files = [CONNECTION, uris, ...kept];
  const planned = await plan(test.bed, [...files, ...added], { base: [...files, ...removed] });
  const actions = actionsIn(planned);
  const unknown = planned.objects.filter(({ action }) => action === 'unknown');
  await test.bed.apply(...added);
  await test.bed.delete(...removed);
  await test.bed.advance(180_000);
  return {
    blocked: removed.map(titleOf).filter((title) => actions[title] === 'blocked'),
    stay: removed.filter((one) => test.state(one) !== 'Gone').map(titleOf),
    ...(unknown.length > 0 && { unknown: unknown.map((one) => `${titleOf(one)}: ${one.message}`) }),
  };
}

const fillLinkQueue = ({ publish, read }) => publish(read('queues/up')[0].name, 'up');

it("the plan lets a shovel's only Binding be replaced by another", async () => {
  const { bed, converge } = setUp();
  const [end, old] = UP_ROUTE;
  const kept = [
    CONNECTION,
    secret('uris', { srcUri: 'amqp:///up', destUri: 'amqp:///up' }),
    UP,
    end,
    INTO_ROUTE,
  ];
  await converge(...kept.slice(1), old);
  const next = manifest('Binding', 'next', { ...old.spec, routingKey: 'next' });
  const actions = actionsIn(await plan(bed, [...kept, next], { base: [...kept, old] }));
  expect(actions).toMatchObject({ 'Binding direct': 'delete', 'Binding next': 'create' });
});

describe('the plan for a link that is removed with what it uses', () => {
  it.each([
    ['a Shovel and its Queues', [FROM, TO, SHOVEL], [UP]],
    ['a Shovel, its Queues and its Vhost', [UP, FROM, TO, SHOVEL], []],
    ['a Shovel and its Vhost', [UP, SHOVEL], []],
    ['a Shovel from an exchange and the Vhost of that', [UP, TAP], []],
    ['a Shovel and the route that it delivers through', [...UP_ROUTE, INTO_ROUTE], [UP]],
    ['a federation and the route that it delivers through', [...ROUTE, ...FEDERATED], [UP]],
    ['a federation and its upstream Vhost', [UP, ...FEDERATED], []],
  ])('deletes %s', async (_, removed, kept) => {
    expect(await removing(removed, kept)).toEqual({ blocked: [], stay: [] });
  });

  const retained = annotated(SHOVEL, 'deletion-policy', 'retain');
  it.each([
    ['the Shovel stays', [FROM, TO], [UP, SHOVEL], undefined, ['Queue from', 'Queue to']],
    ['the Shovel into a route stays', UP_ROUTE, [UP, INTO_ROUTE], undefined, ['Queue end', 'Binding direct']],
    [
      'a backlog is to take the route',
      [...ROUTE, ...FEDERATED],
      [UP],
      fillLinkQueue,
      ['Queue end', 'Binding topic', 'Federation f', 'Policy p'],
    ],
    ['the shovel is retained', [FROM, TO, retained], [UP], undefined, ['Queue from', 'Queue to']],
    ['a queue holds messages', [FROM, TO, SHOVEL], [UP], ({ publish }) => publish('to', 'up'), ['Queue to']],
    [
      'a queue has another consumer',
      [FROM, TO, SHOVEL],
      [UP],
      ({ broker }) => broker.attach('up', 'from', { consumers: 1 }),
      ['Queue from'],
    ],
    [
      "the link's queue holds messages",
      [UP, ...FEDERATED],
      [],
      fillLinkQueue,
      ['Vhost up', 'Federation f', 'Policy p'],
    ],
  ])('is blocked if %s', async (_, removed, kept, prepare, titles) => {
    expect(await removing(removed, kept, prepare)).toEqual({ blocked: titles, stay: titles });
  });
});

const [UPSTREAM, POLICY] = FEDERATED;
const unguarded = (object) => annotated(object, 'deletion-policy', 'delete');
const agreed = (...titles) => ({ blocked: titles, stay: titles });

describe('the plan for a federation link that stops without its upstream being removed', () => {
  const EXCHANGE = named('Exchange', 'x');
  const SET = named('FederationUpstreamSet', 'set', { upstreams: [{ upstream: 'f' }] });
  const BY_SET = edited(POLICY, { definition: { 'federation-upstream-set': 'set' } });
  const FALLBACK = named('Policy', 'fallback', { ...POLICY.spec, name: 'fallback', priority: -1 });
  const inDown = (one) => edited(one, { vhost: 'down' });

  it.each([
    ['its Policy', [UP, POLICY], [UPSTREAM]],
    ['its Exchange', [UP, EXCHANGE], [UPSTREAM, edited(POLICY, { pattern: '^x$' })]],
    ['its FederationUpstreamSet', [UP, SET], [UPSTREAM, BY_SET]],
    ['its Policy and the one that would take its place', [UP, POLICY, FALLBACK], [UPSTREAM]],
  ])('deletes the upstream Vhost with %s', async (_, removed, kept) => {
    expect(await removing(removed, kept)).toEqual(agreed());
  });

  it('deletes the upstream Vhost with the Vhost of links that have no objects', async () => {
    const byHand = ({ broker }) => {
      const value = {
        'src-uri': 'amqp:///up',
        'src-queue': 'from',
        'dest-uri': 'amqp:///up',
        'dest-queue': 'to',
      };
      broker.api('PUT', 'parameters/shovel/down/s', { value });
      broker.api('PUT', 'parameters/federation-upstream/down/f', { value: { uri: 'amqp:///up' } });
      broker.api('PUT', 'policies/down/p', { pattern: 'topic', definition: POLICY.spec.definition });
    };
    expect(await removing([UP, named('Vhost', 'down'), FROM, TO], [], byHand)).toEqual(agreed());
  });

  it('deletes a Federation with another broker once its Policy has gone', async () => {
    const upstream = edited(UPSTREAM, { uriSecret: { name: 'far' } });
    expect(await removing([upstream, unguarded(POLICY)], [FAR])).toEqual(agreed());
  });

  it('deletes what waited for a backlog that goes with the link', async () => {
    expect(await removing([UP, unguarded(UPSTREAM), POLICY], [], fillLinkQueue)).toEqual(agreed());
  });

  it.each([
    ['another policy takes over', [UP, POLICY], [UPSTREAM, FALLBACK], []],
    ['the change adds a Policy that takes over', [UP, POLICY], [UPSTREAM], [FALLBACK]],
    ['the policy is retained', [UP, annotated(POLICY, 'deletion-policy', 'retain')], [UPSTREAM], []],
    [
      "the Policy is another vhost's",
      [UP, inDown(POLICY)],
      [named('Vhost', 'down'), UPSTREAM, { ...POLICY, metadata: FALLBACK.metadata }],
      [],
    ],
  ])('is blocked if %s', async (_, removed, kept, added) => {
    expect(await removing(removed, kept, undefined, added)).toEqual(agreed('Vhost up'));
  });
});

describe("the plan for a link's queue that outlives the link", () => {
  const removed = [UP, edited(UPSTREAM, { resourceCleanupMode: 'never' }), POLICY];

  it('deletes its Vhost', async () => {
    expect(await removing(removed, [])).toEqual(agreed());
  });

  it('is blocked by its messages', async () => {
    expect(await removing(removed, [], fillLinkQueue)).toEqual(agreed('Vhost up'));
  });
});

describe("the plan for a federated queue's upstream queue", () => {
  const DOWN = named('Queue', 'down', { name: 'from' });
  const OF_QUEUE = edited(POLICY, { pattern: '^from$' });
  const RENAMING = edited(UPSTREAM, { queue: 'to', consumerTag: 'mine' });
  const consume =
    (...vhosts) =>
    ({ broker }) =>
      vhosts.forEach((vhost) => broker.attach(vhost, 'from', { consumers: 1 }));

  it.each([
    ['the Federation', [FROM, UPSTREAM], [UP, DOWN, OF_QUEUE]],
    ['the Policy', [FROM, OF_QUEUE], [UP, DOWN, UPSTREAM]],
    ['the federated Queue', [FROM, unguarded(DOWN)], [UP, UPSTREAM, OF_QUEUE]],
    ['its Vhost and the Federation', [UP, FROM, UPSTREAM], [DOWN, OF_QUEUE]],
    ['a Federation that names the queue and the tag', [TO, RENAMING], [UP, DOWN, OF_QUEUE]],
  ])('deletes it with %s', async (_, removed, kept) => {
    expect(await removing(removed, kept, consume('/'))).toEqual(agreed());
  });

  it.each([
    ['the link stays', [FROM], [UPSTREAM], consume('/')],
    ['it has another consumer too', [FROM, UPSTREAM], [], consume('/', 'up')],
    ['the link is idle, and its consumer is another', [FROM, UPSTREAM], [], consume('up')],
  ])('is blocked if %s', async (_, removed, kept, prepare) => {
    expect(await removing(removed, [UP, DOWN, OF_QUEUE, ...kept], prepare)).toEqual(agreed('Queue from'));
  });
});

describe('the plan for a queue whose consumer may be a link that is removed', () => {
  const LOGIN = secret('lesser', { uri: ADDRESS, username: 'lesser', password: 'lesser-password' });
  const lesser = (one) => edited(one, { rabbitmqClusterReference: { connectionSecret: { name: 'lesser' } } });
  const login = (tags) => [
    UP,
    LOGIN,
    named('User', 'lesser', { name: undefined, tags: [tags], importCredentialsSecret: { name: 'lesser' } }),
    manifest('Permission', 'lesser', {
      vhost: 'up',
      user: 'lesser',
      permissions: { configure: '.*', read: '.*', write: '.*' },
    }),
  ];
  const consume =
    (vhost, consumers) =>
    ({ broker }) =>
      broker.attach(vhost, 'from', { consumers });

  it.each([
    ['see shovels run', 'policymaker', [lesser(FROM), lesser(SHOVEL)], /the shovel "s".*tag monitoring/],
    ['read the shovel', 'management', [lesser(FROM), SHOVEL], /the shovel "s".*tag monitoring/],
  ])('says that it cannot tell if the login may not %s', async (_, tags, removed, why) => {
    const { unknown, ...others } = await removing(removed, login(tags));
    expect(others).toEqual(agreed());
    expect(unknown).toEqual([expect.stringMatching(/^Queue from: The plan cannot tell whether/)]);
    expect(unknown[0]).toMatch(why);
  });

  it("says so too if the login may not look into a federation's vhost", async () => {
    const kept = [
      ...login('policymaker'),
      named('Queue', 'down', { name: 'from' }),
      edited(POLICY, { pattern: '^from$' }),
    ];
    expect(await removing([lesser(FROM), UPSTREAM], kept, consume('/', 1))).toEqual({
      ...agreed(),
      unknown: [expect.stringMatching(/^Queue from: The plan cannot tell .* link of vhost "\/"/)],
    });
  });

  it.each([
    ['it has more consumers than that', consume('up', 1)],
    [
      'it holds messages',
      ({ broker, publish }) => {
        broker.shovelRate = 0;
        publish('from', 'up');
      },
    ],
  ])('is blocked all the same if %s', async (_, prepare) => {
    const removed = [lesser(FROM), lesser(SHOVEL)];
    expect(await removing(removed, login('policymaker'), prepare)).toEqual(agreed('Queue from'));
  });

  it('deletes it if its consumers do not matter', async () => {
    const removed = [unguarded(lesser(FROM)), lesser(SHOVEL)];
    expect(await removing(removed, login('policymaker'))).toEqual(agreed());
  });

  it("is blocked if the shovel takes from another broker's queue of that name", async () => {
    const shovel = edited(SHOVEL, { uriSecret: { name: 'far' } });
    expect(await removing([FROM, shovel], [UP, FAR], consume('up', 1))).toEqual(agreed('Queue from'));
  });
});
