import { listSome } from '../../data/words.ts';
import type { Io, Runtime } from '../../engine/io.ts';
import { runScript } from '../../engine/run-script.ts';
import { statusStoreOf } from '../../engine/status/store.ts';
import { CHILD_LABEL } from '../../sdk/kube/children.ts';
import { list, unlessForbidden } from '../../sdk/kube/client.ts';
import {
  crdName,
  CRDS,
  isA,
  NAMESPACES,
  SECRETS,
  titleOf,
  type AnyObject,
  type KubeObject,
} from '../../sdk/kube/objects.ts';
import { isSelected } from '../../sdk/kube/selectors.ts';
import { isRetained } from '../../sdk/object-options.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { orProblem, type Reads } from '../../sdk/requests.ts';
import { Problem, ready, stalled, type Verdict } from '../../sdk/verdict.ts';
import type { Input } from '../files/inputs.ts';
import { keyOf } from './applying.ts';
import { brokerResource } from './brokers.ts';
import { findResidents } from './namespaces.ts';
import { finalizerOn, parentsFirst, planOne, withoutSteps, type PlannedObject } from './objects.ts';
import { pretending } from './overlay.ts';
import { findSubjects, servedChildren, type Subject } from './subjects.ts';

/** What there was before the change. */
export interface Before {
  base?: readonly Input[];
  /** A label selector. */
  prune?: string;
}

/** By `keyOf`, what a deletion sees in place of the cluster's own objects. An undefined one is gone. */
export type Pretended = Map<string, AnyObject | undefined>;

export function leftOut(base: readonly Input[], inputs: readonly Input[]): Input[] {
  const kept = new Set(inputs.map(({ object }) => keyOf(object)));
  return base.filter(({ object }) => !kept.has(keyOf(object)));
}

/** Without a cluster the base tells what an object was, and so whether an edit is refused or weakens its policy. */
export function overBase(subjects: readonly Subject[], base: readonly Input[]): Subject[] {
  const before = new Map(base.map(({ object }) => [keyOf(object), object]));
  return subjects.map((subject) => ({ ...subject, live: before.get(keyOf(subject.object)) }));
}

/** @param dropped what leaves the files and has no entry in the plan. */
export function droppedNotes(dropped: readonly Input[], removed: readonly Subject[]): string[] {
  const titles = (holds: (object: AnyObject) => boolean): string =>
    listSome(dropped.filter(({ object }) => holds(object)).map(({ object }) => titleOf(object)));
  const secrets = titles((one) => removed.length > 0 && isA(one, SECRETS));
  const others = titles((one) => !isA(one, NAMESPACES) && !isA(one, SECRETS));
  return [
    secrets && `The change removes the ${secrets}. A deletion that needs it waits if it goes first`,
    others && `The change removes the ${others}. This plan cannot tell what that destroys`,
  ].filter(Boolean);
}

/** The objects that were there before and are not in the files, or are in these namespaces: the live ones, if there are any. */
export function* findRemoved(
  kinds: readonly ServedKind[],
  inputs: readonly Input[],
  { base = [], prune }: Before,
  namespaces: readonly AnyObject[],
): Reads<Subject[]> {
  const removed = new Map<string, Subject>();
  for (const namespace of namespaces)
    for (const one of yield* findResidents(kinds, namespace, base)) removed.set(keyOf(one.object), one);
  const kept = new Set(inputs.map(({ object }) => keyOf(object)));
  for (const kind of prune === undefined ? [] : kinds) {
    for (const live of yield* list<AnyObject>(kind.resource, { labelSelector: prune })) {
      // A child is in nobody's files, whatever labels it has from its parent.
      if (!kept.has(keyOf(live)) && !live.metadata.labels?.[CHILD_LABEL])
        removed.set(keyOf(live), { kind, object: live, live });
    }
  }
  for (const subject of yield* findSubjects(kinds, leftOut(base, inputs))) {
    removed.set(keyOf(subject.object), { ...subject, object: subject.live ?? subject.object });
  }
  return [...removed.values()];
}

