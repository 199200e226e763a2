import type { ConfigMap } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import { baselineIn, FIXUPS, namesIn, TEMPLATE, turnsOn, type Baseline } from './baseline.ts';
import { readOverrides, type Live } from './live.ts';
import { CLUSTER_ID, primaryName } from './schema.ts';

// Redpanda's Helm chart renders one ConfigMap, whether Helm or the operator installs it.

/** Undefined for the older charts' formats. */
export function chartBaselineIn(configMap: ConfigMap): Baseline | undefined {
  const isCurrent = [TEMPLATE, FIXUPS].every((key) => configMap.data?.[key] !== undefined);
  const baseline = isCurrent ? baselineIn(configMap) : undefined;
  if (!baseline || !turnsOn(baseline, 'enable_sasl')) return baseline;
  // The operator, the chart's Job and a sidecar each add the users of a Secret.
  return { ...baseline, incomplete: [...new Set([...baseline.incomplete, 'superusers'])] };
}

/**
 * The names that differ from their defaults and are in no manifest, in order.
 * @param alsoDeclared names that a manifest has, though the ConfigMap may not.
 */
export function* readUndeclared(
  baseline: Baseline,
  { broker, schema }: Live,
  alsoDeclared: string[] = [],
): Reads<string[]> {
  const names = [CLUSTER_ID, ...namesIn(baseline), ...alsoDeclared];
  const declared = new Set(names.map((name) => primaryName(name, schema)));
  const overrides = [...(yield* readOverrides(broker)).keys()];
  return overrides.filter((name) => !declared.has(primaryName(name, schema))).sort();
}
