import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { NoAnswer } from '../../src/io/http/transport.ts';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { MEMORY_ANNOTATION, readMemory } from '../../src/sdk/memory.ts';
import { httpRead } from '../../src/sdk/requests.ts';
import { eventually } from '../support/eventually.ts';
import { anOrder, PASSWORD, setUp, STORE } from './widgets.ts';

const order = anOrder();
const MINUTE = 60_000;
const posts = (store) => store.writes.filter((write) => write.startsWith('POST')).length;
const memoryOf = (bed) => readMemory(bed.cluster.get(order));

/** Loses the first request that matches: its reply if `delivered`, else the request itself. */
function loseOnce(bed, matches, { delivered }) {
  bed.intercept = async (request, deliver) => {
    if (!matches(request)) return deliver();
    bed.intercept = (_, next) => next();
    if (delivered) await deliver();
    throw new NoAnswer('broke off the connection');
  };
}
const isOrder = ({ method, path }) => method === 'POST' && path === '/orders';

describe('a billed create', () => {
  it('is claimed before it is sent, and one write records the id and closes the claim', async () => {
    const { bed, store } = setUp();
    let whenSent;
    store.override = (request) => {
      if (isOrder(request)) whenSent = memoryOf(bed);
    };
    await bed.apply(order);
    expect(whenSent.claims.create.state).toBe('open');
    expect(memoryOf(bed)).toMatchObject({ id: 'order-1', claims: { create: { state: 'done' } } });
    expect(bed.api.requests.filter((request) => request.startsWith('PATCH'))).toHaveLength(2);
  });

  it('is sent once by two replicas that hold the same snapshot', async () => {
    const { bed, store } = setUp();
    bed.cluster.apply(order);
    const { path, body } = await bed.driver.prepare(order);
    await Promise.all([bed.replica()(path, body), bed.replica()(path, body)]);
    expect(posts(store)).toBe(1);
  });

  it('is not sent when the reply to the claim is lost', async () => {
    const { bed, store } = setUp();
    loseOnce(bed, ({ method }) => method === 'PATCH', { delivered: true });
    await bed.apply(order);
    expect(posts(store)).toBe(0);
    await bed.advance(16 * MINUTE);
    expect(posts(store)).toBe(1);
  });

  it('is found again after a lost reply', async () => {
    const { bed, store } = setUp();
    loseOnce(bed, isOrder, { delivered: true });
    await bed.apply(order);
    await bed.advance(60 * MINUTE);
    expect([posts(store), memoryOf(bed).id]).toEqual([1, 'order-1']);
  });

  it.each([500, 408])(
    'is tried again after a %i only once a search 15 minutes later is empty',
    async (status) => {
      const { bed, store, condition } = setUp();
      store.override = (request) => (isOrder(request) ? jsonReply(status, {}) : undefined);
      await bed.apply(order);
      store.override = () => undefined;
      await bed.advance(14.9 * MINUTE);
      expect([posts(store), condition(order, 'Ready').reason]).toEqual([1, 'AwaitingOutcome']);
      store.override = () => jsonReply(503, {});
      await bed.advance(10 * MINUTE);
      expect(posts(store)).toBe(1);
      store.override = () => undefined;
      await bed.advance(MINUTE);
      expect(store.orders.size).toBe(1);
    },
  );

  it('backs off after a refusal, and repeats it meanwhile', async () => {
    const { bed, store, condition } = setUp();
    store.override = (request) => (isOrder(request) ? jsonReply(400, { error: 'no such size' }) : undefined);
    await bed.apply(order);
    await bed.advance(75_000);
    expect(posts(store)).toBe(4);
    expect(condition(order, 'Ready').message).toContain('no such size');
    expect(bed.cluster.events(order)).toHaveLength(1);
  });

  it('keeps its id when the object is edited while the request is out', async () => {
    const { bed, store, annotate } = setUp();
    store.override = (request) => {
      if (isOrder(request)) annotate(order, { interval: '30s' });
    };
    bed.cluster.apply(anOrder({ oneShot: true }));
    await bed.sync(order);
    expect(memoryOf(bed).id).toBe('order-1');
  });

  it.each([true, false])('keeps its id when the write of that is lost, delivered: %s', async (delivered) => {
    const { bed, condition } = setUp();
    loseOnce(bed, ({ body }) => body?.includes('order-1'), { delivered });
    await bed.apply(anOrder({ oneShot: true }));
    expect([memoryOf(bed).id, condition(order, 'Ready').status]).toEqual(['order-1', 'True']);
  });

  it('does not store its result over what another call has recorded since', async () => {
    const { bed, store } = setUp();
    const { uid } = bed.cluster.apply(anOrder({ oneShot: true })).metadata;
    const newer = JSON.stringify({ version: 1, uid, id: 'adopted' });
    store.override = (request) => {
      if (isOrder(request))
        bed.cluster.patch(order, { metadata: { annotations: { [MEMORY_ANNOTATION]: newer } } });
    };
    await bed.sync(order);
    expect(memoryOf(bed).id).toBe('adopted');
  });

  it('is not claimed when the search before it fails', async () => {
    const { bed, store } = setUp();
    store.override = () => jsonReply(503, {});
    await bed.apply(order);
    expect([memoryOf(bed).claims, store.writes]).toEqual([{}, []]);
  });

  it('is not claimed when the search has used up the deadline', async () => {
    const { bed, store } = setUp();
    store.override = () => bed.clock.advance(5 * 60_000);
    bed.cluster.apply(order);
    await bed.sync(order);
    expect([memoryOf(bed).claims, store.writes]).toEqual([{}, []]);
  });

  it('is not claimed while the breaker is open', async () => {
    const { bed, store } = setUp();
    bed.intercept = async (request, deliver) => {
      if (request.path !== '/slow') return deliver();
      throw new NoAnswer('did not answer in time', { timedOut: true });
    };
    const timeOut = () =>
      bed
        .run(httpRead({ url: `${STORE}/slow`, basicAuth: { username: 'admin', password: PASSWORD } }))
        .catch(() => {});
    const perform = bed.runtime.io.perform.bind(undefined);
    bed.runtime.io.perform = async (request, terms) => {
      if (request.type === 'http-write') await Promise.all([timeOut(), timeOut(), timeOut()]);
      return perform(request, terms);
    };
    await bed.apply(order);
    expect([store.reads > 0, memoryOf(bed).claims, store.writes]).toEqual([true, {}, []]);
  });

  it('waits a minute for its answer, while the hook answers on time', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    const { bed } = setUp();
    const sent = new Promise((resolve) => {
      bed.intercept = (request, deliver) =>
        isOrder(request)
          ? new Promise((reply) => resolve({ request, answer: () => reply(deliver()) }))
          : deliver();
    });
    bed.cluster.apply(anOrder({ oneShot: true }));
    const response = bed.sync(order);
    const { request, answer } = await sent;
    vi.advanceTimersByTime(8000);
    expect((await response).status.conditions[0]).toMatchObject({ status: 'False', reason: 'Progressing' });

    expect(request.timeout).toBe(MINUTE);
    bed.clock.advance(59_000);
    answer();
    vi.useRealTimers();
    await eventually(() => expect(memoryOf(bed).id).toBe('order-1'));
  });

  it('is refused for certain when no connection came about, and any replica keeps to the back-off', async () => {
    const { bed, store } = setUp();
    bed.intercept = async (request, deliver) => {
      if (isOrder(request)) throw new NoAnswer('refused the connection', { sent: false });
      return deliver();
    };
    await bed.apply(order);
    expect(memoryOf(bed).claims.create).toMatchObject({
      state: 'refused',
      notBefore: bed.clock.now() + 10_000,
    });
    bed.intercept = (_, deliver) => deliver();
    bed.driver.post = bed.replica();
    await bed.sync(order);
    expect(posts(store)).toBe(0);
    await bed.advance(10_000);
    expect(posts(store)).toBe(1);
  });

  it('counts the 15 minutes to when a search began, not to when it ended', async () => {
    const { bed, store } = setUp();
    loseOnce(bed, isOrder, { delivered: false });
    await bed.apply(order);
    bed.clock.advance(15 * MINUTE - 1000);
    store.override = () => bed.clock.advance(2000);
    await bed.sync(order);
    expect(posts(store)).toBe(0);
    await bed.sync(order);
    expect(posts(store)).toBe(1);
  });

  it('is never made again once there is an id', async () => {
    const { bed, store, condition } = setUp();
    await bed.apply(order);
    store.orders.clear();
    await bed.advance(60 * MINUTE);
    expect(posts(store)).toBe(1);
    expect(condition(order, 'Ready')).toMatchObject({ status: 'False', reason: 'Missing' });
  });
});

