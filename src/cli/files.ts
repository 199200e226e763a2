import { isNamespaceName } from '../commands/files/inputs.ts';
import { SettingError, type Settings } from '../sdk/provider.ts';
import type { CommandSetting } from './command.ts';

export const DEFAULT_NAMESPACE_SETTING: CommandSetting = {
  name: 'default-namespace',
  short: 'n',
  type: 'text',
  description: "the namespace of the files' objects that name none (default: the kubeconfig's)",
};

/** @param usual the kubeconfig's. */
export function chosenNamespace(settings: Settings, usual?: string): string {
  const namespace = settings.text('default-namespace') || usual || 'default';
  if (isNamespaceName(namespace)) return namespace;
  throw new SettingError(`--default-namespace is "${namespace}", which is no name of a namespace`);
}
