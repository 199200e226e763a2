import { groupBy } from '../../data/lists.ts';
import type { Io } from '../../engine/io.ts';
import { retryPostponed, runScript } from '../../engine/run-script.ts';
import { list, selectableValue } from '../../sdk/kube/client.ts';
import { isOlder, nameOf, type AnyObject } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { checkSpec } from '../../sdk/validation.ts';
import { Problem, stalled } from '../../sdk/verdict.ts';
import { inParallel } from '../in-parallel.ts';
import { isStored, keyOf } from './applying.ts';
import type { PlannedObject } from './objects.ts';

/** Another object for the same resource. `planned` is absent for one that only the cluster has. */
interface Duplicate {
  object: AnyObject;
  planned?: PlannedObject;
}

/**
 * Each object was planned as if no other object acted first. This names the objects that stand for one resource,
 * and lets only the oldest write it, as the service will.
 */
export async function reconcileDuplicates(
  plans: readonly PlannedObject[],
  io: Io,
): Promise<{ plans: PlannedObject[]; notes: string[] }> {
  const notes = new Set<string>();
  const orNote = async <T>(kind: ServedKind, read: () => Promise<T[]>): Promise<T[]> => {
    try {
      return await retryPostponed(read, io);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      notes.add(
        `Could not look for other ${kind.resource.plural} that name the same external resources. ${error.message}`,
      );
      return [];
    }
  };

  const settled: PlannedObject[] = [];
  for (const [kind, ofKind] of groupBy(plans, (one) => one.kind)) {
    const mayMeetOthers = ofKind.some(
      ({ object, target }) => target && (kind.identity || target.owner) && !isStored(object),
    );
    const unplanned = mayMeetOthers ? await orNote(kind, () => othersInCluster(kind, ofKind, io)) : [];
    const fieldsOf = (object: AnyObject): string =>
      JSON.stringify(kind.identity?.fields.map((path) => selectableValue(object, path)) ?? []);
    const keyFor = ({ object, target }: PlannedObject): string =>
      target?.identity?.key ?? `${fieldsOf(object)} ${target?.missing ?? ''}`;
    const [inPlan, inCluster] = [groupBy(ofKind, keyFor), groupBy(unplanned, fieldsOf)];

    const judged = await inParallel(ofKind, async (one) => {
      const planned = (inPlan.get(keyFor(one)) ?? []).filter((other) => mayClash(one, other));
      const others = isStored(one.object) ? [] : (inCluster.get(fieldsOf(one.object)) ?? []);
      return yieldToElder(one, await orNote(kind, () => duplicatesAmong(one, planned, others)));
    });
    settled.push(...judged);
  }
  return { plans: settled, notes: [...notes] };
}

async function othersInCluster(
  kind: ServedKind,
  planned: readonly PlannedObject[],
  io: Io,
): Promise<AnyObject[]> {
  const known = new Set(planned.map(({ object }) => keyOf(object)));
  return (await runScript(list<AnyObject>(kind.resource), io))
    .filter((object) => !known.has(keyOf(object)) && !object.metadata.deletionTimestamp)
    .flatMap((object) => {
      const { spec, wellTyped } = checkSpec(kind, object.spec);
      return wellTyped ? { ...object, spec: spec as AnyObject['spec'] } : [];
    });
}

/** Comparing every pair would take quadratic time, so two objects are asked only if there is news of them. */
function mayClash(one: PlannedObject, other: PlannedObject): boolean {
  if (one === other || !isOlder(other.object, one.object)) return false;
  return other.steps.length > 0 || (isStored(other.object) && !isStored(one.object));
}

async function duplicatesAmong(
  { target }: PlannedObject,
  planned: readonly PlannedObject[],
  others: readonly AnyObject[],
): Promise<Duplicate[]> {
  if (!target) return [];
  const duplicates: Duplicate[] = [];
  for (const other of planned) {
    if (other.target && (target.identity || (await target.isNamedBy(other.target.holder))))
      duplicates.push({ object: other.object, planned: other });
  }
  for (const object of others) if (await target.isNamedBy(object)) duplicates.push({ object });
  return duplicates.sort((a, b) => (isOlder(a.object, b.object) ? -1 : 1));
}

function yieldToElder(one: PlannedObject, duplicates: readonly Duplicate[]): PlannedObject {
  if (duplicates.length === 0) return one;
  const named = { ...one, duplicates: duplicates.map(({ object }) => object) };
  const writer = duplicates.find(({ planned }) => planned?.steps.length)?.planned;
  const { target, verdict } = one;
  // Where the resource names its owner, the kind has settled who may write.
  if (!writer || !target || target.owner || verdict?.state === 'stalled') return named;

  const isAgreed = target.missing
    ? target.wish === writer.target?.wish && !target.identity?.isExclusive
    : !writer.changes.some(({ applied }) => applied);
  if (isAgreed) return target.missing ? { ...named, steps: [], changes: [], verdict: undefined } : named;
  const message = `${nameOf(writer.object)} names the same external resource and comes first, so only it may change it`;
  return {
    ...named,
    verdict: stalled('NamedTwice', message),
    steps: [],
    awaits: [],
    changes: target.missing ? [] : one.changes.map((change) => ({ ...change, applied: false })),
    takesOver: undefined,
  };
}
