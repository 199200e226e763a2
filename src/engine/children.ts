import type { AnyKind } from '../sdk/kind.ts';
import { asLastApplied } from '../sdk/kube/children.ts';
import { isA, type KubeObject, type Manifest } from '../sdk/kube/objects.ts';

/** The list to answer with. Metacontroller deletes every observed child that it leaves out. */
export function childrenToKeep(
  kind: AnyKind,
  parent: KubeObject,
  observed: readonly KubeObject[],
  desired: readonly Manifest[] | undefined,
): Manifest[] {
  if (!desired) return observed.map(asLastApplied);
  if (parent.metadata.deletionTimestamp) return [...desired];
  const isFixed = (child: KubeObject): boolean =>
    kind.children?.some(({ resource, fixed }) => fixed && isA(child, resource)) ?? false;
  const isDesired = (child: KubeObject): boolean =>
    desired.some((one) => one.kind === child.kind && one.metadata.name === child.metadata.name);
  return [...desired, ...observed.filter((child) => isFixed(child) && !isDesired(child)).map(asLastApplied)];
}
