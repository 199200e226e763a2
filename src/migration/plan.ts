import { patiently, runErrand } from '../engine/errand.ts';
import { forecast } from '../engine/forecast.ts';
import type { Change, Forecast } from '../engine/forecast.ts';
import { get, list } from '../engine/kube.ts';
import { isA, nameOf } from '../engine/objects.ts';
import type { AnyObject, KubeObject } from '../engine/objects.ts';
import { Pass } from '../engine/pass.ts';
import type { ServedKind } from '../engine/provider.ts';
import type { Reads } from '../engine/requests.ts';
import { checkSpec } from '../engine/validation.ts';
import { Problem, waiting } from '../engine/verdict.ts';
import type { Runtime } from '../engine/world.ts';
import { inParallel } from './in-parallel.ts';
import type { Input } from './inputs.ts';
import { overlay } from './overlay.ts';

/**
 * - `drift`: it differs, and the drift policy leaves it so.
 * - `blocked`: it is not in step, and nothing would be done until something else changes.
 * - `unknown`: the outside could not be looked at.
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
}

/** The JSON form. Within a version, fields are only ever added. */
export interface Plan {
  version: 1;
  result: 'in-step' | 'differences' | 'error';
  summary: Record<PlanAction, number>;
  objects: PlanEntry[];
  notes: string[];
}

export interface PlanRequest {
  kinds: readonly ServedKind[];
  runtime: Runtime;
  /** Absent: the cluster's own objects. */
  inputs?: readonly Input[];
  hasCluster: boolean;
  onProgress?(done: number, total: number): void;
}

export async function makePlan(request: PlanRequest): Promise<Plan> {
  const { kinds, inputs } = request;
  const notes: string[] = [];
  const files = inputs?.map(({ object }) => object) ?? [];
  let world = overlay(request.runtime.world, files, request.hasCluster);
  let subjects: Subject[];
  try {
    subjects = await runErrand(findSubjects(kinds, inputs), world);
  } catch (error) {
    if (!inputs || !(error instanceof Problem)) throw error;
    notes.push(`Planned from the files alone, without the live objects' ids and memory. ${error.message}`);
    world = overlay(request.runtime.world, files, false);
    subjects = await runErrand(findSubjects(kinds, inputs), world);
  }

  const runtime = { ...request.runtime, world };
  let done = 0;
  const forecasts = await inParallel(subjects, async (subject) => {
    const result = await patiently(() => forecastFor(subject, runtime), world);
    request.onProgress?.(++done, subjects.length);
    return { ...subject, ...result };
  });
  const provided = providedBy(forecasts);
  const objects = forecasts.map((one) => toEntry(one, provided));

  const count = (action: PlanAction): number => objects.filter((entry) => entry.action === action).length;
  const summary = Object.fromEntries(
    PLAN_ACTIONS.map((action) => [action, count(action)]),
  ) as Plan['summary'];
  // An object that waits for something may well be waiting for what this plan creates.
  const hasError = forecasts.some(
    ({ state, verdict }) => state === 'unknown' && (verdict?.state !== 'waiting' || summary.create === 0),
  );
  const isInStep = summary.none + summary.skipped === objects.length;
  return {
    version: 1,
    result: hasError ? 'error' : isInStep ? 'in-step' : 'differences',
    summary,
    objects,
    notes,
  };
}

interface Subject {
  kind: ServedKind;
  object: AnyObject;
  origin?: string;
}

/** In the order of the kinds, and then by name, however the files were arranged. */
function* findSubjects(kinds: readonly ServedKind[], inputs: readonly Input[] | undefined): Reads<Subject[]> {
  let subjects: Subject[] = [];
  for (const kind of kinds) {
    const filed = inputs?.filter(({ object }) => isA(object, kind.resource));
    const origins = new Map(filed?.map(({ object, origin }) => [nameOf(object), origin]));
    let objects: AnyObject[] = [];
    for (const namespace of new Set(filed?.map(({ object }) => object.metadata.namespace) ?? [undefined])) {
      objects = objects.concat(yield* list<AnyObject>(kind.resource, { namespace }));
    }
    subjects = subjects.concat(
      objects
        .filter((object) => !filed || origins.has(nameOf(object)))
        .sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1))
        .map((object) => ({ kind, object, origin: origins.get(nameOf(object)) })),
    );
  }
  return subjects;
}

