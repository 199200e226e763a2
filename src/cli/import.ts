import { asImported, withExportTimeout } from '../commands/import.ts';
import { runScript } from '../engine/run-script.ts';
import { CATALOGUE } from '../providers/catalogue.ts';
import { kindsOf, SettingError, type Setting } from '../sdk/provider.ts';
import { complain, FILES_SETTING, type Command } from './command.ts';
import { chosenPaths } from './files.ts';
import { NETWORK_SETTINGS } from './shared-settings.ts';

const IMPORTERS = CATALOGUE.filter(({ importer }) => importer);

export const importCommand: Command = {
  name: 'import',
  summary: 'print manifests for what already exists, set to retain',
  argument: {
    name: 'provider',
    description: 'where to import from',
    choices: IMPORTERS.map(({ name }) => name),
  },
  settings: [
    { ...FILES_SETTING, description: 'an export to read instead of a live system; - is standard input' },
    {
      name: 'include-secrets',
      type: 'switch',
      description: 'also print Secrets, and whatever else may hold a password',
    },
    {
      name: 'namespace',
      short: 'n',
      type: 'text',
      description:
        "the namespace to put in the manifests; HAWSER_NAMESPACE sets it too, though to other commands that is Hawser's own",
    },
    ...importerSettings(),
    ...NETWORK_SETTINGS,
    ...IMPORTERS.flatMap(({ settings }) => settings),
  ],

  async run(settings, name) {
    const provider = await IMPORTERS.find((one) => one.name === name)?.load();
    if (!provider?.importer) throw new SettingError(`There is nothing to import from ${name}`);
    const [{ readDocuments }, { toYamlStream }, { openIo }] = await Promise.all([
      import('../io/yaml/files.ts'),
      import('../manifests/yaml.ts'),
      import('./io.ts'),
    ]);
    const paths = chosenPaths(settings);
    const files = await readDocuments(paths);
    files.faults.forEach(complain);
    if (files.faults.length > 0) return 1;
    if (paths.length > 0 && files.documents.length === 0)
      throw new SettingError(`${paths.join(', ')}: there is no document in it`);

    const documents = files.documents.map(({ value, locate }) => ({ value, origin: locate() }));
    const source = { settings, documents, includeSecrets: settings.switch('include-secrets') };
    const { io } = await openIo(settings);
    const { manifests, notes } = await runScript(
      provider.importer.run(source),
      withExportTimeout(io()),
      name,
    );
    const kinds = kindsOf([provider], settings);
    const namespace = settings.text('namespace') || undefined;
    process.stdout.write(toYamlStream(manifests.map((one) => asImported(one, kinds, namespace))));
    notes.forEach(complain);
    if (namespace && settings.source('namespace') === 'variable')
      complain(`The manifests are in namespace ${namespace}, from HAWSER_NAMESPACE; -n chooses another`);
    return 0;
  },
};

/** One flag for each name, saying what it means to each provider. */
function importerSettings(): Setting[] {
  const byName = new Map<string, Setting>();
  for (const { name: provider, importer } of IMPORTERS) {
    for (const setting of importer?.settings ?? []) {
      const meanings = [byName.get(setting.name)?.description, `${provider}: ${setting.description}`];
      byName.set(setting.name, { ...setting, description: meanings.filter(Boolean).join('. ') });
    }
  }
  return [...byName.values()];
}
