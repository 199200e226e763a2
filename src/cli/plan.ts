import { readBase, readFiles, requireChosenProviders } from '../commands/files/read.ts';
import { makePlan, type Plan } from '../commands/plan/plan.ts';
import { stringifyJson } from '../data/json.ts';
import type { Log } from '../engine/io.ts';
import { SettingError } from '../sdk/provider.ts';
import { complain, FILES_SETTING, OUTPUT_SETTING, type Command } from './command.ts';
import {
  chosenChange,
  chosenReading,
  DEFAULT_NAMESPACE_SETTING,
  namespaceNotes,
  NO_FILES_OR_CLUSTER,
} from './files.ts';
import { planMarkdown } from './output/plan-markdown.ts';
import { planText } from './output/plan-text.ts';
import { progress } from './output/progress.ts';
import { choice, ENGINE_SETTINGS } from './shared-settings.ts';

const EXIT_CODES = { 'in-step': 0, error: 1, differences: 2 };

const FORMATS = {
  text: planText,
  json: (made: Plan) => `${stringifyJson(made)}\n`,
  markdown: planMarkdown,
};

export const plan: Command = {
  name: 'plan',
  summary: 'show what would change, and change nothing; exits 0 in sync, 2 on differences, 1 on error',
  settings: [
    FILES_SETTING,
    {
      name: 'base',
      type: 'list',
      description:
        'the manifests before the change; an object that is there and not in -f is planned as deleted',
    },
    {
      name: 'prune',
      type: 'text',
      description:
        "a label selector; the cluster's objects that match it and are not in -f are planned as deleted",
    },
    DEFAULT_NAMESPACE_SETTING,
    { ...OUTPUT_SETTING, description: 'text, json or markdown' },
    ...ENGINE_SETTINGS,
  ],

  async run(settings) {
    const output = choice(settings, 'output', ['text', 'json', 'markdown']) ?? 'text';
    const { paths, basePaths } = chosenChange(settings);
    const prune = settings.text('prune');
    // An unset variable in a script must not select every object.
    if (prune !== undefined && settings.list('prune').length === 0)
      throw new SettingError('--prune is empty');
    if (prune !== undefined && paths.length === 0)
      throw new SettingError('--prune needs -f, with the manifests after the change');
    const isChange = basePaths.length > 0 || prune !== undefined;
    const { cluster, io } = await (await import('./io.ts')).openIo(settings);
    if (paths.length === 0 && !cluster) throw new SettingError(NO_FILES_OR_CLUSTER);
    if (prune !== undefined && !cluster)
      throw new SettingError('--prune needs a cluster, and there is no kubeconfig');

    const reading = await chosenReading(settings, cluster?.namespace);
    const { kinds, defaults, namespace } = reading;
    const files = paths.length > 0 ? await readFiles(paths, reading, { mayBeEmpty: isChange }) : undefined;
    const base = basePaths.length > 0 ? await readBase(basePaths, reading) : undefined;
    const inputs = files?.inputs;
    const filed = inputs && [...inputs, ...(base?.inputs ?? [])];
    // With a selector, the cluster may have the objects that the files lack.
    if (filed && prune === undefined) await requireChosenProviders(filed, reading);

    const runtime = { io: io(), defaults, log: ERRORS_ONLY, countDrift: () => undefined };
    const made = await makePlan({
      kinds,
      runtime,
      inputs,
      base: base?.inputs,
      prune,
      hasCluster: Boolean(cluster),
      onProgress: progress(process.stderr, Date.now),
    });
    const notes = [
      ...(files?.notes ?? []),
      ...(base?.notes ?? []),
      ...namespaceNotes(settings, filed, namespace, 'planned'),
    ];
    const result = { ...made, notes: [...notes, ...made.notes] };
    result.notes.forEach(complain);
    process.stdout.write(FORMATS[output](result));
    return EXIT_CODES[result.result];
  },
};

const quiet = (): void => undefined;
const ERRORS_ONLY: Log = {
  debug: quiet,
  info: quiet,
  warn: quiet,
  error: (details, message) => complain(`${message} ${stringifyJson(details)}`),
};
