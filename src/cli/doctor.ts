import { stringifyJson } from '../engine/json.ts';
import type { Finding } from '../engine/migration.ts';
import { painter, printable } from '../migration/terminal.ts';
import { OUTPUT_SETTING } from './command.ts';
import type { Command } from './command.ts';
import { choice, chosenProviders, ENGINE_SETTINGS } from './shared-settings.ts';

export const doctor: Command = {
  name: 'doctor',
  summary: 'list what in the cluster would hurt; exits 1 if anything would',
  settings: [OUTPUT_SETTING, ...ENGINE_SETTINGS],

  async run(settings) {
    const output = choice(settings, 'output', ['text', 'json']);
    const [{ examine }, { reachOutside }] = await Promise.all([
      import('../migration/doctor.ts'),
      import('./outside.ts'),
    ]);
    const { world } = await reachOutside(settings);
    const findings = await examine(chosenProviders(settings), settings, world());
    process.stdout.write(
      `${output === 'json' ? stringifyJson({ version: 1, findings }) : findingsText(findings)}\n`,
    );
    return findings.some(({ severity }) => severity === 'problem') ? 1 : 0;
  },
};

function findingsText(findings: readonly Finding[]): string {
  const paint = painter(process.stdout, process.env);
  const problems = findings.filter(({ severity }) => severity === 'problem').length;
  const blocks = findings.map(({ severity, code, message, remedy }) =>
    [paint(severity === 'problem' ? 'red' : 'gray', `${severity}: ${code}`), message, `To do: ${remedy}`]
      .map((line, index) => (index === 0 ? line : `  ${printable(line)}`))
      .join('\n'),
  );
  return [
    ...blocks,
    problems === 0 ? 'No problems found.' : `${problems} problem${problems > 1 ? 's' : ''} found.`,
  ].join('\n\n');
}
