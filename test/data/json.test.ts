import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseDuration } from '../../src/data/duration.ts';
import { canonicalJson, JsonError, parseJson, sameJson, stringifyJson } from '../../src/data/json.ts';
import { compare, differences, keepHeld } from '../../src/sdk/fields.ts';
import { objectName } from '../../src/sdk/tooling/importer.ts';

describe('JSON', () => {
  it('carries any 64-bit integer through unchanged, and leaves digits in text alone', () => {
    fc.assert(
      fc.property(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 64n - 1n }), fc.string(), (integer, text) => {
        const json = `{"text":${JSON.stringify(`${text}${integer}`)},"n":[${integer}]}`;
        expect(stringifyJson(parseJson(json))).toBe(json);
      }),
    );
  });

  it('reads what the built-in parser reads, and fails only with its own error', () => {
    const pieces = fc.array(
      fc.constantFrom(
        '{',
        '}',
        '[',
        ']',
        '"',
        '\\',
        ':',
        ',',
        '"a"',
        '1234567890123456',
        '9007199254740993',
        '0',
        '30',
        '.',
        'e',
        '-',
        ' ',
        'null',
      ),
    );
    fc.assert(
      fc.property(
        fc.oneof(
          fc.json(),
          pieces.map((parts) => parts.join('')),
        ),
        (text) => {
          const attempt = (parse) => {
            try {
              return JSON.stringify(parse(text), (_, value) =>
                typeof value === 'bigint' ? Number(value) : value,
              );
            } catch (error) {
              return error instanceof JsonError || error instanceof SyntaxError ? 'refused' : error;
            }
          };
          expect(attempt(parseJson)).toBe(attempt(JSON.parse));
        },
      ),
      { seed: 1, numRuns: 2000 },
    );
  });

  it('takes 200 levels and refuses 201, counting no bracket in a string', () => {
    const nested = (depth) => `${'['.repeat(depth)}"[[\\"[["${']'.repeat(depth)}`;
    expect(() => parseJson(nested(200))).not.toThrow();
    expect(() => parseJson(nested(201))).toThrow('limit of 200 levels');
  });

  it('takes two million values and refuses more', () => {
    expect(parseJson(`[${'0,'.repeat(1_999_999)}0]`)).toHaveLength(2_000_000);
    expect(() => parseJson(`[${'0,'.repeat(2_000_000)}0]`)).toThrow('limit of two million values');
  });

  it('gives back any value that it has written, whatever stands beside a large integer', () => {
    const key = fc.oneof(fc.string(), fc.constantFrom('__proto__', 'isLosslessNumber', 'toJSON', 'é'));
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        fc.bigInt({ min: 2n ** 53n, max: 2n ** 64n }),
        fc.bigInt({ min: -(2n ** 63n), max: -(2n ** 53n) }),
        fc.constantFrom(true, null, 0.5, 1e21, -1e300, 2 ** 53 - 1),
        fc.string({ unit: 'binary' }),
        fc.array(tie('value'), { maxLength: 3 }),
        fc.array(fc.tuple(key, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
      ),
    }));
    fc.assert(
      fc.property(value, (given) => {
        expect(sameJson(parseJson(stringifyJson(given)), given)).toBe(true);
        expect(stringifyJson(parseJson(stringifyJson(given)))).toBe(stringifyJson(given));
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  it('has one canonical text, whatever the order of the keys', () => {
    expect(canonicalJson({ b: [{ d: 1n, c: undefined }], a: null })).toBe('{"a":null,"b":[{"d":1}]}');
  });
});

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

it('object names are valid and distinct, whatever the outside names are', () => {
  const parts = fc.array(
    fc.oneof(fc.string({ unit: 'binary', maxLength: 80 }), fc.constantFrom('a', 'A', 'a-b', 'a.b', 'b')),
    { minLength: 1, maxLength: 3 },
  );
  fc.assert(
    fc.property(parts, parts, (one, other) => {
      expect(objectName(...one)).toMatch(/^[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?$/);
      expect(objectName(...one) === objectName(...other)).toBe(JSON.stringify(one) === JSON.stringify(other));
      expect(objectName(objectName(...one, 'x'))).not.toBe(objectName(...one, 'x'));
    }),
  );
});
