import { describe, expect, it } from 'vitest';
import { isAllowedFor, matchesGlob } from '../../src/data/globs.ts';

describe('a glob', () => {
  it.each([
    ['spec.a', 'spec.a', true],
    ['spec.a', 'spec.ab', false],
    ['spec.a', 'specxa', false],
    ['spec.list[*].size', 'spec.list[10].size', true],
    ['*', '', true],
    ['ab*ba', 'aba', false],
    ['a*b*b', 'ab', false],
    [`${'*a'.repeat(50)}*b`, 'a'.repeat(5000), false],
  ])('case %#', (glob, text, matches) => expect(matchesGlob(glob, text)).toBe(matches));

  it('stands for the namespace that asks', () => {
    const allows = (path) => isAllowedFor('shop', ['kv/{namespace}/*'], path);
    expect(['kv/shop/a/b', 'kv/shop-2/a', 'kv/bank/a'].map(allows)).toEqual([true, false, false]);
  });
});
