import { findCondition } from '../../sdk/kube/conditions.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Report } from '../../sdk/status.ts';
import type { Verdict } from '../../sdk/verdict.ts';
import { ignoresStatusChanges } from '../controller.ts';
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

/** An object that the period calls for has a timer only for when that call does not come, as under a Metacontroller that is too old. */
const INTERVALS_TO_BACKSTOP = 30;

export interface Timing {
  interval: number;
  /** Of the controller that has called. */
  period?: number;
  now: number;
  /** From 0 to 1. It spreads out objects that were applied together. */
  chance: number;
}

/**
 * Milliseconds for the object's timer, so that its next check comes within the interval. With no counter to
 * keep, the back-off grows with the age of the trouble, which the status already tells.
 */
export function nextCheck(
  { reasons }: ServedKind,
  verdict: Verdict | undefined,
  report: Report,
  { interval, period, now, chance }: Timing,
): number {
  const spread = 1 - JITTER * chance;
  const idle = interval * (period === interval ? INTERVALS_TO_BACKSTOP : spread);
  if (verdict?.retryAfter !== undefined) return Math.min(verdict.retryAfter, idle);
  if (verdict?.state !== 'waiting' && verdict?.state !== 'failed') return idle;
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
  return request.object.status?.conditions || hasWrittenToKubernetes ? FOLLOW_UP : FIRST_FOLLOW_UP;
}

/**
 * Metacontroller's own period, which calls for all objects at once, also after a failed call has set no timer.
 * For the kinds that come by the thousand it is the check, since timers would double their calls. For the
 * others it is a net under timers that spread their checks out.
 */
export function resyncPeriod(kind: ServedKind, interval: number): number {
  return ignoresStatusChanges(kind) ? interval : interval * 1.5;
}
