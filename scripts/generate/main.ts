// `npm run generate`: writes the repository's files that derive from the code.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { PROVIDERS } from '../../src/providers/index.ts';
import { generatedFiles } from './files.ts';

const read = (path: string): string | undefined =>
  existsSync(path) ? readFileSync(path, 'utf8') : undefined;

for (const [path, text] of Object.entries(generatedFiles(PROVIDERS, read))) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
