import { objectIn } from '../../data/json.ts';
import { groupBy } from '../../data/lists.ts';
import { auditOrError, failedAudit, type Audit, type AuditSource } from '../../sdk/audit.ts';
import { isA, nameOf, type KubeObject } from '../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../sdk/requests.ts';
import { Problem } from '../../sdk/verdict.ts';
import type { Broker } from './api.ts';
import { readBaseline } from './baseline.ts';
import * as address from './kinds/cluster/address.ts';
import { readyPods, reasonToSkip } from './kinds/cluster/gates.ts';
import { nameFor, type Cluster } from './kinds/cluster/spec.ts';
import { brokersOf, type Config } from './kinds/config/desired.ts';
import { configKind } from './kinds/config/kind.ts';
import { listProperties } from './kinds/config/list.ts';
import { accessRecord } from './kinds/config/neighbours.ts';
import { readLive, type Live } from './live.ts';
import { connect } from './operated.ts';
import { CLUSTERS, REDPANDA_CONFIGS } from './resources.ts';
import { primaryName } from './schema.ts';
import { readOptions, type Options } from './settings.ts';

/** An object that has read its cluster, and the properties that it names. */
interface Opened {
  object: KubeObject;
  brokers: Broker[];
  live: Live;
  names: string[];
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
  const config = object as Config;
  const brokers = yield* brokersOf(config, options);
  const names = Object.keys({ ...config.spec.properties, ...config.spec.secretProperties });
  return { object, brokers, live: yield* readLive(brokers), names };
}

function* openCluster(object: Cluster, { clusterDomain }: Options): Reads<Opened> {
  const skip = reasonToSkip(object);
  if (skip) throw new Problem(skip);
  const { baseline } = yield* readBaseline(object.metadata.namespace, nameFor(object, '-base'));
  const known = yield* address.brokersOf(object, yield* readyPods(object), clusterDomain);
  const connected = yield* connect(known, baseline, () => address.conventionalLogin(object));
  return { object, ...connected, names: [...baseline.values.keys(), ...baseline.incomplete] };
}

function* auditCluster({ object, brokers, live }: Opened, group: Opened[], options: Options): Reads<Audit> {
  const declared = new Set(group.flatMap(({ names }) => names.map((name) => primaryName(name, live.schema))));
  const isConfig = isA(object, REDPANDA_CONFIGS);
  const { adminUrls = [], credentialsSecretRef, tls } = isConfig ? (object as Config).spec : {};
  const listed = yield* listProperties({ brokers, connection: { adminUrls, credentialsSecretRef, tls } });
  const kind = configKind(options);
  const resources = listed.flatMap((found) => {
    const [name = ''] = Object.keys(objectIn(found.spec.properties));
    const unfit = isConfig
      ? found.unfit
      : `an operator runs this cluster, so it belongs in ${nameOf(object)}`;
    const shown = { kind: REDPANDA_CONFIGS.kind, name };
    return found.isBuiltIn
      ? []
      : { ...found, unfit, kind, shown, isDeclared: declared.has(primaryName(name, live.schema)) };
  });
  return { system: `the Redpanda of ${nameOf(object)}`, namespace: object.metadata.namespace, resources };
}