async function forecastFor({ kind, object }: Subject, runtime: Runtime): Promise<Forecast> {
  try {
    const around = await runErrand(surroundings(kind, object), runtime.world);
    return await forecast(new Pass(kind, { object, ...around, finalizer: '', finalizing: false }, runtime));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { state: 'unknown', verdict: error.verdict, changes: [], steps: [], awaits: [] };
  }
}

/** What Metacontroller would send along with the object. */
function* surroundings(
  kind: ServedKind,
  object: AnyObject,
): Reads<{ children: KubeObject[]; related: KubeObject[] }> {
  const { namespace, uid } = object.metadata;
  const children: KubeObject[] = [];
  for (const { resource } of kind.children ?? []) {
    children.push(...(yield* list(resource, { namespace, labelSelector: `controller-uid=${uid}` })));
  }
  const related: KubeObject[] = [];
  const { spec, wellTyped } = checkSpec(kind, object.spec);
  for (const rule of (wellTyped && kind.related?.({ ...object, spec })) || []) {
    if ('labels' in rule) {
      const labelSelector = Object.entries(rule.labels)
        .map((label) => label.join('='))
        .join(',');
      related.push(...(yield* list(rule.resource, { namespace: rule.namespace, labelSelector })));
    } else if (rule.namespace === undefined && !rule.resource.clusterScoped) {
      related.push(
        ...(yield* list(rule.resource)).filter(({ metadata }) => rule.names.includes(metadata.name)),
      );
    } else {
      for (const name of rule.names)
        related.push(...[(yield* get(rule.resource, rule.namespace, name)) ?? []].flat());
    }
  }
  return { children, related };
}

/** What the plan brings about, step by step: a vhost, then its queues, then their bindings. */
function providedBy(forecasts: readonly Forecast[]): Set<string> {
  const provided = new Set<string>();
  for (let known = -1; known < provided.size;) {
    known = provided.size;
    for (const { provides, steps, awaits } of forecasts) {
      if (provides && steps.length > 0 && awaits.every(({ key }) => provided.has(key)))
        provided.add(provides);
    }
  }
  return provided;
}

function toEntry(subject: Subject & Forecast, provided: ReadonlySet<string>): PlanEntry {
  const { apiVersion, kind, metadata } = subject.object;
  const unmet = subject.awaits.filter(({ key }) => !provided.has(key)).map(({ name }) => name);
  const isStuck = unmet.length > 0;
  const verdict = isStuck
    ? waiting('WaitingForDependency', `Waiting for ${unmet.join(' and ')}, which this plan does not create`)
    : subject.verdict;
  const steps = isStuck ? [] : subject.steps;
  const changes = subject.changes.map((change) => ({ ...change, applied: change.applied && !isStuck }));
  return {
    apiVersion,
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    origin: subject.origin,
    action: actionFor({ ...subject, verdict, steps }),
    steps,
    changes,
    ...(verdict?.message && { reason: verdict.reason, message: verdict.message }),
  };
}

function actionFor({ state, steps, verdict, changes, object }: Subject & Forecast): PlanAction {
  if (state === 'unknown' || state === 'skipped') return state;
  if (state === 'deleting') return steps.length > 0 || verdict?.state === 'ready' ? 'delete' : 'blocked';
  const isNew = state === 'missing' || (object.metadata.resourceVersion === '0' && changes.length === 0);
  if (steps.length > 0) return isNew ? 'create' : 'update';
  if (verdict?.reason === 'Missing') return 'drift';
  if (verdict && verdict.state !== 'ready') return 'blocked';
  return changes.length > 0 ? 'drift' : 'none';
}
