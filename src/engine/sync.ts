import { isUnadopted, withoutSpentAdoption } from '../sdk/adoption.ts';
import { pathsOf, type Field } from '../sdk/fields.ts';
import type { Decision, Snapshot } from '../sdk/kind.ts';
import { annotateCommand, isOlder, nameOf } from '../sdk/kube/objects.ts';
import { changeMemory, readMemory, type Memory } from '../sdk/memory.ts';
import { annotation, type Controls } from '../sdk/object-options.ts';
import { appliedGeneration } from '../sdk/status.ts';
import { checkSpec } from '../sdk/validation.ts';
import { stalled, type Verdict } from '../sdk/verdict.ts';
import { act, type Acted } from './act.ts';
import { findRivals } from './drift/duplicates.ts';
import { fixedBy, mentionIgnored, rule, type Ruling } from './drift/policy.ts';
import { holdBack, outlastsWrites, readBack } from './drift/read-back.ts';
import type { Outcome } from './outcome.ts';
import type { Pass } from './reconciliation.ts';
import { specProblem, takeSnapshot } from './snapshot.ts';
import { describeFields, type Comparison } from './status/conditions.ts';
import { emit } from './status/events.ts';

const NEWBORN_AGE = 5 * 60_000;

interface Assessment {
  snapshot: Snapshot<unknown>;
  decision: Decision<object>;
  ruling: Ruling;
  /** As it must be stored before the actions run. Absent when the object has no right to it. */
  memory?: Memory;
  /** Names the thing, if it was there before this object. */
  takesOver?: string;
}

/** Brings the outside in line with a live object. */
export async function sync(pass: Pass, controls: Controls): Promise<Outcome> {
  await dropSpentAdoption(pass);
  const assessment = await assess(pass, controls);
  const { decision, ruling, memory, takesOver } = assessment;
  if (memory) await pass.store(memory);
  const overwrites = ruling.actions.length > 0 && !(ruling.isFirstCreate && isNewborn(pass));
  // A call from before this object's own create was recorded would take that for someone else's work.
  if (overwrites || takesOver) await pass.confirmUnmoved();
  if (takesOver) {
    const message = `The ${takesOver} already exists, and this object now manages it`;
    await emit(pass, { type: 'Normal', reason: 'TakenOver', message }, 'once');
  }
  const acted = await act(pass, ruling.actions, ruling.held);
  const unheld = await readBack(pass, assessment, acted);

  const failure = acted.verdict?.state === 'failed' || acted.verdict?.state === 'stalled';
  const verdict =
    (failure ? acted.verdict : (ruling.objection ?? unheld.verdict ?? acted.verdict)) ?? decision.verdict;
  return {
    verdict: mentionIgnored(verdict, ruling),
    comparison: account(pass, assessment, { ...acted, unheld: unheld.fields }, verdict),
    status: (decision.status ?? acted.status) && { ...decision.status, ...acted.status },
    conditions: decision.conditions,
    children: memory && decision.children,
  };
}

/** Before anything is stored under a copy's own uid, which would make the annotation its own. */
async function dropSpentAdoption(pass: Pass): Promise<void> {
  const annotations = withoutSpentAdoption(pass.latest);
  if (!annotations) return;
  // A record that cannot be read is not rewritten.
  readMemory(pass.latest);
  const spent = annotation(pass.latest, 'adopt');
  await pass.patchMetadata({ annotations });
  if (spent === undefined) return;
  const message = `This object is a copy or was restored, so hawser.dev/adopt=${spent}, which came with it, was removed. To adopt, set it again`;
  pass.events.push({ type: 'Warning', reason: 'AdoptionSpent', message });
}

