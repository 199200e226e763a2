import { sameJson } from '../../data/json.ts';
import { changeConditions, findCondition } from '../../sdk/kube/conditions.ts';
import type { Manifest } from '../../sdk/kube/objects.ts';
import type { Report } from '../../sdk/status.ts';
import { waiting, type Verdict } from '../../sdk/verdict.ts';
import { childrenToKeep } from '../children.ts';
import type { Outcome } from '../outcome.ts';
import type { Reconciliation } from '../reconciliation.ts';
import { safeMessage, writeReport } from './conditions.ts';
import { eventsFor, type Notice } from './events.ts';
import { nextCheck, type Timing } from './schedule.ts';
import { statusStoreOf } from './store.ts';

/** One hook response, before it is put into a wire format. */
export interface ReconcileResponse {
  /** Null leaves it alone, which only a decorator can. */
  status: object | null;
  children: Manifest[];
  /** Milliseconds. */
  resyncAfter?: number;
  finalized?: boolean;
}

/** A response, and the writes that go before it. */
export interface Reply {
  response: ReconcileResponse;
  annotations?: object;
  /** Of the change of status. */
  events: Notice[];
  hasNewDrift: boolean;
}

/** What of a check can be seen without making a request. */
export type Context = Pick<Reconciliation, 'kind' | 'request' | 'latest' | 'now' | 'redact'>;

/** Turns an outcome into a status. It is pure. */
export function respond(context: Context, outcome: Outcome, timing: Omit<Timing, 'now'>): Reply {
  const { kind, request, latest, now, redact } = context;
  const { object } = request;
  const store = statusStoreOf(kind);
  const before = store.read(object);
  const verdict = outcome.verdict && {
    ...outcome.verdict,
    message: safeMessage(outcome.verdict.message, redact),
  };
  const after = verdict
    ? report(context, store.merge(before, outcome.status), outcome, verdict)
    : markPaused(context, before, outcome);

  const events = verdict ? eventsFor(kind, before, after, verdict, outcome.comparison) : [];
  return {
    response: {
      status: store.status(object, after, outcome.status),
      children: childrenToKeep(kind, object, request.children, outcome.children),
      ...(outcome.finalized
        ? { finalized: true }
        : { resyncAfter: nextCheck(kind, verdict, after, { ...timing, now }) }),
    },
    annotations: store.annotations(latest, after),
    events: events.map((event) => ({ ...event, dedupeKey: store.dedupeKey(object, before) })),
    hasNewDrift: after.drift !== undefined && !sameJson(before.drift, after.drift),
  };
}

/** For a call that learnt nothing. */
export function unchangedResponse(context: Context, resyncAfter: number): ReconcileResponse {
  const { kind, request, latest } = context;
  const children = childrenToKeep(kind, request.object, request.children, undefined);
  if (!kind.children?.length) return { status: null, children, resyncAfter };

  // A composite's status is always replaced, and stamped as describing this generation.
  const stored: Report = latest.status ?? {};
  if (isCurrent(stored, context)) return { status: stored, children, resyncAfter };
  return {
    status: report(context, stored, {}, waiting('Progressing', 'Not checked yet')),
    children,
    resyncAfter,
  };
}

/** Whether the stored verdict is about the spec as it is now. */
export function isCurrent(stored: Report, { request }: Context): boolean {
  const readiness = findCondition(stored, 'Ready');
  const judged = readiness && (readiness.observedGeneration ?? stored.observedGeneration);
  return judged !== undefined && judged >= (request.object.metadata.generation ?? 0);
}

function report(context: Context, before: Report, outcome: Outcome, verdict: Verdict): Report {
  const { kind, request, now } = context;
  const { objectOptions, comparison, conditions } = outcome;
  const checked = { verdict, comparison, conditions, generation: request.object.metadata.generation, now };
  const status = markPaused(context, writeReport(before, checked, context.redact, kind.predecessor), outcome);
  if (objectOptions?.reconcileRequestedAt !== undefined && !objectOptions.paused) {
    status.lastHandledReconcileAt = objectOptions.reconcileRequestedAt;
  }
  return kind.formatStatus?.(status, { verdict, object: request.object, now }) ?? status;
}

function markPaused({ now }: Context, status: Report, { objectOptions }: Outcome): Report {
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
