import { describe, expect, it } from 'vitest';
import { get, remove } from '../../src/sdk/kube/client.ts';
import { CRDS, SECRETS } from '../../src/sdk/kube/objects.ts';
import { httpWrite, remember } from '../../src/sdk/requests.ts';
import { ready, waiting } from '../../src/sdk/verdict.ts';
import { anOrder, aWidget, setUp, STORE, widgetWith } from './widgets.ts';

const one = aWidget();
const DRAINING = waiting('Draining', 'It is not empty yet');
const OLD = 'old.dev/finalizer';
const OURS = 'metacontroller.io/decoratorcontroller-hawser-test-widgets';

async function settled(options) {
  const setup = setUp(options);
  await setup.bed.apply(one);
  return {
    ...setup,
    isGone: () => !setup.bed.cluster.find(one),
    isStored: () => setup.store.widgets.has('w'),
  };
}

describe('deleting an object', () => {
  it('deletes the resource', async () => {
    const { bed, isGone, isStored } = await settled();
    await bed.delete(one);
    expect([isGone(), isStored()]).toEqual([true, false]);
  });

  it('waits through an outage and names the way out, which needs no upstream', async () => {
    const { bed, condition, annotate, isGone, isStored } = await settled();
    delete bed.upstreams[STORE];
    await bed.delete(one);
    await bed.advance(600_000);
    expect(condition(one, 'Ready').message).toMatch(/refused the connection.*deletion-policy=retain/);
    annotate(one, { 'deletion-policy': 'retain', misspelt: 'too' });
    await bed.settle();
    expect([isGone(), isStored()]).toEqual([true, true]);
  });

  it.each([
    [{}, true],
    [{ 'deletion-policy': 'delete' }, false],
  ])('under a default of retain, with %o, keeps the resource: %s', async (annotations, kept) => {
    const { bed, annotate, isGone, isStored } = await settled({ defaults: { deletionPolicy: 'retain' } });
    annotate(one, annotations);
    await bed.delete(one);
    expect([isGone(), isStored()]).toEqual([true, kept]);
  });

  it.each([{ 'deletion-policy': 'Retain' }, { deletionpolicy: 'retain' }, { paused: 'true' }])(
    'does nothing under %o, and says why',
    async (annotations) => {
      const { bed, annotate, condition, isStored } = await settled();
      annotate(one, annotations);
      await bed.delete(one);
      await bed.advance();
      expect(isStored()).toBe(true);
      expect(condition(one, 'Ready').message).toContain(`hawser.dev/${Object.keys(annotations)[0]}`);
    },
  );

  it('stops when retain was set after the snapshot was taken', async () => {
    const { bed, annotate, isStored } = await settled();
    bed.cluster.delete(one);
    const stale = await bed.driver.prepare(one);
    annotate(one, { 'deletion-policy': 'retain' });
    expect((await bed.driver.send(stale)).finalized).toBeUndefined();
    expect(isStored()).toBe(true);
  });

  it("does not delete a successor's resource when the call is replayed", async () => {
    const { bed, isStored } = await settled();
    bed.cluster.delete(one);
    const stale = await bed.driver.prepare(one);
    await bed.settle();
    await bed.apply(one);
    await bed.driver.send(stale);
    expect(isStored()).toBe(true);
  });

  it('retains everything while the CRD is being deleted, paused or not', async () => {
    const { bed, annotate, isGone, isStored } = await settled();
    annotate(one, { paused: 'true' });
    await bed.delete({ ...CRDS, metadata: { name: 'widgets.test.dev' } });
    expect([isGone(), isStored()]).toEqual([true, true]);
  });

  it('deletes nothing that a retaining object names, though that is terminating too', async () => {
    const { bed, isGone, isStored } = await settled();
    const keeper = aWidget({}, { 'deletion-policy': 'retain' }, { name: 'keeper' });
    await bed.apply(keeper);
    await bed.delete(one, keeper);
    expect([isGone(), isStored()]).toEqual([true, true]);
  });

  it.each([{ 'deletion-policy': 'retian' }, { 'deletion-polcy': 'retain' }])(
    'deletes nothing that a terminating object with %o names',
    async (annotations) => {
      const { bed, isGone, isStored } = await settled();
      const keeper = aWidget({}, annotations, { name: 'keeper' });
      await bed.apply(keeper);
      await bed.delete(one, keeper);
      expect([isGone(), isStored()]).toEqual([true, true]);
    },
  );

  it('deletes nothing that a live object names, though a bad edit has stalled that', async () => {
    const { bed, condition, isGone, isStored } = await settled();
    const keeper = aWidget({ notes: ['a', 'a'] }, {}, { name: 'keeper' });
    await bed.apply(keeper);
    expect(condition(keeper, 'Stalled').reason).toBe('InvalidSpec');
    await bed.delete(one);
    expect([isGone(), isStored()]).toEqual([true, true]);
  });

  it.each([
    [
      'an action waits and the next does not',
      ready(),
      [{ verdict: DRAINING }, { verdict: ready() }],
      'Draining',
    ],
    ['the kind waits and its action does not', DRAINING, [{ verdict: ready() }], 'Draining'],
  ])('keeps the object when %s', async (_, verdict, results, reason) => {
    const actions = results.map((result) => ({
      summary: 'drain it',
      *run() {
        return result;
      },
    }));
    const { bed, condition } = await settled(
      widgetWith({
        *finalize() {
          return { verdict, actions };
        },
      }),
    );
    await bed.delete(one);
    expect(condition(one, 'Ready').reason).toBe(reason);
  });

  it('changes nothing in Kubernetes either, once retain was set while a request was out', async () => {
    const first = {
      summary: 'drain it',
      *run() {
        yield* httpWrite({ method: 'DELETE', url: `${STORE}/widgets/drain` });
        yield* remember({ facts: { drained: true } });
      },
    };
    const { bed, store, annotate } = await settled(
      widgetWith({
        *finalize() {
          const login = yield* get(SECRETS, 'default', 'login');
          return {
            verdict: ready(),
            actions: [first, { summary: 'delete it', run: () => remove(SECRETS, login) }],
          };
        },
      }),
    );
    store.override = () => void annotate(one, { 'deletion-policy': 'retain' });
    await bed.delete(one);
    expect(store.writes.at(-1)).toBe('DELETE /widgets/drain');
    expect(bed.cluster.list(SECRETS)).toHaveLength(1);
  });

  it('deletes the resource when all who name it go together', async () => {
    const { bed, isStored } = await settled();
    const duplicate = aWidget({}, {}, { name: 'duplicate' });
    await bed.apply(duplicate);
    await bed.delete(one, duplicate);
    expect(isStored()).toBe(false);
  });

  it('lets an object that was never valid go, and leaves what it names', async () => {
    const { bed, store } = setUp();
    store.widgets.set('root', { shape: 'round' });
    await bed.apply(aWidget({ name: 'root' }));
    await bed.delete(one);
    expect([bed.cluster.find(one), store.writes]).toEqual([undefined, []]);
  });

  it("does nothing when the only finalizer is someone else's", async () => {
    const { bed, isStored } = await settled();
    bed.cluster.patch(one, { metadata: { finalizers: ['someone.else/finalizer'] } });
    await bed.delete(one);
    expect(isStored()).toBe(true);
  });
});

