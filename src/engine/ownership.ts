import type { KubeObject, OwnerReference } from './objects.ts';

/** Metacontroller takes an object for a parent's child if this label holds the parent's uid. */
export const CHILD_LABEL = 'controller-uid';

export function hasController({ metadata }: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ controller }) => controller) ?? false;
}

export function isOwnedBy({ metadata }: KubeObject, owner: KubeObject): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export function ownersWithout({ metadata }: KubeObject, owner: KubeObject): OwnerReference[] {
  return metadata.ownerReferences?.filter(({ uid }) => uid !== owner.metadata.uid) ?? [];
}
