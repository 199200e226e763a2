import type { Snapshot } from '../../../../sdk/kind.ts';
import { get, list } from '../../../../sdk/kube/client.ts';
import { CONFIG_MAPS, PODS, type ConfigMap } from '../../../../sdk/kube/objects.ts';
import { markSecret, orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Postponed, Problem } from '../../../../sdk/verdict.ts';
import { isUnauthorized, type Broker } from '../../api.ts';
import { readLive, type Live } from '../../live.ts';
import { merge, secretsIn, type Merged } from '../../merge.ts';
import type { Options } from '../../settings.ts';
import { brokersOf, conventionalLogin } from './address.ts';
import { baselineIn, desiredBy, requiresLogin, type Baseline } from './baseline.ts';
import {
  CONFIGURED,
  isReady,
  isStamped,
  podSelector,
  reasonToSkip,
  settlesIn,
  skipped,
  type Pod,
} from './gates.ts';
import { nameFor, type Cluster, type ClusterStatus } from './spec.ts';

export type ClusterSnapshot = Snapshot<Cluster['spec'], ClusterStatus>;

export interface Seen {
  brokers: Broker[];
  live: Live;
  merged: Merged;
  /** The properties whose whole value the baseline does not give. */
  incomplete: string[];
}

/**
 * The first gate that is shut ends the check. Pods and the ConfigMap are read from the API: relating them
 * would have Metacontroller cache every one in the cluster, for the sake of a few.
 */
export function* observe(snapshot: ClusterSnapshot, { clusterDomain, settle }: Options): Reads<Seen> {
  const { object: cluster, objectOptions, now } = snapshot;
  const skip = reasonToSkip(cluster);
  if (skip) throw new Problem(skip);
  requireSettled(cluster, settlesIn(cluster, settle ?? objectOptions.interval, now));
  const podNames = yield* readyPods(cluster);
  const baseline = yield* readBaseline(cluster);

  const { brokers, live } = yield* connect(
    cluster,
    yield* brokersOf(cluster, podNames, clusterDomain),
    baseline,
  );
  const desired = desiredBy(baseline, live);
  const merged = merge(desired, live.values, desired.keys(), [], live.schema);
  yield* markSecret(...secretsIn(merged));
  return { brokers, live, merged, incomplete: baseline.incomplete };
}

/** A superuser's password that nobody told Hawser to use may travel in clear text, so it is sent only on demand. */
function* connect(
  cluster: Cluster,
  brokers: Broker[],
  baseline: Baseline,
): Reads<Pick<Seen, 'brokers' | 'live'>> {
  const first = requiresLogin(baseline) ? undefined : yield* orProblem(readLive(brokers));
  if (first && !(first instanceof Problem)) return { brokers, live: first };
  if (first && !isUnauthorized(first)) throw first;

  const basicAuth = yield* conventionalLogin(cluster);
  if (first && !basicAuth) throw first;
  const signedIn = basicAuth ? brokers.map((broker) => ({ ...broker, basicAuth })) : brokers;
  return { brokers: signedIn, live: yield* readLive(signedIn) };
}

function requireSettled(cluster: Cluster, remaining: number): void {
  if (remaining === 0) return;
  const why = `${CONFIGURED} has only just moved`;
  // A stamp is no news, and saying so would cost two writes a minute.
  throw isStamped(cluster) ? new Postponed(why, remaining) : new Problem(skipped('Settling', why, remaining));
}

function* readyPods(cluster: Cluster): Reads<string[]> {
  const { namespace } = cluster.metadata;
  const pods = yield* list<Pod>(PODS, { namespace, labelSelector: podSelector(cluster) });
  // No Pod is named, since a rolling restart would then be one event after another.
  if (!pods.every(isReady))
    throw new Problem(skipped('PodsNotReady', "some of the Cluster's Pods are not ready"));
  return pods.map(({ metadata }) => metadata.name);
}

function* readBaseline(cluster: Cluster): Reads<Baseline> {
  const name = nameFor(cluster, '-base');
  const configMap = yield* get<ConfigMap>(CONFIG_MAPS, cluster.metadata.namespace, name);
  const baseline = configMap && baselineIn(configMap);
  if (baseline) return baseline;
  const fault = configMap ? 'holds no configuration in a known form' : 'does not exist';
  throw new Problem(skipped('NoBaseline', `there is no baseline, as ConfigMap ${name} ${fault}`));
}
