import { parse } from 'yaml';
import { Metrics } from '../../../src/server/metrics.ts';
import { code, page, section, table } from './markdown.ts';

interface Alert {
  alert: string;
  annotations: { summary: string; description: string };
}

/** @param alerts the text of the chart's rule file. */
export function metricsPage(alerts: string): string {
  const rules = (parse(alerts) as { groups: { rules: Alert[] }[] }).groups.flatMap((group) => group.rules);
  const own = new Metrics([]).registry.getMetricsAsArray().filter(({ name }) => name.startsWith('hawser_'));
  return page(
    'Metrics and alerts',
    '[Monitor Hawser](/guides/monitor.md) says how to collect them.',
    section(
      'Metrics',
      "Each Pod serves these, and Node's usual process metrics, at `/metrics` on port 8081. The same port has `/healthz` and `/readyz`, which no external system affects.",
      table(
        ['Metric', 'Type', 'Labels', 'Meaning'],
        own.map((metric) => {
          const { labelNames } = metric as unknown as { labelNames: string[] };
          return [code(metric.name), String(metric.type), labelNames.map(code).join(', '), metric.help];
        }),
      ),
      '`outcome` is `corrected` or `reported`. A RabbitmqAudit that was deleted counts in `hawser_undeclared_resources` for a minute more.',
    ),
    section(
      'From kube-state-metrics',
      'Both have the labels `customresource_kind`, `namespace` and `name`.',
      table(
        ['Metric', 'Also has', 'Meaning'],
        [
          ['`hawser_resource_condition`', '`type`', '1 if the condition is true.'],
          [
            '`hawser_resource_deletion_timestamp_seconds`',
            '`reason`, that of `Reconciling`',
            "When the object's deletion was asked for, or 0.",
          ],
        ],
      ),
    ),
    section(
      'Alerts',
      table(
        ['Alert', 'Says', 'What to do'],
        rules.map(({ alert, annotations }) => [
          code(alert),
          withoutTemplates(annotations.summary),
          annotations.description,
        ]),
      ),
      '[The rule file](/../charts/hawser/monitoring/alerts.yaml) has each expression, and how long it must hold.',
    ),
  );
}

/** `{{ $labels.name }}` becomes `NAME`. */
function withoutTemplates(text: string): string {
  return text.replace(/\{\{ \$labels\.(?:customresource_)?(\w+) \}\}/g, (_, label: string) =>
    label.toUpperCase(),
  );
}
