import { objectIn } from '../../data/json.ts';
import { groupBy } from '../../data/lists.ts';
import { isA, nameOf, type KubeObject } from '../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../sdk/requests.ts';
import { auditOrError, failedAudit, type Audit, type AuditSource } from '../../sdk/tooling/audit.ts';
import { Problem } from '../../sdk/verdict.ts';
import type { Broker } from './api.ts';
import { namesIn, readBaseline } from './baseline.ts';
import { chartBaselineIn } from './chart.ts';
import * as address from './kinds/cluster/address.ts';
import { readyPods, reasonToSkip } from './kinds/cluster/gates.ts';
import { nameFor, type Cluster } from './kinds/cluster/spec.ts';
import { brokersOf, type Config } from './kinds/config/desired.ts';
import { configKind } from './kinds/config/kind.ts';
import { listProperties } from './kinds/config/list.ts';
import { accessRecord } from './kinds/config/neighbours.ts';
import { bootstrapLogin } from './kinds/redpanda/address.ts';
import { declaredIn, locate } from './kinds/redpanda/kind.ts';
import type { Redpanda } from './kinds/redpanda/spec.ts';
import { readLive, type Live } from './live.ts';
import { connect } from './operated.ts';
import { CLUSTERS, REDPANDA_CONFIGS, REDPANDAS } from './resources.ts';
import { primaryName } from './schema.ts';
import { readOptions, type Options } from './settings.ts';

/** An object that has read its cluster, and the properties that it names. */
interface Opened {
  object: KubeObject;
  brokers: Broker[];
  live: Live;
  names: string[];
  /** Where a property belongs instead, if an operator or the chart configures the cluster. */
  home?: string;
}

/** The properties that differ from their defaults, on each cluster that an object can read. */
export function* auditClusters(objects: readonly KubeObject[], { settings }: AuditSource): Reads<Audit[]> {
  const options = readOptions(settings);
  const [audits, opened] = [[] as Audit[], [] as Opened[]];
  for (const object of objects.filter(({ spec }) => spec)) {
    const result = yield* orProblem(open(object, options));
    if (!(result instanceof Problem)) opened.push(result);
    else if (['Unmanaged', 'VersionTooOld'].includes(result.verdict.reason))
      audits.push({ system: nameOf(object), resources: [], notes: [result.message] });
    else audits.push(failedAudit(object, result));
  }
  for (const group of groupBy(opened, ({ live }) => accessRecord(live)).values()) {
    const reader = group.find(({ object }) => isA(object, REDPANDA_CONFIGS)) ?? group[0];
    if (reader) audits.push(yield* auditOrError(reader.object, auditCluster(reader, group, options)));
  }
  return audits;
}

function* open(object: KubeObject, options: Options): Reads<Opened> {
  if (isA(object, CLUSTERS)) return yield* openCluster(object as Cluster, options);
  if (isA(object, REDPANDAS)) return yield* openRedpanda(object as Redpanda, options);
  const config = object as Config;
  const { properties, secretProperties, chartConfigMapRef } = config.spec;
  const brokers = yield* brokersOf(config, options);
  const live = yield* readLive(brokers);
  if (!chartConfigMapRef)
    return { object, brokers, live, names: Object.keys({ ...properties, ...secretProperties }) };
  const { baseline } = yield* readBaseline(
    config.metadata.namespace,
    chartConfigMapRef.name,
    chartBaselineIn,
  );
  const home = "the chart configures this cluster, so it belongs in the chart's values";
  return { object, brokers, live, names: namesIn(baseline), home };
}

function* openRedpanda(object: Redpanda, options: Options): Reads<Opened> {
  const { baseline, brokers } = yield* locate(object, options);
  const connected = yield* connect(brokers, baseline, () => bootstrapLogin(object));
  const names = [...namesIn(baseline), ...declaredIn(object).map(([name]) => name)];
  return { object, ...connected, names, home: withOperator(object) };
}

function* openCluster(object: Cluster, options: Options): Reads<Opened> {
  const skip = reasonToSkip(object);
  if (skip) throw new Problem(skip);
  const { baseline } = yield* readBaseline(object.metadata.namespace, nameFor(object, '-base'));
  const known = yield* address.brokersOf(object, yield* readyPods(object), options);
  const connected = yield* connect(known, baseline, () => address.conventionalLogin(object));
  return { object, ...connected, names: namesIn(baseline), home: withOperator(object) };
}

const withOperator = (object: KubeObject): string =>
  `an operator runs this cluster, so it belongs in ${nameOf(object)}`;

function* auditCluster({ object, brokers, live }: Opened, group: Opened[], options: Options): Reads<Audit> {
  const declared = new Set(group.flatMap(({ names }) => names.map((name) => primaryName(name, live.schema))));
  const isConfig = isA(object, REDPANDA_CONFIGS);
  const { adminUrls = [], credentialsSecretRef, tls } = isConfig ? (object as Config).spec : {};
  const listed = yield* listProperties({ brokers, connection: { adminUrls, credentialsSecretRef, tls } });
  const home = group.find((one) => one.home)?.home;
  const kind = configKind(options);
  const resources = listed.flatMap((found) => {
    const [name = ''] = Object.keys(objectIn(found.spec.properties));
    const unfit = home ?? found.unfit;
    const shown = { kind: REDPANDA_CONFIGS.kind, name };
    return found.isBuiltIn
      ? []
      : { ...found, unfit, kind, shown, isDeclared: declared.has(primaryName(name, live.schema)) };
  });
  return { system: `the Redpanda of ${nameOf(object)}`, namespace: object.metadata.namespace, resources };
}
