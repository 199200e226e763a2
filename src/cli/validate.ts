import { existsSync } from 'node:fs';
import { validateFiles, type Finding, type Validation } from '../commands/validate/validate.ts';
import { stringifyJson } from '../data/json.ts';
import { counted, printable } from '../data/words.ts';
import { SettingError } from '../sdk/provider.ts';
import { complain, FILES_SETTING, OUTPUT_SETTING, type Command } from './command.ts';
import { FILE_ONLY_SETTINGS, fileOnlyReading } from './files.ts';
import { choice } from './shared-settings.ts';

const FORMATS = {
  text: (validation: Validation) => [...validation.findings.map(asLine), summaryOf(validation)],
  github: (validation: Validation) => [...validation.findings.map(asAnnotation), summaryOf(validation)],
  json: (validation: Validation) => [stringifyJson(validation)],
};

export const validate: Command = {
  name: 'validate',
  summary: 'check manifests with no cluster, Secret or network; exits 1 if one would be refused',
  operands: 'filename',
  settings: [
    {
      ...FILES_SETTING,
      description: 'manifest files or folders, also without the flag; - is standard input',
    },
    { ...OUTPUT_SETTING, description: 'text, json, or github for annotations in a workflow' },
    ...FILE_ONLY_SETTINGS,
  ],

  async run(settings) {
    const output = choice(settings, 'output', ['text', 'json', 'github']) ?? 'text';
    const paths = settings.list('filename', existsSync);
    if (paths.length === 0) throw new SettingError('Name the manifests with -f');
    const validation = await validateFiles(paths, await fileOnlyReading(settings));
    validation.notes.forEach(complain);
    process.stdout.write(`${FORMATS[output](validation).join('\n')}\n`);
    return validation.result === 'valid' ? 0 : 1;
  },
};

function asLine({ severity, file, line, message }: Finding): string {
  return printable(
    `${file}${line ? `:${line}` : ''}: ${severity === 'warning' ? 'warning: ' : ''}${message}`,
  );
}

/** A workflow command. GitHub's log shows only its message, so that has the place too. */
function asAnnotation(finding: Finding): string {
  const { severity, file, line } = finding;
  const place = `file=${file.replaceAll(/[%:,\p{Cc}]/gu, encodeURIComponent)}${line ? `,line=${line}` : ''}`;
  return `::${severity} ${place}::${asLine({ ...finding, severity: 'error' }).replaceAll('%', '%25')}`;
}

function summaryOf({ summary: { objects, errors, warnings } }: Validation): string {
  return `Checked ${counted(objects, 'object')}: ${counted(errors, 'error')}, ${counted(warnings, 'warning')}.`;
}
