import { adoptionOf, isUnadopted } from '../sdk/adoption.ts';
import { blocksNamespace, held, type Hold } from '../sdk/guards.ts';
import type { Decision, Snapshot } from '../sdk/kind.ts';
import { get } from '../sdk/kube/client.ts';
import { crdName, CRDS, nameOf, type KubeObject } from '../sdk/kube/objects.ts';
import { changeMemory, memoryOf, readMemory } from '../sdk/memory.ts';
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
import type { BackgroundRuns } from './background.ts';
import { findDuplicates } from './drift/duplicates.ts';
import { interrupted, type Outcome } from './outcome.ts';
import type { Reconciliation } from './reconciliation.ts';
import { specProblem, takeSnapshot } from './snapshot.ts';
import type { Notice } from './status/events.ts';

const WAY_OUT = 'To let the object go and delete nothing, annotate it hawser.dev/deletion-policy=retain';

const NOTHING_TO_DO: Decision<object> = { verdict: ready() };

export interface Deletion extends Decision<object> {
  /** Why the external resource is left, where the engine has decided that. */
  retainedSince?: string;
  /** The object that manages it from now on. */
  successor?: KubeObject;
}

/** Settles an object that has a `deletionTimestamp`. */
export async function finalize(check: Reconciliation, background: BackgroundRuns): Promise<Outcome> {
  if (!isOursToFinalize(check)) return { finalized: true };
  const first = await decideDeletion(check)
    .then((decision) => carryOut(check, background, decision))
    .catch((error: unknown) => interrupted(check, error));
  const outcome = first.verdict?.isHeld ? await outlastGuard(check, background, first) : first;
  const { verdict, status, postponed, events } = outcome;
  if (postponed) return outcome;
  if (verdict && verdict.state !== 'ready') return { ...outcome, verdict: withWayOut(check, verdict) };
  return dropOldFinalizers(check).then(
    // Writing a status to an object that is about to go is worth it only if the kind has something to say.
    () => ({ ...outcome, verdict: status && verdict, finalized: true }),
    (error: unknown) => ({ ...interrupted(check, error), events }),
  );
}

/** A guard never blocks a namespace: in time the object goes, and the resource is left. */
async function outlastGuard(
  check: Reconciliation,
  background: BackgroundRuns,
  held: Outcome,
): Promise<Outcome> {
  const { events = [] } = held;
  try {
    if (!(await check.run(blocksNamespace({ object: check.latest, now: check.now })))) return held;
    const decision = await retain(
      check,
      'its namespace is being deleted, and a guard has held for two minutes',
    );
    const outcome = await carryOut(check, background, decision);
    return { ...outcome, events: [...events, ...(outcome.events ?? [])] };
  } catch (error) {
    return { ...interrupted(check, error), events };
  }
}

/** Without a finalizer the object was handed back, or this call is older than the one that let it go. */
export function isOursToFinalize(check: Reconciliation): boolean {
  return (
    check.latest.metadata.finalizers?.includes(check.request.finalizer) || oldFinalizers(check).length > 0
  );
}

/** Call it only once our own finalizer guards the object, or finalizing is done. */
export async function dropOldFinalizers(check: Reconciliation): Promise<void> {
  const old = oldFinalizers(check);
  if (old.length === 0) return;
  await check.patchMetadata({
    finalizers: check.latest.metadata.finalizers?.filter((name) => !old.includes(name)),
  });
}

