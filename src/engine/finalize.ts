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
  readObjectOptions,
  type ObjectOptions,
} from '../sdk/object-options.ts';
import { orProblem, type Reads } from '../sdk/requests.ts';
import { hasExisted } from '../sdk/status.ts';
import { checkSpec } from '../sdk/validation.ts';
import { Problem, ready, waiting, type Verdict } from '../sdk/verdict.ts';
import { act } from './act.ts';
import { findDuplicates } from './drift/duplicates.ts';
import type { Outcome } from './outcome.ts';
import type { Reconciliation } from './reconciliation.ts';
import { specProblem, takeSnapshot } from './snapshot.ts';
import { emit } from './status/events.ts';

const WAY_OUT = 'To let the object go and delete nothing, annotate it hawser.dev/deletion-policy=retain';

const NOTHING_TO_DO: Decision<object> = { verdict: ready() };

/** Settles an object that has a `deletionTimestamp`. */
export async function finalize(reconciliation: Reconciliation): Promise<Outcome> {
  const { kind } = reconciliation;
  if (!isOursToFinalize(reconciliation)) return { finalized: true };

  let outcome: Outcome;
  try {
    outcome = await carryOut(
      reconciliation,
      kind.finalize ? await decideDeletion(reconciliation) : NOTHING_TO_DO,
    );
    if (
      outcome.verdict?.isHeld &&
      (await reconciliation.run(blocksNamespace({ object: reconciliation.latest, now: reconciliation.now })))
    ) {
      outcome = await carryOut(
        reconciliation,
        await retain(reconciliation, 'its namespace is being deleted, and a guard has held for two minutes'),
      );
    }
  } catch (error) {
    outcome = { verdict: reconciliation.verdictFor(error) };
  }
  if (outcome.verdict && outcome.verdict.state !== 'ready') {
    return { ...outcome, verdict: withWayOut(reconciliation, outcome.verdict) };
  }
  await dropOldFinalizers(reconciliation);
  // Writing a status to an object that is about to go is worth it only if the kind has something to say.
  return { ...outcome, verdict: outcome.status && outcome.verdict, finalized: true };
}

/** Without a finalizer the object was handed back, or this call is older than the one that let it go. */
export function isOursToFinalize(reconciliation: Reconciliation): boolean {
  return (
    reconciliation.latest.metadata.finalizers?.includes(reconciliation.call.finalizer) ||
    oldFinalizers(reconciliation).length > 0
  );
}

/** Call it only once our own finalizer guards the object, or finalizing is done. */
export async function dropOldFinalizers(reconciliation: Reconciliation): Promise<void> {
  const old = oldFinalizers(reconciliation);
  if (old.length === 0) return;
  await reconciliation.patchMetadata({
    finalizers: reconciliation.latest.metadata.finalizers?.filter((name) => !old.includes(name)),
  });
}

/** What deleting the object takes. It only reads. */
export async function decideDeletion(reconciliation: Reconciliation): Promise<Decision<object>> {
  const { kind, runtime, latest: object } = reconciliation;
  if (isRetained(object, runtime.defaults)) return retain(reconciliation, 'the deletion policy is retain');
  // Uninstalling an operator can delete its CRDs, and nobody means every queue and cluster by that.
  const crd = await reconciliation.run(get(CRDS, undefined, crdName(kind.resource), { metadataOnly: true }));
  if (!crd || crd.metadata.deletionTimestamp) return retain(reconciliation, 'its CRD is being deleted');

  reconciliation.memory = readMemory(object, kind.facts);
  if (isUnadopted(reconciliation.memory, adoptionOf(object)))
    return retain(reconciliation, 'this object is a copy');
  const objectOptions = readObjectOptions(object, kind, runtime.defaults);
  if (objectOptions.paused)
    throw new Problem(waiting('Paused', 'The deletion waits while hawser.dev/paused is "true"'));

  const { spec, faults, wellTyped } = checkSpec(kind, object.spec);
  // Whatever an object that was never valid names, it belongs to someone else.
  if (faults.length > 0 && !mayHaveActed(reconciliation)) return NOTHING_TO_DO;
  if (!wellTyped) throw specProblem(faults);

  const snapshot = takeSnapshot(reconciliation, spec, objectOptions);
  const decision = kind.finalize ? await reconciliation.run(kind.finalize(snapshot)) : NOTHING_TO_DO;
  if (decision.merelyFound && objectOptions.deletionPolicy === 'guarded') {
    return retain(reconciliation, 'this object only found it, and the deletion policy is guarded');
  }
  if (decision.verdict.state === 'ready' && !decision.actions?.length) return decision;

  const duplicates = await reconciliation.run(findDuplicates(kind, snapshot));
  const successor = duplicates.find(
    (one) => !one.metadata.deletionTimestamp || mayBeRetained(one, runtime.defaults),
  );
  if (successor) return retain(reconciliation, `${nameOf(successor)} names the same thing`, successor);

  if (decision.verdict.state !== 'ready') return decision;
  return (await reconciliation.run(holdOfDuplicates(reconciliation, snapshot, duplicates))) ?? decision;
}

