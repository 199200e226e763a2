import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { CATALOGUE } from '../../src/providers/catalogue.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { CLI } from '../support/install.ts';

it('lists each provider as it is once loaded', () => {
  const shown = ({ name, settings, importer }) => [name, settings, importer?.settings];
  expect(CATALOGUE.map(shown)).toEqual(PROVIDERS.map(shown));
});

it("the command starts without Instaclustr's kinds", () => {
  const files = new Set([CLI]);
  let code = '';
  for (const file of files) {
    const text = readFileSync(file, 'utf8');
    for (const [, chunk] of text.matchAll(/(?:from|import)\s*"(\.\/[^"]+)"/g))
      files.add(join(dirname(CLI), chunk));
    code += text;
  }
  expect(['instaclustr-url', 'packagedProvisioning'].map((word) => code.includes(word))).toEqual([
    true,
    false,
  ]);
});
