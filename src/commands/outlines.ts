import { isA, type KubeObject } from '../sdk/kube/objects.ts';
import type { ServedKind } from '../sdk/provider.ts';
import { objectThing, type Outline } from '../sdk/tooling/review.ts';

/** What an object of any kind declares and refers to, where its provider does not say. */
export function usualOutline(kinds: readonly ServedKind[], kind: ServedKind, object: KubeObject): Outline {
  const refers = (kind.related?.(object) ?? []).flatMap((related) => {
    const { resource, namespace = object.metadata.namespace } = related;
    if (!('names' in related) || !kinds.some((one) => isA(one.resource, resource))) return [];
    return related.names.filter(Boolean).map((name) => ({
      thing: objectThing(resource, { namespace, name }),
      keys: ['spec', ...(keysTo(name, object.spec) ?? [])],
    }));
  });
  return { declares: [objectThing(object, object.metadata)], refers };
}

function keysTo(text: string, value: unknown): string[] | undefined {
  if (value === text) return [];
  for (const [key, member] of Object.entries(typeof value === 'object' ? (value ?? {}) : {})) {
    const below = keysTo(text, member);
    if (below) return [key, ...below];
  }
  return undefined;
}
