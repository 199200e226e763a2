import { findCondition, type Condition } from './kube/conditions.ts';
import type { Memory } from './memory.ts';
import type { Reason } from './reasons.ts';
import type { Predecessor } from './tooling/predecessor.ts';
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
  const told = stall ?? findCondition(report, 'Reconciling') ?? readiness;
  const [reason, message] = [(told.reason ?? '') as Reason, told.message ?? ''];
  if (stall) return { state: 'stalled', reason, message };
  return { state: readiness.status === 'True' ? 'ready' : 'waiting', reason, message };
}

type Evidence = Pick<Predecessor, 'hasApplied' | 'hasCreated'> | undefined;

export function appliedGeneration(report: Report, predecessor: Evidence): number | undefined {
  const drifted = findCondition(report, 'Drifted');
  if (drifted) return drifted.observedGeneration;
  return predecessor?.hasApplied?.(report) ? report.observedGeneration : undefined;
}

export function hasExisted(report: Report, memory: Memory, predecessor: Evidence): boolean {
  const evidence = memory.id ?? memory.ledger?.applied ?? findCondition(report, 'Drifted');
  return Boolean(evidence || predecessor?.hasCreated?.(report) || predecessor?.hasApplied?.(report));
}
