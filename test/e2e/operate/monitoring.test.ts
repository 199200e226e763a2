import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Metrics } from '../../../src/server/metrics.ts';
import { aWidget, setUp } from '../../engine/widgets.ts';
import { audited, ROUND } from '../../providers/rabbitmq/audit/support.ts';
import { folderWith } from '../../support/cli.ts';
import { CHART } from '../../support/install-chart.ts';
import { readManifests } from '../../support/kube-api.ts';
import { lacks } from '../../support/needs.ts';
import { output } from '../../support/process.ts';

const read = (file) => readManifests(join(CHART, 'monitoring', file))[0];
const dashboard = JSON.parse(readFileSync(join(CHART, 'monitoring/dashboard.json'), 'utf8'));
const queries = dashboard.panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));

describe.skipIf(lacks('promtool'))('Prometheus', () => {
  it('fires each alert when it should, and not before', async () => {
    const tests = join(import.meta.dirname, 'alerts.test.yaml');
    expect(await output('promtool', ['test', 'rules', tests])).toContain('SUCCESS');
  });

  it("can parse the dashboard's queries", async () => {
    const rules = queries.map((expr, index) => ({ record: `panel:${index}`, expr }));
    const folder = folderWith({ 'rules.yaml': JSON.stringify({ groups: [{ name: 'dashboard', rules }] }) });
    expect(await output('promtool', ['check', 'rules', join(folder, 'rules.yaml')])).toContain(
      `${queries.length} rules found`,
    );
  });
});

it('the alerts and the dashboard use only series that Hawser or kube-state-metrics has', () => {
  const [{ metricNamePrefix, metrics }] = read('kube-state-metrics-values.yaml').customResourceState.config
    .spec.resources;
  const known = [
    ...new Metrics([]).registry.getMetricsAsArray().map(({ name }) => name),
    ...metrics.map(({ name }) => `${metricNamePrefix}_${name}`),
  ];
  const used = [...queries, ...read('alerts.yaml').groups[0].rules.map(({ expr }) => expr)]
    .flatMap((query) => query.match(/hawser_\w+/g))
    .map((name) => name.replace(/_(bucket|count)$/, ''));
  expect(known).toEqual(expect.arrayContaining(used));
});

function toLua(value) {
  if (typeof value !== 'object') return JSON.stringify(value);
  const key = (name) => (Array.isArray(value) ? '' : `[${JSON.stringify(name)}]=`);
  const entries = Object.entries(value).filter(([, each]) => each !== undefined);
  return `{${entries.map(([name, each]) => key(name) + toLua(each)).join(',')}}`;
}

describe.skipIf(lacks('lua'))("Argo CD's health check", () => {
  const script = read('argocd-cm.yaml').data['resource.customizations.health.clusters.instaclustr.com_Kafka'];
  /** Argo CD gives a script no string library, so it gets none here. */
  const healthOf = (object) =>
    output('lua', ['-'], {
      input: `local health = load([==[${script}]==], "check", "t", { obj = ${toLua(object)}, ipairs = ipairs })()
        io.write(health.status, ": ", health.message or "")`,
    });

  it('follows an object through the statuses that the engine gives it', async () => {
    const { bed, store } = setUp();
    const widget = (size, controls = {}) =>
      aWidget({ settings: { size } }, { 'drift-policy': 'report', ...controls });
    const health = () => healthOf(bed.cluster.get(widget(1)));

    bed.cluster.apply(widget(1));
    expect(await health()).toBe('Progressing: Waiting for Hawser');
    await bed.settle();
    expect(await health()).toMatch(/^Healthy/);

    bed.cluster.apply(widget(2));
    expect(await health()).toBe('Progressing: Waiting for Hawser');
    await bed.settle();
    store.widgets.get('w').settings.size = 3;
    await bed.advance();
    expect(await health()).toBe('Healthy: spec.settings.size: desired 2, observed 3');

    store.override = () => ({ status: 503 });
    await bed.advance();
    expect(await health()).toMatch(/^Progressing: .*503/);
    await bed.apply(widget(2, { paused: 'maybe' }));
    expect(await health()).toMatch(/^Degraded: .*the choices are/);
    await bed.apply(widget(2, { paused: 'true' }));
    expect(await health()).toMatch(/^Suspended/);
  });

  it('names what an audit has found, and holds up no sync for it', async () => {
    const { bed, broker, audit } = await audited();
    expect(read('argocd-cm.yaml').data['resource.customizations.health.hawser.dev_RabbitmqAudit']).toBe(
      script,
    );
    broker.api('PUT', 'users/intruder', { tags: 'administrator', password: 'let-me-in' });
    await bed.advance(ROUND);
    expect(await healthOf(bed.cluster.get(audit))).toBe('Healthy: No object declares User "intruder"');
  });
});
