import type { Action } from '../../engine/kind.ts';
import { patch } from '../../engine/kube.ts';
import { nameOf, type KubeObject, type OwnerReference, type Resource } from '../../engine/objects.ts';
import type { Script } from '../../engine/requests.ts';

/** It does not block the owner's deletion, which on OpenShift takes a further right. */
export function ownerReference({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: false };
}

export function hasController({ metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ controller }) => controller) ?? false;
}

export function isOwnedBy({ metadata }: KubeObject, owner: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

/** Has the garbage collector delete the object with its owner, unless it already answers to another. */
export function own(resource: Resource, object: KubeObject, owner: KubeObject): Action<never>[] {
  // An object that comes from a file has no uid yet.
  if (hasController(object) || isOwnedBy(object, owner) || !owner.metadata.uid) return [];
  const owners = [...(object.metadata.ownerReferences ?? []), ownerReference(owner)];
  return [setOwners(`make ${nameOf(owner)} the owner of ${nameOf(object)}`, resource, object, owners)];
}

export function disown(resource: Resource, object: KubeObject, owner: KubeObject): Action<never>[] {
  if (!isOwnedBy(object, owner)) return [];
  const owners = object.metadata.ownerReferences?.filter(({ uid }) => uid !== owner.metadata.uid) ?? [];
  return [setOwners(`let ${nameOf(object)} outlive ${nameOf(owner)}`, resource, object, owners)];
}

function setOwners(
  summary: string,
  resource: Resource,
  object: KubeObject,
  owners: OwnerReference[],
): Action<never> {
  return {
    summary,
    *run(): Script<void> {
      yield* patch(resource, object, { metadata: { ownerReferences: owners } });
    },
  };
}
