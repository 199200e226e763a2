import { describe, expect, it } from 'vitest';
import { annotated, manifest, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { CONNECTION, setUp } from '../../providers/rabbitmq/setup.ts';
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

/** Gives the objects that the plan calls blocked, and those that then do stay. */
async function removing(removed, kept, prepare = () => {}) {
  const test = setUp();
  const uris = secret('uris', { uri: 'amqp:///up', srcUri: 'amqp:///up', destUri: 'amqp:///up' });
  await test.converge(uris, ...kept, ...removed);
  await test.bed.advance();
  prepare(test);
  await test.bed.advance();
  const files = [CONNECTION, uris, ...kept];
  const actions = actionsIn(await plan(test.bed, files, { base: [...files, ...removed] }));
  await test.bed.delete(...removed);
  await test.bed.advance(180_000);
  return {
    blocked: removed.map(titleOf).filter((title) => actions[title] === 'blocked'),
    stay: removed.filter((one) => test.state(one) !== 'Gone').map(titleOf),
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
