import { withoutSpentAdoption } from '../sdk/adoption.ts';
import { pathsOf, type Field } from '../sdk/fields.ts';
import { readMemory } from '../sdk/memory.ts';
import { annotation, type ObjectOptions } from '../sdk/object-options.ts';
import { appliedGeneration } from '../sdk/status.ts';
import type { Verdict } from '../sdk/verdict.ts';
import { act, type Acted } from './act.ts';
import { assess, type Assessment } from './assess.ts';
import type { BackgroundRuns } from './background.ts';
import { fixedBy, mentionIgnored } from './drift/policy.ts';
import { outlastsWrites, readBack, type Unheld } from './drift/read-back.ts';
import { interrupted, type Outcome } from './outcome.ts';
import type { Reconciliation } from './reconciliation.ts';
import { describeFields, type Comparison } from './status/conditions.ts';
import { emit } from './status/events.ts';

const NEWBORN_AGE = 5 * 60_000;

/** Brings the external resource in line with a live object. */
export async function sync(
  check: Reconciliation,
  background: BackgroundRuns,
  objectOptions: ObjectOptions,
): Promise<Outcome> {
  await dropSpentAdoption(check);
  const assessment = await assess(check, objectOptions);
  const { policy, memory, takesOver } = assessment;
  if (memory) await check.store(memory);

  const overwrites = policy.actions.length > 0 && !(policy.isFirstCreate && isNewborn(check));
  // A call from before this object's own create was recorded would take that for someone else's work.
  if (overwrites || takesOver) await check.confirmUnmoved();
  if (takesOver) {
    // At once: the memory is stored, so after a kill no later check would see a takeover.
    const message = `The ${takesOver} already exists, and this object now manages it`;
    await emit(check, { type: 'Normal', reason: 'TakenOver', message, dedupeKey: 'once' });
  }

  const acted = await act(check, background, policy.actions, policy.held);
  let { events } = acted;
  if (acted.postponed) return { postponed: acted.postponed, events };
  try {
    const unheld = await readBack(check, assessment, acted.done);
    events = events.filter(({ action }) => !action || !unheld.fields.some(fixedBy([action])));
    if (unheld.setback) await check.store({ ...check.memory, setback: unheld.setback });
    return conclude(check, assessment, { ...acted, events }, unheld);
  } catch (error) {
    return { ...interrupted(check, error), events };
  }
}

/** Before anything is stored under a copy's own uid, which would make the annotation its own. */
async function dropSpentAdoption(check: Reconciliation): Promise<void> {
  const annotations = withoutSpentAdoption(check.latest);
  if (!annotations) return;
  // A record that cannot be read is not rewritten.
  readMemory(check.latest);
  const spent = annotation(check.latest, 'adopt');
  await check.patchMetadata({ annotations });
  if (spent === undefined) return;
  const message = `This object is a copy or was restored, so hawser.dev/adopt=${spent}, which came with it, was removed. To adopt, set it again`;
  await emit(check, { type: 'Warning', reason: 'AdoptionSpent', message });
}

/**
 * The create for an object that has just been applied is the one write whose cost counts a thousand times
 * over, so it alone goes without a live read. At worst it makes an empty resource for an object that has gone.
 */
function isNewborn({ request: { object }, now }: Reconciliation): boolean {
  const age = now - Date.parse(object.metadata.creationTimestamp ?? '');
  return !object.status?.conditions && !(age > NEWBORN_AGE);
}

function conclude(check: Reconciliation, assessment: Assessment, acted: Acted, unheld: Unheld): Outcome {
  const { decision, policy, memory } = assessment;
  const hasFailed = acted.verdict?.state === 'failed' || acted.verdict?.state === 'stalled';
  const verdict =
    (hasFailed ? undefined : (policy.override ?? unheld.verdict)) ?? acted.verdict ?? decision.verdict;

  const standing = pathsOf([...policy.held, ...unheld.fields]);
  const isWritten = fixedBy(acted.done);
  const isFixed = (one: Field): boolean => isWritten(one) && !standing.has(one.path);
  const corrected = policy.drift.filter(isFixed);
  const message = decision.missing
    ? `The ${decision.missing} was missing and has been created again`
    : `Corrected ${describeFields(corrected, check.redact)}`;
  const comparison = remainingDrift(check, assessment, isFixed, verdict);
  return {
    verdict: mentionIgnored(verdict, policy),
    comparison: comparison && { ...comparison, hasCorrected: corrected.length > 0 },
    status: (decision.status ?? acted.status) && { ...decision.status, ...acted.status },
    conditions: decision.conditions,
    children: memory && decision.children,
    events:
      corrected.length > 0
        ? [...acted.events, { type: 'Normal', reason: 'DriftCorrected', message }]
        : acted.events,
  };
}

/** What still differs after the actions. Undefined when nothing was compared. */
function remainingDrift(
  check: Reconciliation,
  { snapshot, decision, policy }: Assessment,
  isFixed: (one: Field) => boolean,
  verdict: Verdict,
): Comparison | undefined {
  const { metadata, status = {} } = snapshot.object;
  const isReady = verdict.state === 'ready';
  if (policy.isFirstCreate)
    return isReady ? { drift: [], appliedGeneration: metadata.generation } : undefined;
  if (!decision.fields && !decision.missing) return undefined;

  const stuck = policy.edits.filter((one) => outlastsWrites(check.memory, one));
  const drift = [...new Set([...policy.drift, ...policy.unfixable, ...stuck])].filter((one) => !isFixed(one));
  const before = appliedGeneration(status, check.kind.predecessor);
  const isApplied = isReady || (policy.edits.length === 0 && (before !== undefined || drift.length === 0));
  return { drift, appliedGeneration: isApplied ? metadata.generation : before };
}