/** What deleting the object takes. It only reads. */
export async function decideDeletion(check: Reconciliation): Promise<Deletion> {
  const { kind, runtime, latest: object } = check;
  if (!kind.finalize) return NOTHING_TO_DO;
  if (isRetained(object, runtime.defaults)) return retain(check, 'the deletion policy is retain');
  // Uninstalling an operator can delete its CRDs, and nobody means every queue and cluster by that.
  const reuse = { shared: true, after: object.metadata.deletionTimestamp };
  const crd = await check.run(get(CRDS, undefined, crdName(kind.resource), { metadataOnly: true, ...reuse }));
  if (!crd || crd.metadata.deletionTimestamp) return retain(check, 'its CRD is being deleted');

  const { memory } = check;
  if (isUnadopted(memory, adoptionOf(object))) return retain(check, 'this object is a copy');
  const objectOptions = readObjectOptions(object, kind, runtime.defaults);
  if (objectOptions.paused)
    return { verdict: waiting('Paused', 'The deletion waits while hawser.dev/paused is "true"') };

  const { spec, faults, wellTyped } = checkSpec(kind, object.spec);
  const snapshot = takeSnapshot(check, spec, objectOptions, memory);
  // Whatever an object that was never valid names, it belongs to someone else.
  if (faults.length > 0 && !snapshot.existed && Object.keys(memory.claims).length === 0) return NOTHING_TO_DO;
  if (!wellTyped) throw specProblem(faults);

  const decision = await check.run(kind.finalize(snapshot));
  if (decision.merelyFound && objectOptions.deletionPolicy === 'guarded') {
    return retain(check, 'this object only found it, and the deletion policy is guarded');
  }
  if (decision.verdict.state === 'ready' && !decision.actions?.length) return decision;

  // A census may be seconds behind, which will not do where a deletion takes data along.
  const isAlone = check.hasNoDuplicate && objectOptions.deletionPolicy === 'guarded';
  const duplicates = isAlone ? [] : await check.run(findDuplicates(kind, snapshot));
  const successor = duplicates.find(
    (one) => !one.metadata.deletionTimestamp || mayBeRetained(one, runtime.defaults),
  );
  if (successor) return retain(check, `${nameOf(successor)} names the same external resource`, successor);

  if (decision.verdict.state !== 'ready') return decision;
  const hold = await check.run(holdOfDuplicates(check, snapshot, duplicates));
  return hold ? { ...hold, destroys: decision.destroys } : decision;
}

/** Objects that name one resource and are deleted together wait for as long as any of them would. */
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
    const existed = hasExisted(object.status ?? {}, memory, kind.predecessor);
    return (
      kind.finalize &&
      (yield* kind.finalize({ ...snapshot, object, children: [], objectOptions, memory, existed })).verdict
    );
  }
  for (const duplicate of duplicates) {
    const alsoNamed = `${nameOf(duplicate)} names the same external resource`;
    if (mayBePaused(duplicate)) return held(`${alsoNamed}, and is paused`, 'end that pause');
    const verdict = yield* orProblem(verdictOf(duplicate as Snapshot<unknown>['object']));
    if (!(verdict instanceof Problem) && verdict?.isHeld) {
      return held(`${alsoNamed}, and a guard holds its deletion`, 'do what its message says');
    }
  }
  return undefined;
}

/** Lets the object go, and leaves the external resource. */
async function retain(check: Reconciliation, because: string, successor?: KubeObject): Promise<Deletion> {
  const { kind, runtime, latest: object } = check;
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
  // Nor can a memory that is damaged.
  const snapshot = takeSnapshot(check, spec, objectOptions, memoryOf(object, kind.facts));
  const decision = kind.retain ? await check.run(kind.retain(snapshot, successor)) : NOTHING_TO_DO;
  const resource = wellTyped && snapshot.existed ? kind.describe?.(snapshot.object) : undefined;
  return {
    ...decision,
    retainedSince: because,
    successor,
    leaves: resource && `The ${resource} is left as it is, since ${because}`,
  };
}

async function carryOut(
  check: Reconciliation,
  background: BackgroundRuns,
  decision: Decision<object>,
): Promise<Outcome> {
  const { actions = [], remember, conditions, children, leaves } = decision;
  if (remember) await check.store(changeMemory(check.memory, remember));
  // Letting an owner go is a deletion too: the garbage collector takes what `retain` would have kept.
  const releasesOwned = check.kind.retain !== undefined && decision.verdict.state === 'ready';
  if (actions.length > 0 || children || releasesOwned) await check.confirmUnmoved();

  const acted = await act(check, background, actions);
  const events: Notice[] = [...acted.events];
  if (acted.postponed) return { postponed: acted.postponed, events };
  const status = (decision.status ?? acted.status) && { ...decision.status, ...acted.status };
  const verdicts = [acted.verdict ?? decision.verdict, decision.verdict];
  const verdict = verdicts.find(({ state }) => state !== 'ready') ?? verdicts[0];
  if (leaves && verdict?.state === 'ready')
    events.push({ type: 'Normal', reason: 'Retained', message: leaves, dedupeKey: 'once' });
  return { verdict, status, conditions, children, events };
}

function withWayOut({ latest, runtime }: Reconciliation, verdict: Verdict): Verdict {
  if (verdict.isHeld || verdict.namesWayOut || isRetained(latest, runtime.defaults)) return verdict;
  return { ...verdict, message: `${verdict.message.replace(/\.$/, '')}. ${WAY_OUT}` };
}

function oldFinalizers({ kind, latest }: Reconciliation): string[] {
  return (
    latest.metadata.finalizers?.filter((name) => kind.predecessor?.isFinalizer(name, kind.resource)) ?? []
  );
}
