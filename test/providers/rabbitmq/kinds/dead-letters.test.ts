import { describe, expect, it } from 'vitest';
import { annotated, manifest, named, TAKE_ALL } from '../manifests.ts';
import { setUp } from '../setup.ts';

const bind = (source, destination, destinationType) =>
  manifest('Binding', `${source}-${destination}`, { source, destination, destinationType });
const exchange = (name) => named('Exchange', name, { type: 'fanout' });

const ROUTE = [exchange('dlx'), bind('dlx', 'all'), exchange('all'), bind('all', 'dead', 'queue')];
const INBOUND = [exchange('in'), bind('in', 'q', 'queue')];
const POLICY = named('Policy', 'dlx', { pattern: '^q$', definition: { 'dead-letter-exchange': 'dlx' } });

const SOURCE = named('Queue', 'q', { arguments: { 'x-dead-letter-exchange': 'dlx' } });
const alternating = (to) => named('Exchange', 'dlx', { arguments: { 'alternate-exchange': to } });
const BY_ALTERNATE = [alternating('all'), ...ROUTE.slice(2)];
const BY_ALTERNATE_POLICY = [
  exchange('dlx'),
  ...ROUTE.slice(2),
  named('Policy', 'rest', { pattern: '^dlx$', definition: { 'alternate-exchange': 'all' } }),
];

/** The vhost's list of queues, bindings or exchanges is past the limit. */
function overfill(bed, collection) {
  const isList = (path) => path.startsWith(`/api/${collection}/%2F?`);
  const reply = { status: 200, headers: {}, body: `[${' '.repeat(5 * 2 ** 20)}]` };
  bed.intercept = async ({ path }, deliver) => (isList(path) ? reply : deliver());
}

describe.each([
  ['an argument', SOURCE, ROUTE, {}],
  ['an alternate exchange', SOURCE, BY_ALTERNATE, {}],
  ["a policy's alternate exchange", SOURCE, BY_ALTERNATE_POLICY, {}],
  ['a policy', named('Queue', 'q'), [...ROUTE, POLICY], {}],
  ['a policy that the broker does not tell', named('Queue', 'q'), [...ROUTE, POLICY], { version: '4.1.0' }],
])('what a queue dead-letters through by %s', (_, queue, route, brokerOptions) => {
  async function withMessage(objects = route) {
    const test = setUp();
    Object.assign(test.broker, brokerOptions);
    await test.converge(queue, named('Queue', 'dead'), ...objects, ...INBOUND);
    await test.bed.advance();
    test.publish('q');
    return { ...test, states: (all) => [...new Set(all.map((one) => test.state(one).split(':')[0]))] };
  }

  it('waits with it, though a prune reaches that first, and goes once it is drained', async () => {
    const { bed, broker, state, states, read } = await withMessage();
    await bed.delete(...route, ...INBOUND);
    await bed.advance(2000);
    await bed.delete(queue);
    await bed.advance();
    // With its own bindings it would never run empty.
    expect([states(route), states(INBOUND)]).toEqual([['DeletionHeld'], ['Gone']]);
    expect(state(ROUTE[0])).toContain('Queue default/q dead-letters through exchange "dlx"');
    expect(read('bindings/%2F/e/all/q/dead')).toHaveLength(1);

    broker.api('POST', 'queues/%2F/q/get', TAKE_ALL);
    await bed.advance(180_000);
    expect([states([queue, ...route]), read('exchanges/%2F/dlx')]).toEqual([['Gone'], undefined]);
  });

  it.each(['queues', 'bindings', 'exchanges'])('waits with it among too many %s to list', async (list) => {
    const { bed, broker, states } = await withMessage();
    overfill(bed, list);
    await bed.delete(queue, ...route);
    await bed.advance(10_000);
    expect(states(route)).toEqual(['DeletionHeld']);
    broker.api('POST', 'queues/%2F/q/get', TAKE_ALL);
    await bed.advance(180_000);
    expect(states([queue, ...route])).toEqual(['Gone']);
  });

  it('stays if the Queue is retained after all', async () => {
    const { bed, state, states } = await withMessage();
    await bed.delete(queue, ...route);
    await bed.advance();
    await bed.apply(annotated(queue, 'deletion-policy', 'retain'));
    await bed.advance();
    expect([state(queue), states(route)]).toEqual(['Gone', ['DeletionHeld']]);
    await bed.apply(...route.map((one) => annotated(one, 'deletion-policy', 'retain')));
    expect(states(route)).toEqual(['Gone']);
  });

  it('goes within seconds if the Queue stays', async () => {
    const { bed, states } = await withMessage();
    await bed.delete(...route);
    await bed.advance(10_000);
    expect(states(route)).toEqual(['Gone']);
  });

  it('does not wait under the policy delete', async () => {
    const { bed, states } = await withMessage(
      route.map((one) => annotated(one, 'deletion-policy', 'delete')),
    );
    await bed.delete(queue, ...route);
    expect([states([queue]), states(route)]).toEqual([['DeletionHeld'], ['Gone']]);
  });
});

