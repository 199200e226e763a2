import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { canonicalJson, JsonError, parseJson, sameJson, stringifyJson } from '../../src/data/json.ts';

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
