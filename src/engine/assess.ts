import { isUnadopted } from '../sdk/adoption.ts';
import type { Decision, Snapshot } from '../sdk/kind.ts';
import { annotateCommand, isOlder, nameOf, type KubeObject } from '../sdk/kube/objects.ts';
import { changeMemory, type Memory } from '../sdk/memory.ts';
import type { ObjectOptions } from '../sdk/object-options.ts';
import { checkSpec } from '../sdk/validation.ts';
import { stalled, type Verdict } from '../sdk/verdict.ts';
import { findDuplicates } from './drift/duplicates.ts';
import { applyDriftPolicy, type PolicyResult } from './drift/policy.ts';
import { holdBack } from './drift/read-back.ts';
import type { Reconciliation } from './reconciliation.ts';
import { specProblem, takeSnapshot } from './snapshot.ts';

export interface Assessment {
  snapshot: Snapshot<unknown>;
  decision: Decision<object>;
  policy: PolicyResult;
  /** As it must be stored before the actions run. Absent when the object has no right to it. */
  memory?: Memory;
  /** Names the external resource, if it was there before this object. */
  takesOver?: string;
}

/** All that comes before the first write for a live object, which is as far as `plan` goes. */
export async function assess(check: Reconciliation, objectOptions: ObjectOptions): Promise<Assessment> {
  const { kind } = check;
  const { spec, faults } = checkSpec(kind, check.latest.spec);
  if (faults.length > 0) throw specProblem(faults);

  const snapshot = takeSnapshot(check, spec, objectOptions, check.memory);
  const { object, memory: stored } = snapshot;
  const decision = await check.run(kind.decide(snapshot));
  const { policy, setback } = holdBack(
    snapshot,
    decision,
    applyDriftPolicy(kind, snapshot, decision),
    check.redact,
  );
  const overruled = (override: Verdict): Assessment => ({
    snapshot,
    decision,
    policy: { ...policy, actions: [], awaiting: undefined, override },
  });

  if (isUnadopted(stored, objectOptions.adopt)) {
    const command = annotateCommand(kind.resource, object, `hawser.dev/adopt=${stored.id}`);
    const message = `This object is a copy or was restored, so it only observes ${stored.id}. If no other object manages that, run: ${command}`;
    return overruled(stalled('AdoptionRequired', message));
  }

  const memory = changeMemory(stored, decision.remember ?? {});
  if (!decision.missing && policy.actions.some(({ fixes }) => fixes)) {
    const isElder = (other: KubeObject): boolean =>
      !other.metadata.deletionTimestamp && isOlder(other, object);
    // What has just been learnt, such as the id of a cluster, may be what tells a duplicate.
    const [elder] = await check.run(findDuplicates(kind, { ...snapshot, memory }, isElder));
    if (elder) {
      const message = `${nameOf(elder)} names the same external resource and is older, so only it may change it. Delete either object; the resource stays`;
      return { ...overruled(stalled('NamedTwice', message)), memory };
    }
  }

  const isAdoptedCopy = stored.inherited && stored.id !== undefined;
  const isTakeover =
    isAdoptedCopy || (decision.isTakeover ?? (isFirstSight(snapshot, decision) && !policy.override));
  const takesOver = isTakeover
    ? kind.describe?.({ ...object, status: { ...object.status, ...decision.status } })
    : undefined;
  return { snapshot, decision, policy, memory: { ...memory, ledger: policy.ledger, setback }, takesOver };
}

/** Whether the resource is there although nothing says that this object has seen it, or asked for it. */
function isFirstSight(
  { existed, memory }: Snapshot<unknown>,
  { fields, missing }: Decision<object>,
): boolean {
  const wasAskedFor = memory.ledger !== undefined || Object.keys(memory.claims).length > 0;
  return fields !== undefined && !missing && !existed && !wasAskedFor;
}
