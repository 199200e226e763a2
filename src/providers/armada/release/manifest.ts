import { parseDocument } from 'yaml';
import type { Tags } from 'yaml';
import { isObject } from '../../../engine/json.ts';
import type { Manifest } from '../../../engine/objects.ts';

/** The objects in the text that Helm rendered. Throws if it is not YAML. */
export function parseManifest(text: string): Manifest[] {
  return text.split(/^---[ \t]*(?:#.*)?\r?$/m).flatMap((part) => {
    const document = parseDocument(part, {
      version: '1.1',
      customTags: asKubernetesReads,
      uniqueKeys: false,
      intAsBigInt: true,
      logLevel: 'error',
    });
    if (document.errors.length > 0) throw new Error('the manifest is not valid YAML');
    return objectsIn(document.toJS({ reviver: (_, value) => narrowed(value) }));
  });
}

/** Kubernetes reads YAML 1.1 (`on` is true, `0644` is octal), but has no dates and no base 60. */
function asKubernetesReads(tags: Tags): Tags {
  return tags.flatMap<Tags[number]>((tag) => {
    if (typeof tag === 'string' || tag.collection) return [tag];
    if (tag.format === 'TIME' || tag.tag.endsWith(':timestamp')) return [];
    if (!tag.tag.endsWith(':float') || !tag.test) return [tag];
    // The library would take `.` and `e5` for numbers.
    return [{ ...tag, test: new RegExp(`(?=[-+]?\\.?\\d)${tag.test.source}`) }];
  });
}

function narrowed(value: unknown): unknown {
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function objectsIn(value: unknown): Manifest[] {
  if (!isObject(value) || typeof value.kind !== 'string' || typeof value.apiVersion !== 'string') return [];
  if (value.kind.endsWith('List') && Array.isArray(value.items)) return value.items.flatMap(objectsIn);
  const isNamed = isObject(value.metadata) && typeof value.metadata.name === 'string';
  return isNamed ? [value as unknown as Manifest] : [];
}
