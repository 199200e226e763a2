import { describe, expect, it } from 'vitest';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { aWidget, setUp } from './widgets.ts';

const one = aWidget();

async function settled(policy, settings = { a: 1, b: 1 }) {
  const setup = setUp();
  const edit = (next) => setup.bed.apply(aWidget({ settings: next }, { 'drift-policy': policy }));
  await edit(settings);
  const stored = () => setup.store.widgets.get('w').settings;
  const tamper = async (changes) => {
    Object.assign(stored(), changes);
    await setup.bed.advance();
  };
  return { ...setup, edit, stored, tamper };
}

describe('correct', () => {
  it('undoes drift, names the field, and needs no memory', async () => {
    const { bed, stored, tamper, condition } = await settled('correct');
    await tamper({ a: 9, extra: true });
    expect(stored()).toEqual({ a: 1, b: 1 });
    expect(bed.cluster.events(one)).toMatchObject([
      {
        reason: 'DriftCorrected',
        message:
          'Corrected spec.settings.a: desired 1, observed 9; spec.settings.extra: desired (not set), observed true',
      },
    ]);
    expect(bed.driftCounts).toEqual(['Widget corrected']);
    expect(condition(one, 'Drifted').status).toBe('False');
    expect(Object.keys(bed.cluster.get(one).metadata.annotations)).toEqual(['hawser.dev/drift-policy']);
  });

  it('does not call an edit drift, even one that failed at first', async () => {
    const { bed, store, edit, stored, reasons } = await settled('correct');
    store.override = ({ method }) => (method === 'PUT' ? jsonReply(503, { error: 'busy' }) : undefined);
    await edit({ a: 2 });
    store.override = () => undefined;
    await bed.advance();
    expect(stored()).toEqual({ a: 2 });
    expect(reasons(one)).toEqual(['StoreError']);
  });

  it('says why when a difference cannot be fixed, and deletes nothing to fix it', async () => {
    const { bed, store, condition, status } = await settled('correct');
    store.widgets.get('w').shape = 'square';
    await bed.advance(300_000);
    expect(condition(one, 'Stalled').message).toBe('Cannot change spec.shape: a shape is for life');
    expect(status(one).drift).toEqual([{ path: 'spec.shape', desired: 'round', observed: 'square' }]);
    expect(store.writes).toHaveLength(1);
  });
});

describe('report', () => {
  it('shows drift once, stays ready, and sees it clear', async () => {
    const { bed, stored, tamper, condition, status, reasons } = await settled('report');
    await tamper({ a: 9 });
    await bed.advance(300_000);
    expect(stored().a).toBe(9);
    expect(status(one).drift).toEqual([{ path: 'spec.settings.a', desired: '1', observed: '9' }]);
    expect([condition(one, 'Ready').status, condition(one, 'Drifted').reason]).toEqual([
      'True',
      'DriftDetected',
    ]);
    await tamper({ a: 1 });
    expect(status(one).drift).toBeUndefined();
    expect(reasons(one)).toEqual(['DriftDetected', 'DriftResolved']);
    expect(bed.driftCounts).toEqual(['Widget reported']);
  });

  it('applies an edit, an addition and a removal, and leaves the drift beside them', async () => {
    const { edit, stored, tamper } = await settled('report', { a: 1, b: 1, c: 1 });
    await tamper({ a: 9, theirs: 1 });
    await edit({ a: 1, b: 2, d: 1 });
    expect(stored()).toEqual({ a: 9, b: 2, d: 1, theirs: 1 });
  });

  it('applies an edit whose first write failed, though the generation is stamped by then', async () => {
    const { bed, store, edit, stored } = await settled('report');
    store.override = ({ method }) => (method === 'PUT' ? jsonReply(503, { error: 'busy' }) : undefined);
    await edit({ a: 2, b: 1 });
    store.override = () => undefined;
    await bed.advance();
    expect(stored().a).toBe(2);
  });

  it('applies a revert, when the edit before it was written but never read back', async () => {
    const { bed, edit, stored } = await settled('report');
    bed.cluster.apply(aWidget({ settings: { a: 2, b: 1 } }));
    await bed.driver.send(await bed.driver.prepare(one));
    expect(stored().a).toBe(2);
    await edit({ a: 1, b: 1 });
    expect(stored().a).toBe(1);
  });

  it('takes a difference at first sight for drift, until that field is edited', async () => {
    const { bed, store } = setUp();
    store.widgets.set('w', { shape: 'round', settings: { a: 9 } });
    await bed.apply(aWidget({ settings: { a: 1 } }, { 'drift-policy': 'report' }));
    await bed.advance();
    expect(store.writes).toEqual([]);
    await bed.apply(aWidget({ settings: { a: 2 } }));
    expect(store.widgets.get('w').settings).toEqual({ a: 2 });
  });

  it('does not trust a record from before a spell under correct', async () => {
    const { bed, stored, annotate } = await settled('report');
    await bed.apply(aWidget({ settings: { a: 2, b: 1 } }, { 'drift-policy': 'correct' }));
    stored().a = 9;
    annotate(one, { 'drift-policy': 'report' });
    await bed.advance();
    expect(stored().a).toBe(9);
  });

  it('lists 20 differences of 256 characters, and counts the rest', async () => {
    const { tamper, status } = await settled('report');
    await tamper(
      Object.fromEntries(Array.from({ length: 25 }, (_, index) => [`k${index}`, 'x'.repeat(999)])),
    );
    expect(status(one)).toMatchObject({ driftOmitted: 5, drift: { length: 20 } });
    expect(status(one).drift[0].observed).toHaveLength(256);
  });
});

