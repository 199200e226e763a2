import { expect, it } from 'vitest';
import { parseDuration } from '../../src/data/duration.ts';

it.each([
  ['90s', 90_000],
  ['1h30m', 5_400_000],
  ['1.5m', 90_000],
  ['250ms', 250],
  ['0', 0],
  ['90', undefined],
  ['-1s', undefined],
  ['1d', undefined],
  ['2562047h', 9_223_369_200_000],
  ['2562048h', undefined],
  ['1s ', undefined],
  ['', undefined],
])('the duration "%s" is %s ms', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});
