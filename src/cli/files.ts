import { existsSync } from 'node:fs';
import { isNamespaceName } from '../commands/files/admission.ts';
import type { Input, Reading } from '../commands/files/inputs.ts';
import { SettingError, type Settings } from '../sdk/provider.ts';
import { readSettings } from '../sdk/settings.ts';
import type { CommandSetting } from './command.ts';
import { chosenDefaults, chosenKinds, ENGINE_SETTINGS, PROVIDERS_SETTING } from './shared-settings.ts';

export const DEFAULT_NAMESPACE_SETTING: CommandSetting = {
  name: 'default-namespace',
  short: 'n',
  type: 'text',
  description: "the namespace of the files' objects that name none (default: the kubeconfig's)",
};

/** For a command that asks no upstream: the service's settings that change what a manifest means. */
export const FILE_ONLY_SETTINGS: CommandSetting[] = [
  {
    ...DEFAULT_NAMESPACE_SETTING,
    description: "the namespace of the files' objects that name none (default: default)",
  },
  PROVIDERS_SETTING,
  ...ENGINE_SETTINGS.filter(({ shapesReview }) => shapesReview),
];

export const NO_FILES_OR_CLUSTER = 'There is no kubeconfig; name manifests with -f';

/** An unset variable in a script must not pass for a flag that was left out, or the files would go unread. */
export function chosenPaths(settings: Settings, name = 'filename'): string[] {
  const paths = settings.list(name, existsSync);
  if (settings.source(name) && paths.length === 0) throw new SettingError(`--${name} is empty`);
  return paths;
}

/** The files after a change, and those before it. */
export function chosenChange(settings: Settings): { paths: string[]; basePaths: string[] } {
  const [paths, basePaths] = [chosenPaths(settings), chosenPaths(settings, 'base')];
  if (basePaths.length > 0 && paths.length === 0)
    throw new SettingError('--base needs -f, with the manifests after the change');
  if (paths.includes('-') && basePaths.includes('-'))
    throw new SettingError('Only one of -f and --base can be standard input');
  return { paths, basePaths };
}

/** @param usualNamespace the kubeconfig's. */
export async function chosenReading(settings: Settings, usualNamespace?: string): Promise<Reading> {
  const namespace = settings.text('default-namespace') || usualNamespace || 'default';
  if (!isNamespaceName(namespace))
    throw new SettingError(`--default-namespace is "${namespace}", which is no name of a namespace`);
  return {
    kinds: await chosenKinds(settings),
    defaults: chosenDefaults(settings),
    namespace,
    allKinds: () => chosenKinds(readSettings(ENGINE_SETTINGS)),
  };
}

/** From `FILE_ONLY_SETTINGS` and the defaults of the rest, so that no stray variable can fail a check of files. */
export function fileOnlyReading(given: Settings): Promise<Reading> {
  const flags = Object.fromEntries(FILE_ONLY_SETTINGS.map(({ name }) => [name, given.text(name)]));
  return chosenReading(readSettings(ENGINE_SETTINGS, flags));
}

/** Either flag is easily taken for kubectl's. */
export function namespaceNotes(
  settings: Settings,
  inputs: readonly Input[] | undefined,
  namespace: string,
  done: 'planned' | 'audited',
): string[] {
  if (settings.text('default-namespace'))
    return inputs ? [] : [`-n only places the objects of files; without -f, all namespaces are ${done}`];
  if (!settings.source('namespace') || !inputs?.some(({ isPlaced }) => isPlaced)) return [];
  return [
    `--namespace is Hawser's own. Objects that name no namespace are ${done} in ${namespace}; -n chooses another`,
  ];
}
