import { controllerName, controllerType, finalizerOf } from '../../engine/controller.ts';
import type { Runtime } from '../../engine/io.ts';
import { planObject, type ObjectPlan } from '../../engine/plan.ts';
import { Reconciliation } from '../../engine/reconciliation.ts';
import { retryPostponed, runScript } from '../../engine/run-script.ts';
import { isA, type KubeObject } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { Problem, type Verdict } from '../../sdk/verdict.ts';
import { inParallel } from '../in-parallel.ts';
import { keyOf } from './applying.ts';
import { refusalOf, servedChildren, hookInputsOf, type Subject, type HookInputs } from './subjects.ts';

export type PlannedObject = Subject &
  ObjectPlan & {
    hookInputs?: HookInputs;
    /** Other objects that name the same resource, oldest first. */
    duplicates?: KubeObject[];
    /** The change deletes it: it has left the files, or goes with another object that has. */
    isRemoved?: boolean;
  };

/**
 * Plans a set of objects one kind after another, so that each sees what the earlier ones bring about:
 * a parent's children, or the name that a User will announce.
 */
export async function planObjects(
  kinds: readonly ServedKind[],
  given: readonly Subject[],
  runtime: Runtime,
  onProgress?: Progress,
): Promise<PlannedObject[]> {
  const subjects = new Map(given.map((subject) => [keyOf(subject.object), subject]));
  const results = new Map<string, PlannedObject>();
  const withPlannedStatus = (object: KubeObject): KubeObject => {
    const status = results.get(keyOf(object))?.status;
    return status ? { ...object, status: { ...(object.status as object), ...status } } : object;
  };
  let done = 0;

  for (const kind of parentsFirst(kinds)) {
    const batch = [...subjects.values()].filter((subject) => subject.kind === kind);
    const planned = await inParallel(batch, async (subject) => {
      const result = await planOne(subject, runtime, { asPlanned: withPlannedStatus });
      onProgress?.(++done, subjects.size);
      return result;
    });
    for (const result of planned) {
      results.set(keyOf(result.object), result);
      for (const child of result.hookInputs
        ? servedChildren(kinds, result.children ?? [], result.hookInputs)
        : []) {
        const key = keyOf(child.object);
        subjects.set(key, { ...child, origin: subjects.get(key)?.origin ?? result.origin });
      }
    }
  }
  return [...results.values()];
}

export function parentsFirst(kinds: readonly ServedKind[]): ServedKind[] {
  const isParent = ({ children = [] }: ServedKind): boolean =>
    children.some((child) => kinds.some(({ resource }) => isA(child.resource, resource)));
  return [...kinds.filter(isParent), ...kinds.filter((one) => !isParent(one))];
}

/** What the plan's earlier steps bring about. */
interface Earlier {
  asPlanned?(this: void, object: KubeObject): KubeObject;
  deleted?: readonly KubeObject[];
}

export async function planOne(
  subject: Subject,
  runtime: Runtime,
  { asPlanned = (object) => object, deleted }: Earlier = {},
): Promise<PlannedObject> {
  const refusal = refusalOf(subject);
  if (refusal) return withoutSteps(subject, 'present', refusal);
  try {
    const { kind, object } = subject;
    const hookInputs = await runScript(hookInputsOf(subject), runtime.io);
    const request = {
      ...hookInputs,
      object,
      related: hookInputs.related.map(asPlanned),
      finalizer: finalizerOn(subject),
      finalizing: false,
      dryRun: true,
      deleted,
    };
    return {
      ...subject,
      hookInputs,
      ...(await retryPostponed(
        () => planObject(new Reconciliation(kind, request, runtime, { perRequestDeadline: true })),
        runtime.io,
      )),
    };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return withoutSteps(subject, 'unknown', error.verdict);
  }
}

export function withoutSteps(subject: Subject, state: ObjectPlan['state'], verdict?: Verdict): PlannedObject {
  return { ...subject, state, verdict, changes: [], steps: [], awaits: [] };
}

/** A shard's has the shard's name at its end. */
export function finalizerOn({ kind, object }: Subject): string {
  const usual = finalizerOf(controllerType(kind), controllerName(kind));
  return object.metadata.finalizers?.find((name) => name.startsWith(`${usual}-`)) ?? usual;
}

export type Progress = (done: number, total: number) => void;
