import type { AuditReport } from '../../../../src/commands/audit.ts';
import { glossary, page, section, table } from '../markdown.ts';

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
    "It audits the systems that the objects refer to, with the objects' own credentials, and shows only names. It does not read the `ignore` or `vhosts` of a RabbitmqAudit.",
    table(
      ['Provider', 'Lists', '`kind` and `name`'],
      [
        [
          'RabbitMQ',
          'Everything in the definitions export that has a kind and is [not declared](/reference/rabbitmq/rabbitmqaudit.md#what-counts-as-declared). With a login that is no administrator, it prints what it saw and exits with 1',
          "As in a RabbitmqAudit's status",
        ],
        [
          'Instaclustr',
          "The account's clusters that no object owns. On owned ones that are running: topics, ACLs, users, firewall rules and all else that `hawser import` lists",
          'As in the manifest. A cluster of an application that has no kind is shown by that application and its id',
        ],
        [
          'Redpanda',
          "Properties that differ from their defaults, and are in no RedpandaConfig and no Cluster's baseline",
          '`RedpandaConfig`, and the property',
        ],
        [
          'Armada',
          'Releases whose ArmadaChart is gone, and other releases in the namespaces where charts install. With `-f`, only those namespaces. This needs the right to list Secrets in all namespaces',
          '`ArmadaChart`, and the release',
        ],
      ],
    ),
    '`-o yaml` prints manifests as `hawser import` does, set to `retain`, in the namespace whose connection was used. Standard error names what no manifest can describe.',
  ),
  section('JSON', glossary(['Field', 'Content'], JSON_FIELDS)),
);
