import { describe, expect, it } from 'vitest';
import { annotated, edited, manifest, named, secret } from '../manifests.ts';
import { setUp } from '../setup.ts';

const uriSecret = { name: 'uris' };
const uris = (destUri = 'amqp://') => secret('uris', { uri: 'amqp:///up', srcUri: 'amqp:///up', destUri });
const bind = (source, destination, destinationType, routingKey) =>
  manifest('Binding', `${source}-${destination}`, { source, destination, destinationType, routingKey });
const exchange = (name, spec) => named('Exchange', name, { type: 'fanout', ...spec });

const [ENTRANCE, QUEUE, LAST] = [exchange('x'), named('Queue', 'q'), bind('y', 'q', 'queue')];
const ROUTE = [bind('x', 'y'), exchange('y'), LAST, QUEUE];
const FEDERATION = named('Federation', 'f', { uriSecret });
const POLICY = named('Policy', 'f', { pattern: '^x$', definition: { 'federation-upstream': 'f' } });
const SHOVEL = named('Shovel', 's', { uriSecret, srcExchange: 'amq.topic', destExchange: 'x' });

const retained = (object) => annotated(object, 'deletion-policy', 'retain');

async function linked(...objects) {
  const test = setUp();
  test.broker.api('PUT', 'vhosts/up', {});
  test.broker.addOtherBroker('far');
  await test.converge(...objects);
  await test.bed.advance();
  return {
    ...test,
    fill: (unacknowledged) => test.broker.attach('up', test.read('queues/up')[0].name, { unacknowledged }),
    states: (all) => [...new Set(all.map((one) => test.state(one).split(':')[0]))],
  };
}

describe.each([
  ['Shovel', [SHOVEL], [SHOVEL, ENTRANCE]],
  ['Federation', [FEDERATION, POLICY], [FEDERATION]],
  ["federation's Policy", [FEDERATION, POLICY], [POLICY]],
  ['federated Exchange', [FEDERATION, POLICY], [ENTRANCE]],
])('what a link delivers through, pruned with its %s,', (_, link, pruned) => {
  it('waits for its backlog, though the prune reaches that first', async () => {
    const { bed, fill, read, state, states } = await linked(uris(), ENTRANCE, ...ROUTE, ...link);
    fill(3);
    await bed.delete(...ROUTE);
    await bed.advance(2000);
    await bed.delete(...pruned);
    await bed.advance();
    expect(states([...pruned, ...ROUTE])).toEqual(['DeletionHeld']);
    expect(state(LAST)).toContain(`${pruned[0].kind} default/${pruned[0].metadata.name} is still`);
    expect(read('bindings/%2F/e/y/q/q')).toHaveLength(1);

    fill(0);
    await bed.advance(180_000);
    expect(states([...pruned, ...ROUTE])).toEqual(['Gone']);
  });

  it('stays if those are retained after all', async () => {
    const { bed, fill, state, states } = await linked(uris(), ENTRANCE, ...ROUTE, ...link);
    fill(3);
    await bed.delete(...ROUTE, ...pruned);
    await bed.advance();
    await bed.apply(...pruned.map(retained));
    await bed.advance();
    expect([states(pruned), states(ROUTE)]).toEqual([['Gone'], ['DeletionHeld']]);
    expect(state(LAST)).toMatch(/is still on the broker.*deletion-policy=retain/);
  });

  it('goes within a minute if there is no backlog', async () => {
    const { bed, states } = await linked(uris(), ENTRANCE, ...ROUTE, ...link);
    await bed.delete(...ROUTE, ...pruned);
    await bed.advance();
    expect(states([...pruned, ...ROUTE])).toEqual(['Gone']);
  });
});

it('what a federation delivers through goes if the link stays', async () => {
  const { bed, fill, states } = await linked(uris(), ENTRANCE, ...ROUTE, FEDERATION, POLICY);
  fill(3);
  await bed.delete(...ROUTE);
  await bed.advance(10_000);
  expect(states(ROUTE)).toEqual(['Gone']);
});

it('a federated exchange and a queue that dead-letters back to it do not wait for each other', async () => {
  const retrying = named('Queue', 'q', { arguments: { 'x-dead-letter-exchange': 'x' } });
  const pruned = [ENTRANCE, bind('x', 'q', 'queue'), retrying, POLICY];
  const { bed, states } = await linked(uris(), ...pruned, FEDERATION);
  await bed.delete(...pruned);
  await bed.advance(180_000);
  expect(states(pruned)).toEqual(['Gone']);
});

