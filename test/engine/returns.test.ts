import { expect, it } from 'vitest';
import { Returns } from '../../src/engine/returns.ts';

it("a crowd that Metacontroller's period calls for again keeps its places, and leaves no gap behind it", () => {
  const returns = new Returns();
  const crowd = Array.from({ length: 1000 }, (_, index) => `uid-${index}`);
  const waits = crowd.map((uid) => returns.enqueue('deletions', uid, 10, 0));
  const again = crowd.slice(500).map((uid) => 2000 + returns.enqueue('deletions', uid, 10, 2000));
  expect(again).toEqual(waits.slice(500));
  expect(2000 + returns.enqueue('deletions', crowd[0], 10, 2000)).toBe(waits.at(-1) + 10);
});
