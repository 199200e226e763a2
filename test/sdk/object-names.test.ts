import fc from 'fast-check';
import { expect, it } from 'vitest';
import { objectName } from '../../src/sdk/tooling/importer.ts';

it.each([
  [['orders'], /^orders$/],
  [['Café.Crème'], /^cafe-creme-[\da-f]{10}$/],
  [['shop', 'orders'], /^shop-orders-[\da-f]{10}$/],
  [['订单'], /^[\da-f]{10}$/],
])('an imported %j gets a name that can be recognised', (parts, name) => {
  expect(objectName(...parts)).toMatch(name);
});

it('imported names are valid and distinct, also from a thing that is named like one of them', () => {
  const part = fc.oneof(fc.string({ unit: 'binary', maxLength: 80 }), fc.stringMatching(/^[aA._-]{0,3}$/));
  const things = fc.uniqueArray(fc.array(part, { minLength: 1, maxLength: 3 }), { selector: JSON.stringify });
  fc.assert(
    fc.property(things, (all) => {
      const firsts = all.map((parts) => objectName(...parts));
      const imitations = firsts.filter((name, at) => name !== all[at][0]).map((name) => objectName(name));
      const names = [...firsts, ...imitations];
      expect(names.filter((name) => !/^[a-z\d]([a-z\d-]{0,51}[a-z\d])?$/.test(name))).toEqual([]);
      expect(new Set(names).size).toBe(names.length);
    }),
    { seed: 1, numRuns: 300 },
  );
});
