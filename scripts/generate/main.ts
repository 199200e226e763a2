// `npm run generate`: writes the repository's files that derive from the kinds, or those of the providers named.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { commonFiles, providerFiles, type Files } from './files.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { COMMANDS } from '../../src/cli/program.ts';
import { commandsPage } from './commands.ts';

const named = process.argv.slice(2);
const chosen = PROVIDERS.filter(({ name }) => named.length === 0 || named.includes(name));
const read = (path: string): string | undefined =>
  existsSync(path) ? readFileSync(path, 'utf8') : undefined;
const common: Files =
  named.length === 0
    ? { ...commonFiles(PROVIDERS), 'docs/reference/commands.md': commandsPage(COMMANDS) }
    : {};

for (const files of [common, ...chosen.map((provider) => providerFiles(provider, read))]) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}
