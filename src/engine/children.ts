import { isObject, tryParseJson } from './json.ts';
import type { AnyKind } from './kind.ts';
import { isA } from './objects.ts';
import type { KubeObject, Manifest } from './objects.ts';

const LAST_APPLIED = 'metacontroller.k8s.io/last-applied-configuration';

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

/**
 * Echoing an observed child would put its `resourceVersion` into Metacontroller's record, and update it
 * for ever. One that has no record is named and no more, which changes none of its fields.
 */
export function asLastApplied({ apiVersion, kind, metadata }: KubeObject): Manifest {
  const { name, namespace, annotations } = metadata;
  const record = tryParseJson(annotations?.[LAST_APPLIED]);
  const applied = (isObject(record) ? record : {}) as Partial<Manifest>;
  // The record is an annotation that others can edit, so it does not get to say which object this is.
  return { ...applied, apiVersion, kind, metadata: { ...applied.metadata, name, namespace } };
}
