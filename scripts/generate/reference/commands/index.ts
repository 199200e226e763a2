import type { Command, CommandSetting } from '../../../../src/cli/command.ts';
import { variableFor } from '../../../../src/sdk/settings.ts';
import { code, page, section, sentence, table, type Block } from '../markdown.ts';
import { auditPage } from './audit.ts';
import { doctorPage } from './doctor.ts';
import { graphPage } from './graph.ts';
import { planPage } from './plan.ts';
import { validatePage } from './validate.ts';

/** The commands whose output has a page of its own. */
export const OUTPUT_PAGES: Record<string, string> = {
  plan: planPage,
  validate: validatePage,
  graph: graphPage,
  audit: auditPage,
  doctor: doctorPage,
};

/** The manual's page of commands, from what `--help` is made of. */
export function commandsPage(commands: readonly Command[]): string {
  return page(
    'Commands',
    "Every flag can also be given as [a variable](environment.md). A list is separated by commas, or its flag is repeated. Durations are Go's: `90s`, `5m`.",
    ...commands.map((command, index) => commandSection(command, commands.slice(0, index))),
  );
}

function commandSection({ name, summary, argument, settings }: Command, earlier: readonly Command[]): Block {
  const isRepeated = (setting: CommandSetting): boolean =>
    earlier.some((command) => command.settings.includes(setting));
  const [own, repeated] = [settings.filter((one) => !isRepeated(one)), settings.filter(isRepeated)];
  return section(
    `hawser ${name}`,
    sentence(summary) +
      (name in OUTPUT_PAGES ? ` [Its own page](commands/${name}.md) explains the output.` : ''),
    argument && `Its argument is one of ${argument.choices.map(code).join(', ')}.`,
    table(
      ['Flag', 'Default', 'Meaning'],
      own.map((one) => [usage(one), one.default ? code(one.default) : '', one.description]),
    ),
    repeated.length > 0 && `As above: ${repeated.map(usage).join(', ')}.`,
  );
}

function usage({ name, short, type }: CommandSetting): string {
  if (type === 'secret') return `${code(variableFor(name))} (variable only)`;
  return [short && code(`-${short}`), code(`--${name}`)].filter(Boolean).join(', ');
}
