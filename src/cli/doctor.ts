import { styleText } from 'node:util';
import { stringifyJson } from '../data/json.ts';
import { counted, printable } from '../data/words.ts';
import type { Finding } from '../sdk/tooling/findings.ts';
import { OUTPUT_SETTING, type Command } from './command.ts';
import { choice, chosenProviders, ENGINE_SETTINGS } from './shared-settings.ts';

export const doctor: Command = {
  name: 'doctor',
  summary: 'check the cluster for problems, and say how to fix them; exits 1 if there is one',
  settings: [OUTPUT_SETTING, ...ENGINE_SETTINGS],

  async run(settings) {
    const output = choice(settings, 'output', ['text', 'json']);
    const [{ examine }, { openIo }] = await Promise.all([
      import('../commands/doctor/doctor.ts'),
      import('./io.ts'),
    ]);
    const { io } = await openIo(settings);
    const findings = await examine(await chosenProviders(settings), settings, io());
    process.stdout.write(
      `${output === 'json' ? stringifyJson({ version: 1, findings }) : findingsText(findings)}\n`,
    );
    return findings.some(({ severity }) => severity === 'problem') ? 1 : 0;
  },
};

function findingsText(findings: readonly Finding[]): string {
  const problems = findings.filter(({ severity }) => severity === 'problem').length;
  const blocks = findings.map(({ severity, code, message, remedy }) =>
    [styleText(severity === 'problem' ? 'red' : 'gray', `${severity}: ${code}`), message, `To do: ${remedy}`]
      .map((line, index) => (index === 0 ? line : `  ${printable(line)}`))
      .join('\n'),
  );
  return [...blocks, problems === 0 ? 'No problems found.' : `${counted(problems, 'problem')} found.`].join(
    '\n\n',
  );
}
