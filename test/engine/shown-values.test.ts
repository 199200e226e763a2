import { expect, it } from 'vitest';
import { driftEntry } from '../../src/engine/status/conditions.ts';
import { field } from '../../src/sdk/fields.ts';
import { plan } from '../commands/support.ts';
import { aWidget, setUp } from './widgets.ts';

const shown = (desired, observed, redact = (text) => text) => {
  const entry = driftEntry(field('spec.x', desired, observed), redact);
  return `${entry.observed} -> ${entry.desired}`;
};

it.each([
  ['5', 5, '5 -> "5"'],
  [5, '5', '"5" -> 5'],
  ['60000', undefined, '(not set) -> "60000"'],
  ['true', true, 'true -> "true"'],
  ['null', null, 'null -> "null"'],
  ['[1]', [1], '[1] -> "[1]"'],
  ['(not set)', undefined, '(not set) -> "(not set)"'],
  ['', '""', '"\\"\\"" -> ""'],
  ['a ', 'a', 'a -> "a "'],
  ['a\nb', 'a b', 'a b -> "a\\nb"'],
])('text that could pass for another value is quoted: %j against %j', (desired, observed, text) => {
  expect(shown(desired, observed)).toBe(text);
});

it.each([
  ['quorum', 'classic', 'classic -> quorum'],
  ['^orders\\.', undefined, '(not set) -> ^orders\\.'],
  ['86400000', '1', '1 -> 86400000'],
])('other text stays bare, as stored statuses have it: %j against %j', (desired, observed, text) => {
  expect(shown(desired, observed)).toBe(text);
});

it('a secret is masked before quoting would change its spelling', () => {
  expect(shown('a"b\n', 1, (text) => text.replace('a"b', '[redacted]'))).toBe('1 -> "[redacted]\\n"');
});

it('the status, the events and the plan all tell text from a number', async () => {
  const { bed, store, status } = setUp();
  const widget = (policy) => aWidget({ settings: { size: '5' } }, { 'drift-policy': policy });
  await bed.apply(widget('report'));
  await bed.advance();
  store.widgets.get('w').settings.size = 5;
  await bed.advance();
  const entry = { path: 'spec.settings.size', desired: '"5"', observed: '5' };
  expect(status(widget('report')).drift).toEqual([entry]);
  expect((await plan(bed)).objects[0].changes).toMatchObject([entry]);
  await bed.apply(widget('correct'));
  const corrected = bed.cluster.events(widget('correct')).find(({ reason }) => reason === 'DriftCorrected');
  expect(corrected.message).toContain('desired "5", observed 5');
});
