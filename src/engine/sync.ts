import { isUnadopted, withoutSpentAdoption } from '../sdk/adoption.ts';
import { pathsOf, type Field } from '../sdk/fields.ts';
import type { Decision, Snapshot } from '../sdk/kind.ts';
import { annotateCommand, isOlder, nameOf } from '../sdk/kube/objects.ts';
import { changeMemory, readMemory, type Memory } from '../sdk/memory.ts';
import { annotation, type ObjectOptions } from '../sdk/object-options.ts';
import { appliedGeneration } from '../sdk/status.ts';
import { checkSpec } from '../sdk/validation.ts';
import { stalled, type Verdict } from '../sdk/verdict.ts';
import { act, type Acted } from './act.ts';
import { findDuplicates } from './drift/duplicates.ts';
import { applyDriftPolicy, fixedBy, mentionIgnored, type PolicyResult } from './drift/policy.ts';
import { holdBack, outlastsWrites, readBack } from './drift/read-back.ts';
import type { Outcome } from './outcome.ts';
import type { Reconciliation } from './reconciliation.ts';
import { specProblem, takeSnapshot } from './snapshot.ts';
import { describeFields, type Comparison } from './status/conditions.ts';
import { emit } from './status/events.ts';

const NEWBORN_AGE = 5 * 60_000;

interface Assessment {
  snapshot: Snapshot<unknown>;
  decision: Decision<object>;
  policyResult: PolicyResult;
  /** As it must be stored before the actions run. Absent when the object has no right to it. */
  memory?: Memory;
  /** Names the thing, if it was there before this object. */
  takesOver?: string;
}

/** Brings the outside in line with a live object. */
export async function sync(reconciliation: Reconciliation, objectOptions: ObjectOptions): Promise<Outcome> {
  await dropSpentAdoption(reconciliation);
  const assessment = await assess(reconciliation, objectOptions);
  const { decision, policyResult, memory, takesOver } = assessment;
  if (memory) await reconciliation.store(memory);
  const overwrites =
    policyResult.actions.length > 0 && !(policyResult.isFirstCreate && isNewborn(reconciliation));
  // A call from before this object's own create was recorded would take that for someone else's work.
  if (overwrites || takesOver) await reconciliation.confirmUnmoved();
  if (takesOver) {
    const message = `The ${takesOver} already exists, and this object now manages it`;
    await emit(reconciliation, { type: 'Normal', reason: 'TakenOver', message }, 'once');
  }
  const acted = await act(reconciliation, policyResult.actions, policyResult.held);
  const unheld = await readBack(reconciliation, assessment, acted);

  const failure = acted.verdict?.state === 'failed' || acted.verdict?.state === 'stalled';
  const verdict =
    (failure ? acted.verdict : (policyResult.override ?? unheld.verdict ?? acted.verdict)) ??
    decision.verdict;
  return {
    verdict: mentionIgnored(verdict, policyResult),
    comparison: remainingDrift(reconciliation, assessment, { ...acted, unheld: unheld.fields }, verdict),
    status: (decision.status ?? acted.status) && { ...decision.status, ...acted.status },
    conditions: decision.conditions,
    children: memory && decision.children,
  };
}

/** Before anything is stored under a copy's own uid, which would make the annotation its own. */
async function dropSpentAdoption(reconciliation: Reconciliation): Promise<void> {
  const annotations = withoutSpentAdoption(reconciliation.latest);
  if (!annotations) return;
  // A record that cannot be read is not rewritten.
  readMemory(reconciliation.latest);
  const spent = annotation(reconciliation.latest, 'adopt');
  await reconciliation.patchMetadata({ annotations });
  if (spent === undefined) return;
  const message = `This object is a copy or was restored, so hawser.dev/adopt=${spent}, which came with it, was removed. To adopt, set it again`;
  reconciliation.events.push({ type: 'Warning', reason: 'AdoptionSpent', message });
}

