import { expect, onTestFinished } from 'vitest';
import { TestBed } from '../../src/sandbox/test-bed.ts';

/** Hawser in memory, for one test. A fault of its own fails that test, though the engine makes a status of it. */
export function openBed(options) {
  const bed = new TestBed(options);
  onTestFinished(() => expect(bed.logs.filter(({ level }) => level === 'error')).toEqual([]));
  return bed;
}
