import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { controllers, DEFAULT_HOOK_URL, type ControllerOptions } from '../manifests/controllers.ts';
import { crds } from '../manifests/crds.ts';
import { parseSelector } from '../manifests/labels.ts';
import { rbac } from '../manifests/rbac.ts';
import { combinedSchema, schemaFiles } from '../manifests/schemas.ts';
import type { Manifest } from '../sdk/kube/objects.ts';
import { SettingError, type Settings } from '../sdk/provider.ts';
import type { Command } from './command.ts';
import {
  chosenInterval,
  chosenKinds,
  ENGINE_SETTINGS,
  INTERVAL_SETTING,
  NAMESPACE_SETTING,
  PROVIDERS_SETTING,
} from './shared-settings.ts';

export const manifests: Command = {
  name: 'manifests',
  summary: 'print the YAML that a cluster needs, or JSON Schemas for an editor',
  argument: {
    name: 'what',
    description: 'what to print',
    choices: ['crds', 'controllers', 'rbac', 'schemas'],
  },
  settings: [
    PROVIDERS_SETTING,
    {
      name: 'hook-url',
      type: 'text',
      default: DEFAULT_HOOK_URL,
      description: 'controllers: where Hawser is',
    },
    INTERVAL_SETTING,
    { name: 'selector', type: 'text', description: 'controllers: serve only objects with these labels' },
    { name: 'shard', type: 'text', description: "controllers: the shard's name, of up to 8 characters" },
    {
      name: 'no-finalizers',
      type: 'switch',
      description: "controllers: add no finalizers, and remove Hawser's",
    },
    { name: 'read-only', type: 'switch', description: 'rbac: only what plan needs' },
    { name: 'output-dir', type: 'text', description: 'schemas: write a file for each kind, for kubeconform' },
    NAMESPACE_SETTING,
    ...ENGINE_SETTINGS.filter(({ shapesManifests }) => shapesManifests),
  ],

  async run(settings, what) {
    if (what === 'schemas') return printSchemas(settings);
    if (settings.source('output-dir') === 'flag') throw new SettingError('--output-dir is only for schemas');
    const { toYamlStream } = await import('../manifests/yaml.ts');
    process.stdout.write(toYamlStream(await documents(settings, what)));
    return 0;
  },
};

async function printSchemas(settings: Settings): Promise<number> {
  const [kinds, folder] = [await chosenKinds(settings), settings.text('output-dir')];
  const text = (schema: object): string => `${JSON.stringify(schema, null, 2)}\n`;
  if (!folder) {
    process.stdout.write(text(combinedSchema(kinds)));
    return 0;
  }
  for (const [name, schema] of schemaFiles(kinds)) {
    const path = join(folder, name);
    await mkdir(dirname(path), { recursive: true })
      .then(() => writeFile(path, text(schema)))
      .catch(({ code }: NodeJS.ErrnoException) => {
        throw new SettingError(`--output-dir: ${path} cannot be written (${code})`);
      });
  }
  return 0;
}

async function documents(settings: Settings, what: string): Promise<Manifest[]> {
  const kinds = await chosenKinds(settings);
  if (what === 'crds') return crds(kinds);
  if (what === 'controllers') return controllers(kinds, controllerOptions(settings));
  return rbac(kinds, { namespace: settings.text('namespace') ?? '', readOnly: settings.switch('read-only') });
}

function controllerOptions(settings: Settings): ControllerOptions {
  const [hookUrl = '', labels, shard] = ['hook-url', 'selector', 'shard'].map((name) => settings.text(name));
  if (!/^https?:\/\//.test(hookUrl) || !URL.canParse(hookUrl)) {
    throw new SettingError(`--hook-url must be an http or https URL, not "${hookUrl}"`);
  }
  const selector = labels ? parseSelector(labels) : undefined;
  if (labels && !selector)
    throw new SettingError(`--selector must be like "team=a,tier!=db", not "${labels}"`);
  // The name ends up in a finalizer, which has little room.
  if (shard && !/^[a-z0-9]{1,8}$/.test(shard)) throw new SettingError('--shard takes up to 8 of a-z and 0-9');
  if (shard && !selector)
    throw new SettingError('--shard needs a --selector, or every shard would serve every object');
  return {
    hookUrl,
    selector,
    shard,
    interval: chosenInterval(settings),
    finalizers: !settings.switch('no-finalizers'),
  };
}
