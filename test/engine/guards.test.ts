import { describe, expect, it } from 'vitest';
import { ANNOTATE_DELETE, held } from '../../src/sdk/guards.ts';
import { httpWrite } from '../../src/sdk/requests.ts';
import { ready } from '../../src/sdk/verdict.ts';
import { aWidget, setUp, STORE, widgetWith } from './widgets.ts';

const one = aWidget();
const twin = (annotations = {}) => aWidget({}, annotations, { name: 'twin' });
const DEFAULT = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } };
const deleting = {
  verdict: ready(),
  actions: [
    {
      summary: 'delete widget w',
      event: 'Deleted',
      run: () => httpWrite({ method: 'DELETE', url: `${STORE}/widgets/w` }),
    },
  ],
};

/** A widget whose deletion is decided by `decide(snapshot)`. */
async function settled(decide, ...others) {
  const setup = setUp(
    widgetWith({
      *finalize(snapshot) {
        return decide(snapshot);
      },
    }),
  );
  await setup.rig.apply(one, ...others);
  return {
    ...setup,
    outcome: () => ({ object: Boolean(setup.rig.cluster.find(one)), thing: setup.store.widgets.has('w') }),
  };
}

const guard = ({ controls }) =>
  controls.deletionPolicy === 'guarded' ? held('It is full', ANNOTATE_DELETE) : deleting;

describe('a guard', () => {
  it('holds by default, and names retain before the other ways out', async () => {
    const { rig, condition, outcome } = await settled(guard);
    await rig.delete(one);
    await rig.advance(600_000);
    expect(outcome()).toEqual({ object: true, thing: true });
    expect(condition(one, 'Reconciling')).toMatchObject({
      reason: 'DeletionHeld',
      message: expect.stringMatching(/^It is full\. If this was an accident.*=retain.*again.*=delete$/),
    });
  });

  it.each([
    ['delete', false, 'Deleted'],
    ['retain', true, 'Retained'],
  ])('ends with the annotation %s', async (policy, thing, event) => {
    const { rig, annotate, outcome, reasons } = await settled(guard);
    await rig.delete(one);
    annotate(one, { 'deletion-policy': policy });
    await rig.settle();
    expect([outcome(), reasons(one)]).toEqual([{ object: false, thing }, [event]]);
  });

  it('ends, deleting nothing, when another object comes to name the thing', async () => {
    const { rig, outcome } = await settled(guard);
    await rig.delete(one);
    await rig.apply(twin());
    await rig.advance(2000);
    expect(outcome()).toEqual({ object: false, thing: true });
    expect(rig.cluster.events(one)).toMatchObject([
      { reason: 'Retained', message: expect.stringMatching(/widget w .*default\/twin/) },
    ]);
  });

  it('lets a namespace go after two minutes, and leaves the thing', async () => {
    const { rig, outcome } = await settled(guard);
    rig.cluster.apply(DEFAULT);
    await rig.delete(DEFAULT);
    await rig.advance(110_000);
    expect(outcome()).toEqual({ object: true, thing: true });
    await rig.advance(45_000);
    expect(outcome()).toEqual({ object: false, thing: true });
  });

  it.each([{}, { 'deletion-policy': 'delete', paused: 'true' }])(
    'of a twin with %o that is deleted too holds this deletion as well',
    async (annotations) => {
      const { rig, annotate, outcome, condition } = await settled(guard, twin(annotations));
      annotate(one, { 'deletion-policy': 'delete' });
      await rig.delete(one, twin());
      await rig.advance();
      expect(outcome()).toEqual({ object: true, thing: true });
      expect(condition(one, 'Reconciling').message).toContain('Widget default/twin');

      annotate(twin(), { 'deletion-policy': 'delete', paused: null });
      await rig.advance();
      expect([outcome(), rig.cluster.find(twin())]).toEqual([{ object: false, thing: false }, undefined]);
    },
  );
});

describe('a thing that the object merely found', () => {
  it.each([
    [{}, true, 'Retained'],
    [{ 'deletion-policy': 'delete' }, false, 'Deleted'],
  ])('with %o is left: %s', async (annotations, thing, event) => {
    const { rig, annotate, outcome, reasons } = await settled(() => ({ ...deleting, merelyFound: true }));
    annotate(one, annotations);
    await rig.delete(one);
    expect([outcome(), reasons(one)]).toEqual([{ object: false, thing }, [event]]);
  });
});

describe('the event TakenOver', () => {
  it('is posted once for a thing that was there first', async () => {
    const { rig, store, reasons } = setUp();
    store.widgets.set('w', { shape: 'round' });
    await rig.apply(one);
    await rig.advance(600_000);
    expect(reasons(one)).toEqual(['TakenOver']);
  });

  it("is not posted by a stale call that finds the object's own work", async () => {
    const { rig, reasons } = setUp();
    rig.cluster.apply(one);
    const stale = await rig.driver.prepare(one);
    await rig.settle();
    await rig.driver.send(stale);
    expect(reasons(one)).toEqual([]);
  });
});

it('takes an annotation whose prefix has capitals for a misspelt one', async () => {
  const { rig, condition, outcome } = await settled(() => deleting);
  rig.cluster.patch(one, { metadata: { annotations: { 'Hawser.dev/deletion-policy': 'retain' } } });
  await rig.delete(one);
  expect(outcome()).toEqual({ object: true, thing: true });
  expect(condition(one, 'Stalled').reason).toBe('InvalidAnnotation');
});