/** A misspelt selector would pass for a change that deletes nothing. Before a first apply, only the files match. */
export function* selectorDoubt(
  kinds: readonly ServedKind[],
  subjects: readonly Subject[],
  { prune: labelSelector }: Before,
): Reads<{ note: string; isError: boolean } | undefined> {
  if (labelSelector === undefined) return undefined;
  for (const { resource } of kinds)
    if ((yield* list(resource, { labelSelector })).length > 0) return undefined;
  for (const resource of [NAMESPACES, brokerResource(kinds) ?? []].flat())
    if ((yield* unlessForbidden(list(resource, { labelSelector })))?.length) return undefined;
  const isError = !subjects.some(({ object }) => isSelected(object, { labelSelector }));
  const advice = isError
    ? 'Nor has any in the files. Check the selector, the cluster and --providers; before the first apply, leave --prune out'
    : 'Unless this is the first apply, check the cluster';
  return {
    isError,
    note: `No object in the cluster has the labels ${labelSelector}, so --prune finds no deletion. ${advice}`,
  };
}

/** The plan for an object whose removal runs no finalizer of Hawser's, if it is one. */
export function withoutFinalizing(subject: Subject): PlannedObject | undefined {
  const { kind, object } = subject;
  if (kind.ignores?.(object)) return withoutSteps(subject, 'skipped');
  if (!statusStoreOf(kind).ownsObject) {
    const message = 'Its own operator decides what its deletion destroys, and this plan cannot tell';
    return withoutSteps(subject, 'skipped', ready('NoFinalizer', message));
  }
  if (kind.finalize) return undefined;
  const message = `Deleting a ${kind.resource.kind} changes no external resource`;
  return { ...withoutSteps(subject, 'deleting', ready('Retained', message)), isLeft: true };
}

/**
 * Stands in for a cluster that was not read: the base's objects as if they were Ready, with the children of
 * those that are removed. Gives a verdict for each object of which the files do not tell enough.
 */
export async function assumeReady(
  kinds: readonly ServedKind[],
  base: readonly Input[],
  removed: readonly Subject[],
  runtime: Runtime,
): Promise<{ objects: Pretended; doubts: Map<string, Verdict> }> {
  const objects: Pretended = new Map(kinds.map(crdOf).map((crd) => [keyOf(crd), crd]));
  const doubts = new Map<string, Verdict>();
  const subjects = await runScript(findSubjects(kinds, base), runtime.io);
  for (const parent of removed.filter(({ kind }) => kind.children && kind.assumeReady)) {
    const { children = [], verdict } = await planOne(unpaused(parent), runtime);
    if (children.length === 0 && verdict) doubts.set(keyOf(parent.object), verdict);
    for (const child of servedChildren(kinds, children, { children: [], related: [] }))
      subjects.push({ ...child, object: childOf(parent.object, child.object) });
  }

  for (const kind of parentsFirst(kinds)) {
    const io: Io = pretending(runtime.io, new Map(objects));
    for (const subject of subjects.filter((one) => one.kind === kind)) {
      const { object } = subject;
      const fields = kind.assumeReady && (await runScript(orProblem(kind.assumeReady(object)), io));
      const isKnown = fields !== undefined && !(fields instanceof Problem);
      if (!isKnown && !isRetained(object, runtime.defaults)) {
        const why = fields?.message ?? 'What its deletion destroys depends on what the live object remembers';
        doubts.set(keyOf(object), stalled('ClusterNotRead', `${why}, and no cluster was read`));
      }
      const metadata = { ...object.metadata, finalizers: [finalizerOn(subject)] };
      objects.set(keyOf(object), { ...object, metadata, status: { ...READY, ...(isKnown && fields) } });
    }
  }
  return { objects, doubts };
}

const READY = {
  observedGeneration: 1,
  conditions: [
    { type: 'Ready', status: 'True', observedGeneration: 1 },
    { type: 'Drifted', status: 'False', observedGeneration: 1 },
  ],
};

/** Without one, every object would be retained. */
function crdOf({ resource }: ServedKind): AnyObject {
  return { apiVersion: CRDS.apiVersion, kind: CRDS.kind, metadata: { name: crdName(resource) } } as AnyObject;
}

/** It has had its children since before the pause. */
function unpaused({ kind, object }: Subject): Subject {
  const annotations = { ...object.metadata.annotations, 'hawser.dev/paused': 'false' };
  return { kind, object: { ...object, metadata: { ...object.metadata, annotations } } };
}

function childOf({ apiVersion, kind, metadata: { name, uid } }: KubeObject, child: AnyObject): AnyObject {
  const labels = { ...child.metadata.labels, [CHILD_LABEL]: uid };
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  return { ...child, metadata: { ...child.metadata, labels, ownerReferences } };
}
