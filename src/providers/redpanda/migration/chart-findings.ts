import { list } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { about, givenOrInstalled, note, problem, type Finding } from '../../../sdk/tooling/findings.ts';
import { Problem } from '../../../sdk/verdict.ts';
import { findRivals } from '../kinds/config/rivals.ts';
import type { ConfigSpec } from '../kinds/config/spec.ts';
import { locate } from '../kinds/redpanda/kind.ts';
import type { Redpanda } from '../kinds/redpanda/spec.ts';
import { REDPANDA_CONFIGS, REDPANDAS } from '../resources.ts';
import { HOSTS, readOptions } from '../settings.ts';

/** A Redpanda has no Ready column of Hawser's, so one that is never checked looks like one that never drifts. */
export function* examineRedpandas(settings: Settings): Reads<Finding[]> {
  const objects = yield* list<Redpanda>(REDPANDAS);
  if (objects.length === 0) return [];
  const options = readOptions(settings, yield* givenOrInstalled(settings, HOSTS));
  const unchecked: string[] = [];
  for (const object of objects) {
    const found = yield* orProblem(locate({ ...object, spec: { ...object.spec } }, options));
    if (!(found instanceof Problem) || found.verdict.reason === 'Unmanaged') continue;
    if (found.verdict.reason === 'KubernetesError') throw found;
    unchecked.push(`${nameOf(object)} (${found.verdict.reason})`);
  }
  const remedy = 'hawser plan says what each lacks. Under an operator before v25.1.1, none is ever checked.';
  return about(unchecked, note('NotWatched', 'Hawser cannot check these for drift at present', remedy));
}

/** Names the objects that write to a cluster which the chart configures too. */
export function* examineWriters(settings: Settings): Reads<Finding[]> {
  const { clusterDomain } = readOptions(settings);
  const writers: string[] = [];
  for (const object of yield* list<KubeObject<ConfigSpec | undefined>>(REDPANDA_CONFIGS)) {
    for (const { metadata } of yield* findRivals(object, clusterDomain))
      writers.push(`${nameOf(object)} (ConfigMap ${metadata.name})`);
  }
  const lead =
    "Redpanda's chart or operator configures the cluster of these too, and may overwrite their properties";
  const remedy =
    "Move the properties into the chart's values. Then delete the object if the operator runs the cluster, or else give it chartConfigMapRef in their place.";
  return about(writers, problem('ConfiguredTwice', lead, remedy));
}
