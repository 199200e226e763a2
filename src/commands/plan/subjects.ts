import type { Change } from '../../engine/plan.ts';
import { pathTo } from '../../sdk/fields.ts';
import { CHILD_LABEL } from '../../sdk/kube/children.ts';
import { get, list } from '../../sdk/kube/client.ts';
import { isA, nameOf, type AnyObject, type KubeObject, type Manifest } from '../../sdk/kube/objects.ts';
import { deletionPolicyOf, type Defaults, type DeletionPolicy } from '../../sdk/object-options.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import { checkSpec } from '../../sdk/validation.ts';
import { stalled, type Verdict } from '../../sdk/verdict.ts';
import type { Input } from '../files/inputs.ts';
import { keyOf, overLive } from './applying.ts';

const SAFEST_FIRST: DeletionPolicy[] = ['retain', 'guarded', 'delete'];

/** An object to plan for. */
export interface Subject {
  kind: ServedKind;
  /** As it would be once applied. */
  object: AnyObject;
  /** As the cluster has it, where that may be otherwise. */
  live?: AnyObject;
  origin?: string;
  /** The object whose deletion takes this one along. */
  deletedWith?: KubeObject;
}

export interface HookInputs {
  children: KubeObject[];
  related: KubeObject[];
}

/** The files' objects, or without any files, the cluster's own. */
export function* findSubjects(
  kinds: readonly ServedKind[],
  inputs: readonly Input[] | undefined,
): Reads<Subject[]> {
  const subjects: Subject[][] = [];
  for (const kind of kinds) {
    if (!inputs) {
      subjects.push((yield* list<AnyObject>(kind.resource)).map((object) => ({ kind, object })));
      continue;
    }
    const filed = inputs.filter(({ object }) => isA(object, kind.resource));
    const stored = new Map<string, AnyObject>();
    for (const namespace of new Set(filed.map(({ object }) => object.metadata.namespace))) {
      for (const object of yield* list<AnyObject>(kind.resource, { namespace }))
        stored.set(nameOf(object), object);
    }
    subjects.push(
      filed.map(({ object, origin }) => {
        const live = stored.get(nameOf(object));
        return { kind, object: overLive(object, live), live, origin };
      }),
    );
  }
  return subjects.flat();
}

/** Those of an object's children that Hawser serves in their turn, such as a SuperStream's queues. */
export function servedChildren(
  kinds: readonly ServedKind[],
  wanted: readonly Manifest[],
  { children, related }: HookInputs,
): Subject[] {
  const stored = new Map([...related, ...children].map((object) => [keyOf(object), object as AnyObject]));
  return wanted.flatMap((child) => {
    const kind = kinds.find(({ resource }) => isA(child, resource));
    if (!kind) return [];
    const defaulted = { ...child, spec: checkSpec(kind, child.spec).spec } as AnyObject;
    return { kind, object: overLive(defaulted, stored.get(keyOf(child))) };
  });
}

/** What the API server would say to an edit of a field that is fixed. */
export function refusalOf({ kind, object, live }: Subject): Verdict | undefined {
  if (!live) return undefined;
  const before = checkSpec(kind, live.spec);
  const broken = kind.rules?.filter(
    (rule) => before.wellTyped && rule.allowsEdit?.(object.spec, before.spec) === false,
  );
  if (!broken?.length) return undefined;
  const faults = broken.map(({ message }) => message).join('; ');
  return stalled('EditRefused', `The API server would refuse this edit: ${faults}`);
}

/** The edits that write nothing upstream, and let a later deletion destroy more. */
export function weakeningsOf(subject: Subject, defaults: Defaults): Change[] {
  const { kind, object, live } = subject;
  if (!live || !kind.finalize || kind.ignores?.(object)) return [];
  const edit = { cause: 'edit', applied: !refusalOf(subject) } as const;
  const dropped = (kind.deletionGuards ?? [])
    .filter((flag) => live.spec?.[flag] === true && object.spec?.[flag] !== true)
    .map((flag) => ({ path: pathTo('spec', flag), desired: 'false', observed: 'true', ...edit }));
  const [observed, desired] = [deletionPolicyOf(live, defaults), deletionPolicyOf(object, defaults)];
  if (SAFEST_FIRST.indexOf(desired) <= SAFEST_FIRST.indexOf(observed)) return dropped;
  const path =
    live.spec?.deletionPolicy === 'retain'
      ? 'spec.deletionPolicy'
      : pathTo('metadata.annotations', 'hawser.dev/deletion-policy');
  return [{ path, desired, observed, ...edit }, ...dropped];
}

/** What Metacontroller would send along with the object. */
export function* hookInputsOf({ kind, object }: Subject): Reads<HookInputs> {
  const { namespace, uid } = object.metadata;
  const children: KubeObject[] = [];
  for (const { resource } of kind.children ?? []) {
    children.push(...(yield* list(resource, { namespace, labelSelector: `${CHILD_LABEL}=${uid}` })));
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