/** All that comes before the first write, which is as far as `plan` goes. */
export async function assess(
  reconciliation: Reconciliation,
  objectOptions: ObjectOptions,
  { dryRun = false } = {},
): Promise<Assessment> {
  const { kind } = reconciliation;
  const { spec, faults } = checkSpec(kind, reconciliation.latest.spec);
  if (faults.length > 0) throw specProblem(faults);
  reconciliation.memory = readMemory(reconciliation.latest, kind.facts);

  const snapshot = { ...takeSnapshot(reconciliation, spec, objectOptions), dryRun };
  const decision = await reconciliation.run(kind.decide(snapshot));
  const { policyResult, setback } = holdBack(
    reconciliation,
    { snapshot, policyResult: applyDriftPolicy(snapshot, decision) },
    decision,
  );
  const overruled = (override: Verdict): PolicyResult => ({
    ...policyResult,
    actions: [],
    awaiting: undefined,
    override,
  });

  if (isUnadopted(reconciliation.memory, objectOptions.adopt)) {
    return { snapshot, decision, policyResult: overruled(adoptionRequired(reconciliation)) };
  }
  const memory = changeMemory(reconciliation.memory, decision.remember ?? {});
  if (!decision.missing && policyResult.actions.some(({ fixes }) => fixes)) {
    const { object } = snapshot;
    // What has just been learnt, such as the id of a cluster, may be what tells a rival.
    const [elder] = await reconciliation.run(
      findDuplicates(
        kind,
        { ...snapshot, memory },
        (other) => !other.metadata.deletionTimestamp && isOlder(other, object),
      ),
    );
    if (elder) {
      const message = `${nameOf(elder)} names the same thing and is older, so only it may change it`;
      return { snapshot, decision, memory, policyResult: overruled(stalled('NamedTwice', message)) };
    }
  }
  const isAdoptedCopy = reconciliation.memory.inherited && reconciliation.memory.id !== undefined;
  const isTakeover =
    isAdoptedCopy || (decision.isTakeover ?? (isFirstSight(snapshot, decision) && !policyResult.override));
  const takesOver = isTakeover
    ? kind.describe?.({ ...snapshot.object, status: { ...snapshot.object.status, ...decision.status } })
    : undefined;
  return {
    snapshot,
    decision,
    policyResult,
    memory: { ...memory, ledger: policyResult.ledger, setback },
    takesOver,
  };
}

/** Whether the thing is there although nothing says that this object has seen it, or asked for it. */
function isFirstSight(
  { existed, memory }: Snapshot<unknown>,
  { fields, missing }: Decision<object>,
): boolean {
  const wasAskedFor = memory.ledger !== undefined || Object.keys(memory.claims).length > 0;
  return fields !== undefined && !missing && !existed && !wasAskedFor;
}

/**
 * The create for an object that has just been applied is the one write whose cost counts a thousand times
 * over, so it alone goes without a live read. At worst it makes an empty thing for an object that has gone.
 */
function isNewborn({ call: { object }, now }: Reconciliation): boolean {
  return (
    !object.status?.conditions && !(now - Date.parse(object.metadata.creationTimestamp ?? '') > NEWBORN_AGE)
  );
}

/** Announces what the actions changed, and returns what still differs. */
function remainingDrift(
  reconciliation: Reconciliation,
  assessment: Assessment,
  acted: Acted & { unheld: Field[] },
  verdict: Verdict,
): Comparison | undefined {
  const { snapshot, decision, policyResult } = assessment;
  const { metadata, status = {} } = snapshot.object;
  const isReady = verdict.state === 'ready';
  if (policyResult.isFirstCreate)
    return isReady ? { drift: [], appliedGeneration: metadata.generation } : undefined;
  if (!decision.fields && !decision.missing) return undefined;

  const standing = pathsOf([...policyResult.held, ...acted.unheld]);
  const isWritten = fixedBy(acted.done);
  const isFixed = (one: Field): boolean => isWritten(one) && !standing.has(one.path);

  const corrected = policyResult.drift.filter(isFixed);
  if (corrected.length > 0) {
    const message = decision.missing
      ? `The ${decision.missing} was missing and has been created again`
      : `Corrected ${describeFields(corrected, reconciliation.redact)}`;
    reconciliation.events.push({ type: 'Normal', reason: 'DriftCorrected', message });
    reconciliation.runtime.countDrift(reconciliation.kind, 'corrected');
  }

  const stuck = policyResult.edits.filter((one) => outlastsWrites(reconciliation, one));
  const drift = [...new Set([...policyResult.drift, ...policyResult.unfixable, ...stuck])].filter(
    (one) => !isFixed(one),
  );
  const before = appliedGeneration(status);
  const isApplied =
    isReady || (policyResult.edits.length === 0 && (before !== undefined || drift.length === 0));
  return { drift, appliedGeneration: isApplied ? metadata.generation : before };
}

function adoptionRequired({ kind, latest, memory: { id } }: Reconciliation): Verdict {
  return stalled(
    'AdoptionRequired',
    `This object is a copy or was restored, so it only observes ${id}. If no other object manages ` +
      `that, run: ${annotateCommand(kind.resource, latest, `hawser.dev/adopt=${id}`)}`,
  );
}
