import { adoptionOf, isUnadopted } from '../sdk/adoption.ts';
import { blocksNamespace, held, type Hold } from '../sdk/guards.ts';
import type { Decision, Snapshot } from '../sdk/kind.ts';
import { get } from '../sdk/kube/client.ts';
import { crdName, CRDS, nameOf, type KubeObject } from '../sdk/kube/objects.ts';
import { changeMemory, readMemory } from '../sdk/memory.ts';
import {
  deletionPolicyOf,
  isRetained,
  mayBePaused,
  mayBeRetained,
  readControls,
  type Controls,
} from '../sdk/object-options.ts';
import { orProblem, type Reads } from '../sdk/requests.ts';
import { hasExisted } from '../sdk/status.ts';
import { checkSpec } from '../sdk/validation.ts';
import { Problem, ready, waiting, type Verdict } from '../sdk/verdict.ts';
import { act } from './act.ts';
import { findRivals } from './drift/duplicates.ts';
import type { Outcome } from './outcome.ts';
import type { Pass } from './reconciliation.ts';
import { specProblem, takeSnapshot } from './snapshot.ts';
import { emit } from './status/events.ts';

const WAY_OUT = 'To let the object go and delete nothing, annotate it hawser.dev/deletion-policy=retain';

const NOTHING_TO_DO: Decision<object> = { verdict: ready() };

/** Settles an object that has a `deletionTimestamp`. */
export async function finalize(pass: Pass): Promise<Outcome> {
  const { kind } = pass;
  if (!isOursToFinalize(pass)) return { finalized: true };

  let outcome: Outcome;
  try {
    outcome = await carryOut(pass, kind.finalize ? await decideDeletion(pass) : NOTHING_TO_DO);
    if (
      outcome.verdict?.isHeld &&
      (await pass.run(blocksNamespace({ object: pass.latest, now: pass.now })))
    ) {
      outcome = await carryOut(
        pass,
        await retain(pass, 'its namespace is being deleted, and a guard has held for two minutes'),
      );
    }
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

/** Without a finalizer the object was handed back, or this call is older than the one that let it go. */
export function isOursToFinalize(pass: Pass): boolean {
  return pass.latest.metadata.finalizers?.includes(pass.call.finalizer) || oldFinalizers(pass).length > 0;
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
  if (isRetained(object, runtime.defaults)) return retain(pass, 'the deletion policy is retain');
  // Uninstalling an operator can delete its CRDs, and nobody means every queue and cluster by that.
  const crd = await pass.run(get(CRDS, undefined, crdName(kind.resource), { metadataOnly: true }));
  if (!crd || crd.metadata.deletionTimestamp) return retain(pass, 'its CRD is being deleted');

  pass.memory = readMemory(object);
  if (isUnadopted(pass.memory, adoptionOf(object))) return retain(pass, 'this object is a copy');
  const controls = readControls(object, kind, runtime.defaults);
  if (controls.paused)
    throw new Problem(waiting('Paused', 'The deletion waits while hawser.dev/paused is "true"'));

  const { spec, faults, wellTyped } = checkSpec(kind, object.spec);
  // Whatever an object that was never valid names, it belongs to someone else.
  if (faults.length > 0 && !mayHaveActed(pass)) return NOTHING_TO_DO;
  if (!wellTyped) throw specProblem(faults);

  const snapshot = takeSnapshot(pass, spec, controls);
  const decision = kind.finalize ? await pass.run(kind.finalize(snapshot)) : NOTHING_TO_DO;
  if (decision.merelyFound && controls.deletionPolicy === 'guarded') {
    return retain(pass, 'this object only found it, and the deletion policy is guarded');
  }
  if (decision.verdict.state === 'ready' && !decision.actions?.length) return decision;

  const rivals = await pass.run(findRivals(kind, snapshot));
  const successor = rivals.find(
    (one) => !one.metadata.deletionTimestamp || mayBeRetained(one, runtime.defaults),
  );
  if (successor) return retain(pass, `${nameOf(successor)} names the same thing`, successor);

  if (decision.verdict.state !== 'ready') return decision;
  return (await pass.run(holdOfTwins(pass, snapshot, rivals))) ?? decision;
}

/** Objects that name one thing and are deleted together wait for as long as any of them would. */
function* holdOfTwins(
  { kind, runtime }: Pass,
  snapshot: Snapshot<unknown>,
  twins: readonly KubeObject[],
): Reads<Hold | undefined> {
  function* verdictOf(object: Snapshot<unknown>['object']): Reads<Verdict | undefined> {
    const memory = readMemory(object);
    const controls = { ...snapshot.controls, deletionPolicy: deletionPolicyOf(object, runtime.defaults) };
    const existed = hasExisted(object.status ?? {}, memory);
    return (
      kind.finalize &&
      (yield* kind.finalize({ ...snapshot, object, children: [], controls, memory, existed })).verdict
    );
  }
  for (const twin of twins) {
    const alsoNamed = `${nameOf(twin)} names the same thing`;
    if (mayBePaused(twin)) return held(`${alsoNamed}, and is paused`, 'end that pause');
    const verdict = yield* orProblem(verdictOf(twin as Snapshot<unknown>['object']));
    if (!(verdict instanceof Problem) && verdict?.isHeld) {
      return held(`${alsoNamed}, and a guard holds its deletion`, 'do what its message says');
    }
  }
  return undefined;
}

/** Lets the object go, and leaves the thing. */
async function retain(pass: Pass, because: string, successor?: KubeObject): Promise<Decision<object>> {
  const { kind, runtime, latest: object } = pass;
  const { spec, faults, wellTyped } = checkSpec(kind, object.spec);
  if (!wellTyped && kind.retain) throw specProblem(faults);
  // Not read from the annotations, so that a misspelt one cannot close the way out.
  const controls: Controls = {
    driftPolicy: 'report',
    deletionPolicy: 'retain',
    ignoreDrift: [],
    paused: false,
    interval: runtime.defaults.interval,
  };
  const snapshot = takeSnapshot(pass, spec, controls);
  const decision = kind.retain ? await pass.run(kind.retain(snapshot, successor)) : NOTHING_TO_DO;
  const thing = wellTyped && snapshot.existed ? kind.describe?.(snapshot.object) : undefined;
  return { ...decision, leaves: thing && `The ${thing} is left as it is, since ${because}` };
}

async function carryOut(pass: Pass, decision: Decision<object>): Promise<Outcome> {
  const { actions = [], remember, conditions, children, leaves } = decision;
  if (remember) await pass.store(changeMemory(pass.memory, remember));
  // Letting an owner go is a deletion too: the garbage collector takes what `retain` would have kept.
  const releasesOwned = pass.kind.retain !== undefined && decision.verdict.state === 'ready';
  if (actions.length > 0 || children || releasesOwned) await pass.confirmUnmoved();
  const acted = await act(pass, actions, []);
  const status = (decision.status ?? acted.status) && { ...decision.status, ...acted.status };
  const verdicts = [acted.verdict ?? decision.verdict, decision.verdict];
  const verdict = verdicts.find(({ state }) => state !== 'ready') ?? verdicts[0];
  if (leaves && verdict?.state === 'ready') {
    await emit(pass, { type: 'Normal', reason: 'Retained', message: leaves }, 'once');
  }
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
