// Writes the files that derive from the kinds: for all providers, or for those named.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { kindsOf } from '../dist/engine/provider.js';
import { readSettings } from '../dist/engine/settings.js';
import { generatedFiles, kustomization } from '../dist/manifests/generated.js';
import { PROVIDERS } from '../dist/providers/index.js';

const named = process.argv.slice(2);
const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined);
const files = {};

for (const provider of PROVIDERS.filter(({ name }) => named.length === 0 || named.includes(name))) {
  const kinds = kindsOf([provider], readSettings(provider.settings));
  Object.assign(files, generatedFiles({ provider: provider.name, kinds, read }));
}
if (named.length === 0)
  files['metacontroller/kustomization.yaml'] = kustomization(PROVIDERS.map(({ name }) => name));

for (const [path, text] of Object.entries(files)) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