/** All that comes before the first write, which is as far as `plan` goes. */
export async function assess(
  pass: Pass,
  controls: Controls,
  { isForecast = false } = {},
): Promise<Assessment> {
  const { kind } = pass;
  const { spec, faults } = checkSpec(kind, pass.latest.spec);
  if (faults.length > 0) throw specProblem(faults);
  pass.memory = readMemory(pass.latest);

  const snapshot = { ...takeSnapshot(pass, spec, controls), isForecast };
  const decision = kind.decide(snapshot, await pass.run(kind.observe(snapshot)));
  const { ruling, setback } = holdBack(pass, { snapshot, ruling: rule(snapshot, decision) }, decision);
  const overruled = (objection: Verdict): Ruling => ({
    ...ruling,
    actions: [],
    awaiting: undefined,
    objection,
  });

  if (isUnadopted(pass.memory, controls.adopt)) {
    return { snapshot, decision, ruling: overruled(adoptionRequired(pass)) };
  }
  const memory = changeMemory(pass.memory, decision.remember ?? {});
  if (!decision.missing && ruling.actions.some(({ fixes }) => fixes)) {
    const { object } = snapshot;
    // What has just been learnt, such as the id of a cluster, may be what tells a rival.
    const [elder] = await pass.run(
      findRivals(
        kind,
        { ...snapshot, memory },
        (other) => !other.metadata.deletionTimestamp && isOlder(other, object),
      ),
    );
    if (elder) {
      const message = `${nameOf(elder)} names the same thing and is older, so only it may change it`;
      return { snapshot, decision, memory, ruling: overruled(stalled('NamedTwice', message)) };
    }
  }
  const isAdoptedCopy = pass.memory.inherited && pass.memory.id !== undefined;
  const isTakeover =
    isAdoptedCopy || (decision.isTakeover ?? (isFirstSight(snapshot, decision) && !ruling.objection));
  const takesOver = isTakeover
    ? kind.describe?.({ ...snapshot.object, status: { ...snapshot.object.status, ...decision.status } })
    : undefined;
  return { snapshot, decision, ruling, memory: { ...memory, ledger: ruling.ledger, setback }, takesOver };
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
function isNewborn({ call: { object }, now }: Pass): boolean {
  return (
    !object.status?.conditions && !(now - Date.parse(object.metadata.creationTimestamp ?? '') > NEWBORN_AGE)
  );
}

/** Announces what the actions changed, and returns what still differs. */
function account(
  pass: Pass,
  assessment: Assessment,
  acted: Acted & { unheld: Field[] },
  verdict: Verdict,
): Comparison | undefined {
  const { snapshot, decision, ruling } = assessment;
  const { metadata, status = {} } = snapshot.object;
  const isReady = verdict.state === 'ready';
  if (ruling.isFirstCreate)
    return isReady ? { drift: [], appliedGeneration: metadata.generation } : undefined;
  if (!decision.fields && !decision.missing) return undefined;

  const standing = pathsOf([...ruling.held, ...acted.unheld]);
  const isWritten = fixedBy(acted.done);
  const isFixed = (one: Field): boolean => isWritten(one) && !standing.has(one.path);

  const corrected = ruling.drift.filter(isFixed);
  if (corrected.length > 0) {
    const message = decision.missing
      ? `The ${decision.missing} was missing and has been created again`
      : `Corrected ${describeFields(corrected, pass.redact)}`;
    pass.events.push({ type: 'Normal', reason: 'DriftCorrected', message });
    pass.runtime.countDrift(pass.kind, 'corrected');
  }

  const stuck = ruling.edits.filter((one) => outlastsWrites(pass, one));
  const drift = [...new Set([...ruling.drift, ...ruling.unfixable, ...stuck])].filter((one) => !isFixed(one));
  const before = appliedGeneration(status);
  const isApplied = isReady || (ruling.edits.length === 0 && (before !== undefined || drift.length === 0));
  return { drift, appliedGeneration: isApplied ? metadata.generation : before };
}

function adoptionRequired({ kind, latest, memory: { id } }: Pass): Verdict {
  return stalled(
    'AdoptionRequired',
    `This object is a copy or was restored, so it only observes ${id}. If no other object manages ` +
      `that, run: ${annotateCommand(kind.resource, latest, `hawser.dev/adopt=${id}`)}`,
  );
}
