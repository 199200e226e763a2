import { list } from '../../../../sdk/kube/client.ts';
import { findCondition, isTrue } from '../../../../sdk/kube/conditions.ts';
import { PODS } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { Postponed, Problem, type Verdict } from '../../../../sdk/verdict.ts';
import type { Pod } from '../../hosts.ts';
import { skipped } from '../../notices.ts';
import { MANAGED, optedOut } from '../../operated.ts';
import type { Cluster } from './spec.ts';

export const CONFIGURED = 'ClusterConfigured';

/** The operator reads the first until v25.1, and the second since. */
export const OPT_OUTS = ['redpanda.vectorized.io/managed', MANAGED];

/** Well inside the minute after which the operator stamps its condition again. */
const MAX_SETTLE_WHEN_STAMPED = 20_000;

/** Why the Cluster itself rules a check out, if it does. */
export function reasonToSkip(cluster: Cluster): Verdict | undefined {
  const { spec, status } = cluster;
  if (predatesCentralConfig(spec.version ?? '')) {
    return skipped(
      'VersionTooOld',
      `Redpanda ${spec.version} has no central configuration, which came in 22.1`,
    );
  }
  const optOut = optedOut(cluster, OPT_OUTS);
  if (optOut) return optOut;
  if (!isTrue(status, CONFIGURED)) {
    return skipped('AwaitingOperator', `the operator has yet to set ${CONFIGURED} to True`);
  }
  return undefined;
}

/** An image tag that is no version (`latest`, a digest) or a nightly's counts as new. */
export function predatesCentralConfig(tag: string): boolean {
  const [, major, minor = '0', patch = '0'] = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:[-+].*)?$/.exec(tag) ?? [];
  if (major === undefined || [major, minor, patch].every((part) => Number(part) === 0)) return false;
  return Number(major) < 22 || (Number(major) === 22 && Number(minor) < 1);
}

/** Today's operator writes the time into the message every minute, which moves `lastTransitionTime`. */
function isStamped({ status }: Cluster): boolean {
  return /\d\d:\d\d/.test(findCondition(status, CONFIGURED)?.message ?? '');
}

/** Milliseconds until the operator's last change has had time to reach every node. */
function settlesIn(cluster: Cluster, settle: number, now: number): number {
  const moved = Date.parse(findCondition(cluster.status, CONFIGURED)?.lastTransitionTime ?? '');
  const wait = isStamped(cluster) ? Math.min(settle, MAX_SETTLE_WHEN_STAMPED) : settle;
  return Number.isNaN(moved) || wait === 0 ? 0 : Math.max(0, moved + wait - now);
}

function podSelector({ metadata }: Cluster): string {
  return Object.entries({ name: 'redpanda', instance: metadata.name, component: 'redpanda' })
    .map(
      ([key, usual]) => `app.kubernetes.io/${key}=${metadata.labels?.[`app.kubernetes.io/${key}`] ?? usual}`,
    )
    .join(',');
}

export function requireSettled(cluster: Cluster, settle: number, now: number): void {
  const remaining = settlesIn(cluster, settle, now);
  if (remaining === 0) return;
  const why = `${CONFIGURED} has only just moved`;
  // A stamp is no news, and saying so would cost two writes a minute.
  throw isStamped(cluster) ? new Postponed(why, remaining) : new Problem(skipped('Settling', why, remaining));
}

/** From the API: relating Pods would have Metacontroller cache every one in the cluster. */
export function* readyPods(cluster: Cluster): Reads<Pod[]> {
  const { namespace } = cluster.metadata;
  const pods = yield* list<Pod>(PODS, { namespace, labelSelector: podSelector(cluster) });
  // No Pod is named, since a rolling restart would then be one event after another.
  if (!pods.every(({ status }) => isTrue(status, 'Ready')))
    throw new Problem(skipped('PodsNotReady', "some of the Cluster's Pods are not ready"));
  return pods;
}
