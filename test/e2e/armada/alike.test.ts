import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseJson, stringifyJson } from '../../../src/data/json.ts';
import { contentOf, scanChart, withSubchart } from '../../../src/io/helm/chart-files.ts';
import { helmArguments } from '../../../src/io/helm/command.ts';
import { LIMITS } from '../../../src/io/helm/limits.ts';
import { pack } from '../../../src/io/helm/pack.ts';
import { outputOf } from '../../../src/io/helm/program.ts';
import { valuesText } from '../../../src/io/helm/values.ts';
import { readHelmYaml } from '../../../src/sdk/helm/yaml.ts';
import { chartYaml, writeFiles } from '../../io/helm/fixtures.ts';
import { SCALARS } from '../../io/yaml/scalars.ts';
import { fuzzing } from '../../support/fuzz.ts';
import { lacks } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';

/** A template that prints what the expression gives. */
const printing = (expression) => `#: {{ ${expression} | toJson | b64enc }}\n`;

/** What such a template prints, given the flags and the input of a real install. No cluster is asked. */
async function printed(chart, values = {}) {
  const request = { command: 'install', release: 'app', namespace: 'shop', timeoutSeconds: 9, hooks: true };
  const [, ...args] = helmArguments({ ...request, values, labels: {}, serverSide: true }, chart);
  const text = await outputOf('helm', ['template', ...args], {
    cwd: temporaryFolder(),
    env: { PATH: process.env.PATH, HOME: temporaryFolder() },
    input: valuesText(values),
    signal: new AbortController().signal,
  });
  return parseJson(Buffer.from(/^#: (\S+)/m.exec(text)[1], 'base64').toString());
}

const chartOf = (expression, files = {}) =>
  writeFiles(temporaryFolder('chart'), {
    'Chart.yaml': chartYaml('app'),
    'templates/print.yaml': printing(expression),
    ...files,
  });

describe.skipIf(lacks('helm'))('Hawser and the real Helm', () => {
  test('any JSON values, of any length, arrive in the chart unchanged', async () => {
    const chart = chartOf('.Values');
    const awkward = fc.constantFrom(
      ...'\0\t\n\r\x1b\x7f\x85\x9f\xa0\u2028\u2029\ufeff\ufffe\uffff"\\\'#:?,[]{}=. '.split(''),
      '😀',
      '<<',
      '~',
      'null',
      'on',
      '0o17',
      '1e3',
      '\n---\n',
      '2024-01-01',
      'k'.repeat(1100),
    );
    const text = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: awkward, maxLength: 4 }));
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        text,
        fc.boolean(),
        fc.constant(null),
        fc.maxSafeInteger(),
        // As a manifest's numbers are read, and without a zero that has a sign.
        fc.double({ noNaN: true, noDefaultInfinity: true }).map((one) => parseJson(String(one))),
        fc.array(tie('value'), { maxLength: 4 }),
        fc.dictionary(text, tie('value'), { maxKeys: 4, noNullPrototype: true }),
      ),
    }));
    const large = fc.bigInt(2n ** 53n, 2n ** 63n - 1n).chain((one) => fc.constantFrom(one, -one));
    const nameable = text.filter((key) => key !== '' && !key.includes('\0'));
    const all = fc.record({
      // In a list, since Helm takes a null in a map for the removal of a default.
      any: fc.array(value, { minLength: 20, maxLength: 40 }).filter((list) => !hasUnnameable(list)),
      exact: fc.dictionary(nameable, fc.oneof(large, fc.tuple(text, large)), { noNullPrototype: true }),
    });
    const lengths = [stringifyJson, valuesText, (values) => valuesText(values).trimEnd()];

    await fc.assert(
      fc.asyncProperty(all, fc.constantFrom(...lengths), fc.nat(3), async (given, spell, blocks) => {
        const size = Buffer.byteLength(spell({ ...given, pad: '' }));
        const values = { ...given, pad: 'x'.repeat(4096 * (blocks + 1) - (size % 4096)) };
        expect(await printed(chart, values)).toEqual(values);
      }),
      fuzzing(40),
    );
  });

  test('read the same YAML alike', async () => {
    const documents = [
      'a:\n  p: [\n  {port: 80}\n  ]\n',
      'a:\n  p: [\n1,\n\t2\n]\n  q: {\n"x": 1\n}\n',
      'a:\n  p: "x\ny"\n  q: \'x\n\ny\'\n',
      'a: "x"#c\nb: [x,#c\n d]#c\nc: |-#c\n  x\n',
      'a:\n|\n x\nb:\n- c:\n  >\n   x\n   y\n',
      'a: "it\\\'s"\nb: "\\\\\'"\n',
      'a: 1\na: 2\n',
      'x: &x {a: 1}\nz: &z {a: 3, b: 3}\nb:\n  a: 2\n  <<: *x\nc:\n  <<: [*x, *z]\nd:\n  <<: *x\n  <<: *z\n  b: <<\n',
      'a: !own bar\nb: !!binary aGk=\nc: !!str 1\nd: !!int "1"\ne: !own {f: 1}\ng:\n',
      'on: 1\n0o17: 2\n',
      ...SCALARS.map(([scalar]) => `a: ${scalar}\n`),
    ];
    const chart = chartOf('$all', {
      'templates/print.yaml': `{{ $all := list }}{{ range .Values.documents }}{{ $all = append $all (fromYaml .) }}{{ end }}\n${printing('$all')}`,
    });
    // A template's own numbers are doubles.
    const rounded = (value) => JSON.parse(stringifyJson(value));
    expect(rounded(documents.map((text) => readHelmYaml(text, () => {})))).toEqual(
      rounded(await printed(chart, { documents })),
    );
  });

  const scan = (root, more) => scanChart(root, { root, rootName: 'the folder', limits: LIMITS, ...more });
  const FILES = ['a.md', '@b', 'docs/a.md', 'docs/deep/c.txt', 'x/docs', 'x/.hidden', 'x/é[1].txt', 'x/-'];
  const LISTING =
    '{{ $all := list }}{{ range $path, $_ := .Files }}{{ $all = append $all $path }}{{ end }}\n';

  test.each([
    '*.md',
    '/*.md\r\n# docs\r\n',
    '\ufeffdocs/',
    'docs',
    'docs/*.md\n.*',
    '*/deep\nx/?',
    '[a-c].txt\n[^a].md\n[\\-]',
    '?\\[1].*',
    '!*[a-z]*',
  ])('leave out the same files by the .helmignore %j', async (rules) => {
    const folder = chartOf('', {
      ...Object.fromEntries(FILES.map((path) => [path, path])),
      '.helmignore': rules,
      'templates/print.yaml': LISTING + printing('$all'),
      'templates/.swap': '{{ fail "read" }}',
    });
    symlinkSync('docs', join(folder, 'linked'));
    const copy = join(temporaryFolder(), 'chart');
    await pack(await scan(folder), copy);
    expect(await printed(`${copy}.tgz`)).toEqual(await printed(folder));
  });

  test("a chart's .helmignore does not reach into a packaged dependency", async () => {
    const [outer, inner] = [{}, { 'help.md': 'help' }].map((files) =>
      chartOf('1', { '.helmignore': '*.md', 'README.md': '', ...files }),
    );
    const whole = withSubchart(await scan(outer), await scan(inner, { isPackaged: true }));
    expect(
      contentOf(whole)
        .flatMap(([path]) => (path.endsWith('.md') ? [path] : []))
        .sort(),
    ).toEqual(['charts/app/README.md', 'charts/app/help.md']);
  });
});

/** An integer past 2^53 under an empty key is refused. */
function hasUnnameable(value, isUnder = false) {
  if (typeof value !== 'object' || value === null) return isUnder && typeof value === 'bigint';
  return Object.entries(value).some(([key, one]) =>
    hasUnnameable(one, isUnder || key === '' || key.includes('\0')),
  );
}
