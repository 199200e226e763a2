import { unlessEmpty } from '../../data/lists.ts';
import type { Change, ObjectPlan } from '../../engine/plan.ts';
import type { Loss } from '../../sdk/kind.ts';
import type { KubeObject } from '../../sdk/kube/objects.ts';
import type { Defaults } from '../../sdk/object-options.ts';
import { waiting } from '../../sdk/verdict.ts';
import { isStored } from './applying.ts';
import type { PlannedObject } from './objects.ts';
import { weakeningsOf } from './subjects.ts';

/**
 * - `drift`: it differs, and the drift policy leaves it so.
 * - `blocked`: it is not in sync, and nothing would be done until something else changes.
 * - `unknown`: the upstream could not be read.
 */
export const PLAN_ACTIONS = [
  'create',
  'update',
  'delete',
  'drift',
  'blocked',
  'unknown',
  'skipped',
  'none',
] as const;
export type PlanAction = (typeof PLAN_ACTIONS)[number];

export interface PlanEntry {
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  /** `file:line`, for an object from a file. */
  origin?: string;
  action: PlanAction;
  steps: string[];
  changes: Change[];
  reason?: string;
  message?: string;
  /** Names the resource, if it exists already and this object is new. */
  takesOver?: string;
  /** What is worth knowing and is no difference. */
  remarks?: string[];
  /** The older objects of the same kind that name the same resource. */
  sameThingAs?: { namespace: string; name: string }[];
  /** The change deletes the object. */
  removed?: true;
  /** The object whose deletion takes this one along. */
  deletedWith?: { kind: string; namespace?: string; name: string };
  /** What goes with the resource, or would if the deletion were not blocked. */
  destroys?: Loss[];
  /** The object of the same kind that has the resource from now on. */
  successor?: { namespace: string; name: string };
  /** The resource stays, and no object has it. */
  leftBehind?: true;
  /** Something is destroyed, or a later deletion may destroy more. */
  destructive?: true;
}

export function entriesOf(plans: readonly PlannedObject[], defaults: Defaults): PlanEntry[] {
  const provided = providedBy(plans);
  return plans.map((one) => toEntry(one, provided, defaults));
}

/** What the plan brings about, step by step: a vhost, then its queues, then their bindings. */
function providedBy(plans: readonly ObjectPlan[]): Set<string> {
  const provided = new Set<string>();
  for (let known = -1; known < provided.size;) {
    known = provided.size;
    for (const { provides, steps, awaits } of plans) {
      if (provides && steps.length > 0 && awaits.every(({ key }) => provided.has(key)))
        provided.add(provides);
    }
  }
  return provided;
}

function toEntry(subject: PlannedObject, provided: ReadonlySet<string>, defaults: Defaults): PlanEntry {
  const { apiVersion, kind, metadata } = subject.object;
  const { isRemoved, deletedWith, successor } = subject;
  const unmet = subject.awaits.filter(({ key }) => !provided.has(key)).map(({ name }) => name);
  const isStuck = unmet.length > 0;
  const verdict = isStuck
    ? waiting('WaitingForDependency', `Waiting for ${unmet.join(' and ')}, which this plan does not create`)
    : subject.verdict;
  const steps = isStuck ? [] : subject.steps;
  const changes = subject.changes.map((change) => ({ ...change, applied: change.applied && !isStuck }));
  const action = actionFor({ ...subject, verdict, steps });
  const weakenings = weakeningsOf(subject, defaults);
  const isWeaker = weakenings.length > 0;
  const isIdle = ['none', 'drift', 'skipped'].includes(action);
  return {
    apiVersion,
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    origin: subject.origin,
    action: isWeaker && isIdle ? 'update' : action,
    steps,
    changes: [...changes, ...weakenings],
    ...(verdict?.message && { reason: verdict.reason, message: verdict.message }),
    takesOver: subject.takesOver,
    remarks: subject.remarks,
    sameThingAs: subject.duplicates?.map(placeOf),
    removed: isRemoved || undefined,
    deletedWith: deletedWith && { kind: deletedWith.kind, ...placeOf(deletedWith) },
    destroys: unlessEmpty(subject.destroys ?? []),
    successor: successor && placeOf(successor),
    leftBehind: (isRemoved && subject.isLeft && !successor) || undefined,
    destructive: isWeaker || (subject.isDestructive && action !== 'blocked') || undefined,
  };
}

const placeOf = ({ metadata: { namespace, name } }: KubeObject): { namespace: string; name: string } => ({
  namespace,
  name,
});

function actionFor(planned: PlannedObject): PlanAction {
  const { state, steps, verdict, changes, object, kind, isRemoved, isDestructive } = planned;
  if (state === 'blocked' || state === 'unknown' || state === 'skipped') return state;
  if (verdict?.isHeld) return 'blocked';
  if (isRemoved) return isDestructive ? 'delete' : verdict?.state === 'ready' ? 'none' : 'blocked';
  if (state === 'deleting') return steps.length > 0 || verdict?.state === 'ready' ? 'delete' : 'blocked';
  const isNew = state === 'missing' || (!isStored(object) && changes.length === 0);
  if (steps.length > 0) return isNew ? 'create' : 'update';
  if (verdict && kind.reasons[verdict.reason]?.isDrift) return 'drift';
  if (verdict && verdict.state !== 'ready') return 'blocked';
  return changes.length > 0 ? 'drift' : 'none';
}
