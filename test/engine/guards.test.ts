import { describe, expect, it } from 'vitest';
import { ANNOTATE_DELETE, held } from '../../src/sdk/guards.ts';
import { httpWrite } from '../../src/sdk/requests.ts';
import { ready } from '../../src/sdk/verdict.ts';
import { aWidget, setUp, STORE, widgetWith } from './widgets.ts';

const one = aWidget();
const duplicate = (annotations = {}) => aWidget({}, annotations, { name: 'duplicate' });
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
  await setup.bed.apply(one, ...others);
  return {
    ...setup,
    outcome: () => ({ object: Boolean(setup.bed.cluster.find(one)), resource: setup.store.widgets.has('w') }),
  };
}

const guard = ({ objectOptions }) =>
  objectOptions.deletionPolicy === 'guarded' ? held('It is full', ANNOTATE_DELETE) : deleting;

describe('a guard', () => {
  it('holds by default, and names retain before the other ways out', async () => {
    const { bed, condition, outcome } = await settled(guard);
    await bed.delete(one);
    await bed.advance(600_000);
    expect(outcome()).toEqual({ object: true, resource: true });
    expect(condition(one, 'Reconciling')).toMatchObject({
      reason: 'DeletionHeld',
      message: expect.stringMatching(/^It is full\. If this was an accident.*=retain.*again.*=delete$/),
    });
  });

  it.each([
    ['delete', false, 'Deleted'],
    ['retain', true, 'Retained'],
  ])('ends with the annotation %s', async (policy, resource, event) => {
    const { bed, annotate, outcome, reasons } = await settled(guard);
    await bed.delete(one);
    annotate(one, { 'deletion-policy': policy });
    await bed.settle();
    expect([outcome(), reasons(one)]).toEqual([{ object: false, resource }, [event]]);
  });

  it('ends, deleting nothing, when another object comes to name the resource', async () => {
    const { bed, outcome } = await settled(guard);
    await bed.delete(one);
    await bed.apply(duplicate());
    await bed.advance(2000);
    expect(outcome()).toEqual({ object: false, resource: true });
    expect(bed.cluster.events(one)).toMatchObject([
      { reason: 'Retained', message: expect.stringMatching(/widget w .*default\/duplicate/) },
    ]);
  });

  it('lets a namespace go after two minutes, and leaves the resource', async () => {
    const { bed, outcome } = await settled(guard);
    bed.cluster.apply(DEFAULT);
    await bed.delete(DEFAULT);
    await bed.advance(110_000);
    expect(outcome()).toEqual({ object: true, resource: true });
    await bed.advance(45_000);
    expect(outcome()).toEqual({ object: false, resource: true });
  });

  it.each([{}, { 'deletion-policy': 'delete', paused: 'true' }])(
    'of a duplicate with %o that is deleted too holds this deletion as well',
    async (annotations) => {
      const { bed, annotate, outcome, condition } = await settled(guard, duplicate(annotations));
      annotate(one, { 'deletion-policy': 'delete' });
      await bed.delete(one, duplicate());
      await bed.advance();
      expect(outcome()).toEqual({ object: true, resource: true });
      expect(condition(one, 'Reconciling').message).toContain('Widget default/duplicate');

      annotate(duplicate(), { 'deletion-policy': 'delete', paused: null });
      await bed.advance();
      expect([outcome(), bed.cluster.find(duplicate())]).toEqual([
        { object: false, resource: false },
        undefined,
      ]);
    },
  );
});

describe('a resource that the object merely found', () => {
  it.each([
    [{}, true, 'Retained'],
    [{ 'deletion-policy': 'delete' }, false, 'Deleted'],
  ])('with %o is left: %s', async (annotations, resource, event) => {
    const { bed, annotate, outcome, reasons } = await settled(() => ({ ...deleting, merelyFound: true }));
    annotate(one, annotations);
    await bed.delete(one);
    expect([outcome(), reasons(one)]).toEqual([{ object: false, resource }, [event]]);
  });
});

describe('the event TakenOver', () => {
  it('is posted once for a resource that was there first', async () => {
    const { bed, store, reasons } = setUp();
    store.widgets.set('w', { shape: 'round' });
    await bed.apply(one);
    await bed.advance(600_000);
    expect(reasons(one)).toEqual(['TakenOver']);
  });

  it("is not posted by a stale call that finds the object's own work", async () => {
    const { bed, reasons } = setUp();
    bed.cluster.apply(one);
    const stale = await bed.driver.prepare(one);
    await bed.settle();
    await bed.driver.send(stale);
    expect(reasons(one)).toEqual([]);
  });
});

it.each(['Hawser.dev', 'hawser.io', one.apiVersion.split('/')[0]])(
  'takes the prefix %s for a misspelt one',
  async (prefix) => {
    const { bed, condition, outcome } = await settled(() => deleting);
    bed.cluster.patch(one, { metadata: { annotations: { [`${prefix}/deletion-policy`]: 'retain' } } });
    await bed.delete(one);
    expect(outcome()).toEqual({ object: true, resource: true });
    expect(condition(one, 'Stalled').reason).toBe('InvalidAnnotation');
  },
);

it("leaves another tool's deletion policy to that tool", async () => {
  const { bed, outcome } = await settled(() => deleting);
  bed.cluster.patch(one, { metadata: { annotations: { 'services.k8s.aws/deletion-policy': 'retain' } } });
  await bed.delete(one);
  expect(outcome()).toEqual({ object: false, resource: false });
});
