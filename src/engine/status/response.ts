import { sameJson } from '../../data/json.ts';
import { changeConditions, findCondition } from '../../sdk/kube/conditions.ts';
import type { Manifest } from '../../sdk/kube/objects.ts';
import type { Report } from '../../sdk/status.ts';
import { waiting, type Verdict } from '../../sdk/verdict.ts';
import { childrenToKeep } from '../children.ts';
import type { Outcome } from '../outcome.ts';
import type { Reconciliation } from '../reconciliation.ts';
import { safeMessage, writeReport } from './conditions.ts';
import { emit, eventsFor } from './events.ts';
import { nextCheck } from './schedule.ts';
import { readSideReport, storeSideReport } from './store.ts';

/** One hook response, before it is put into a wire format. */
export interface ReconcileResponse {
  /** Null leaves it alone, which only a decorator can. */
  status: object | null;
  children: Manifest[];
  /** Milliseconds. */
  resyncAfter?: number;
  finalized?: boolean;
}

/** Turns an outcome into the status, and emits the events of whatever changed. */
export async function respond(reconciliation: Reconciliation, outcome: Outcome): Promise<ReconcileResponse> {
  const { kind, call, runtime, now } = reconciliation;
  const foreign = kind.crd === 'foreign';
  const before: Report = foreign ? readSideReport(call.object) : (call.object.status ?? {});
  const verdict = outcome.verdict && {
    ...outcome.verdict,
    message: safeMessage(outcome.verdict.message, reconciliation.redact),
  };
  const after = verdict
    ? report(reconciliation, before, outcome, verdict)
    : markPaused(reconciliation, before, outcome);
  if (foreign) await storeSideReport(reconciliation, after);

  if (verdict) {
    if (after.drift && !sameJson(before.drift, after.drift)) runtime.countDrift(kind, 'reported');
    // A returned status may be dropped, and then the next call sees the same change.
    const dedupeKey = foreign
      ? undefined
      : JSON.stringify([call.object.metadata.generation, before.conditions]);
    await Promise.all(
      eventsFor(reconciliation, before, after, verdict).map((event) =>
        emit(reconciliation, event, dedupeKey),
      ),
    );
  }
  const { interval } = outcome.objectOptions ?? runtime.defaults;
  const chance = runtime.io.random();
  return {
    status: foreign ? (outcome.status ? { ...call.object.status, ...outcome.status } : null) : after,
    children: childrenToKeep(kind, call.object, call.children, outcome.children),
    ...(outcome.finalized
      ? { finalized: true }
      : { resyncAfter: nextCheck(verdict, after, { interval, now, chance }) }),
  };
}

/** For a call that learnt nothing. */
export function unchangedResponse(reconciliation: Reconciliation, resyncAfter: number): ReconcileResponse {
  const { kind, call, latest } = reconciliation;
  const children = childrenToKeep(kind, call.object, call.children, undefined);
  if (!kind.children?.length) return { status: null, children, resyncAfter };

  // A composite's status is always replaced, and stamped as describing this generation.
  const stored: Report = latest.status ?? {};
  if (isCurrent(stored, reconciliation)) return { status: stored, children, resyncAfter };
  return {
    status: report(reconciliation, stored, {}, waiting('Progressing', 'Not checked yet')),
    children,
    resyncAfter,
  };
}

/** Whether the stored verdict is about the spec as it is now. */
export function isCurrent(stored: Report, { call }: Reconciliation): boolean {
  const readiness = findCondition(stored, 'Ready');
  const judged = readiness && (readiness.observedGeneration ?? stored.observedGeneration);
  return judged !== undefined && judged >= (call.object.metadata.generation ?? 0);
}

function report(reconciliation: Reconciliation, before: Report, outcome: Outcome, verdict: Verdict): Report {
  const { kind, call, now } = reconciliation;
  const { objectOptions, comparison, conditions } = outcome;
  const checked = { verdict, comparison, conditions, generation: call.object.metadata.generation, now };
  const fields = kind.crd === 'foreign' ? before : { ...before, ...outcome.status };
  const status = markPaused(reconciliation, writeReport(fields, checked, reconciliation.redact), outcome);
  if (objectOptions?.reconcileRequestedAt !== undefined && !objectOptions.paused) {
    status.lastHandledReconcileAt = objectOptions.reconcileRequestedAt;
  }
  return kind.formatStatus?.(status, { verdict, object: call.object, now }) ?? status;
}

function markPaused({ now }: Reconciliation, status: Report, { objectOptions }: Outcome): Report {
  if (!objectOptions || objectOptions.paused === (findCondition(status, 'Paused') !== undefined))
    return status;
  const paused = {
    status: 'True',
    reason: 'Paused',
    message: 'hawser.dev/paused is "true": nothing is checked',
  };
  const change = { type: 'Paused', ...(objectOptions.paused && paused) };
  return { ...status, conditions: changeConditions(status.conditions, [change], now) };
}
