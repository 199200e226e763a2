import { stringsIn, type Json } from '../../../../data/json.ts';
import { get, list } from '../../../../sdk/kube/client.ts';
import { CONFIG_MAPS, type ConfigMap, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { baselineIn, hasBaseline, namesIn, readingsOf, type Baseline } from '../../baseline.ts';
import { chartBaselineIn } from '../../chart.ts';
import { serviceNamedBy } from '../../hosts.ts';
import { MANAGED, optedOut } from '../../operated.ts';
import { CLUSTERS, REDPANDAS } from '../../resources.ts';
import { primaryName, type Properties, type Schema } from '../../schema.ts';
import { sameValue } from '../../values.ts';
import { OPT_OUTS } from '../cluster/gates.ts';
import { fullname, type Redpanda } from '../redpanda/spec.ts';
import type { ConfigSpec } from './spec.ts';

// A rival is the ConfigMap from which the chart or an operator configures the cluster of a RedpandaConfig.

type Writer = KubeObject<ConfigSpec | undefined>;

const SYNC_MODE = 'operator.redpanda.com/config-sync-mode';

/** None for an object that writes nothing. */
export function* findRivals(object: Writer, clusterDomain: string, maxAge?: number): Reads<ConfigMap[]> {
  const names = Object.keys({ ...object.spec?.properties, ...object.spec?.secretProperties });
  return names.length > 0 ? yield* readRivals(object, clusterDomain, maxAge) : [];
}

/** So that a property which moves to the chart's values is not reset, and lost until the next Helm upgrade. */
export function* namedByRivals(object: Writer, schema: Schema, clusterDomain: string): Reads<string[]> {
  const baselines = (yield* readRivals(object, clusterDomain)).flatMap(baselinesOf);
  return baselines.flatMap(namesIn).map((name) => primaryName(name, schema));
}

/**
 * The names that an operator would set back within minutes, over and over. The chart alone writes only at an
 * upgrade, so a correction after that lasts.
 */
export function* findContested(
  upsert: Properties,
  rivals: readonly ConfigMap[],
  schema: Schema,
): Reads<string[]> {
  if (upsert.size === 0) return [];
  const enforced: Baseline[] = [];
  for (const rival of rivals) if (yield* isEnforced(rival)) enforced.push(...baselinesOf(rival));
  return [...upsert]
    .filter(([name, value]) => enforced.some((baseline) => disagrees(baseline, name, value, schema)))
    .map(([name]) => name);
}

function* readRivals({ metadata, spec }: Writer, clusterDomain: string, maxAge?: number): Reads<ConfigMap[]> {
  const urls = stringsIn(spec?.adminUrls).filter((url) => URL.canParse(url));
  const services = urls.flatMap(
    (url) => serviceNamedBy(new URL(url).hostname, metadata.namespace, clusterDomain) ?? [],
  );
  const rivals: ConfigMap[] = [];
  // The chart gives its Service and its ConfigMap one name, and the legacy operator adds `-base`.
  for (const name of new Set(services.flatMap((service) => [service, `${service}-base`]))) {
    const configMap = yield* get<ConfigMap>(CONFIG_MAPS, metadata.namespace, name, { maxAge });
    if (configMap && hasBaseline(configMap)) rivals.push(configMap);
  }
  return rivals;
}

function baselinesOf(rival: ConfigMap): Baseline[] {
  const baseline = chartBaselineIn(rival) ?? baselineIn(rival);
  return baseline ? [baseline] : [];
}

function* isEnforced({ metadata: { namespace, name } }: ConfigMap): Reads<boolean> {
  const redpanda = (yield* list<Redpanda>(REDPANDAS, { namespace })).find(
    (one) => fullname({ ...one, spec: { ...one.spec } }) === name,
  );
  if (redpanda)
    return !optedOut(redpanda, [MANAGED]) && redpanda.metadata.annotations?.[SYNC_MODE] !== 'disabled';
  const clusters = yield* list(CLUSTERS, { namespace });
  return clusters.some((one) => `${one.metadata.name}-base` === name && !optedOut(one, OPT_OUTS));
}

function disagrees(baseline: Baseline, name: string, value: Json, schema: Schema): boolean {
  if (baseline.incomplete.some((one) => primaryName(one, schema) === name)) return true;
  const readings = readingsOf(baseline, schema).get(name);
  return readings?.every((reading) => !sameValue(name, reading, value, schema.get(name))) ?? false;
}
