import { describe, expect, it } from 'vitest';
import { MEMORY_ANNOTATION, readMemory } from '../../src/engine/memory.ts';
import { NoAnswer } from '../../src/io/transport.ts';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { anOrder, setUp } from './widgets.ts';

const order = anOrder();
const MINUTE = 60_000;
const posts = (store) => store.writes.filter((write) => write.startsWith('POST')).length;
const memoryOf = (rig) => readMemory(rig.cluster.get(order));

/** Loses the first request that matches: its reply if `delivered`, else the request itself. */
function loseOnce(rig, matches, { delivered }) {
  rig.intercept = async (request, deliver) => {
    if (!matches(request)) return deliver();
    rig.intercept = (_, next) => next();
    if (delivered) await deliver();
    throw new NoAnswer('broke off the connection');
  };
}
const isOrder = ({ method, path }) => method === 'POST' && path === '/orders';

describe('a billed create', () => {
  it('is claimed before it is sent, and one write records the id and closes the claim', async () => {
    const { rig, store } = setUp();
    let whenSent;
    store.override = (request) => {
      if (isOrder(request)) whenSent = memoryOf(rig);
    };
    await rig.apply(order);
    expect(whenSent.claims.create.state).toBe('open');
    expect(memoryOf(rig)).toMatchObject({ id: 'order-1', claims: { create: { state: 'done' } } });
    expect(rig.api.requests.filter((request) => request.startsWith('PATCH'))).toHaveLength(2);
  });

  it('is sent once by two replicas that hold the same snapshot', async () => {
    const { rig, store } = setUp();
    rig.cluster.apply(order);
    const { path, body } = await rig.driver.prepare(order);
    await Promise.all([rig.replica()(path, body), rig.replica()(path, body)]);
    expect(posts(store)).toBe(1);
  });

  it('is not sent when the reply to the claim is lost', async () => {
    const { rig, store } = setUp();
    loseOnce(rig, ({ method }) => method === 'PATCH', { delivered: true });
    await rig.apply(order);
    expect(posts(store)).toBe(0);
    await rig.advance(16 * MINUTE);
    expect(posts(store)).toBe(1);
  });

  it('is found again after a lost reply', async () => {
    const { rig, store } = setUp();
    loseOnce(rig, isOrder, { delivered: true });
    await rig.apply(order);
    await rig.advance(60 * MINUTE);
    expect([posts(store), memoryOf(rig).id]).toEqual([1, 'order-1']);
  });

  it.each([500, 408])(
    'is tried again after a %i only once a search 15 minutes later is empty',
    async (status) => {
      const { rig, store, condition } = setUp();
      store.override = (request) => (isOrder(request) ? jsonReply(status, {}) : undefined);
      await rig.apply(order);
      store.override = () => undefined;
      await rig.advance(14.9 * MINUTE);
      expect([posts(store), condition(order, 'Ready').reason]).toEqual([1, 'AwaitingOutcome']);
      store.override = () => jsonReply(503, {});
      await rig.advance(10 * MINUTE);
      expect(posts(store)).toBe(1);
      store.override = () => undefined;
      await rig.advance(MINUTE);
      expect(store.orders.size).toBe(1);
    },
  );

  it('backs off after a refusal, and repeats it meanwhile', async () => {
    const { rig, store, condition } = setUp();
    store.override = (request) => (isOrder(request) ? jsonReply(400, { error: 'no such size' }) : undefined);
    await rig.apply(order);
    await rig.advance(75_000);
    expect(posts(store)).toBe(4);
    expect(condition(order, 'Ready').message).toContain('no such size');
    expect(rig.cluster.events(order)).toHaveLength(1);
  });

  it('keeps its id when the object is edited while the request is out', async () => {
    const { rig, store, annotate } = setUp();
    store.override = (request) => {
      if (isOrder(request)) annotate(order, { interval: '30s' });
    };
    rig.cluster.apply(anOrder({ oneShot: true }));
    await rig.sync(order);
    expect(memoryOf(rig).id).toBe('order-1');
  });

  it('is never made again once there is an id', async () => {
    const { rig, store, condition } = setUp();
    await rig.apply(order);
    store.orders.clear();
    await rig.advance(60 * MINUTE);
    expect(posts(store)).toBe(1);
    expect(condition(order, 'Ready')).toMatchObject({ status: 'False', reason: 'Missing' });
  });
});

describe('a call that cannot be looked up', () => {
  it('never retries itself, and says how to ask again', async () => {
    const { rig, store, condition } = setUp();
    loseOnce(rig, isOrder, { delivered: true });
    await rig.apply(anOrder({ oneShot: true }));
    await rig.advance(60 * MINUTE);
    expect(posts(store)).toBe(1);
    expect(condition(order, 'Stalled')).toMatchObject({
      reason: 'OutcomeUnknown',
      message: expect.stringContaining('Apply it anew.'),
    });
  });
});

describe('memory', () => {
  async function restored() {
    const setup = setUp();
    await setup.rig.apply(order);
    const copy = anOrder(
      {},
      {},
      { name: 'copy', annotations: setup.rig.cluster.get(order).metadata.annotations },
    );
    await setup.rig.apply(copy);
    return { ...setup, copy };
  }

  it('gives a copy no rights: it stalls, and deleting it deletes nothing', async () => {
    const { rig, store, condition, copy } = await restored();
    expect(condition(copy, 'Stalled').message).toContain(
      'kubectl annotate order copy -n default hawser.dev/adopt=order-1',
    );
    await rig.delete(copy);
    expect([rig.cluster.find(copy), store.writes]).toEqual([undefined, ['POST /orders']]);
  });

  it('passes to a copy that adopts its id', async () => {
    const { rig, condition, annotate, copy } = await restored();
    annotate(copy, { adopt: 'order-1' });
    await rig.settle();
    expect(condition(copy, 'Ready').status).toBe('True');
    expect(readMemory(rig.cluster.get(copy))).toMatchObject({ inherited: false, id: 'order-1' });
  });

  it.each([
    ['{"version":2,"uid":"u"}', 'newer Hawser'],
    ['{"version":1,"uid":"u","claims":{"create":7}}', 'damaged'],
    ['{"vers', 'damaged'],
  ])('that reads %s stalls the object instead of starting afresh', async (text, fault) => {
    const { rig, store, condition } = setUp();
    await rig.apply(anOrder({}, {}, { annotations: { [MEMORY_ANNOTATION]: text } }));
    expect(condition(order, 'Stalled').message).toContain(fault);
    expect(store.writes).toEqual([]);
  });

  it('opens as format 1 stored it', () => {
    const stored =
      '{"claims":{"create":{"at":1767225600000,"nonce":"0f","state":"open"}},"facts":{"username":"app"},' +
      '"id":"c1","ledger":{"applied":{"spec.a":["6b86b273ff34fce1"]}},"uid":"u1","version":1}';
    expect(readMemory({ metadata: { uid: 'u1', annotations: { [MEMORY_ANNOTATION]: stored } } })).toEqual({
      inherited: false,
      id: 'c1',
      facts: { username: 'app' },
      claims: { create: { at: 1767225600000, nonce: '0f', state: 'open' } },
      ledger: { applied: { 'spec.a': ['6b86b273ff34fce1'] } },
    });
  });
});
