import { isObject, tryParseJson } from '../../data/json.ts';
import type { KubeObject, Manifest } from './objects.ts';

/** Metacontroller takes an object for a parent's child if this label holds the parent's uid. */
export const CHILD_LABEL = 'controller-uid';

const LAST_APPLIED = 'metacontroller.k8s.io/last-applied-configuration';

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
