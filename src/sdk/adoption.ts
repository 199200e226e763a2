import { isObject, stringifyJson, tryParseJson, type JsonObject } from '../data/json.ts';
import type { KubeObject } from './kube/objects.ts';
import { ADOPT_ANNOTATION, MEMORY_ANNOTATION, type Memory } from './memory.ts';

// An adoption is spent under one uid. `hawser.dev/adopt` travels with a copy or a restored backup, and so
// does the memory, which tells what that annotation said on the original.

/** What this very object was told to adopt. */
export function adoptionOf(object: KubeObject): string | undefined {
  const asked = object.metadata.annotations?.[ADOPT_ANNOTATION];
  const record = inheritedRecord(object);
  // A record that does not say may be the first release's, and the annotation may have come with it.
  return record && (record.adopt ?? asked) === asked ? undefined : asked;
}

/**
 * The change of annotations that takes a spent one off a copy and records that it has none, so that
 * setting it asks anew. Undefined if none is due.
 */
export function withoutSpentAdoption(object: KubeObject): Record<string, string | null> | undefined {
  const record = inheritedRecord(object);
  if (!record || adoptionOf(object) !== undefined) return undefined;
  // A record without an id passes to the copy with its first check.
  const isClean = record.adopt === '' || (record.adopt === undefined && record.id === undefined);
  if (isClean && object.metadata.annotations?.[ADOPT_ANNOTATION] === undefined) return undefined;
  return { [ADOPT_ANNOTATION]: null, [MEMORY_ANNOTATION]: stringifyJson({ ...record, adopt: '' }) };
}

function inheritedRecord({ metadata }: KubeObject): JsonObject | undefined {
  const record = tryParseJson(metadata.annotations?.[MEMORY_ANNOTATION]);
  return isObject(record) && record.uid !== metadata.uid ? record : undefined;
}

/** An id that came with a copied or restored annotation may name a resource that the original still runs. */
export function isUnadopted(memory: Memory, adopt: string | undefined): boolean {
  return memory.inherited && memory.id !== undefined && adopt !== memory.id;
}
