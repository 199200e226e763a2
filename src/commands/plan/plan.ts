import type { Io, Runtime } from '../../engine/io.ts';
import type { Change, ObjectPlan } from '../../engine/plan.ts';
import { runScript } from '../../engine/run-script.ts';
import type { Defaults } from '../../sdk/object-options.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { Problem, waiting } from '../../sdk/verdict.ts';
import { namesakesOf } from '../doctor/namesakes.ts';
import type { Input } from '../files/inputs.ts';
import { isStored } from './applying.ts';
import { reconcileDuplicates } from './duplicates.ts';
import { planObjects, type PlannedObject, type Progress } from './objects.ts';
import { overlay, readOnly } from './overlay.ts';
import { findSubjects, weakeningOf, type Subject } from './subjects.ts';

/**
 * - `drift`: it differs, and the drift policy leaves it so.
 * - `blocked`: it is not in step, and nothing would be done until something else changes.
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
  /** The older objects of the same kind that name the same resource. */
  sameThingAs?: { namespace: string; name: string }[];
}

/** The JSON form. Within a version, fields are only ever added. */
export interface Plan {
  version: 1;
  result: 'in-step' | 'differences' | 'error';
  summary: Record<PlanAction, number>;
  /** Without a cluster, every object counts as new. */
  clusterRead: boolean;
  objects: PlanEntry[];
  notes: string[];
}

interface PlanRequest {
  kinds: readonly ServedKind[];
  runtime: Runtime;
  /** Absent: the cluster's own objects. */
  inputs?: readonly Input[];
  hasCluster: boolean;
  onProgress?: Progress;
}

export async function makePlan(request: PlanRequest): Promise<Plan> {
  const { kinds, inputs = [], runtime, onProgress } = request;
  const { subjects, io, notes, isBarred, clusterRead } = await survey(request);
  const applied = overlay(io, inputs);
  const separately = await planObjects(kinds, subjects, { ...runtime, io: applied }, onProgress);
  const { plans, notes: doubts } = await reconcileDuplicates(separately, applied);
  const provided = providedBy(plans);
  const objects = plans.map((one) => toEntry(one, provided, runtime.defaults));

  const count = (action: PlanAction): number => objects.filter((entry) => entry.action === action).length;
  const summary = Object.fromEntries(
    PLAN_ACTIONS.map((action) => [action, count(action)]),
  ) as Plan['summary'];
  const isInStep = summary.none + summary.skipped === objects.length;
  return {
    version: 1,
    result: isBarred || summary.unknown > 0 ? 'error' : isInStep ? 'in-step' : 'differences',
    summary,
    clusterRead,
    objects,
    notes: [...notes, ...doubts],
  };
}

interface Survey {
  subjects: Subject[];
  io: Io;
  notes: string[];
  /** The cluster cannot serve one of the kinds, and a note says why. */
  isBarred: boolean;
  clusterRead: boolean;
}

/** Files that hold all they need require no cluster, so one that cannot be read is left out. */
async function survey(request: PlanRequest): Promise<Survey> {
  const { kinds, inputs, runtime, hasCluster } = request;
  const io = readOnly(runtime.io, hasCluster);
  try {
    const subjects = await runScript(findSubjects(kinds, inputs), io);
    const concerned = kinds.filter((kind) => !inputs || subjects.some((one) => one.kind === kind));
    const namesakes = await runScript(namesakesOf(concerned), io);
    const notes = namesakes.map(({ message, remedy }) => `${message}. ${remedy}`);
    return { subjects, io, notes, isBarred: namesakes.length > 0, clusterRead: hasCluster };
  } catch (error) {
    if (!inputs || !hasCluster || !(error instanceof Problem)) throw error;
    const note = `Planned from the files alone, without the live objects' ids and memory. ${error.message}`;
    return { ...(await survey({ ...request, hasCluster: false })), notes: [note] };
  }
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
  const unmet = subject.awaits.filter(({ key }) => !provided.has(key)).map(({ name }) => name);
  const isStuck = unmet.length > 0;
  const verdict = isStuck
    ? waiting('WaitingForDependency', `Waiting for ${unmet.join(' and ')}, which this plan does not create`)
    : subject.verdict;
  const steps = isStuck ? [] : subject.steps;
  const changes = subject.changes.map((change) => ({ ...change, applied: change.applied && !isStuck }));
  const action = actionFor({ ...subject, verdict, steps });
  const weakening = weakeningOf(subject, defaults);
  const isIdle = ['none', 'drift', 'skipped'].includes(action);
  return {
    apiVersion,
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    origin: subject.origin,
    action: weakening && isIdle ? 'update' : action,
    steps,
    changes: weakening ? [...changes, weakening] : changes,
    ...(verdict?.message && { reason: verdict.reason, message: verdict.message }),
    takesOver: subject.takesOver,
    sameThingAs: subject.duplicates?.map(({ metadata: { namespace, name } }) => ({ namespace, name })),
  };
}

function actionFor({ state, steps, verdict, changes, object, kind }: PlannedObject): PlanAction {
  if (state === 'blocked' || state === 'unknown' || state === 'skipped') return state;
  if (state === 'deleting') return steps.length > 0 || verdict?.state === 'ready' ? 'delete' : 'blocked';
  const isNew = state === 'missing' || (!isStored(object) && changes.length === 0);
  if (steps.length > 0) return isNew ? 'create' : 'update';
  if (verdict && kind.reasons[verdict.reason]?.isDrift) return 'drift';
  if (verdict && verdict.state !== 'ready') return 'blocked';
  return changes.length > 0 ? 'drift' : 'none';
}
