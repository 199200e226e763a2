import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseDocuments } from '../../../src/io/yaml/documents.ts';
import { readDocuments } from '../../../src/io/yaml/files.ts';
import { toYaml } from '../../../src/manifests/yaml.ts';
import { folderWith } from '../../support/cli.ts';
import { inSpec, LAYOUTS } from './layouts.ts';
import { SCALARS } from './scalars.ts';

const values = (text) => parseDocuments(text, 'f').documents.map(({ value }) => value);
const faults = (text) => parseDocuments(text, 'f').faults;

describe('a document', () => {
  it.each(SCALARS)('reads %s as kubectl does', (text, value) => {
    expect(values(`v: ${text}`)).toEqual([{ v: value }]);
  });

  it.each(LAYOUTS)('reads the layout %j as kubectl does, and still knows its lines', (layout, a) => {
    const text = `${inSpec(layout)}---#comment\nnext: 1\nlast: 2`;
    expect([faults(text), values(text)]).toEqual([[], [{ spec: { a, z: 1 } }, { next: 1, last: 2 }]]);
    expect(parseDocuments(text, 'f').documents[1].locate(['last'])).toBe(`f:${text.split('\n').length}`);
  });

  it.each(["a: 'open\nb: 1\n---\nc: 'x'", 'a: [1\nb: 1\n---\nc: [2]'])(
    'that leaves %j open is still at fault',
    (text) => {
      expect(faults(text)).toEqual([expect.stringContaining('not valid YAML')]);
      expect(values(text)).toEqual([{ c: expect.anything() }]);
    },
  );

  it('that does not matter may give a key twice, and the last counts', () => {
    const { documents, faults } = parseDocuments('a: 1\na: 2\n---\nb: 1\nb: 2', 'f', (value) => 'b' in value);
    expect([documents[0].value, faults]).toEqual([{ a: 2 }, ['f:5: the key "b" is given twice']]);
  });

  it('may be empty, a comment, or use anchors and merges', () => {
    const text = '---\n# nothing\n---\nbase: &b {x: 1, z: 1}\nuse:\n  <<: *b\n  z: 2\non: 1\n---\n';
    expect(values(text)).toEqual([{ base: { x: 1, z: 1 }, use: { x: 1, z: 2 }, true: 1 }]);
  });

  it('may be JSON, with tabs, and one object after another', () => {
    expect(values('{\n\t"a": "}",\n\t"b": {}\n}\n{"n": 9007199254740993}')).toEqual([
      { a: '}', b: {} },
      { n: 9007199254740993n },
    ]);
  });

  it('that is JSON has the lines of its fields, and a key that is given twice is a fault there too', () => {
    const [{ value, locate }] = parseDocuments('{\n"a": "\\": \\\\",\n"b": [\n{"c": 1}]}', 'f').documents;
    expect([value, locate(), locate(['b', '0', 'c'])]).toEqual([{ a: '": \\', b: [{ c: 1 }] }, 'f:1', 'f:4']);
    expect(faults('{"a": {"b": 1,\n"b": 2}}')).toEqual(['f:2: the key "b" is given twice']);
    expect(faults('{"a":'.repeat(300) + 1 + '}'.repeat(300))).toEqual([
      expect.stringContaining('200 levels'),
    ]);
  });

  it.each([
    [
      '# a comment\n---\n  a: 1\n  b: 2\n# another\n...\n%YAML 1.1\n---\n\na: |\n  text\nb: 3\n--- {a: 1,\n  b: 4}',
      ['f:4', 'f:12', 'f:14'],
    ],
    ['{"a": 1,\n"b": 2} {"a": 1,\n\n"b": 3}\n{"b": 4}', ['f:2', 'f:4', 'f:5']],
  ])('knows the line of a field wherever it stands in the file (%#)', (text, lines) => {
    expect(parseDocuments(text, 'f').documents.map(({ locate }) => locate(['b']))).toEqual(lines);
  });

  it('that was copied from a page is told what came along', () => {
    expect(faults('a:\u00A01\nb: 2')).toEqual([expect.stringMatching(/^f:1: .*no-break space/)]);
    expect(faults('```yaml\na: 1\n```')).toEqual([expect.stringContaining('fence of Markdown')]);
  });

  it.each(['"', "'"])('is told of a %s that is never closed', (quote) => {
    expect(faults(`a: ${quote}s3cret`)).toEqual(['f:1: not valid YAML: a quote is not closed']);
  });

  it('has each fault reported with its line, and no value quoted', () => {
    expect(faults('a: 1\na: 2\n---\nb: *s3cret\n---\nc: "s3cret\\q"\n---\nd: .inf\n')).toEqual([
      'f:2: the key "a" is given twice',
      expect.stringMatching(/^f:4: an alias has no anchor/),
      'f:6: not valid YAML: Invalid escape sequence \\q',
      expect.stringMatching(/^f:8: .inf is no finite number/),
    ]);
  });

  it.each([
    ['brackets', '['.repeat(100_000), 'limit of 200 levels'],
    ['values', `[${'1,'.repeat(3_000_000)}]`, 'limit of two million values'],
    ['values in JSON', `{"a":[${'1,'.repeat(3_000_000)}1]}`, 'limit of two million values'],
    ['dashes', '- '.repeat(100_000), 'limit of 200 levels'],
    [
      'aliases that nest',
      Array.from({ length: 300 }, (_, n) => `a${n + 1}: &a${n + 1} [${n ? `*a${n}` : 1}]`).join('\n'),
      'limit of 200 levels',
    ],
    [
      'aliases that multiply',
      Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [${n ? `*a${n},*a${n}` : 1}]`).join('\n'),
      'aliases expand',
    ],
  ])('with too many %s is refused by name', (_, text, limit) => {
    expect(faults(text)).toEqual([expect.stringContaining(limit)]);
  });

  it('never makes the reader throw, whatever it holds', () => {
    const pieces = fc.constantFrom(
      'a',
      ': ',
      '- ',
      '\n',
      '  ',
      '\t',
      '{',
      '}',
      '[',
      ']',
      '"',
      "'",
      '&a ',
      '*a',
      '<<',
      '!!int ',
      '!x ',
      '|',
      '? ',
      '---',
      '...',
      '%YAML ',
      '#',
      ',',
      '0x',
      '_',
      '{"',
    );
    fc.assert(
      fc.property(fc.array(pieces, { maxLength: 30 }), (parts) => {
        expect(faults(parts.join('')).filter((fault) => !/^f:\d+: /.test(fault))).toEqual([]);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });

  it("that Hawser writes reads back the same, whatever a tenant's text looks like", () => {
    const text = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('<<', '=', ...SCALARS.map(([spelling]) => spelling)),
    );
    fc.assert(
      fc.property(text, text, (key, value) => {
        expect(values(toYaml({ [key]: value }))).toEqual([{ [key]: value }]);
      }),
      { seed: 1, numRuns: 3000 },
    );
  });
});

describe('a file', () => {
  const text = 'name: café\nnote: |\n  two\n  lines\n';
  const utf16 = (content) => Buffer.from(content, 'utf16le');

  it.each([
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['a byte-order mark', `\uFEFF${text}`],
    ['UTF-16LE', utf16(`\uFEFF${text}`)],
    ['UTF-16BE', utf16(`\uFEFF${text}`).swap16()],
  ])('saved with %s reads the same', async (_, content) => {
    const read = await readDocuments([folderWith({ 'a.yaml': content })]);
    expect(read).toMatchObject({
      faults: [],
      documents: [{ value: { name: 'café', note: 'two\nlines\n' } }],
    });
  });

  it('is found at any depth, once, and what is no manifest is passed over', async () => {
    const folder = folderWith({
      'b.YML': 'k: 2',
      'a/deep/a.json': '{"k":1}',
      'README.md': '[',
      '.git/x.yaml': '[',
    });
    symlinkSync(folder, join(folder, 'loop'));
    const read = await readDocuments([folder, join(folder, 'b.YML')]);
    expect([read.documents.map(({ value }) => value.k), read.faults]).toEqual([[1, 2], []]);
  });

  it('that cannot be used is named along with all the others', async () => {
    const folder = folderWith({
      'big.yaml': Buffer.alloc(33 * 2 ** 20, '#'),
      'latin.yaml': Buffer.from(text, 'latin1'),
      'unmarked.yaml': utf16(text),
    });
    expect((await readDocuments([folder, join(folder, 'absent')])).faults).toEqual([
      `${folder}/big.yaml: is over the limit of 32 MiB`,
      `${folder}/latin.yaml: is not UTF-8 text; save it as UTF-8`,
      `${folder}/unmarked.yaml: is not text, or is UTF-16 without a byte-order mark; save it as UTF-8`,
      `${folder}/absent: no such file or folder`,
    ]);
  });
});
