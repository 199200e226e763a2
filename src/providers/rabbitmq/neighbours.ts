import { listWhere } from '../../sdk/kube/client.ts';
import { isA, type Resource } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import { hasSay, onSameBroker, referenceKey } from './broker/identity.ts';
import type { Referrer } from './schema.ts';
import type { Options } from './settings.ts';

interface Asker {
  object: Referrer;
  options: Options;
}

/** The objects of a kind, in any namespace, that have these field values and a say on the same broker. */
export function* neighbours<T extends Referrer>(
  asker: Asker,
  resource: Resource,
  values: Record<string, string>,
): Reads<T[]> {
  const found: T[] = [];
  for (const other of yield* onItsBroker<T>(asker, resource, values)) {
    if (yield* hasSay(other, asker.object, asker.options)) found.push(other);
  }
  return found;
}

/** The same, with those that merely have the broker's address. */
export function* onItsBroker<T extends Referrer>(
  { object, options }: Asker,
  resource: Resource,
  values: Record<string, string>,
  maxAge?: number,
): Reads<T[]> {
  const isHere = new Map<string, boolean>();
  const found: T[] = [];
  // As for duplicates. A version says nothing of how far the API server's cache of another kind has come.
  const notOlderThan = isA(object, resource) ? object.metadata.resourceVersion : undefined;
  for (const other of yield* listWhere<T>(resource, values, { notOlderThan, maxAge })) {
    if (!other.spec?.rabbitmqClusterReference) continue;
    const key = referenceKey(other);
    if (!isHere.has(key)) isHere.set(key, yield* onSameBroker(object, other, options));
    if (isHere.get(key)) found.push(other);
  }
  return found;
}