describe('a call that cannot be looked up', () => {
  it('never retries itself, and says how to ask again', async () => {
    const { bed, store, condition } = setUp();
    loseOnce(bed, isOrder, { delivered: true });
    await bed.apply(anOrder({ oneShot: true }));
    await bed.advance(60 * MINUTE);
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
    await setup.bed.apply(order);
    const copy = anOrder(
      {},
      {},
      { name: 'copy', annotations: setup.bed.cluster.get(order).metadata.annotations },
    );
    await setup.bed.apply(copy);
    return { ...setup, copy };
  }

  it('is written by a conditional patch, and never through the hook response', async () => {
    const { bed } = setUp();
    const patches = [];
    bed.intercept = (request, deliver) => {
      if (request.method === 'PATCH') patches.push(JSON.parse(request.body).metadata);
      return deliver();
    };
    const { uid } = bed.cluster.apply(order).metadata;
    expect(JSON.stringify(await bed.sync(order))).not.toContain('state.hawser.dev');
    expect(patches).toMatchObject([1, 2].map(() => ({ uid, resourceVersion: expect.any(String) })));
  });

  it('gives a copy no rights: it stalls, and deleting it deletes nothing', async () => {
    const { bed, store, condition, copy } = await restored();
    expect(condition(copy, 'Stalled').message).toContain(
      'kubectl annotate orders.test.dev copy -n default --overwrite hawser.dev/adopt=order-1',
    );
    await bed.delete(copy);
    expect([bed.cluster.find(copy), store.writes]).toEqual([undefined, ['POST /orders']]);
  });

  it('passes to a copy that adopts its id', async () => {
    const { bed, condition, annotate, copy } = await restored();
    annotate(copy, { adopt: 'order-1' });
    await bed.settle();
    expect(condition(copy, 'Ready').status).toBe('True');
    expect(readMemory(bed.cluster.get(copy))).toMatchObject({ inherited: false, id: 'order-1' });
  });

  it.each([
    ['{"version":2,"uid":"u"}', 'newer Hawser'],
    ['{"version":1,"uid":"u","claims":{"create":7}}', 'damaged'],
    ['{"vers', 'damaged'],
  ])('that reads %s stalls the object instead of starting afresh', async (text, fault) => {
    const { bed, store, condition } = setUp();
    await bed.apply(anOrder({}, {}, { annotations: { [MEMORY_ANNOTATION]: text } }));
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
