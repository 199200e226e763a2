import { existsSync } from 'node:fs';
import { concerns, isNamespaceName, passedOver, readInputs, type Input } from '../commands/plan/inputs.ts';
import { makePlan } from '../commands/plan/plan.ts';
import { stringifyJson } from '../data/json.ts';
import type { Log } from '../engine/io.ts';
import { isA } from '../sdk/kube/objects.ts';
import { SettingError, type Settings } from '../sdk/provider.ts';
import { complain, FILES_SETTING, OUTPUT_SETTING, type Command } from './command.ts';
import { planText } from './plan-text.ts';
import { choice, chosenDefaults, chosenKinds, ENGINE_SETTINGS } from './shared-settings.ts';
import { painter, progress } from './terminal.ts';

const EXIT_CODES = { 'in-step': 0, error: 1, differences: 2 };

export const plan: Command = {
  name: 'plan',
  summary: 'show what would change, and change nothing; exits 0 in step, 2 on differences, 1 on error',
  settings: [
    FILES_SETTING,
    {
      name: 'default-namespace',
      short: 'n',
      type: 'text',
      description: "the namespace of the files' objects that name none (default: the kubeconfig's)",
    },
    OUTPUT_SETTING,
    ...ENGINE_SETTINGS,
  ],

  async run(settings) {
    const output = choice(settings, 'output', ['text', 'json']);
    const [kinds, defaults, paths] = [
      chosenKinds(settings),
      chosenDefaults(settings),
      settings.list('filename', existsSync),
    ];
    const { cluster, io } = await (await import('./io.ts')).openIo(settings);
    if (paths.length === 0 && !cluster)
      throw new SettingError('There is no kubeconfig; name manifests with -f');

    const namespace = settings.text('default-namespace') || cluster?.namespace || 'default';
    if (!isNamespaceName(namespace))
      throw new SettingError(`--default-namespace is "${namespace}", which is no name of a namespace`);
    const { inputs, faults = [] } =
      paths.length > 0 ? await readFiles(paths, { kinds, defaults, namespace }) : {};
    faults.forEach(complain);
    if (faults.length > 0) return EXIT_CODES.error;

    const runtime = { io: io(), defaults, log: ERRORS_ONLY, countDrift: () => undefined };
    const made = await makePlan({
      kinds,
      runtime,
      inputs,
      hasCluster: Boolean(cluster),
      onProgress: progress(process.stderr, Date.now),
    });
    const notes = [...passedOver(inputs ?? [], kinds), ...namespaceNotes(settings, inputs, namespace)];
    const result = { ...made, notes: [...notes, ...made.notes] };
    result.notes.forEach(complain);
    process.stdout.write(
      output === 'json'
        ? `${stringifyJson(result)}\n`
        : planText(result, painter(process.stdout, process.env)),
    );
    return EXIT_CODES[result.result];
  },
};

async function readFiles(
  paths: readonly string[],
  context: Parameters<typeof readInputs>[1],
): Promise<{ inputs: Input[]; faults: string[] }> {
  const { kinds } = context;
  const { readDocuments } = await import('../io/yaml/files.ts');
  const files = await readDocuments(paths, (value) => concerns(value, kinds));
  const { inputs, ...read } = readInputs(files.documents, context);
  const faults = [...files.faults, ...read.faults];
  const isServed = ({ object }: Input): boolean => kinds.some(({ resource }) => isA(object, resource));
  if (faults.length === 0 && !inputs.some(isServed))
    faults.push(`${paths.join(', ')}: no object of a kind that Hawser serves`, ...passedOver(inputs, kinds));
  return { inputs, faults };
}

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
