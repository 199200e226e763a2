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

/** Another object for the same thing. `planned` is absent for one that only the cluster has. */
interface Twin {
  object: AnyObject;
  planned?: PlannedObject;
}

/**
 * Each forecast was made as if no other object acted first. This names the objects that stand for one thing,
 * and lets only the oldest write it, as the service will.
 */
export async function reconcileDuplicates(
  forecasts: readonly PlannedObject[],
  io: Io,
): Promise<{ forecasts: PlannedObject[]; notes: string[] }> {
  const notes = new Set<string>();
  const orNote = async <T>(kind: ServedKind, read: () => Promise<T[]>): Promise<T[]> => {
    try {
      return await retryPostponed(read, io);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      notes.add(
        `Could not look for other ${kind.resource.plural} that name the same things. ${error.message}`,
      );
      return [];
    }
  };

  const settled: PlannedObject[] = [];
  for (const [kind, ofKind] of groupBy(forecasts, (one) => one.kind)) {
    const mayMeetOthers = ofKind.some(
      ({ object, thing }) => thing && (kind.identity || thing.owner) && !isStored(object),
    );
    const unplanned = mayMeetOthers ? await orNote(kind, () => othersInCluster(kind, ofKind, io)) : [];
    const fieldsOf = (object: AnyObject): string =>
      JSON.stringify(kind.identity?.fields.map((path) => selectableValue(object, path)) ?? []);
    const keyFor = ({ object, thing }: PlannedObject): string =>
      thing?.identity?.key ?? `${fieldsOf(object)} ${thing?.missing ?? ''}`;
    const [inPlan, inCluster] = [groupBy(ofKind, keyFor), groupBy(unplanned, fieldsOf)];

    const withTwins = await inParallel(ofKind, async (one) => {
      const planned = (inPlan.get(keyFor(one)) ?? []).filter((other) => mayClash(one, other));
      const others = isStored(one.object) ? [] : (inCluster.get(fieldsOf(one.object)) ?? []);
      return yieldToElder(one, await orNote(kind, () => twinsAmong(one, planned, others)));
    });
    settled.push(...withTwins);
  }
  return { forecasts: settled, notes: [...notes] };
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

async function twinsAmong(
  { thing }: PlannedObject,
  planned: readonly PlannedObject[],
  others: readonly AnyObject[],
): Promise<Twin[]> {
  if (!thing) return [];
  const twins: Twin[] = [];
  for (const other of planned) {
    if (other.thing && (thing.identity || (await thing.isNamedBy(other.thing.holder))))
      twins.push({ object: other.object, planned: other });
  }
  for (const object of others) if (await thing.isNamedBy(object)) twins.push({ object });
  return twins.sort((a, b) => (isOlder(a.object, b.object) ? -1 : 1));
}

function yieldToElder(one: PlannedObject, twins: readonly Twin[]): PlannedObject {
  if (twins.length === 0) return one;
  const named = { ...one, twins: twins.map(({ object }) => object) };
  const writer = twins.find(({ planned }) => planned?.steps.length)?.planned;
  const { thing, verdict } = one;
  // Where the thing names its owner, the kind has settled who may write.
  if (!writer || !thing || thing.owner || verdict?.state === 'stalled') return named;

  const isAgreed = thing.missing
    ? thing.wish === writer.thing?.wish && !thing.identity?.isExclusive
    : !writer.changes.some(({ applied }) => applied);
  if (isAgreed) return thing.missing ? { ...named, steps: [], changes: [], verdict: undefined } : named;
  const message = `${nameOf(writer.object)} names the same thing and comes first, so only it may change it`;
  return {
    ...named,
    verdict: stalled('NamedTwice', message),
    steps: [],
    awaits: [],
    changes: thing.missing ? [] : one.changes.map((change) => ({ ...change, applied: false })),
    takesOver: undefined,
  };
}

function groupBy<T, Key>(items: readonly T[], key: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const group = groups.get(key(item));
    if (group) group.push(item);
    else groups.set(key(item), [item]);
  }
  return groups;
}
