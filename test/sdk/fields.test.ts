import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compare, differences, keepHeld } from '../../src/sdk/fields.ts';

describe('fields', () => {
  it('are named as the manifest spells them', () => {
    const fields = compare(
      'spec',
      { a: { 'x-ttl': 1, 'b.c': [1] }, same: 1 },
      { a: { 'x-ttl': '1' }, same: 1 },
    );
    expect(differences(fields).map(({ path }) => path)).toEqual(['spec.a["b.c"]', 'spec.a.x-ttl']);
  });

  it('held back keep their observed values, and no others do', () => {
    const side = fc.dictionary(
      fc.constantFrom('a', 'b', 'c.d'),
      fc.oneof(fc.nat(2), fc.dictionary(fc.constantFrom('x', 'y'), fc.nat(2), { minKeys: 1 })),
    );
    fc.assert(
      fc.property(side, side, fc.infiniteStream(fc.boolean()), (desired, observed, coins) => {
        const held = differences(compare('spec', desired, observed)).filter(() => coins.next().value);
        const sent = keepHeld('spec', desired, observed, held);
        expect(differences(compare('spec', desired, sent))).toEqual(held);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});
