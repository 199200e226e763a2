import { styleText } from 'node:util';
import type { AuditReport } from '../../commands/audit.ts';
import { groupBy } from '../../data/lists.ts';
import { printable } from '../../data/words.ts';
import type { ResourceName } from '../../sdk/tooling/audit.ts';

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
