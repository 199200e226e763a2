import { byText } from '../../data/lists.ts';
import type { Io, Runtime } from '../../engine/io.ts';
import { runScript } from '../../engine/run-script.ts';
import { isA, nameOf, type AnyObject } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { Problem, ready, type Verdict } from '../../sdk/verdict.ts';
import { namesakesOf } from '../doctor/namesakes.ts';
import type { Input } from '../files/inputs.ts';
import { keyOf } from './applying.ts';
import { planRemovedBrokers } from './brokers.ts';
import { planDeletions, terminating } from './deletions.ts';
import { reconcileDuplicates } from './duplicates.ts';
import { entriesOf, PLAN_ACTIONS, type PlanAction, type PlanEntry } from './entries.ts';
import { findRemovedNamespaces, outlastingGuard } from './namespaces.ts';
import { planObjects, withoutSteps, type PlannedObject, type Progress } from './objects.ts';
import { overlay, pretending, readOnly, withoutNamespaces } from './overlay.ts';
import {
  assumeReady,
  droppedNotes,
  findRemoved,
  leftOut,
  overBase,
  selectorDoubt,
  type Before,
  type Pretended,
} from './removed.ts';
import { findSubjects, refusalOf, type Subject } from './subjects.ts';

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

interface PlanRequest extends Before {
  kinds: readonly ServedKind[];
  runtime: Runtime;
  /** Absent: the cluster's own objects. */
  inputs?: readonly Input[];
  hasCluster: boolean;
  onProgress?: Progress;
}

export async function makePlan(request: PlanRequest): Promise<Plan> {
  const { kinds, inputs = [], base = [], runtime, onProgress } = request;
  const found = await survey(request);
  const { subjects, removed, namespaces, brokers, io, notes, isBarred, clusterRead } = found;
  const dropped = leftOut(base, inputs).filter(
    ({ object }) => !kinds.some(({ resource }) => isA(object, resource)),
  );
  const applied = pretending(
    withoutNamespaces(overlay(io, inputs), namespaces),
    new Map([
      ...dropped.map(({ object }) => [keyOf(object), undefined] as const),
      ...removed.flatMap(({ live }) => (live ? [[keyOf(live), terminating(live, io.now())] as const] : [])),
    ]),
  );
  const separately = await planObjects(kinds, subjects, { ...runtime, io: applied }, onProgress);
  const { plans: kept, notes: doubts } = await reconcileDuplicates(separately, applied);
  const deletions = removed.length > 0 ? await planRemoved(request, found, kept) : [];

  // An object of the files may be deleted all the same, by its owner. That must not hide that it cannot be applied.
  const refusals = new Map(kept.map((one) => [keyOf(one.object), refusalOf(one)]));
  const deleted = deletions.map((one) => {
    const refusal = refusals.get(keyOf(one.object));
    return refusal ? { ...one, remarks: [...(one.remarks ?? []), refusal.message] } : one;
  });
  const plans = [...new Map([...kept, ...deleted].map((one) => [keyOf(one.object), one])).values()].sort(
    (a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || byText(nameOf)(a.object, b.object),
  );
  const objects = [...brokers, ...entriesOf(plans, runtime.defaults)];
  const untold = dropped.filter(({ object }) => !brokers.some(({ kind }) => kind === object.kind));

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
    notes: [...notes, ...doubts, ...droppedNotes(untold, removed)],
  };
}

interface Survey {
  subjects: Subject[];
  removed: Subject[];
  /** Those that are removed. */
  namespaces: AnyObject[];
  brokers: PlanEntry[];
  io: Io;
  notes: string[];
  /** The cluster cannot serve one of the kinds, or the selector finds nothing. A note says which. */
  isBarred: boolean;
  clusterRead: boolean;
}

/** Files that hold all they need require no cluster, so one that cannot be read is left out. */
async function survey(request: PlanRequest): Promise<Survey> {
  const { kinds, inputs, runtime, hasCluster } = request;
  const io = readOnly(runtime.io, hasCluster);
  try {
    const filed = await runScript(findSubjects(kinds, inputs), io);
    const subjects = hasCluster ? filed : overBase(filed, request.base ?? []);
    const { namespaces, notes } = await runScript(findRemovedNamespaces(inputs ?? [], request), io);
    const removed = await runScript(findRemoved(kinds, inputs ?? [], request, namespaces), io);
    const brokers = await runScript(planRemovedBrokers(kinds, inputs ?? [], request, namespaces), io);
    notes.push(...brokers.notes);
    const concerned = kinds.filter(
      (kind) => !inputs || [...subjects, ...removed].some((one) => one.kind === kind),
    );
    const namesakes = await runScript(namesakesOf(concerned), io);
    notes.push(...namesakes.map(({ message, remedy }) => `${message}. ${remedy}`));
    const doubt = await runScript(selectorDoubt(kinds, subjects, request), io);
    if (doubt) notes.push(doubt.note);
    const isBarred = namesakes.length > 0 || doubt?.isError === true;
    return {
      subjects,
      removed,
      namespaces,
      brokers: brokers.entries,
      io,
      notes,
      isBarred,
      clusterRead: hasCluster,
    };
  } catch (error) {
    if (!inputs || !hasCluster || request.prune !== undefined || !(error instanceof Problem)) throw error;
    const note = `Planned from the files alone, without the live objects' ids and memory. ${error.message}`;
    return { ...(await survey({ ...request, hasCluster: false })), notes: [note] };
  }
}

/** @param kept the plans for the files' objects, which come first: one of them may take a resource over. */
async function planRemoved(
  { kinds, inputs = [], base = [], runtime }: PlanRequest,
  { removed, namespaces, io, clusterRead }: Survey,
  kept: readonly PlannedObject[],
): Promise<PlannedObject[]> {
  // The later counts, so a reference is looked for in the base first, unless that cannot be read.
  const references = base.filter(({ object }) => !kinds.some(({ resource }) => isA(object, resource)));
  const files = [...references, ...inputs, ...references.filter(({ encryption }) => !encryption)];
  const within = { ...runtime, io: overlay(io, files) };

  const { objects, doubts } = clusterRead
    ? { objects: new Map() as Pretended, doubts: new Map<string, Verdict>() }
    : await assumeReady(kinds, base, removed, within);
  for (const { object, target } of kept) {
    const planned = (target?.holder ?? object) as AnyObject;
    const assumed = objects.get(keyOf(object));
    const metadata = { ...planned.metadata, finalizers: assumed?.metadata.finalizers };
    const status = { ...planned.status, ...assumed?.status };
    objects.set(keyOf(object), assumed ? { ...planned, metadata, status } : planned);
  }
  for (const namespace of namespaces) objects.set(keyOf(namespace), terminating(namespace, io.now()));
  const absent = removed.filter(({ live }) => clusterRead && !live);
  const message =
    'The cluster has no such object, so nothing is deleted. Is it the right cluster and namespace?';
  return [
    ...absent.map((subject) => withoutSteps(subject, 'deleting', ready('NoFinalizer', message))),
    ...(await planDeletions(
      kinds,
      removed.filter((one) => !absent.includes(one)),
      objects,
      doubts,
      within,
    )),
  ].map((plan) => ({ ...outlastingGuard(plan, namespaces), isRemoved: true }));
}
