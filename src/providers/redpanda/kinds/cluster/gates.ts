import { findCondition, type Condition } from '../../../../sdk/kube/conditions.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { waiting, type Verdict } from '../../../../sdk/verdict.ts';
import type { Cluster } from './spec.ts';

export const CONFIGURED = 'ClusterConfigured';

/** The operator reads the first until v25.1, and the second since. */
const MANAGED = ['redpanda.vectorized.io/managed', 'cluster.redpanda.com/managed'];

/** Well inside the minute after which the operator stamps its condition again. */
const MAX_SETTLE_WHEN_STAMPED = 20_000;

export type Pod = KubeObject<unknown, { conditions?: Condition[] }>;

/** Why the Cluster itself rules a check out, if it does. */
export function reasonToSkip({ metadata, spec, status }: Cluster): Verdict | undefined {
  if (predatesCentralConfig(spec.version ?? '')) {
    return skipped(
      'VersionTooOld',
      `Redpanda ${spec.version} has no central configuration, which came in 22.1`,
    );
  }
  const optOut = MANAGED.find((key) => metadata.annotations?.[key] === 'false');
  if (optOut) return skipped('Unmanaged', `annotation ${optOut} is false`);
  if (findCondition(status, CONFIGURED)?.status !== 'True') {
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
export function isStamped({ status }: Cluster): boolean {
  return /\d\d:\d\d/.test(findCondition(status, CONFIGURED)?.message ?? '');
}

/** Milliseconds until the operator's last change has had time to reach every node. */
export function settlesIn(cluster: Cluster, settle: number, now: number): number {
  const moved = Date.parse(findCondition(cluster.status, CONFIGURED)?.lastTransitionTime ?? '');
  const wait = isStamped(cluster) ? Math.min(settle, MAX_SETTLE_WHEN_STAMPED) : settle;
  return Number.isNaN(moved) || wait === 0 ? 0 : Math.max(0, moved + wait - now);
}

export function podSelector({ metadata }: Cluster): string {
  return Object.entries({ name: 'redpanda', instance: metadata.name, component: 'redpanda' })
    .map(
      ([key, usual]) => `app.kubernetes.io/${key}=${metadata.labels?.[`app.kubernetes.io/${key}`] ?? usual}`,
    )
    .join(',');
}

export function isReady(pod: Pod): boolean {
  return findCondition(pod.status, 'Ready')?.status === 'True';
}

/** By default the next check is a whole period away; an edit to the Cluster brings one at once anyway. */
export function skipped(reason: string, why: string, retryAfter = Infinity): Verdict {
  return waiting(reason, `Not checked: ${why}`, retryAfter);
}