describe('the finalize hook', () => {
  it('deletes nothing, children included, for an object that only left the selector', async () => {
    const { bed, store } = setUp();
    const order = anOrder({ receipts: ['a'] });
    await bed.apply(order);
    const call = await bed.driver.prepare(order);
    const response = await bed.driver.post(call.path.replace('sync', 'finalize'), {
      ...call.body,
      finalizing: true,
    });
    expect(response).toMatchObject({ finalized: true, status: call.object.status, children: { length: 2 } });
    expect(store.orders.size).toBe(1);
  });

  it('is known by the deletionTimestamp, whatever the route says', async () => {
    const { bed, isStored } = await settled();
    bed.cluster.delete(one);
    const { path, body } = await bed.driver.prepare(one);
    const response = await bed.driver.post(path.replace('finalize', 'sync'), { ...body, finalizing: false });
    expect([response.finalized, isStored()]).toEqual([true, false]);
  });

  it('relates nothing to an object being deleted', async () => {
    const { bed } = await settled();
    expect((await bed.driver.prepare(one)).related).toHaveLength(1);
    bed.cluster.delete(one);
    expect((await bed.driver.prepare(one)).related).toEqual([]);
  });
});

describe("the old operator's finalizer", () => {
  const inherited = aWidget({}, {}, { finalizers: [OLD, 'someone.else/finalizer'] });

  it('goes once ours is there', async () => {
    const { bed } = setUp();
    await bed.apply(inherited);
    expect(bed.cluster.get(one).metadata.finalizers).toEqual(['someone.else/finalizer', OURS]);
  });

  it('stays while ours is not', async () => {
    const { bed } = setUp();
    await bed.driver.post('/hooks/test.dev/widgets/sync', {
      object: bed.cluster.apply(inherited),
      controller: { kind: 'DecoratorController', metadata: { name: 'hawser-test-widgets' } },
      finalizing: false,
    });
    expect(bed.cluster.get(one).metadata.finalizers).toContain(OLD);
  });

  it('is honoured and removed on an object that was already terminating', async () => {
    const { bed, store } = setUp();
    store.widgets.set('w', { shape: 'round' });
    bed.cluster.apply(aWidget({}, {}, { finalizers: [OLD] }));
    await bed.delete(one);
    expect([bed.cluster.find(one), store.widgets.size]).toEqual([undefined, 0]);
  });
});
