import { describe, expect, it } from 'vitest';
import { aWidget, setUp } from './widgets.ts';

const one = aWidget();

async function forced(policy, paths = 'spec.shape, spec.settings.ha-*') {
  const test = setUp();
  const edit = (settings) =>
    test.bed.apply(aWidget({ settings }, { 'drift-policy': policy, 'ignore-drift': paths }));
  const stored = () => test.store.widgets.get('w');
  await edit({ a: 1 });
  stored().shape = 'square';
  stored().settings['ha-mode'] = 'all';
  test.store.writes.length = 0;
  await test.bed.advance(180_000);
  return { ...test, edit, stored };
}

describe.each(['correct', 'report', 'block'])('an ignored path under %s', (policy) => {
  it('is no drift, and keeps its value through an edit', async () => {
    const { store, edit, stored, condition, reasons } = await forced(policy);
    expect(store.writes).toEqual([]);
    await edit({ a: 2 });
    expect(stored().settings).toEqual({ a: 2, 'ha-mode': 'all' });
    expect([condition(one, 'Ready').status, condition(one, 'Drifted').status]).toEqual(['True', 'False']);
    expect(reasons(one)).toEqual([]);
  });
});

describe('hawser.dev/ignore-drift', () => {
  it('leaves other drift to be corrected', async () => {
    const { bed, stored } = await forced('correct');
    stored().settings.a = 9;
    await bed.advance();
    expect(stored().settings).toEqual({ a: 1, 'ha-mode': 'all' });
    expect(bed.cluster.events(one)[0].message).toBe('Corrected spec.settings.a: desired 1, observed 9');
  });

  it('says so where it passes over a value of the spec', async () => {
    const { edit, stored, condition } = await forced('correct', '*');
    await edit({ a: 2 });
    expect(stored().settings.a).toBe(1);
    expect(condition(one, 'Ready').message).toBe(
      'hawser.dev/ignore-drift leaves spec.settings.a, spec.shape unlike the spec',
    );
  });

  it('does not hide that the resource is missing', async () => {
    const { bed, store, stored } = await forced('correct', '*');
    store.widgets.clear();
    await bed.advance();
    expect(stored().settings).toEqual({ a: 1 });
  });

  it('once removed, shows the differences as drift and not as edits', async () => {
    const { bed, store, annotate, status } = await forced('report');
    annotate(one, { 'ignore-drift': null });
    await bed.settle();
    expect(status(one).drift.map(({ path }) => path)).toEqual(['spec.settings.ha-mode', 'spec.shape']);
    expect(store.writes).toEqual([]);
  });
});
