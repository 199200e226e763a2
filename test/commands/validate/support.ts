import { join } from 'node:path';
import { fileOnlyReading } from '../../../src/cli/files.ts';
import { validateFiles } from '../../../src/commands/validate/validate.ts';
import { stringifyJson } from '../../../src/data/json.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { folderWith } from '../../support/cli.ts';

export const readingWith = (flags = {}) => fileOnlyReading(readSettings([], flags));

/** The findings for a text, or for manifests, each of which is then on a line of its own. */
export async function findingsOf(given, flags = {}) {
  const text = typeof given === 'string' ? given : given.map(stringifyJson).join('\n');
  return (await validateFiles([join(folderWith({ 'f.yaml': text }), 'f.yaml')], await readingWith(flags)))
    .findings;
}

export const said = async (given, flags = {}) =>
  (await findingsOf(given, flags)).map(
    ({ severity, message }) => `${severity}: ${message.replace(/\S+f\.yaml/, 'f')}`,
  );
