import { act } from './act.ts';
import { annotation, isRetained, mayBeRetained, readControls } from './controls.ts';
import type { Controls } from './controls.ts';
import type { Decision } from './kind.ts';
import { get } from './kube.ts';
import { changeMemory, readMemory } from './memory.ts';
import { crdName, CRDS, nameOf } from './objects.ts';
import type { Outcome } from './outcome.ts';
import type { Pass } from './pass.ts';
import { findRival } from './rivals.ts';
import { hasExisted, specProblem, isUnadopted, takeSnapshot } from './snapshot.ts';
import { checkSpec } from './validation.ts';
import { Problem, ready, waiting } from './verdict.ts';
import type { Verdict } from './verdict.ts';

const WAY_OUT = 'To let the object go and delete nothing, annotate it hawser.dev/deletion-policy=retain';

const NOTHING_TO_DO: Decision<object> = { verdict: ready() };

/** Settles an object that has a `deletionTimestamp`. */
export async function finalize(pass: Pass): Promise<Outcome> {
  const { kind, call } = pass;
  const ours = pass.latest.metadata.finalizers?.includes(call.finalizer) ?? false;
  // Without a finalizer the object was handed back, or this call is older than the one that let it go.
  if (!ours && oldFinalizers(pass).length === 0) return { finalized: true };

  let outcome: Outcome;
  try {
    outcome = await carryOut(pass, kind.finalize ? await decideDeletion(pass) : NOTHING_TO_DO);
  } catch (error) {
    outcome = { verdict: pass.verdictFor(error) };
  }
  if (outcome.verdict && outcome.verdict.state !== 'ready') {
    return { ...outcome, verdict: withWayOut(pass, outcome.verdict) };
  }
  await dropOldFinalizers(pass);
  // Writing a status to an object that is about to go is worth it only if the kind has something to say.
  return { ...outcome, verdict: outcome.status && outcome.verdict, finalized: true };
}

/** Call it only once our own finalizer guards the object, or finalizing is done. */
export async function dropOldFinalizers(pass: Pass): Promise<void> {
  const old = oldFinalizers(pass);
  if (old.length === 0) return;
  await pass.patchMetadata({
    finalizers: pass.latest.metadata.finalizers?.filter((name) => !old.includes(name)),
  });
}

/** What deleting the object takes. It only reads. */
export async function decideDeletion(pass: Pass): Promise<Decision<object>> {
  const { kind, runtime, latest: object } = pass;
  if (isRetained(object, runtime.defaults)) return retain(pass);
  // Uninstalling an operator can delete its CRDs, and nobody means every queue and cluster by that.
  const crd = await pass.run(get(CRDS, undefined, crdName(kind.resource), { metadataOnly: true }));
  if (!crd || crd.metadata.deletionTimestamp) return retain(pass, 'its CRD is being deleted');

  pass.memory = readMemory(object);
  if (isUnadopted(pass.memory, annotation(object, 'adopt'))) return retain(pass, 'it is a copy');
  const controls = readControls(object, kind, runtime.defaults);
  if (controls.paused)
    throw new Problem(waiting('Paused', 'The deletion waits while hawser.dev/paused is "true"'));

  const { spec, faults, wellTyped } = checkSpec(kind, object.spec);
  // Whatever an object that was never valid names, it belongs to someone else.
  if (faults.length > 0 && !mayHaveActed(pass)) return NOTHING_TO_DO;
  if (!wellTyped) throw specProblem(faults);

  const snapshot = takeSnapshot(pass, spec, controls);
  const decision = kind.finalize ? await pass.run(kind.finalize(snapshot)) : NOTHING_TO_DO;
  if (decision.verdict.state === 'ready' && !decision.actions?.length) return decision;
  const rival = await pass.run(
    findRival(
      kind,
      snapshot,
      (other) => !other.metadata.deletionTimestamp || mayBeRetained(other, runtime.defaults),
    ),
  );
  return rival ? retain(pass, `${nameOf(rival)} names the same thing`) : decision;
}

async function retain(pass: Pass, because?: string): Promise<Decision<object>> {
  const { kind, runtime, latest: object } = pass;
  if (because) pass.log('warn', `Deleting nothing outside, since ${because}`);
  if (!kind.retain) return NOTHING_TO_DO;
  const { spec, faults, wellTyped } = checkSpec(kind, object.spec);
  if (!wellTyped) throw specProblem(faults);
  // Not read from the annotations, so that a misspelt one cannot close the way out.
  const controls: Controls = {
    driftPolicy: 'report',
    deletionPolicy: 'retain',
    paused: false,
    interval: runtime.defaults.interval,
  };
  return pass.run(kind.retain(takeSnapshot(pass, spec, controls)));
}

async function carryOut(pass: Pass, decision: Decision<object>): Promise<Outcome> {
  const { actions = [], remember, conditions, children } = decision;
  if (remember) await pass.store(changeMemory(pass.memory, remember));
  // Letting an owner go is a deletion too: the garbage collector takes what `retain` would have kept.
  const releasesOwned = pass.kind.retain !== undefined && decision.verdict.state === 'ready';
  if (actions.length > 0 || children || releasesOwned) await pass.confirmUnmoved();
  const acted = await act(pass, actions, []);
  const status = (decision.status ?? acted.status) && { ...decision.status, ...acted.status };
  const verdicts = [acted.verdict ?? decision.verdict, decision.verdict];
  const verdict = verdicts.find(({ state }) => state !== 'ready') ?? verdicts[0];
  return { verdict, status, conditions, children };
}

function mayHaveActed({ latest: { status = {} }, memory }: Pass): boolean {
  return hasExisted(status, memory) || Object.keys(memory.claims).length > 0;
}

function withWayOut({ latest, runtime }: Pass, verdict: Verdict): Verdict {
  if (isRetained(latest, runtime.defaults) || verdict.message.includes('=retain')) return verdict;
  return { ...verdict, message: `${verdict.message.replace(/\.$/, '')}. ${WAY_OUT}` };
}

function oldFinalizers({ kind, latest }: Pass): string[] {
  return latest.metadata.finalizers?.filter((name) => kind.isOldFinalizer?.(name)) ?? [];
}
