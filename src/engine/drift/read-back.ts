import { backOff } from '../../data/back-off.ts';
import { digest } from '../../data/digest.ts';
import { differences, pathsOf, type Field } from '../../sdk/fields.ts';
import type { Action, Decision, Snapshot } from '../../sdk/kind.ts';
import type { Memory, Setback } from '../../sdk/memory.ts';
import { Postponed, Problem, stalled, waiting, type Verdict } from '../../sdk/verdict.ts';
import type { Assessment } from '../assess.ts';
import type { Reconciliation } from '../reconciliation.ts';
import { describeFields, type Redact } from '../status/conditions.ts';
import { fixedBy, MISSING, type PolicyResult } from './policy.ts';

// An upstream may accept a write and ignore it, or store the value in a form of its own. So a write counts
// only once a read shows it, and one that does not show is repeated ever more slowly.

/** Time for an upstream whose reads lag behind its writes. */
const GRACE = 10_000;
const FIRST_BACK_OFF = 5 * 60_000;
const LAST_BACK_OFF = 60 * 60_000;

/** What was written and still differs. */
export interface Unheld {
  fields: Field[];
  verdict?: Verdict;
  /** To be stored. */
  setback?: Setback;
}

/** Reads the external resource again after the actions, for the writes that it does not show. */
export async function readBack(
  check: Reconciliation,
  { snapshot, policy }: Assessment,
  done: readonly Action<object>[],
): Promise<Unheld> {
  // The status of a first create brings another check at once. Claims and Leases follow up their own calls.
  const plain = policy.isFirstCreate ? [] : done.filter(({ once, background }) => !once && !background);
  const written = toWrite(policy).filter(fixedBy(plain));
  const after = written.length > 0 ? await lookAgain(check, snapshot) : undefined;
  if (!after) return { fields: [] };

  const paths = pathsOf(written);
  const differing = after.missing ? [MISSING] : differences(after.fields ?? []);
  const fields = differing.filter(({ path }) => paths.has(path));
  if (fields.length === 0) return { fields };

  const before = check.memory.setback;
  const tries = (before?.tries ?? 0) + 1;
  const setback = {
    differences: [...new Set([...(before?.differences ?? []), ...fields.map(fingerprint)])],
    tries,
    notBefore: check.now + gapAfter(tries, check, snapshot),
  };
  return { fields, setback, verdict: verdictOn(fields, setback, check.redact) };
}

/** Drops the actions that would only repeat such a write too soon. The setback ends with its differences. */
export function holdBack(
  { memory, objectOptions, object, now }: Snapshot<unknown>,
  decision: Decision<object>,
  policy: PolicyResult,
  redact: Redact,
): { policy: PolicyResult; setback?: Setback } {
  if (!memory.setback || !(decision.fields || decision.missing)) return { policy, setback: memory.setback };
  const known = new Set(memory.setback.differences);
  const stuck = toWrite(policy).filter((one) => known.has(fingerprint(one)));
  if (stuck.length === 0) return { policy };

  const setback = { ...memory.setback, differences: stuck.map(fingerprint) };
  const asked = objectOptions.reconcileRequestedAt;
  const isAsked = asked !== undefined && asked !== object.status?.lastHandledReconcileAt;
  if (now >= setback.notBefore || isAsked) return { policy, setback };

  const others = toWrite(policy).filter((one) => !known.has(fingerprint(one)));
  const actions = decision.missing
    ? []
    : policy.actions.filter((action) => !action.fixes || others.some(fixedBy([action])));
  const override = policy.override ?? verdictOn(stuck, setback, redact);
  return { policy: { ...policy, actions, override }, setback };
}

/** Whether writes have had their time, and the difference has outlasted them. An edit is then drift too. */
export function outlastsWrites({ setback }: Memory, one: Field): boolean {
  return setback !== undefined && setback.tries > 1 && setback.differences.includes(fingerprint(one));
}

function gapAfter(tries: number, { kind }: Reconciliation, { objectOptions }: Snapshot<unknown>): number {
  if (!kind.insistsOnWrites) return tries === 1 ? GRACE : backOff(tries - 1, FIRST_BACK_OFF, LAST_BACK_OFF);
  // Checks come up to a tenth early.
  const interval = 0.9 * objectOptions.interval;
  return tries === 1 ? Math.min(GRACE, interval) : backOff(tries - 1, interval, 10 * interval);
}

/** Undefined if the upstream cannot be read just now. Its word for the write then stands until the next check. */
async function lookAgain(
  check: Reconciliation,
  before: Snapshot<unknown>,
): Promise<Decision<object> | undefined> {
  const snapshot = { ...before, memory: check.memory };
  try {
    return await check.run(check.kind.decide(snapshot));
  } catch (error) {
    if (error instanceof Problem || error instanceof Postponed) return undefined;
    throw error;
  }
}

function toWrite({ drift, edits, held }: PolicyResult): Field[] {
  const left = pathsOf(held);
  return [...drift, ...edits].filter(({ path }) => !left.has(path));
}

function fingerprint({ path, desired, observed }: Field): string {
  return digest([path, digest(desired), digest(observed)]);
}

function verdictOn(fields: readonly Field[], { tries }: Setback, redact: Redact): Verdict {
  const what = fields.includes(MISSING) ? 'it is still missing' : describeFields(fields, redact);
  if (tries === 1) return waiting('Confirming', `A write was accepted, but does not show yet: ${what}`);
  return stalled(
    'WriteHadNoEffect',
    `Writes are accepted, but have no effect: ${what}. Look for a setting or another program that overrides them`,
  );
}
