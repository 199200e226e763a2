import { existsSync } from 'node:fs';
import type { Input } from '../commands/files/inputs.ts';
import { readFiles } from '../commands/files/read.ts';
import { makePlan } from '../commands/plan/plan.ts';
import { stringifyJson } from '../data/json.ts';
import type { Log } from '../engine/io.ts';
import { SettingError, type Settings } from '../sdk/provider.ts';
import { complain, FILES_SETTING, OUTPUT_SETTING, type Command } from './command.ts';
import { chosenNamespace, DEFAULT_NAMESPACE_SETTING } from './files.ts';
import { planText } from './plan-text.ts';
import { choice, chosenDefaults, chosenKinds, ENGINE_SETTINGS } from './shared-settings.ts';
import { progress } from './terminal.ts';

const EXIT_CODES = { 'in-step': 0, error: 1, differences: 2 };

export const plan: Command = {
  name: 'plan',
  summary: 'show what would change, and change nothing; exits 0 in step, 2 on differences, 1 on error',
  settings: [FILES_SETTING, DEFAULT_NAMESPACE_SETTING, OUTPUT_SETTING, ...ENGINE_SETTINGS],

  async run(settings) {
    const output = choice(settings, 'output', ['text', 'json']);
    const [kinds, defaults, paths] = [
      await chosenKinds(settings),
      chosenDefaults(settings),
      settings.list('filename', existsSync),
    ];
    const { cluster, io } = await (await import('./io.ts')).openIo(settings);
    if (paths.length === 0 && !cluster)
      throw new SettingError('There is no kubeconfig; name manifests with -f');

    const namespace = chosenNamespace(settings, cluster?.namespace);
    const files = paths.length > 0 ? await readFiles(paths, { kinds, defaults, namespace }) : undefined;
    const inputs = files?.inputs;

    const runtime = { io: io(), defaults, log: ERRORS_ONLY, countDrift: () => undefined };
    const made = await makePlan({
      kinds,
      runtime,
      inputs,
      hasCluster: Boolean(cluster),
      onProgress: progress(process.stderr, Date.now),
    });
    const notes = [...(files?.notes ?? []), ...namespaceNotes(settings, inputs, namespace)];
    const result = { ...made, notes: [...notes, ...made.notes] };
    result.notes.forEach(complain);
    process.stdout.write(output === 'json' ? `${stringifyJson(result)}\n` : planText(result));
    return EXIT_CODES[result.result];
  },
};

/** Either flag is easily taken for kubectl's. */
function namespaceNotes(
  settings: Settings,
  inputs: readonly Input[] | undefined,
  namespace: string,
): string[] {
  if (settings.text('default-namespace'))
    return inputs ? [] : ['-n only places the objects of files; without -f, all namespaces are planned'];
  if (!settings.source('namespace') || !inputs?.some(({ isPlaced }) => isPlaced)) return [];
  return [
    `--namespace is Hawser's own. Objects that name no namespace are planned in ${namespace}; -n chooses another`,
  ];
}

const quiet = (): void => undefined;
const ERRORS_ONLY: Log = {
  debug: quiet,
  info: quiet,
  warn: quiet,
  error: (details, message) => complain(`${message} ${stringifyJson(details)}`),
};
