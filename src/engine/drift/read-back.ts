import { backOff } from '../../data/back-off.ts';
import { digest } from '../../data/digest.ts';
import { differences, pathsOf, type Field } from '../../sdk/fields.ts';
import type { Decision, Snapshot } from '../../sdk/kind.ts';
import type { Setback } from '../../sdk/memory.ts';
import { Postponed, Problem, stalled, waiting, type Verdict } from '../../sdk/verdict.ts';
import { retract, type Acted } from '../act.ts';
import type { Pass } from '../reconciliation.ts';
import { describeFields } from '../status/conditions.ts';
import { fixedBy, MISSING, type Ruling } from './policy.ts';

// An upstream may accept a write and ignore it, or store the value in a form of its own. So a write counts
// only once a read shows it, and one that does not show is repeated ever more slowly.

/** Time for an upstream whose reads lag behind its writes. */
const GRACE = 10_000;
const FIRST_BACK_OFF = 5 * 60_000;
const LAST_BACK_OFF = 60 * 60_000;

interface Judged {
  snapshot: Snapshot<unknown>;
  ruling: Ruling;
}

/** What was written and still differs. */
export interface Unheld {
  fields: Field[];
  verdict?: Verdict;
}

/** Looks at the outside again after the actions, and records the writes that it does not show. */
export async function readBack(pass: Pass, { snapshot, ruling }: Judged, acted: Acted): Promise<Unheld> {
  // The status of a first create brings another check at once. Claims and Leases follow up their own calls.
  const done = ruling.isFirstCreate ? [] : acted.done.filter(({ once, background }) => !once && !background);
  const written = toWrite(ruling).filter(fixedBy(done));
  const after = written.length > 0 ? await lookAgain(pass, snapshot) : undefined;
  if (!after) return { fields: [] };

  const paths = pathsOf(written);
  const differing = after.missing ? [MISSING] : differences(after.fields ?? []);
  const fields = differing.filter(({ path }) => paths.has(path));
  if (fields.length === 0) return { fields };

  const before = pass.memory.setback;
  const tries = (before?.tries ?? 0) + 1;
  const setback = {
    differences: [...new Set([...(before?.differences ?? []), ...fields.map(fingerprint)])],
    tries,
    notBefore: pass.now + gapAfter(tries, pass, snapshot),
  };
  for (const action of done) if (fields.some(fixedBy([action]))) retract(pass, action);
  await pass.store({ ...pass.memory, setback });
  return { fields, verdict: verdictOn(pass, fields, setback) };
}

/** Drops the actions that would only repeat such a write too soon. The setback ends with its differences. */
export function holdBack(
  pass: Pass,
  { snapshot, ruling }: Judged,
  decision: Decision<object>,
): { ruling: Ruling; setback?: Setback } {
  const { memory, controls, object, now } = snapshot;
  if (!memory.setback || !(decision.fields || decision.missing)) return { ruling, setback: memory.setback };
  const known = new Set(memory.setback.differences);
  const stuck = toWrite(ruling).filter((one) => known.has(fingerprint(one)));
  if (stuck.length === 0) return { ruling };

  const setback = { ...memory.setback, differences: stuck.map(fingerprint) };
  const asked = controls.reconcileRequestedAt;
  const isAsked = asked !== undefined && asked !== object.status?.lastHandledReconcileAt;
  if (now >= setback.notBefore || isAsked) return { ruling, setback };

  const others = toWrite(ruling).filter((one) => !known.has(fingerprint(one)));
  const actions = decision.missing
    ? []
    : ruling.actions.filter((action) => !action.fixes || others.some(fixedBy([action])));
  const objection = ruling.objection ?? verdictOn(pass, stuck, setback);
  return { ruling: { ...ruling, actions, objection }, setback };
}

/** Whether writes have had their time, and the difference has outlasted them. An edit is then drift too. */
export function outlastsWrites({ memory: { setback } }: Pass, one: Field): boolean {
  return setback !== undefined && setback.tries > 1 && setback.differences.includes(fingerprint(one));
}

function gapAfter(tries: number, { kind }: Pass, { controls }: Snapshot<unknown>): number {
  if (!kind.insistsOnWrites) return tries === 1 ? GRACE : backOff(tries - 1, FIRST_BACK_OFF, LAST_BACK_OFF);
  // Checks come up to a tenth early.
  const interval = 0.9 * controls.interval;
  return tries === 1 ? Math.min(GRACE, interval) : backOff(tries - 1, interval, 10 * interval);
}

/** Undefined if the outside cannot be read just now. Its word for the write then stands until the next check. */
async function lookAgain(pass: Pass, before: Snapshot<unknown>): Promise<Decision<object> | undefined> {
  const snapshot = { ...before, memory: pass.memory };
  try {
    return pass.kind.decide(snapshot, await pass.run(pass.kind.observe(snapshot)));
  } catch (error) {
    if (error instanceof Problem || error instanceof Postponed) return undefined;
    throw error;
  }
}

function toWrite({ drift, edits, held }: Ruling): Field[] {
  const left = pathsOf(held);
  return [...drift, ...edits].filter(({ path }) => !left.has(path));
}

function fingerprint({ path, desired, observed }: Field): string {
  return digest([path, digest(desired), digest(observed)]);
}

function verdictOn({ redact }: Pass, fields: readonly Field[], { tries }: Setback): Verdict {
  const what = fields.includes(MISSING) ? 'it is still missing' : describeFields(fields, redact);
  if (tries === 1) return waiting('Confirming', `A write was accepted, but does not show yet: ${what}`);
  return stalled('WriteHadNoEffect', `Writes are accepted, but have no effect: ${what}`);
}
