import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { CLI } from './install.ts';
import { ROOT } from './needs.ts';
import { temporaryFolder } from './process.ts';

export const read = (path) => readFileSync(join(ROOT, path), 'utf8');

export const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
];

/** The text of a page's code blocks, in order: all, or those in one language or under one heading. */
export function blocksOf(page, { language, heading } = {}) {
  const text = heading ? read(page).split(`\n## ${heading}\n`)[1].split('\n## ')[0] : read(page);
  return [...text.matchAll(/^( *)```(\w+)\n(.*?)^\1```$/gms)]
    .filter(([, , own]) => !language || own === language)
    .map(([, indent, , body]) => body.replaceAll(new RegExp(`^${indent}`, 'gm'), ''));
}

/** A `PATH` with the built command on it, as `npm install --global` leaves it. */
export function pathWithHawser() {
  const program = join(temporaryFolder('bin'), 'hawser');
  writeFileSync(program, `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n`);
  chmodSync(program, 0o755);
  return join(program, '..') + delimiter + process.env.PATH;
}