it("the queues that a link's backlog may be dead-lettered to wait for it too", async () => {
  const sendingTo = (name, key) =>
    named('Queue', name, { arguments: { 'x-dead-letter-exchange': '', 'x-dead-letter-routing-key': key } });
  const queues = [sendingTo('q', 'wait'), sendingTo('wait', 'last'), sendingTo('last', 'q')];
  const pruned = [ENTRANCE, bind('x', 'q', 'queue'), ...queues, POLICY, FEDERATION];
  const { bed, fill, states } = await linked(uris(), ...pruned);
  fill(3);
  await bed.delete(...pruned);
  await bed.advance();
  expect(states(pruned)).toEqual(['DeletionHeld']);
  fill(0);
  await bed.advance(180_000);
  expect(states(pruned)).toEqual(['Gone']);
});

describe("a running shovel's destination exchange", () => {
  const OTHER = named('Queue', 'other');
  const [ONE, TWO] = [bind('x', 'q', 'queue'), bind('x', 'other', 'queue')];
  const held = expect.stringMatching(/^DeletionHeld: The shovel "s" delivers to exchange "x"/);
  const outcome = async (objects, deleted, shovel = SHOVEL) => {
    const { bed, state } = await linked(...objects, QUEUE, OTHER, shovel);
    await bed.delete(...deleted);
    await bed.advance();
    return deleted.map(state);
  };

  it.each([
    ['itself', [ONE], [ENTRANCE]],
    ['its last binding', [ONE], [ONE]],
    ['its last two bindings', [ONE, TWO], [ONE, TWO]],
    ['the last queue that is bound to it', [ONE], [QUEUE]],
    ['the last exchange that is bound to it', [exchange('y'), bind('x', 'y'), LAST], [exchange('y')]],
  ])('keeps %s', async (_, bindings, deleted) => {
    expect(await outcome([uris(), ENTRANCE, ...bindings], deleted)).toEqual(deleted.map(() => held));
  });

  it('keeps its last binding if the shovel reaches it by a host name', async () => {
    expect(await outcome([uris('amqp://guest:guest@alias'), ENTRANCE, ONE], [ONE])).toEqual([held]);
  });

  it.each([
    ['direct', 'eu.new', 'us.new', held],
    ['direct', 'eu.new', 'eu.*', held],
    ['direct', 'us.new', 'eu.new', 'Gone'],
    ['topic', 'eu.*', 'us.#', held],
    ['topic', 'eu.*', '#.new', 'Gone'],
    ['fanout', 'eu.new', 'us.new', 'Gone'],
  ])('of type %s, sent the key eu.new, is asked for %s beside %s', async (type, key, other, expected) => {
    const bindings = [bind('x', 'q', 'queue', key), bind('x', 'other', 'queue', other)];
    const shovel = edited(SHOVEL, { destExchangeKey: 'eu.new' });
    const objects = [uris(), exchange('x', { type }), ...bindings];
    expect(await outcome(objects, [bindings[0]], shovel)).toEqual([expected]);
  });

  const [ONWARD, MIDDLE] = [bind('x', 'y', 'exchange', 'k'), exchange('y', { type: 'direct' })];
  const [KEYED, ASTRAY] = [bind('y', 'q', 'queue', 'k'), bind('y', 'other', 'queue', 'other')];
  const alternating = exchange('x', { arguments: { 'alternate-exchange': 'amq.fanout' } });
  const CATCHING = bind('amq.fanout', 'other', 'queue');
  it.each([
    ['at the end of a chain', [ENTRANCE, MIDDLE, ONWARD, KEYED, ASTRAY], KEYED],
    ['beside one that leads nowhere', [ENTRANCE, MIDDLE, ONWARD, ASTRAY, ONE], ONE],
    ['beside an alternate that leads nowhere', [alternating, ONE], ONE],
    ['of its alternate', [alternating, CATCHING], CATCHING],
  ])('keeps the last way to a queue %s', async (_, objects, deleted) => {
    const shovel = edited(SHOVEL, { destExchangeKey: 'k' });
    expect(await outcome([uris(), ...objects], [deleted], shovel)).toEqual([held]);
  });

  const AWAY = secret('uris', { srcUri: 'amqp://guest:guest@alias', destUri: 'amqp://guest:guest@far' });
  const forced = annotated(ONE, 'deletion-policy', 'delete');
  it.each([
    ['it has another', [uris(), ENTRANCE, ONE, TWO], ONE],
    ['it has an alternate exchange', [uris(), alternating, CATCHING, ONE], ONE],
    ['the shovel delivers to another broker', [uris('amqp://guest:guest@far'), ENTRANCE, ONE], ONE],
    ['the shovel only takes from this vhost', [AWAY, ENTRANCE, ONE], ONE],
    ['the policy is delete', [uris(), ENTRANCE, forced], forced],
  ])('gives up a binding if %s', async (_, objects, deleted) => {
    expect(await outcome(objects, [deleted])).toEqual(['Gone']);
  });
});
