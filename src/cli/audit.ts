import { readFiles } from '../commands/files/read.ts';
import { stringifyJson } from '../data/json.ts';
import { SettingError } from '../sdk/provider.ts';
import { auditMarkdown, auditText } from './output/audit.ts';
import { complain, FILES_SETTING, OUTPUT_SETTING, type Command } from './command.ts';
import {
  chosenPaths,
  chosenReading,
  DEFAULT_NAMESPACE_SETTING,
  namespaceNotes,
  NO_FILES_OR_CLUSTER,
} from './files.ts';
import { choice, chosenProviders, ENGINE_SETTINGS } from './shared-settings.ts';

export const audit: Command = {
  name: 'audit',
  summary: 'list what exists and no object declares; exits 0 if all is declared, 2 if not, 1 on error',
  settings: [
    FILES_SETTING,
    DEFAULT_NAMESPACE_SETTING,
    {
      ...OUTPUT_SETTING,
      description: 'text, json, markdown, or yaml for the manifests that would declare it',
    },
    {
      name: 'ignore',
      type: 'list',
      description: 'KIND:GLOB for what may stay undeclared, such as Queue:tmp-*',
    },
    {
      name: 'include-secrets',
      type: 'switch',
      description: 'yaml: also print the Secrets that those manifests name',
    },
    ...ENGINE_SETTINGS,
  ],

  async run(settings) {
    const output = choice(settings, 'output', ['text', 'json', 'markdown', 'yaml']);
    const includeSecrets = settings.switch('include-secrets');
    if (includeSecrets && output !== 'yaml') throw new SettingError('--include-secrets needs -o yaml');
    const paths = chosenPaths(settings);
    const [{ makeAudit }, { openIo }] = await Promise.all([
      import('../commands/audit.ts'),
      import('./io.ts'),
    ]);
    const { cluster, io } = await openIo(settings);
    if (paths.length === 0 && !cluster) throw new SettingError(NO_FILES_OR_CLUSTER);

    const reading = await chosenReading(settings, cluster?.namespace);
    const files = paths.length > 0 ? await readFiles(paths, reading) : undefined;
    const { report, adoption } = await makeAudit({
      providers: await chosenProviders(settings),
      settings,
      io: io(),
      inputs: files?.inputs,
      hasCluster: Boolean(cluster),
      ignore: settings.list('ignore'),
    });
    report.notes.unshift(
      ...(files?.notes ?? []),
      ...namespaceNotes(settings, files?.inputs, reading.namespace, 'audited'),
    );
    [...report.notes, ...report.errors].forEach(complain);

    if (output === 'yaml') {
      const { manifests, notes } = adoption(includeSecrets);
      process.stdout.write((await import('../manifests/yaml.ts')).toYamlStream(manifests));
      [...notes, ...report.findings.map(({ code, message }) => `${code}: ${message}`)].forEach(complain);
    } else if (output === 'json') process.stdout.write(`${stringifyJson(report)}\n`);
    else process.stdout.write(output === 'markdown' ? auditMarkdown(report) : auditText(report));
    if (report.errors.length > 0) return 1;
    return report.undeclared.length > 0 ? 2 : 0;
  },
};
