import { existsSync } from 'node:fs';
import { styleText } from 'node:util';
import type { AuditReport } from '../commands/audit.ts';
import { readFiles } from '../commands/files/read.ts';
import { stringifyJson } from '../data/json.ts';
import { groupBy } from '../data/lists.ts';
import { printable } from '../data/words.ts';
import type { ResourceName } from '../sdk/audit.ts';
import { SettingError } from '../sdk/provider.ts';
import { complain, FILES_SETTING, OUTPUT_SETTING, type Command } from './command.ts';
import { chosenReading, DEFAULT_NAMESPACE_SETTING, namespaceNotes } from './files.ts';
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
    const paths = settings.list('filename', existsSync);
    const [{ makeAudit }, { openIo }] = await Promise.all([
      import('../commands/audit.ts'),
      import('./io.ts'),
    ]);
    const { cluster, io } = await openIo(settings);
    if (paths.length === 0 && !cluster)
      throw new SettingError('There is no kubeconfig; name manifests with -f');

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

export function auditText(report: AuditReport): string {
  const systems = [...groupBy(report.undeclared, ({ system }) => system)].map(([system, names]) =>
    [
      styleText('bold', printable(`Undeclared on ${system}:`)),
      ...names.map(
        (one) => `  ${printable(`${one.kind} ${JSON.stringify(one.name)} ${placeOf(one)}`.trimEnd())}`,
      ),
    ].join('\n'),
  );
  const findings = report.findings.map(
    ({ code, message }) => `${styleText('yellow', code)}: ${printable(message)}`,
  );
  return `${[...systems, findings.join('\n'), shareOf(report)].filter(Boolean).join('\n\n')}\n`;
}

export function auditMarkdown(report: AuditReport): string {
  const table = (heads: string[], rows: string[][]): string | false =>
    rows.length > 0 &&
    [heads, heads.map(() => '---'), ...rows.map((row) => row.map(inMarkdown))]
      .map((row) => `| ${row.join(' | ')} |`)
      .join('\n');
  const blocks = [
    '## Hawser audit',
    table(
      ['Kind', 'Name', 'Where', 'System'],
      report.undeclared.map((one) => [one.kind, one.name, placeOf(one), one.system]),
    ),
    table(
      ['Finding', 'Message'],
      report.findings.map(({ code, message }) => [code, message]),
    ),
    table(
      ['Error'],
      report.errors.map((error) => [error]),
    ),
    table(
      ['Note'],
      report.notes.map((note) => [note]),
    ),
    shareOf(report),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

/** As code, so that a tenant's name is no link, mention or markup, and ends no cell. */
function inMarkdown(text: string): string {
  const fence = '`'.repeat(Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  const space = text.includes('`') ? ' ' : '';
  return text && fence + space + printable(text).replace(/(\\*)\|/g, '$1$1\\|') + space + fence;
}

function placeOf({ vhost, cluster, namespace }: ResourceName): string {
  const [what, name] =
    Object.entries({ vhost, cluster, namespace }).find(([, one]) => one !== undefined) ?? [];
  return what ? `in ${what} ${JSON.stringify(name)}` : '';
}

function shareOf({ summary: { declared, undeclared, ignored }, errors }: AuditReport): string {
  const total = declared + undeclared;
  if (total === 0 && errors.length > 0) return 'The audit failed, so it is not known what is declared.';
  // Rounded down, so that 100% means all.
  const share = total === 0 ? 100 : Math.floor((100 * declared) / total);
  const asides = [ignored > 0 && `${ignored} ignored. `, errors.length > 0 && 'Not all could be read. '];
  return `${asides.filter(Boolean).join('')}Declared: ${declared} of ${total} (${share}%)`;
}