/** Objects that name one thing and are deleted together wait for as long as any of them would. */
function* holdOfDuplicates(
  { kind, runtime }: Reconciliation,
  snapshot: Snapshot<unknown>,
  duplicates: readonly KubeObject[],
): Reads<Hold | undefined> {
  function* verdictOf(object: Snapshot<unknown>['object']): Reads<Verdict | undefined> {
    const memory = readMemory(object, kind.facts);
    const objectOptions = {
      ...snapshot.objectOptions,
      deletionPolicy: deletionPolicyOf(object, runtime.defaults),
    };
    const existed = hasExisted(object.status ?? {}, memory);
    return (
      kind.finalize &&
      (yield* kind.finalize({ ...snapshot, object, children: [], objectOptions, memory, existed })).verdict
    );
  }
  for (const duplicate of duplicates) {
    const alsoNamed = `${nameOf(duplicate)} names the same thing`;
    if (mayBePaused(duplicate)) return held(`${alsoNamed}, and is paused`, 'end that pause');
    const verdict = yield* orProblem(verdictOf(duplicate as Snapshot<unknown>['object']));
    if (!(verdict instanceof Problem) && verdict?.isHeld) {
      return held(`${alsoNamed}, and a guard holds its deletion`, 'do what its message says');
    }
  }
  return undefined;
}

/** Lets the object go, and leaves the thing. */
async function retain(
  reconciliation: Reconciliation,
  because: string,
  successor?: KubeObject,
): Promise<Decision<object>> {
  const { kind, runtime, latest: object } = reconciliation;
  const { spec, faults, wellTyped } = checkSpec(kind, object.spec);
  if (!wellTyped && kind.retain) throw specProblem(faults);
  // Not read from the annotations, so that a misspelt one cannot close the way out.
  const objectOptions: ObjectOptions = {
    driftPolicy: 'report',
    deletionPolicy: 'retain',
    ignoreDrift: [],
    paused: false,
    interval: runtime.defaults.interval,
  };
  const snapshot = takeSnapshot(reconciliation, spec, objectOptions);
  const decision = kind.retain ? await reconciliation.run(kind.retain(snapshot, successor)) : NOTHING_TO_DO;
  const thing = wellTyped && snapshot.existed ? kind.describe?.(snapshot.object) : undefined;
  return { ...decision, leaves: thing && `The ${thing} is left as it is, since ${because}` };
}

async function carryOut(reconciliation: Reconciliation, decision: Decision<object>): Promise<Outcome> {
  const { actions = [], remember, conditions, children, leaves } = decision;
  if (remember) await reconciliation.store(changeMemory(reconciliation.memory, remember));
  // Letting an owner go is a deletion too: the garbage collector takes what `retain` would have kept.
  const releasesOwned = reconciliation.kind.retain !== undefined && decision.verdict.state === 'ready';
  if (actions.length > 0 || children || releasesOwned) await reconciliation.confirmUnmoved();
  const acted = await act(reconciliation, actions, []);
  const status = (decision.status ?? acted.status) && { ...decision.status, ...acted.status };
  const verdicts = [acted.verdict ?? decision.verdict, decision.verdict];
  const verdict = verdicts.find(({ state }) => state !== 'ready') ?? verdicts[0];
  if (leaves && verdict?.state === 'ready') {
    await emit(reconciliation, { type: 'Normal', reason: 'Retained', message: leaves }, 'once');
  }
  return { verdict, status, conditions, children };
}

function mayHaveActed({ latest: { status = {} }, memory }: Reconciliation): boolean {
  return hasExisted(status, memory) || Object.keys(memory.claims).length > 0;
}

function withWayOut({ latest, runtime }: Reconciliation, verdict: Verdict): Verdict {
  if (isRetained(latest, runtime.defaults) || verdict.message.includes('=retain')) return verdict;
  return { ...verdict, message: `${verdict.message.replace(/\.$/, '')}. ${WAY_OUT}` };
}

function oldFinalizers({ kind, latest }: Reconciliation): string[] {
  return (
    latest.metadata.finalizers?.filter((name) => kind.predecessor?.isFinalizer(name, kind.resource)) ?? []
  );
}
