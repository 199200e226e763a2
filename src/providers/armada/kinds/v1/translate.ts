import { isTrue } from '../../../../sdk/kube/conditions.ts';
import { clusterScoped, DEPLOYMENTS, PODS } from '../../../../sdk/kube/objects.ts';
import { checkSpec } from '../../../../sdk/validation.ts';
import { invalidSpec } from '../../../../sdk/verdict.ts';
import { CRON_JOBS, JOBS, V1_CHARTS } from '../../resources.ts';
import { DEPLOYED } from '../../target-state.ts';
import { AWAITABLE, checkMinReady, choose, narrowSelector, selector } from '../chart/selection.ts';
import type { Awaited, Chart, ChartSpec, Selection } from '../chart/spec.ts';
import { V1Data, type V1Chart } from './spec.ts';

const CALICO = 'operator.tigera.io/v1';

const WAIT_TYPES = new Map<string, Pick<Awaited, 'resource' | 'condition'>>([
  ...[...AWAITABLE].map(([type, resource]) => [type, { resource }] as const),
  ['armadachart', { resource: V1_CHARTS, condition: 'Ready' }],
  ['installation', { resource: clusterScoped(CALICO, 'Installation'), condition: 'Ready' }],
  [
    'tigerastatus',
    { resource: clusterScoped(CALICO, 'TigeraStatus', 'tigerastatuses'), condition: 'Available' },
  ],
]);
const DELETE_TYPES = new Map(
  [JOBS, CRON_JOBS, PODS, DEPLOYMENTS].map((one) => [one.kind.toLowerCase(), one]),
);

interface Translation {
  chart: Chart;
  /** Milliseconds that pass before it counts as ready. */
  delay: number;
  warnings: string[];
}

/** The object in the words of the code that drives a release. */
export function translate(object: V1Chart): Translation {
  const checked = checkSpec({ spec: V1Data, crd: {} }, object.data);
  if (checked.faults.length > 0)
    throw invalidSpec(checked.faults.map(({ message }) => message.replace('spec', 'data')).join('; '));
  const data = checked.spec as V1Data;
  const { source, values, test, upgrade, wait = {} } = data;
  const { timeout, native, resources } = wait;
  const bare = bareChart(object);
  const spec: ChartSpec = {
    ...bare.spec,
    source: { type: 'tar', location: source?.location ?? '' },
    values,
    test: { enabled: test?.enabled, timeout },
    crd_policy: upgrade?.pre?.update_crd ? 'update' : undefined,
    // A site lists resources in order to leave out those that only a later chart makes ready.
    wait: { timeout, native: { enabled: native?.enabled ?? (resources ? false : undefined) } },
    v1: { awaited: awaitedBy(data), deletedBeforeUpgrade: deletedBy(data) },
  };
  const delay = (resources ?? []).reduce((sum, one) => sum + Math.max(Number(one.delay ?? 0), 0) * 1000, 0);
  const warnings = [
    upgrade?.pre?.cleanup &&
      'data.upgrade.pre.cleanup is not acted on: no release is uninstalled for an upgrade',
    resources?.some(({ condition }) => condition) && 'data.wait.resources[].condition is not acted on',
    data.namespace &&
      data.namespace !== object.metadata.namespace &&
      `data.namespace only says where to wait: the release goes into ${object.metadata.namespace}`,
  ];
  return { chart: { ...bare, spec }, delay, warnings: warnings.filter((one): one is string => Boolean(one)) };
}

/** All that a deletion needs, whatever `data` holds. */
export function bareChart({ data: _, status = {}, ...object }: V1Chart): Chart {
  const { name, namespace } = object.metadata;
  const digest = status.lastAttemptedValuesChecksum;
  return {
    ...object,
    spec: { chart_name: name, release: name, target_state: DEPLOYED, source: { type: 'tar', location: '' } },
    status: {
      conditions: status.conditions,
      actual_state: isTrue(status, 'Ready') ? DEPLOYED : undefined,
      release: digest ? { name, namespace, digest, revision: 0 } : undefined,
    },
  };
}

function awaitedBy({ wait = {}, namespace }: V1Data): Awaited[] {
  const entries = wait.resources ?? [{ type: 'job' }, { type: 'pod' }];
  return entries.map((entry, index) => {
    const path = `data.wait.resources[${index}]`;
    const minReady = entry.min_ready || 0;
    checkMinReady(path, minReady);
    return {
      ...choose(WAIT_TYPES, entry.type ?? '', path),
      labelSelector: selector(`${path}.labels`, { ...entry.labels, ...wait.labels }),
      namespace: entry.namespace || namespace || undefined,
      minReady,
      ifNone: 'pass',
    };
  });
}

function deletedBy({ upgrade }: V1Data): Selection[] {
  return (upgrade?.pre?.delete ?? []).map(({ type, labels }, index) => {
    const path = `data.upgrade.pre.delete[${index}]`;
    return {
      resource: choose(DELETE_TYPES, type || 'job', path),
      labelSelector: narrowSelector(path, labels),
    };
  });
}
