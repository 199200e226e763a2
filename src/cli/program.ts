import { readFileSync } from 'node:fs';
import { Argument, Command as Program, CommanderError, Option } from 'commander';
import { InvalidFiles } from '../commands/files/read.ts';
import { CATALOGUE } from '../providers/catalogue.ts';
import { SettingError } from '../sdk/provider.ts';
import { readSettings, variableFor, type SettingValue } from '../sdk/settings.ts';
import { Postponed, Problem } from '../sdk/verdict.ts';
import { audit } from './audit.ts';
import { complain, type Command, type CommandSetting } from './command.ts';
import { demo } from './demo.ts';
import { doctor } from './doctor.ts';
import { graph } from './graph.ts';
import { handBack } from './hand-back.ts';
import { importCommand } from './import.ts';
import { manifests } from './manifests.ts';
import { plan } from './plan.ts';
import { rotate } from './rotate.ts';
import { sandbox } from './sandbox.ts';
import { serve } from './serve.ts';
import { validate } from './validate.ts';

export const COMMANDS: Command[] = [
  serve,
  manifests,
  plan,
  audit,
  validate,
  graph,
  importCommand,
  doctor,
  handBack,
  rotate,
  demo,
  sandbox,
];

/** Resolves to the exit code. */
export async function runProgram(argv: string[]): Promise<number> {
  const { version, description } = JSON.parse(
    readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
  ) as {
    version: string;
    description: string;
  };
  let exitCode = 0;
  const program = new Program('hawser').description(description).version(version).exitOverride();
  for (const command of COMMANDS) register(program, command, (code) => (exitCode = code));
  try {
    await program.parseAsync(argv, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    if (error instanceof InvalidFiles) {
      error.faults.forEach(complain);
      return 1;
    }
    if (!(error instanceof SettingError || error instanceof Problem || error instanceof Postponed))
      throw error;
    complain(error.message);
    return 1;
  }
}

function register(program: Program, command: Command, exit: (code: number) => void): void {
  const { name, summary, argument, operands, settings, ignores = [] } = command;
  const parser = program.command(name).description(summary);
  if (argument)
    parser.addArgument(new Argument(`<${argument.name}>`, argument.description).choices(argument.choices));
  if (operands) parser.argument(`[${operands}...]`);

  const flags: Record<string, SettingValue> = {};
  for (const setting of settings.filter(({ type }) => type !== 'secret')) {
    const option = optionFor(setting);
    parser.addOption(option).on(`option:${option.name()}`, (value?: string) => {
      const earlier = flags[setting.name];
      flags[setting.name] =
        setting.type === 'list' ? [earlier ?? [], value ?? []].flat().map(String) : (value ?? true);
    });
  }
  for (const setting of ignores.filter(({ type }) => type !== 'secret')) {
    const option = optionFor(setting).hideHelp();
    parser
      .addOption(option)
      .on(`option:${option.name()}`, () => complain(`--${setting.name} has no effect on ${name}`));
  }
  parser.addHelpText('after', environmentHelp(settings));
  // A provider reads all its settings to make its kinds, so those that the command lacks have their defaults.
  const read = readSettings([...settings, ...CATALOGUE.flatMap((one) => one.settings)], flags, process.env);
  parser.action(async () => {
    if (operands && parser.args.length > 0)
      flags[operands] = [flags[operands] ?? [], parser.args].flat().map(String);
    exit(await command.run(read, parser.args[0] ?? ''));
  });
}

function optionFor({ name, short, type, description, default: fallback }: CommandSetting): Option {
  const value = { switch: '', list: ' <list>', duration: ' <duration>', text: ' <value>', secret: '' }[type];
  return new Option(
    `${short ? `-${short}, ` : ''}--${name}${value}`,
    description + (fallback ? ` (default: ${fallback})` : ''),
  );
}

function environmentHelp(settings: readonly CommandSetting[]): string {
  const secrets = settings.filter(({ type }) => type === 'secret');
  return [
    settings.length > secrets.length ? '\nEvery option can also be given as HAWSER_<OPTION_NAME>.' : '',
    ...(secrets.length > 0 ? ['\nFrom the environment only:'] : []),
    ...secrets.map(({ name, description }) => `  ${variableFor(name)}  ${description}`),
  ].join('\n');
}
