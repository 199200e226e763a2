import type { Action } from '../kind.ts';
import { patchAction } from './actions.ts';
import { nameOf, type KubeObject, type OwnerReference, type Resource } from './objects.ts';

export function hasController({ metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ controller }) => controller) ?? false;
}

export function isOwnedBy({ metadata }: KubeObject, owner: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export function ownersWithout({ metadata }: KubeObject, owner: KubeObject): OwnerReference[] {
  return metadata.ownerReferences?.filter(({ uid }) => uid !== owner.metadata.uid) ?? [];
}

/** It does not block the owner's deletion, which on OpenShift takes a further right. */
export function ownerReference({ apiVersion, kind, metadata: { name, uid } }: KubeObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: false };
}

/** Has the garbage collector delete the object with its owner, unless it already answers to another. */
export function own(resource: Resource, object: KubeObject, owner: KubeObject): Action<never>[] {
  // An object that comes from a file has no uid yet.
  if (hasController(object) || isOwnedBy(object, owner) || !owner.metadata.uid) return [];
  const ownerReferences = [...(object.metadata.ownerReferences ?? []), ownerReference(owner)];
  const summary = `make ${nameOf(owner)} the owner of ${nameOf(object)}`;
  return [patchAction(summary, resource, object, { metadata: { ownerReferences } })];
}

export function disown(resource: Resource, object: KubeObject, owner: KubeObject): Action<never>[] {
  if (!isOwnedBy(object, owner)) return [];
  const metadata = { ownerReferences: ownersWithout(object, owner) };
  return [patchAction(`let ${nameOf(object)} outlive ${nameOf(owner)}`, resource, object, { metadata })];
}
