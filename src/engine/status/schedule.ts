import { findCondition } from '../../sdk/kube/conditions.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Report } from '../../sdk/status.ts';
import type { Verdict } from '../../sdk/verdict.ts';
import type { Reconciliation } from '../reconciliation.ts';

const JITTER = 0.1;
const SOONEST_RETRY = 1000;
const LATEST_RETRY = 30_000;
/** A prerequisite that was lost comes back at its own next check, and what needs it should follow at once. */
const DEPENDENCY_RETRY = 4000;
const DEPENDENCY_PATIENCE = 3 * 60_000;

/** For Metacontroller's cache to see the status that it has stored. */
export const FOLLOW_UP = 250;
const FIRST_FOLLOW_UP = 30_000;

export interface Timing {
  interval: number;
  now: number;
  /** From 0 to 1. It spreads out objects that were applied together. */
  chance: number;
}

/**
 * Milliseconds to the next check, never more than the interval. With no counter to keep, the back-off
 * grows with the age of the trouble, which the status already tells.
 */
export function nextCheck(
  { reasons }: ServedKind,
  verdict: Verdict | undefined,
  report: Report,
  { interval, now, chance }: Timing,
): number {
  const spread = 1 - JITTER * chance;
  if (verdict?.retryAfter !== undefined) return Math.min(verdict.retryAfter, interval * spread);
  if (verdict?.state !== 'waiting' && verdict?.state !== 'failed') return interval * spread;
  const age = now - Date.parse(findCondition(report, 'Reconciling')?.lastTransitionTime ?? '');
  const isExpected = reasons[verdict.reason]?.endsSoon && age < DEPENDENCY_PATIENCE;
  const latest = isExpected ? DEPENDENCY_RETRY : LATEST_RETRY;
  return Math.min(Math.max(age / 4 || 0, SOONEST_RETRY), latest, interval) * spread;
}

/**
 * Milliseconds to the call that a changed status would have brought. One is still needed: Metacontroller
 * silently drops a status when the object has moved, and a check records what the one before has applied.
 * Only a new object that Hawser has not moved can wait, and in a large apply that is nearly every one.
 */
export function followUp({ request, hasWrittenToKubernetes }: Reconciliation): number {
  return request.object.status || hasWrittenToKubernetes ? FOLLOW_UP : FIRST_FOLLOW_UP;
}

/** Metacontroller's own period: a net under the timers, for when a failed call has set none. */
export function resyncPeriod(interval: number): number {
  return interval * 1.5;
}
