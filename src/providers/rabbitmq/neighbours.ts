import { listWhere } from '../../engine/kube.ts';
import { isA, type KubeObject, type Resource } from '../../engine/objects.ts';
import type { Reads } from '../../engine/requests.ts';
import { onSameBroker, referenceKey } from './broker/identity.ts';
import type { Referring } from './schema.ts';
import type { Options } from './settings.ts';

/** The objects of a kind, in any namespace, that have these field values and are on the same broker. */
export function* neighbours<T extends KubeObject<Referring>>(
  { object, options }: { object: KubeObject<Referring>; options: Options },
  resource: Resource,
  values: Record<string, string>,
): Reads<T[]> {
  const isHere = new Map<string, boolean>();
  const found: T[] = [];
  // As for rivals. A version says nothing of how far the API server's cache of another kind has come.
  const notOlderThan = isA(object, resource) ? object.metadata.resourceVersion : undefined;
  for (const other of yield* listWhere<T>(resource, values, { notOlderThan })) {
    if (!other.spec?.rabbitmqClusterReference) continue;
    const key = referenceKey(other);
    if (!isHere.has(key)) isHere.set(key, yield* onSameBroker(object, other, options));
    if (isHere.get(key)) found.push(other);
  }
  return found;
}
