import { findCondition, type Condition } from './kube/conditions.ts';
import type { Memory } from './memory.ts';
import type { Verdict } from './verdict.ts';

/** The part of a status that the engine writes. */
export interface Report {
  observedGeneration?: number;
  conditions?: Condition[];
  drift?: DriftEntry[];
  /** How many more differences there are than `drift` lists. */
  driftOmitted?: number;
  lastHandledReconcileAt?: string;
}

/** A secret's entry has its path alone. */
export interface DriftEntry {
  path: string;
  desired?: string;
  observed?: string;
}

/** The verdict that a stored report tells of. It cannot tell `failed` from `waiting`. */
export function storedVerdict(report: Report): Verdict | undefined {
  const readiness = findCondition(report, 'Ready');
  if (!readiness) return undefined;
  const stall = findCondition(report, 'Stalled');
  const { reason = '', message = '' } = stall ?? findCondition(report, 'Reconciling') ?? readiness;
  if (stall) return { state: 'stalled', reason, message };
  return { state: readiness.status === 'True' ? 'ready' : 'waiting', reason, message };
}

export function appliedGeneration(report: Report): number | undefined {
  const drifted = findCondition(report, 'Drifted');
  if (drifted) return drifted.observedGeneration;
  return oldOperatorSucceeded(report) ? report.observedGeneration : undefined;
}

/** A replaced operator stamps no generation on a condition, and one on the status only after a success. */
export function oldOperatorSucceeded(report: Report): boolean {
  const readiness = findCondition(report, 'Ready');
  if (!readiness || readiness.observedGeneration !== undefined) return false;
  return readiness.status === 'True' || (report.observedGeneration ?? 0) > 0;
}

export function hasExisted(report: Report & { id?: unknown }, memory: Memory): boolean {
  const evidence = memory.id ?? memory.ledger?.applied ?? findCondition(report, 'Drifted') ?? report.id;
  return Boolean(evidence) || oldOperatorSucceeded(report);
}
