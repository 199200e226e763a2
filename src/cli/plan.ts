import { existsSync } from 'node:fs';
import { stringifyJson } from '../engine/json.ts';
import { isA } from '../engine/objects.ts';
import { SettingError } from '../engine/provider.ts';
import type { Log } from '../engine/world.ts';
import { planText } from '../migration/plan-text.ts';
import { makePlan } from '../migration/plan.ts';
import { passedOver, readInputs } from '../migration/inputs.ts';
import { painter, progress } from '../migration/terminal.ts';
import { complain, FILES_SETTING, OUTPUT_SETTING } from './command.ts';
import type { Command } from './command.ts';
import { choice, chosenDefaults, chosenKinds, ENGINE_SETTINGS } from './shared-settings.ts';

const EXIT_CODES = { 'in-step': 0, error: 1, differences: 2 };

export const plan: Command = {
  name: 'plan',
  summary: 'show what would change, and change nothing; exits 0 in step, 2 on differences, 1 on error',
  settings: [FILES_SETTING, OUTPUT_SETTING, ...ENGINE_SETTINGS],

  async run(settings) {
    const output = choice(settings, 'output', ['text', 'json']);
    const [kinds, defaults, paths] = [
      chosenKinds(settings),
      chosenDefaults(settings),
      settings.list('filename', existsSync),
    ];
    const { cluster, world } = await (await import('./outside.ts')).reachOutside(settings);
    if (paths.length === 0 && !cluster)
      throw new SettingError('There is no kubeconfig; name manifests with -f');

    let inputs;
    if (paths.length > 0) {
      const files = await (await import('../io/files.ts')).readDocuments(paths);
      const read = readInputs(files.documents, {
        kinds,
        defaults,
        namespace: cluster?.namespace ?? 'default',
      });
      const faults = [...files.faults, ...read.faults];
      if (
        faults.length === 0 &&
        !read.inputs.some(({ object }) => kinds.some(({ resource }) => isA(object, resource)))
      ) {
        faults.push(`${paths.join(', ')}: no object of a kind that Hawser serves`);
      }
      faults.forEach(complain);
      if (faults.length > 0) return EXIT_CODES.error;
      inputs = read.inputs;
    }

    const runtime = { world: world(), defaults, log: ERRORS_ONLY, countDrift: () => undefined };
    const made = await makePlan({
      kinds,
      runtime,
      inputs,
      hasCluster: Boolean(cluster),
      onProgress: progress(process.stderr, Date.now),
    });
    const result = { ...made, notes: [...passedOver(inputs ?? [], kinds), ...made.notes] };
    result.notes.forEach(complain);
    process.stdout.write(
      output === 'json'
        ? `${stringifyJson(result)}\n`
        : planText(result, painter(process.stdout, process.env)),
    );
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
