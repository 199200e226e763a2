// Writes the files that derive from the kinds: all of them, or those of the providers named.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { commonFiles, providerFiles } from '../dist/manifests/generated.js';
import { PROVIDERS } from '../dist/providers/index.js';

const named = process.argv.slice(2);
const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);
const files = Object.assign(
  named.length === 0 ? commonFiles(PROVIDERS) : {},
  ...PROVIDERS.filter(({ name }) => named.length === 0 || named.includes(name)).map((provider) =>
    providerFiles(provider, read),
  ),
);

for (const [path, text] of Object.entries(files)) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
