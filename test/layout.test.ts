import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { PROVIDERS } from '../src/providers/index.ts';
import { folderWith } from './support/cli.ts';
import { ROOT } from './support/needs.ts';
import { run } from './support/process.ts';

const importing = (path) => `import { it } from '${path}';\nexport const used = it;\n`;

const REFUSED = {
  'src/engine/to-io.ts': importing('../io/a.ts'),
  'src/engine/to-provider.ts': importing('../providers/one/index.ts'),
  'src/engine/to-disk.ts': importing('node:fs/promises'),
  'src/providers/one/to-io.ts': importing('../../io/a.ts'),
  'src/providers/one/to-other.ts': importing('../other/index.ts'),
  'src/providers/one/to-disk.ts': importing('fs'),
  'src/providers/one/to-network.ts': 'export const reply = fetch;\n',
  'src/providers/one/kinds/to-other.ts': importing('../../other/index.ts'),
  'src/providers/one/kinds/to-migration.ts': importing('../../../migration/a.ts'),
  'src/providers/one/kinds/to-network.ts': importing('undici'),
  'src/io/to-server.ts': importing('../server/a.ts'),
  'src/manifests/to-io.ts': importing('../io/a.ts'),
  'src/server/to-provider.ts': importing('../providers/index.ts'),
  'src/migration/to-provider.ts': importing('../providers/index.ts'),
  'src/sandbox/to-cli.ts': importing('../cli/a.ts'),
  'src/cli/round.ts': `${importing('./about.ts')}export { used as it };\n`,
  'src/cli/about.ts': `${importing('./round.ts')}export { used as it };\n`,
};

const ALLOWED = {
  'src/engine/to-hash.ts': importing('node:crypto'),
  'src/providers/one/to-engine.ts': importing('../../engine/a.ts'),
  'src/providers/one/to-own.ts': importing('./migration/importer.ts'),
  'src/providers/one/kinds/to-engine.ts': importing('../../../engine/a.ts'),
  'src/providers/one/kinds/to-own.ts': importing('../api.ts'),
  'src/server/to-io.ts': importing('../io/a.ts'),
};

it.each(PROVIDERS)('the folder of $name has the shape that the manual gives', ({ name, predecessor }) => {
  const files = ['index.ts', 'settings.ts', 'resources.ts', 'migration/importer.ts'];
  expect(readdirSync(join(ROOT, 'src/providers', name), { recursive: true })).toEqual(
    expect.arrayContaining(predecessor ? [...files, 'migration/predecessor.ts'] : files),
  );
});

it('the linter refuses each import against the flow, and a cycle', async () => {
  const config = readFileSync(join(ROOT, '.oxlintrc.json'));
  const cwd = folderWith({ ...REFUSED, ...ALLOWED, '.oxlintrc.json': config });
  const oxlint = join(ROOT, 'node_modules/oxlint/bin/oxlint');
  const { stdout } = await run(process.execPath, [oxlint, '--format', 'json'], { cwd });
  const refused = JSON.parse(stdout).diagnostics.map(({ filename }) => filename);
  expect(new Set(refused)).toEqual(new Set(Object.keys(REFUSED)));
});
