import { isObject, memberOf, textIn } from '../../../data/json.ts';
import { field, pathTo, type Field } from '../../../sdk/fields.ts';
import type { KubeObject, Manifest } from '../../../sdk/kube/objects.ts';

export function drift(path: string, desired: unknown, observed: unknown): Field {
  return { ...field(path, desired, observed, false), edited: false };
}

export function pathOf({ kind, metadata }: Manifest): string {
  return `${kind}/${metadata.name}`;
}

/** Whether anything that `desired` sets reads otherwise in `live`, which may only be the API server's spelling. */
export function looksDifferent(desired: Manifest, live: KubeObject): boolean {
  return departures('', comparable(desired), live).length > 0;
}

/**
 * Where `live` departs from what `desired` sets. Text may come from the values, so it is never shown.
 * @param repaired what a repair would leave. Without it, an empty value gets the benefit of the doubt.
 */
export function compareObjects(desired: Manifest, live: KubeObject, repaired?: KubeObject): Field[] {
  const path = pathOf(desired);
  const found = repaired
    ? departures(path, withEmptyFields(comparable({ ...repaired }), comparable(desired), live), live)
    : departures(path, comparable(desired), live).filter(
        (one) => !(isEmpty(one.desired) && (isObject(one.desired) || (one.observed ?? '') === '')),
      );
  const isPlain = (value: unknown): boolean => ['number', 'boolean', 'undefined'].includes(typeof value);
  return found.map((one) =>
    desired.kind !== 'Secret' && isPlain(one.desired) && isPlain(one.observed)
      ? one
      : { ...drift(one.path, undefined, undefined), secret: true },
  );
}

export function comparable(manifest: Manifest): object {
  const { metadata, status: _, ...rest } = asStored(manifest);
  return { ...rest, metadata: { labels: metadata.labels, annotations: metadata.annotations } };
}

/** With a Secret's `stringData` in its `data`. */
export function asStored(manifest: Manifest): Manifest {
  const { stringData, ...rest } = manifest;
  if (manifest.kind !== 'Secret' || !isObject(stringData)) return manifest;
  const encode = (text: unknown): string => Buffer.from(textIn(text)).toString('base64');
  const encoded = Object.entries(stringData).map(([key, text]) => [key, encode(text)]);
  return { ...rest, data: { ...(isObject(rest.data) && rest.data), ...Object.fromEntries(encoded) } };
}

/** The item of another list that this one stands for: that of its name, since others may have added some. */
export function counterpart(item: unknown, index: number, others: unknown): unknown {
  if (!Array.isArray(others)) return undefined;
  const isAlike = (other: unknown): boolean => memberOf(other, 'name') === memberOf(item, 'name');
  if (isAlike(others[index])) return others[index];
  return memberOf(item, 'name') === undefined ? undefined : others.find(isAlike);
}

/** `desired`, with the observed values at these paths. */
export function keeping(
  path: string,
  desired: unknown,
  observed: unknown,
  paths: ReadonlySet<string>,
): unknown {
  if (paths.has(path)) return observed;
  if (Array.isArray(desired))
    return desired.map((item, at) => keeping(`${path}[${at}]`, item, counterpart(item, at, observed), paths));
  if (!isObject(desired)) return desired;
  return Object.fromEntries(
    Object.entries(desired).map(([key, value]) => [
      key,
      keeping(pathTo(path, key), value, memberOf(observed, key), paths),
    ]),
  );
}

function isEmpty(value: unknown): boolean {
  if (typeof value === 'object' && value !== null) return Object.keys(value).length === 0;
  return value === false || value === 0 || value === '';
}

/** The API server leaves empty fields out of its answer. This puts back those that `live` has a value for. */
function withEmptyFields(repaired: unknown, desired: unknown, live: unknown): unknown {
  if (live === undefined) return repaired;
  if (repaired === undefined && isEmpty(desired)) return desired;
  if (Array.isArray(repaired)) {
    return repaired.map((item, at) =>
      withEmptyFields(item, counterpart(item, at, desired), counterpart(item, at, live)),
    );
  }
  if (!isObject(desired) || (repaired !== undefined && !isObject(repaired))) return repaired;
  const restored = Object.entries(desired).map(([key, value]) => [
    key,
    withEmptyFields(memberOf(repaired, key), value, memberOf(live, key)),
  ]);
  return { ...repaired, ...Object.fromEntries(restored) };
}

function departures(path: string, desired: unknown, observed: unknown): Field[] {
  if (desired === null || desired === undefined) return [];
  if (isObject(desired)) {
    // An empty selector means all, so what is put into one may be no mere addition.
    if (isEmpty(desired) && isObject(observed) && !isEmpty(observed)) return [drift(path, desired, observed)];
    return Object.entries(desired).flatMap(([key, value]) =>
      departures(pathTo(path, key), value, memberOf(observed, key)),
    );
  }
  if (Array.isArray(desired)) {
    const items: unknown[] = Array.isArray(observed) ? observed : [];
    if (items.length !== desired.length) return [drift(path, desired, observed)];
    return desired.flatMap((item, index) => departures(`${path}[${index}]`, item, items[index]));
  }
  // A quantity written as a number is stored as text.
  const isSame = desired === observed || (typeof desired === 'number' && observed === String(desired));
  return isSame ? [] : [drift(path, desired, observed)];
}
