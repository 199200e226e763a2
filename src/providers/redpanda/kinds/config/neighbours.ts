import { digest } from '../../../../data/digest.ts';
import { isObject, textIn } from '../../../../data/json.ts';
import { withoutFinalSlash } from '../../../../data/urls.ts';
import type { Snapshot } from '../../../../sdk/kind.ts';
import { KubeRefusal, list } from '../../../../sdk/kube/client.ts';
import { isSameNamespace, isSameObject, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../../sdk/memory.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Problem } from '../../../../sdk/verdict.ts';
import { failOver, originOf } from '../../api.ts';
import { readLive, readSchema, type Live } from '../../live.ts';
import { REDPANDA_CONFIGS } from '../../resources.ts';
import { primaryName, type Schema } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { brokersOf, type Config } from './desired.ts';
import { clusterIdIn } from './ownership.ts';
import type { ConfigSpec, ConfigStatus } from './spec.ts';

// Several objects may describe one cluster, as long as no property is in two of them.

/** Of another object's brokers, since its check is not the one that waits for them. */
const MOST_TRIED = 3;

export function* overlaps(
  { object, memory }: Snapshot<ConfigSpec>,
  other: Config,
  options: Options,
): Reads<boolean> {
  if (!(yield* isNeighbour(object, textIn(memory.facts.cluster), other, options))) return false;
  const schema = yield* failOver(yield* brokersOf(object, options), readSchema);
  const theirs = new Set(namesIn(other, schema));
  return namesIn(object, schema).some((name) => theirs.has(name));
}

/** So that a property which moves from one object to another is not reset on the way. */
export function* namedByOthers(
  object: Config,
  { values, schema }: Live,
  options: Options,
): Reads<Set<string>> {
  const names: string[] = [];
  for (const other of yield* list<Config>(REDPANDA_CONFIGS)) {
    if (isSameObject(other, object) || !namesBrokers(other)) continue;
    if (yield* isNeighbour(object, clusterIdIn(values), other, options))
      names.push(...namesIn(other, schema));
  }
  return new Set(names);
}

/** For the status, which a tenant cannot write. The id itself would let a reader pose as the cluster. */
export function accessRecord({ values, broker }: Live): string {
  return digest(clusterIdIn(values) || addressOf(broker.url));
}

/** The CRD lets an object go without a spec. */
function namesBrokers({ spec }: KubeObject): boolean {
  return isObject(spec) && Array.isArray(spec.adminUrls);
}

function namesIn({ spec: { properties, secretProperties } }: Config, schema: Schema): string[] {
  return Object.keys({ ...properties, ...secretProperties }).map((name) => primaryName(name, schema));
}

/**
 * Anyone can write an address or a memory, so an object of another namespace must also have had access.
 * @param cluster the `cluster_id` that `object` has just read.
 */
function* isNeighbour(
  object: Config,
  cluster: string | undefined,
  other: Config,
  options: Options,
): Reads<boolean> {
  const ours = object.spec.adminUrls.map(addressOf);
  const shared = other.spec.adminUrls.filter((url) => URL.canParse(url) && ours.includes(addressOf(url)));
  if (shared.length === 0 && (!cluster || cluster !== memoryOf(other).facts.cluster)) return false;
  if (isSameNamespace(other, object)) return true;

  const records = (cluster ? [cluster] : ours).map(digest);
  const recorded = (other.status as ConfigStatus | undefined)?.accessedCluster;
  if (recorded !== undefined) return records.includes(recorded);
  // It may be new, paused or from an earlier release.
  const adminUrls = (shared.length > 0 ? shared : other.spec.adminUrls).slice(0, MOST_TRIED);
  const live = yield* orProblem(readAs({ ...other, spec: { ...other.spec, adminUrls } }, options));
  if (live instanceof KubeRefusal) throw live;
  return !(live instanceof Problem) && records.includes(accessRecord(live));
}

function* readAs(config: Config, options: Options): Reads<Live> {
  return yield* readLive(yield* brokersOf(config, options));
}

function addressOf(url: string): string {
  return originOf(url) + withoutFinalSlash(new URL(url).pathname);
}
