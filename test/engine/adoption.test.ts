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
  const { bed } = setup;
  await bed.apply(anOrder());
  setup.annotate(anOrder(), controls);
  await bed.settle();
  const annotations = adapt(bed.cluster.get(anOrder()).metadata.annotations);
  setup.annotate(anOrder(), { 'deletion-policy': 'retain' });
  await bed.delete(anOrder());
  const copy = anOrder({}, {}, { name: 'copy', annotations });
  bed.cluster.apply(copy);
  return { ...setup, copy };
}

describe.each([
  ['this release', (annotations) => annotations],
  ['the first release', asFirstReleased],
])('a copy of what %s stored', (_, adapt) => {
  it('loses an adoption that came along, and can ask again', async () => {
    const { bed, condition, reasons, annotate, copy } = await copied({ adopt: 'order-1' }, adapt);
    await bed.advance();
    expect([condition(copy, 'Stalled').reason, bed.cluster.get(copy).metadata.annotations[ADOPT]]).toEqual([
      'AdoptionRequired',
      undefined,
    ]);
    expect(reasons(copy)).toContain('AdoptionSpent');
    annotate(copy, { adopt: 'order-1' });
    await bed.settle();
    expect([condition(copy, 'Ready').status, readMemory(bed.cluster.get(copy)).inherited]).toEqual([
      'True',
      false,
    ]);
  });

  it('deletes nothing, even if its first call is for its deletion', async () => {
    const { bed, store, copy } = await copied({ adopt: 'order-1' }, adapt);
    // It adds the finalizer, and makes no call.
    await bed.driver.prepare(copy);
    expect(bed.cluster.get(copy).metadata.finalizers).toHaveLength(1);
    await bed.delete(copy);
    expect([bed.cluster.find(copy), store.writes]).toEqual([undefined, ['POST /orders']]);
  });

  it('adopts at the first asking if the original never did', async () => {
    const { bed, condition, annotate, copy } = await copied({}, adapt);
    await bed.settle();
    annotate(copy, { adopt: 'order-1' });
    await bed.settle();
    expect(condition(copy, 'Ready').status).toBe('True');
  });
});

it('a copy may be given its adoption as it is restored', async () => {
  const { bed, condition, copy } = await copied({}, (annotations) => ({
    ...annotations,
    [ADOPT]: 'order-1',
  }));
  await bed.settle();
  expect(condition(copy, 'Ready').status).toBe('True');
});
