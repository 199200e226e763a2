import { changeConditions, findCondition } from './conditions.ts';
import type { Condition, ConditionChange } from './conditions.ts';
import type { Field } from './fields.ts';
import { stringifyJson, tryParseJson } from './json.ts';
import { unlessEmpty } from './lists.ts';
import type { Verdict } from './verdict.ts';

const MAX_DRIFT_ENTRIES = 20;
const MAX_VALUE_LENGTH = 256;
const MAX_MESSAGE_LENGTH = 1024;
const FIELDS_IN_A_MESSAGE = 5;
export const NOT_SET = '(not set)';
/** Empty, seemingly quoted, or with characters that do not show. */
const UNCLEAR_TEXT = /^$|^["\s]|\s$|\p{Cc}/u;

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

export interface Comparison {
  drift: readonly Field[];
  /** The last generation that reached the outside. Any later difference under it is drift. */
  appliedGeneration: number | undefined;
}

interface Checked {
  verdict: Verdict;
  /** Absent when nothing was compared. */
  comparison?: Comparison;
  conditions?: ConditionChange[];
  generation: number | undefined;
  now: number;
}

type Redact = (text: string) => string;

export function writeReport(before: Report, checked: Checked, redact: Redact): Report {
  const { verdict, comparison, generation, now } = checked;
  const { state, reason, message } = verdict;
  const said = { reason, message, observedGeneration: generation };
  const changes: ConditionChange[] = [
    { type: 'Ready', status: state === 'ready' ? 'True' : 'False', ...said },
    { type: 'Reconciling', status: state === 'waiting' || state === 'failed' ? 'True' : undefined, ...said },
    { type: 'Stalled', status: state === 'stalled' ? 'True' : undefined, ...said },
    ...(checked.conditions ?? []).map((change) => ({
      ...change,
      message: change.message && safeMessage(change.message, redact),
    })),
  ];
  const report = { ...before, observedGeneration: generation };
  if (comparison) {
    const { drift, appliedGeneration } = comparison;
    const listed = drift.slice(0, MAX_DRIFT_ENTRIES).map((one) => driftEntry(one, redact));
    report.drift = unlessEmpty(listed);
    report.driftOmitted = drift.length - listed.length || undefined;
    changes.push({
      type: 'Drifted',
      status: drift.length > 0 ? 'True' : 'False',
      reason: drift.length > 0 ? 'DriftDetected' : 'NoDriftDetected',
      message: safeMessage(describeFields(drift, redact), redact),
      observedGeneration: appliedGeneration,
    });
  } else if (oldOperatorSucceeded(before)) {
    // This report replaces the only evidence that the thing was there.
    const observedGeneration = before.observedGeneration;
    changes.push({ type: 'Drifted', status: 'Unknown', reason: 'NotChecked', observedGeneration });
  }
  return { ...report, conditions: changeConditions(before.conditions, changes, now) };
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

/** Text is bare, unless it could then be taken for another value: `5` against `"5"`. */
export function driftEntry({ path, desired, observed, secret }: Field, redact: Redact): DriftEntry {
  const areBothText = typeof desired === 'string' && typeof observed === 'string';
  const spell = (value: unknown): string => {
    if (value === undefined) return NOT_SET;
    if (typeof value !== 'string') return redact(stringifyJson(value));
    const text = redact(value);
    const passesForAnother = !areBothText && (text === NOT_SET || tryParseJson(text) !== undefined);
    return passesForAnother || UNCLEAR_TEXT.test(text) ? stringifyJson(text) : text;
  };
  const show = (value: unknown): string => shorten(spell(value), MAX_VALUE_LENGTH);
  const entry = { path: shorten(path, MAX_VALUE_LENGTH) };
  return secret ? entry : { ...entry, desired: show(desired), observed: show(observed) };
}

export function describeFields(fields: readonly Field[], redact: Redact): string {
  const named = fields.slice(0, FIELDS_IN_A_MESSAGE).map((one) => {
    const { path, desired, observed } = driftEntry(one, redact);
    return one.secret ? `${path} differs` : `${path}: desired ${desired}, observed ${observed}`;
  });
  if (fields.length > named.length) named.push(`and ${fields.length - named.length} more`);
  return named.join('; ');
}

/** Redacts before it cuts, since half a secret would not be recognised. */
export function safeMessage(message: string, redact: Redact): string {
  return message && shorten(redact(message), MAX_MESSAGE_LENGTH);
}

export function shorten(text: string, limit: number): string {
  const cut = text.length > limit ? `${text.slice(0, limit - 1)}…` : text;
  // Terminals obey control characters, and the API server rewrites half a surrogate pair on every write.
  return cut.replace(/\p{Cc}+/gu, ' ').replace(/\p{Cs}/gu, '\uFFFD');
}
