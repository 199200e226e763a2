import { isObject, type Json, type JsonObject } from '../../data/json.ts';
import { setAt, valueAt } from '../../data/paths.ts';
import type { KubeObject } from '../../sdk/kube/objects.ts';

/** Characters of other programs' annotations that a check keeps of a listed object. */
const FOREIGN_ANNOTATIONS = 4096;
const OWN_ANNOTATION = /^(state\.)?hawser\.dev\//;

export function only(paths: readonly string[] | undefined, object: KubeObject): KubeObject {
  if (!paths) return object;
  const kept: JsonObject = {};
  for (const path of paths) setAt(kept, path, valueAt(object, path));
  return kept as unknown as KubeObject;
}

/** Anyone may hang a quarter of a megabyte on each of their objects. The shortest annotations stay. */
export function withoutBulk(object: KubeObject): KubeObject {
  if (!isObject(object.metadata)) return object;
  const { managedFields: _, ...metadata } = object.metadata as KubeObject['metadata'] & {
    managedFields?: Json;
  };
  if (!metadata.annotations) return { ...object, metadata };
  let room = FOREIGN_ANNOTATIONS;
  const kept = Object.entries(metadata.annotations)
    .sort(([, a], [, b]) => a.length - b.length)
    .filter(([key, value]) => OWN_ANNOTATION.test(key) || (room -= key.length + value.length) >= 0);
  return { ...object, metadata: { ...metadata, annotations: Object.fromEntries(kept) } };
}
