import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { folderWith } from './support/cli.ts';
import { ROOT } from './support/needs.ts';
import { run } from './support/process.ts';

const importing = (path) => `import { it } from '${path}';\nexport const used = it;\n`;

/** Each may import those before it, but for the pairs in APART. */
const LAYERS = [
  'data',
  'sdk',
  'resource',
  'engine',
  'io',
  'manifests',
  'server',
  'commands',
  'sandbox',
  'cli',
];
const APART = ['manifests io', 'server manifests'];
const PURE = LAYERS.slice(0, 4);

/** The importing file, what it imports, and whether it may. */
const IMPORTS = [
  ...LAYERS.flatMap((from, at) => [
    ...LAYERS.map((to, other) => [from, `../${to}/a.ts`, other <= at && !APART.includes(`${from} ${to}`)]),
    [from, '../providers/index.ts', ['sandbox', 'cli'].includes(from)],
    [from, 'node:fs/promises', !PURE.includes(from)],
    [from, 'node:crypto', true],
  ]),
  ...['one', 'one/kinds', 'one/kinds/users'].flatMap((folder) => {
    const up = '../'.repeat(folder.split('/').length);
    return [
      ...LAYERS.map((to, at) => [`${up}../${to}/a.ts`, at < 3]),
      [`./${up.slice(3)}api.ts`.replace('./../', '../'), true],
      [`${up}other/index.ts`, false],
      ['fs', false],
      ['undici', false],
    ].map((entry) => [`providers/${folder}`, ...entry]);
  }),
];
const filesThat = (may) =>
  Object.fromEntries(
    IMPORTS.flatMap(([folder, path, isAllowed], at) =>
      isAllowed === may ? [[`src/${folder}/${at}-${path.replaceAll(/\W/g, '')}.ts`, importing(path)]] : [],
    ),
  );

const ALLOWED = filesThat(true);
const REFUSED = {
  ...filesThat(false),
  'src/providers/one/to-network.ts': 'export const reply = fetch;\n',
  'src/cli/round.ts': `${importing('./about.ts')}export { used as it };\n`,
  'src/cli/about.ts': `${importing('./round.ts')}export { used as it };\n`,
};

it('the linter refuses each import against the flow, and a cycle', async () => {
  const config = readFileSync(join(ROOT, '.oxlintrc.json'));
  const cwd = folderWith({ ...REFUSED, ...ALLOWED, '.oxlintrc.json': config });
  const oxlint = join(ROOT, 'node_modules/oxlint/bin/oxlint');
  const { stdout } = await run(process.execPath, [oxlint, '--format', 'json'], { cwd });
  const refused = JSON.parse(stdout).diagnostics.map(({ filename }) => filename);
  expect(new Set(refused)).toEqual(new Set(Object.keys(REFUSED)));
});
