import { describe, expect, it } from 'vitest';
import { MEMORY_ANNOTATION, readMemory } from '../../src/sdk/memory.ts';
import { anOrder, setUp } from './widgets.ts';

const ADOPT = 'hawser.dev/adopt';
const asFirstReleased = (annotations) => {
  const { adopt: _, ...record } = JSON.parse(annotations[MEMORY_ANNOTATION]);
  return { ...annotations, [MEMORY_ANNOTATION]: JSON.stringify(record) };
};

/** A copy that no call has seen yet, of an original that is gone. */
async function copied(controls, adapt) {
  const setup = setUp();
  const { rig } = setup;
  await rig.apply(anOrder());
  setup.annotate(anOrder(), controls);
  await rig.settle();
  const annotations = adapt(rig.cluster.get(anOrder()).metadata.annotations);
  setup.annotate(anOrder(), { 'deletion-policy': 'retain' });
  await rig.delete(anOrder());
  const copy = anOrder({}, {}, { name: 'copy', annotations });
  rig.cluster.apply(copy);
  return { ...setup, copy };
}

describe.each([
  ['this release', (annotations) => annotations],
  ['the first release', asFirstReleased],
])('a copy of what %s stored', (_, adapt) => {
  it('loses an adoption that came along, and can ask again', async () => {
    const { rig, condition, reasons, annotate, copy } = await copied({ adopt: 'order-1' }, adapt);
    await rig.advance();
    expect([condition(copy, 'Stalled').reason, rig.cluster.get(copy).metadata.annotations[ADOPT]]).toEqual([
      'AdoptionRequired',
      undefined,
    ]);
    expect(reasons(copy)).toContain('AdoptionSpent');
    annotate(copy, { adopt: 'order-1' });
    await rig.settle();
    expect([condition(copy, 'Ready').status, readMemory(rig.cluster.get(copy)).inherited]).toEqual([
      'True',
      false,
    ]);
  });

  it('deletes nothing, even if its first call is for its deletion', async () => {
    const { rig, store, copy } = await copied({ adopt: 'order-1' }, adapt);
    // It adds the finalizer, and makes no call.
    await rig.driver.prepare(copy);
    expect(rig.cluster.get(copy).metadata.finalizers).toHaveLength(1);
    await rig.delete(copy);
    expect([rig.cluster.find(copy), store.writes]).toEqual([undefined, ['POST /orders']]);
  });

  it('adopts at the first asking if the original never did', async () => {
    const { rig, condition, annotate, copy } = await copied({}, adapt);
    await rig.settle();
    annotate(copy, { adopt: 'order-1' });
    await rig.settle();
    expect(condition(copy, 'Ready').status).toBe('True');
  });
});

it('a copy may be given its adoption as it is restored', async () => {
  const { rig, condition, copy } = await copied({}, (annotations) => ({
    ...annotations,
    [ADOPT]: 'order-1',
  }));
  await rig.settle();
  expect(condition(copy, 'Ready').status).toBe('True');
});
