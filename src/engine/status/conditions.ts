import { stringifyJson, tryParseJson } from '../../data/json.ts';
import { unlessEmpty } from '../../data/lists.ts';
import { shorten } from '../../data/words.ts';
import type { Field } from '../../sdk/fields.ts';
import { changeConditions, type ConditionChange } from '../../sdk/kube/conditions.ts';
import type { DriftEntry, Report } from '../../sdk/status.ts';
import type { Predecessor } from '../../sdk/tooling/predecessor.ts';
import type { Verdict } from '../../sdk/verdict.ts';

export const MAX_DRIFT_ENTRIES = 20;
export const MAX_VALUE_LENGTH = 256;
const MAX_MESSAGE_LENGTH = 1024;
const FIELDS_IN_A_MESSAGE = 5;
export const NOT_SET = '(not set)';
/** Empty, seemingly quoted, or with characters that do not show. */
const UNCLEAR_TEXT = /^$|^["\s]|\s$|\p{Cc}/u;

export interface Comparison {
  drift: readonly Field[];
  /** The last generation that reached the upstream. Any later difference under it is drift. */
  appliedGeneration: number | undefined;
  /** This check has undone some drift. */
  hasCorrected?: boolean;
}

interface Checked {
  verdict: Verdict;
  /** Absent when nothing was compared. */
  comparison?: Comparison;
  conditions?: ConditionChange[];
  generation: number | undefined;
  now: number;
}

export type Redact = (text: string) => string;

export function writeReport(
  before: Report,
  checked: Checked,
  redact: Redact,
  predecessor: Predecessor | undefined,
): Report {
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
  } else if (predecessor?.hasApplied?.(before)) {
    // This report replaces the only evidence that the resource was there.
    const observedGeneration = before.observedGeneration;
    changes.push({ type: 'Drifted', status: 'Unknown', reason: 'NotChecked', observedGeneration });
  }
  return { ...report, conditions: changeConditions(before.conditions, changes, now) };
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
