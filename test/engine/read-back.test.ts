import { describe, expect, it } from 'vitest';
import { jsonReply } from '../../src/sandbox/simulator.ts';
import { aWidget, setUp } from './widgets.ts';

const one = aWidget({ settings: { a: 1 } });
const HOUR = 3_600_000;

/** A store that answers every write with success, and does nothing. */
async function deaf(widget = one) {
  const test = setUp();
  await test.bed.apply(widget);
  test.store.writes.length = 0;
  test.store.override = ({ method }) => (method === 'PUT' ? { status: 204 } : undefined);
  return test;
}

describe('a write that is accepted and not done', () => {
  it.each([
    [
      'a correction',
      (widgets) => (widgets.get('w').settings.a = 9),
      'spec.settings.a: desired 1, observed 9',
    ],
    ['a repair', (widgets) => widgets.clear(), 'it is still missing'],
  ])('is not reported as %s, and is repeated ever more slowly', async (_name, tamper, what) => {
    const { bed, store, condition, reasons } = await deaf();
    tamper(store.widgets);
    await bed.advance(HOUR);
    expect(condition(one, 'Stalled').message).toContain(
      `Writes are accepted, but have no effect: ${what}. Look for`,
    );
    expect(condition(one, 'Drifted').status).toBe('True');
    expect(reasons(one)).toEqual(['DriftDetected', 'WriteHadNoEffect']);
    expect(bed.driftCounts).not.toContain('Widget corrected');
    expect(store.writes).toHaveLength(5);

    store.override = () => undefined;
    await bed.advance(HOUR);
    expect(condition(one, 'Ready').status).toBe('True');
    expect(reasons(one).at(-1)).toBe('DriftCorrected');
    expect(bed.cluster.get(one).metadata.annotations?.['state.hawser.dev/memory']).toBeUndefined();
  });

  it.each(['correct', 'report', 'block'])('leaves an edit under %s not Ready', async (policy) => {
    const widget = (a) => aWidget({ settings: { a } }, { 'drift-policy': policy });
    const { bed, store, condition } = await deaf(widget(1));
    await bed.apply(widget(2));
    expect([condition(one, 'Reconciling').reason, store.writes.length]).toEqual(['Confirming', 1]);
  });

  it.each([
    ['the spec changes', aWidget({ settings: { a: 3 } }), 3],
    ['a check is asked for', aWidget({ settings: { a: 2 } }, { 'reconcile-requested-at': 'now' }), 2],
  ])('is tried again at once when %s', async (_name, next, a) => {
    const { bed, store, condition } = await deaf();
    await bed.apply(aWidget({ settings: { a: 2 } }));
    await bed.advance(60_000);
    store.override = () => undefined;
    await bed.apply(next);
    expect([store.widgets.get('w').settings.a, condition(one, 'Ready').status]).toEqual([a, 'True']);
  });

  it('is not repeated if it only shows late', async () => {
    const { bed, store, condition } = await deaf();
    await bed.apply(aWidget({ settings: { a: 2 } }));
    store.widgets.get('w').settings.a = 2;
    await bed.advance(3000);
    expect([condition(one, 'Ready').status, store.writes.length]).toEqual(['True', 1]);
  });
});

it('a correction that cannot be read back is taken at its word', async () => {
  const { bed, store, reasons } = await deaf();
  store.widgets.get('w').settings.a = 9;
  store.override = ({ method }) =>
    method === 'GET' && store.writes.length > 0 ? jsonReply(503, { error: 'busy' }) : undefined;
  await bed.advance();
  expect(reasons(one)[0]).toBe('DriftCorrected');
});
