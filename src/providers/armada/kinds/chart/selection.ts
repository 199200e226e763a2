import { DEPLOYMENTS, PODS, STATEFUL_SETS } from '../../../../sdk/kube/objects.ts';
import { invalidSpec } from '../../../../sdk/verdict.ts';
import type { MinReady } from '../../release/readiness.ts';
import { CRON_JOBS, DAEMON_SETS, JOBS } from '../../resources.ts';
import type { Awaited, ChartSpec, Selection } from './spec.ts';

export const AWAITABLE = new Map(
  [JOBS, PODS, DEPLOYMENTS, DAEMON_SETS, STATEFUL_SETS].map((one) => [one.kind.toLowerCase(), one]),
);
const DELETABLE = new Map([
  ['job', [CRON_JOBS, JOBS]],
  ['cronjob', [CRON_JOBS]],
  ['pod', [PODS]],
]);

export function awaited({ wait = {}, v1 }: ChartSpec): Awaited[] {
  if (v1) return v1.awaited;
  const shared = selector('spec.wait.labels', wait.labels);
  if (!wait.resources) {
    return shared
      ? [JOBS, PODS].map((resource) => ({ resource, labelSelector: shared, ifNone: 'warn' }))
      : [];
  }
  return wait.resources.map(({ type, labels, min_ready: minReady }, index) => {
    const path = `spec.wait.resources[${index}]`;
    checkMinReady(path, minReady);
    const labelSelector = selector(`${path}.labels`, { ...wait.labels, ...labels });
    return { resource: choose(AWAITABLE, type, path), labelSelector, minReady, ifNone: 'wait' };
  });
}

export function deletedBeforeUpgrade({ upgrade, v1 }: ChartSpec): Selection[] {
  if (v1) return v1.deletedBeforeUpgrade;
  return (upgrade?.pre?.delete ?? []).flatMap(({ type, labels }, index) => {
    const path = `spec.upgrade.pre.delete[${index}]`;
    const labelSelector = narrowSelector(path, labels);
    return choose(DELETABLE, type, path).map((resource) => ({ resource, labelSelector }));
  });
}

export function checkMinReady(path: string, minReady: MinReady | undefined): void {
  if (minReady !== undefined && !/^(\d+|(\d\d?|100)%)$/.test(String(minReady)))
    throw invalidSpec(`${path}.min_ready must be a count or a percentage such as 80%`);
}

export function narrowSelector(path: string, labels: Record<string, string> | undefined): string {
  const labelSelector = selector(`${path}.labels`, labels);
  if (labelSelector === '')
    throw invalidSpec(`${path} has no labels, so it would select the whole namespace`);
  return labelSelector;
}

export function choose<T>(choices: Map<string, T>, type: string, path: string): T {
  const chosen = choices.get(type.toLowerCase());
  if (chosen === undefined)
    throw invalidSpec(`${path}.type must be one of ${[...choices.keys()].join(', ')}`);
  return chosen;
}

export function selector(path: string, labels: Record<string, string> = {}): string {
  const terms = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
  const unfit = terms.find((term) => !/^[\w./-]+=[\w.-]*$/.test(term));
  if (unfit !== undefined) throw invalidSpec(`${path} holds ${JSON.stringify(unfit)}, which is not a label`);
  return terms.join(',');
}
