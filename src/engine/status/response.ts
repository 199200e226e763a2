import { sameJson } from '../../data/json.ts';
import { changeConditions, findCondition } from '../../sdk/kube/conditions.ts';
import type { Manifest } from '../../sdk/kube/objects.ts';
import type { Report } from '../../sdk/status.ts';
import { waiting, type Verdict } from '../../sdk/verdict.ts';
import { childrenToKeep } from '../children.ts';
import type { Outcome } from '../outcome.ts';
import type { Pass } from '../reconciliation.ts';
import { safeMessage, writeReport } from './conditions.ts';
import { emit, transitions } from './events.ts';
import { nextCheck } from './schedule.ts';
import { readSideReport, storeSideReport } from './store.ts';

/** One hook response, before it is put into a wire format. */
export interface Answer {
  /** Null leaves it alone, which only a decorator can. */
  status: object | null;
  children: Manifest[];
  /** Milliseconds. */
  resyncAfter?: number;
  finalized?: boolean;
}

/** Turns an outcome into the status, and emits the events of whatever changed. */
export async function answer(pass: Pass, outcome: Outcome): Promise<Answer> {
  const { kind, call, runtime, now } = pass;
  const foreign = kind.crd === 'foreign';
  const before: Report = foreign ? readSideReport(call.object) : (call.object.status ?? {});
  const verdict = outcome.verdict && {
    ...outcome.verdict,
    message: safeMessage(outcome.verdict.message, pass.redact),
  };
  const after = verdict ? report(pass, before, outcome, verdict) : markPaused(pass, before, outcome);
  if (foreign) await storeSideReport(pass, after);

  if (verdict) {
    if (after.drift && !sameJson(before.drift, after.drift)) runtime.countDrift(kind, 'reported');
    // A returned status may be dropped, and then the next call sees the same change.
    const occasion = foreign
      ? undefined
      : JSON.stringify([call.object.metadata.generation, before.conditions]);
    await Promise.all(transitions(pass, before, after, verdict).map((event) => emit(pass, event, occasion)));
  }
  const { interval } = outcome.controls ?? runtime.defaults;
  const chance = runtime.world.randomBytes(1).readUint8() / 255;
  return {
    status: foreign ? (outcome.status ? { ...call.object.status, ...outcome.status } : null) : after,
    children: childrenToKeep(kind, call.object, call.children, outcome.children),
    ...(outcome.finalized
      ? { finalized: true }
      : { resyncAfter: nextCheck(verdict, after, { interval, now, chance }) }),
  };
}

/** For a call that learnt nothing. */
export function standStill(pass: Pass, resyncAfter: number): Answer {
  const { kind, call, latest } = pass;
  const children = childrenToKeep(kind, call.object, call.children, undefined);
  if (!kind.children?.length) return { status: null, children, resyncAfter };

  // A composite's status is always replaced, and stamped as describing this generation.
  const stored: Report = latest.status ?? {};
  if (isCurrent(stored, pass)) return { status: stored, children, resyncAfter };
  return {
    status: report(pass, stored, {}, waiting('Progressing', 'Not checked yet')),
    children,
    resyncAfter,
  };
}

/** Whether the stored verdict is about the spec as it is now. */
export function isCurrent(stored: Report, { call }: Pass): boolean {
  const readiness = findCondition(stored, 'Ready');
  const judged = readiness && (readiness.observedGeneration ?? stored.observedGeneration);
  return judged !== undefined && judged >= (call.object.metadata.generation ?? 0);
}

function report(pass: Pass, before: Report, outcome: Outcome, verdict: Verdict): Report {
  const { kind, call, now } = pass;
  const { controls, comparison, conditions } = outcome;
  const checked = { verdict, comparison, conditions, generation: call.object.metadata.generation, now };
  const fields = kind.crd === 'foreign' ? before : { ...before, ...outcome.status };
  const status = markPaused(pass, writeReport(fields, checked, pass.redact), outcome);
  if (controls?.reconcileRequestedAt !== undefined && !controls.paused) {
    status.lastHandledReconcileAt = controls.reconcileRequestedAt;
  }
  return kind.present?.(status, { verdict, object: call.object, now }) ?? status;
}

function markPaused({ now }: Pass, status: Report, { controls }: Outcome): Report {
  if (!controls || controls.paused === (findCondition(status, 'Paused') !== undefined)) return status;
  const paused = {
    status: 'True',
    reason: 'Paused',
    message: 'hawser.dev/paused is "true": nothing is checked',
  };
  const change = { type: 'Paused', ...(controls.paused && paused) };
  return { ...status, conditions: changeConditions(status.conditions, [change], now) };
}