describe('a dead-letter queue that is pruned with its source', () => {
  const sendingTo = (name, target) =>
    named('Queue', name, {
      arguments: { 'x-dead-letter-exchange': '', 'x-dead-letter-routing-key': target },
    });

  it.each([
    ['exchanges', [named('Queue', 'dead'), SOURCE, ...ROUTE]],
    ['an alternate exchange', [named('Queue', 'dead'), SOURCE, ...BY_ALTERNATE]],
    ["a policy's alternate exchange", [named('Queue', 'dead'), SOURCE, ...BY_ALTERNATE_POLICY]],
    [
      "a policy's routing key",
      [
        named('Queue', 'dead'),
        named('Queue', 'q', { arguments: { 'x-dead-letter-exchange': '' } }),
        named('Policy', 'key', { pattern: '^q$', definition: { 'dead-letter-routing-key': 'dead' } }),
      ],
    ],
    ['the default exchange', [named('Queue', 'dead'), sendingTo('q', 'dead')]],
    ['a cycle of retries', [sendingTo('dead', 'q'), sendingTo('q', 'dead')]],
  ])('through %s, waits until that has no messages', async (_, objects) => {
    const { bed, broker, converge, publish, state } = setUp();
    const [dead, ...others] = objects;
    const unrelated = named('Queue', 'unrelated');
    await converge(unrelated, ...objects);
    await bed.advance();
    publish('q');
    await bed.delete(dead, unrelated);
    expect(state(unrelated)).toBe('Gone');
    await bed.advance(2000);
    await bed.delete(...others);
    await bed.advance();
    expect(state(dead)).toContain('Queue default/q dead-letters through queue "dead"');

    broker.api('POST', 'queues/%2F/q/get', TAKE_ALL);
    await bed.advance(180_000);
    expect(new Set(objects.map(state))).toEqual(new Set(['Gone']));
  });

  it('says that it is down, and not that it waits for another that waits for it', async () => {
    const { bed, broker, converge, state } = setUp();
    const cycle = [sendingTo('dead', 'q'), sendingTo('q', 'dead')];
    broker.nodes.growTo(3);
    broker.answering = 3;
    await converge(...cycle);
    broker.answering = 1;
    broker.nodes.kill(3);
    await bed.delete(...cycle);
    await bed.advance();
    expect(cycle.map(state)).toEqual(cycle.map(() => expect.stringMatching(/^DeletionHeld: .* is down/)));
  });

  it('asks for no exchanges if nothing is bound to it', async () => {
    const { bed, converge, state } = setUp();
    const [plain, asked] = [named('Queue', 'plain'), []];
    await converge(plain, named('Queue', 'dead'), SOURCE, ...BY_ALTERNATE_POLICY);
    bed.intercept = (request, deliver) => asked.push(request.path) && deliver();
    await bed.delete(plain);
    expect([state(plain), asked.filter((path) => path.includes('exchanges'))]).toEqual(['Gone', []]);
  });

  it('goes if the vhost has too many queues to list', async () => {
    const { bed, converge, state } = setUp();
    const queue = named('Queue', 'q');
    await converge(queue);
    overfill(bed, 'queues');
    await bed.delete(queue);
    expect(state(queue)).toBe('Gone');
  });

  it.each(['queues', 'bindings'])('waits for its source among too many %s to list', async (list) => {
    const { bed, broker, converge, publish, state } = setUp();
    const [dead, source] = [sendingTo('dead', 'q'), sendingTo('q', 'dead')];
    await converge(dead, source);
    publish('q');
    overfill(bed, list);
    await bed.delete(dead, source);
    await bed.advance();
    expect(state(dead)).toMatch(/^DeletionHeld: Queue default\/q .*through queue "dead"/);
    broker.api('POST', 'queues/%2F/q/get', TAKE_ALL);
    await bed.advance(180_000);
    expect([state(dead), state(source)]).toEqual(['Gone', 'Gone']);
  });
});