describe('block', () => {
  it('applies edits while nothing has drifted', async () => {
    const { edit, stored, reasons } = await settled('block');
    await edit({ a: 2, c: 1 });
    expect(stored()).toEqual({ a: 2, c: 1 });
    expect(reasons(one)).toEqual([]);
  });

  it('applies an edit over one that was written but never read back', async () => {
    const { bed, edit, stored } = await settled('block');
    bed.cluster.apply(aWidget({ settings: { a: 2, b: 1 } }));
    await bed.driver.send(await bed.driver.prepare(one));
    expect(stored().a).toBe(2);
    await edit({ a: 3, b: 1 });
    expect(stored().a).toBe(3);
  });

  it.each([
    ['the upstream', ({ tamper }) => tamper({ a: 1 }), { a: 1, b: 2 }],
    ['the spec', ({ edit }) => edit({ a: 9, b: 2 }), { a: 9, b: 2 }],
  ])('holds an edit until %s gives way', async (_, agree, end) => {
    const setup = await settled('block');
    const { edit, stored, tamper, condition } = setup;
    await tamper({ a: 9 });
    expect(condition(one, 'Ready').status).toBe('True');
    await edit({ a: 1, b: 2 });
    expect(condition(one, 'Stalled').reason).toBe('EditsBlocked');
    expect(stored()).toEqual({ a: 9, b: 1 });
    await agree(setup);
    expect(stored()).toEqual(end);
    expect([condition(one, 'Ready').status, condition(one, 'Drifted').status]).toEqual(['True', 'False']);
  });
});

describe('a resource that has gone', () => {
  it.each(['report', 'block'])('stays gone under %s, even when the status is lost too', async (policy) => {
    const { bed, store, condition } = await settled(policy);
    store.widgets.clear();
    await bed.advance();
    bed.cluster.setStatus(one, {});
    await bed.advance(300_000);
    expect(store.widgets.size).toBe(0);
    expect([condition(one, 'Ready').reason, condition(one, 'Drifted').status]).toEqual(['Missing', 'True']);
  });

  it('is known to have existed from the status of the operator before, also after a failed first call', async () => {
    const { bed, store, condition } = setUp({ defaults: { driftPolicy: 'report' } });
    store.override = () => jsonReply(500, {});
    await bed.apply({
      ...one,
      status: { observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] },
    });
    store.override = () => undefined;
    await bed.advance();
    expect(condition(one, 'Stalled').reason).toBe('Missing');
  });
});
