import type { AuditReport } from '../../../../src/commands/audit.ts';
import { glossary, OTHER_PROVIDERS, page, section } from '../markdown.ts';

const JSON_FIELDS: Record<keyof AuditReport, string> = {
  version: '`1`.',
  summary: 'The numbers of resources that are `declared`, `undeclared` and `ignored`.',
  undeclared:
    'Each has `provider`, `system`, `kind`, `name`, and a `vhost`, `cluster` or `namespace` where one applies.',
  findings:
    'Each has `provider`, `system`, `message` and a [`code`](/reference/rabbitmq/README.md#findings).',
  notes: 'What also went to standard error.',
  errors: 'What could not be read.',
};

export const auditPage = page(
  'hawser audit',
  '[Audit a broker](/guides/audit.md) shows how to use it, and [Commands](/reference/commands.md#hawser-audit) has its flags. It exits with 0 if everything is declared, with 2 if not, and with 1 if anything could not be read. A finding alone does not change the exit code.',
  section(
    'What it lists',
    "It audits the systems that the objects refer to, with the objects' own credentials, and shows only names.",
    "If there are RabbitmqAudits for a broker, it keeps to their `vhosts` and `ignore`, and a note says so. With several, it lists what any of them would. One counts only if it has the same connection as the command used, or an administrator's login with no scope, so a tenant's hides nothing. With `-f`, only those in the files count.",
    "On a broker, it lists everything in the definitions export that has a kind and is [not declared](/reference/rabbitmq/rabbitmqaudit.md#what-counts-as-declared), named as in a RabbitmqAudit's status. With a login that is no administrator, it prints what it saw and exits with 1. With `-f` and no cluster, a User whose name was generated cannot be matched, so its user and permissions are listed, with a note.",
    OTHER_PROVIDERS,
    '`-o yaml` prints manifests as `hawser import` does, set to `retain`, in the namespace whose connection was used. Standard error names what no manifest can describe, such as a shovel that removes itself.',
  ),
  section('JSON', glossary(['Field', 'Content'], JSON_FIELDS)),
);
