import { isObject, type Json } from '../../../engine/json.ts';
import type { Snapshot } from '../../../engine/kind.ts';
import { list } from '../../../engine/kube.ts';
import { readMemory } from '../../../engine/memory.ts';
import type { KubeObject } from '../../../engine/objects.ts';
import type { Reads } from '../../../engine/requests.ts';
import { Problem } from '../../../engine/verdict.ts';
import { failOver, originOf } from '../api.ts';
import { readSchema, type Live } from '../live.ts';
import { REDPANDA_CONFIGS } from '../resources.ts';
import { primaryName, type Schema } from '../schema.ts';
import { brokersOf, type Config } from './desired.ts';
import { clusterIdIn } from './ownership.ts';
import type { ConfigSpec } from './spec.ts';

// Several objects may describe one cluster, as long as no property is in two of them.

export function* overlaps({ object, memory }: Snapshot<ConfigSpec>, other: Config): Reads<boolean> {
  if (!isNeighbour(object, memory.facts.cluster, other)) return false;
  const schema = yield* failOver(yield* brokersOf(object), readSchema);
  const theirs = new Set(namesIn(other, schema));
  return namesIn(object, schema).some((name) => theirs.has(name));
}

/** So that a property which moves from one object to another is not reset on the way. */
export function* namedByOthers(object: Config, { values, schema }: Live): Reads<Set<string>> {
  const others = (yield* list<Config>(REDPANDA_CONFIGS))
    .filter((other) => other.metadata.uid !== object.metadata.uid && namesBrokers(other))
    .filter((other) => isNeighbour(object, clusterIdIn(values), other));
  return new Set(others.flatMap((other) => namesIn(other, schema)));
}

/** The CRD lets an object go without a spec. */
function namesBrokers({ spec }: KubeObject): boolean {
  return isObject(spec) && Array.isArray(spec.adminUrls);
}

function namesIn({ spec: { properties, secretProperties } }: Config, schema: Schema): string[] {
  return Object.keys({ ...properties, ...secretProperties }).map((name) => primaryName(name, schema));
}

/** @param cluster the `cluster_id` that `object` has just read. */
function isNeighbour(object: Config, cluster: Json | undefined, other: Config): boolean {
  return shareABroker(object.spec, other.spec) || (Boolean(cluster) && cluster === rememberedCluster(other));
}

function rememberedCluster(other: Config): Json | undefined {
  try {
    return readMemory(other).facts.cluster;
  } catch (error) {
    // A damaged memory stalls its own object, and no other.
    if (error instanceof Problem) return undefined;
    throw error;
  }
}

function shareABroker(a: ConfigSpec, b: ConfigSpec): boolean {
  const addresses = ({ adminUrls }: ConfigSpec): string[] =>
    adminUrls
      .filter((url) => URL.canParse(url))
      .map((url) => originOf(url) + new URL(url).pathname.replace(/\/+$/, ''));
  const theirs = new Set(addresses(b));
  return addresses(a).some((address) => theirs.has(address));
}
