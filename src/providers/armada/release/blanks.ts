import { isObject, memberOf, objectIn, textIn } from '../../../data/json.ts';
import { patch } from '../../../sdk/kube/client.ts';
import type { KubeObject, Manifest } from '../../../sdk/kube/objects.ts';
import type { Script } from '../../../sdk/requests.ts';
import { asStored, counterpart } from './compare.ts';
import type { Place } from './history.ts';
import { readObjects, type ReleaseObject } from './objects.ts';

/** A newline in base64, from when the field could not be empty. */
const PLACEHOLDER_BUNDLE = 'Cg==';

/** The lists that controllers fill. Any other empty list says that there is to be nothing. */
const FILLED_LISTS = new Map([
  ['ServiceAccount', ['secrets', 'imagePullSecrets']],
  ['Endpoints', ['subsets']],
]);

const SECTIONS = ['data', 'binaryData'];

interface FilledKey {
  section: string;
  key: string;
  value: string;
}

/** Nothing could make again what a workload has stored in one of these. */
export function holdsData({ apiVersion, kind }: Manifest): boolean {
  return apiVersion === 'v1' && (kind === 'Secret' || kind === 'ConfigMap');
}

/** The manifest with what others have put where it is empty, so that neither a comparison nor a repair sees that. */
export function withBlanksFilled(manifest: Manifest, live: KubeObject): Manifest {
  const isAggregated = manifest.kind === 'ClusterRole' && isObject(manifest.aggregationRule);
  const emptyLists = (FILLED_LISTS.get(manifest.kind) ?? []).filter(
    (key) => Array.isArray(manifest[key]) && manifest[key].length === 0,
  );
  const theirs = (isAggregated ? ['rules'] : emptyLists).map((key) => [key, undefined]);
  return { ...(filled(asStored(manifest), live) as Manifest), ...Object.fromEntries(theirs) };
}

/** The value is repeated, not left out: an apply replaces some lists and maps whole. */
function filled(desired: unknown, observed: unknown, key?: string): unknown {
  if (observed === undefined || observed === null) return desired;
  if (desired === null) return typeof observed === 'string' ? observed : undefined;
  if (desired === '' || (key === 'caBundle' && desired === PLACEHOLDER_BUNDLE)) return observed;
  // An empty text in a list, such as the core API group, is a value like any other.
  if (Array.isArray(desired))
    return desired.map((item, at) => (isObject(item) ? filled(item, counterpart(item, at, observed)) : item));
  if (!isObject(desired)) return desired;
  return Object.fromEntries(
    Object.entries(desired).map(([name, value]) => [name, filled(value, memberOf(observed, name), name)]),
  );
}

/** The keys of `live` that the manifest does not have, and that a later one may leave blank. */
export function addedKeys({ manifest, live }: ReleaseObject): string[] {
  if (!holdsData(manifest)) return [];
  const stored = asStored(manifest);
  return SECTIONS.flatMap((section) =>
    Object.keys(objectIn(memberOf(live, section))).filter(
      (key) => memberOf(memberOf(stored, section), key) === undefined,
    ),
  );
}

/** The keys that the manifest leaves blank, and that others have filled in `live`. */
export function filledKeys({ manifest, live }: ReleaseObject): FilledKey[] {
  if (!holdsData(manifest)) return [];
  const stored = asStored(manifest);
  return SECTIONS.flatMap((section) =>
    Object.entries(objectIn(memberOf(live, section)))
      .filter(([key, value]) => value && isBlankIn(stored, section, key))
      .map(([key, value]) => ({ section, key, value: textIn(value) })),
  );
}

/** Puts back those of the keys that Helm has emptied. */
export function* refill(place: Place, manifest: Manifest, keys: readonly FilledKey[]): Script<void> {
  for (const { resource, live } of keys.length > 0 ? yield* readObjects(place, [manifest]) : []) {
    const changes: Record<string, object> = {};
    for (const { section, key, value } of keys) {
      if (isBlankIn(live, section, key)) changes[section] = { ...changes[section], [key]: value };
    }
    if (resource && live && Object.keys(changes).length > 0)
      yield* patch(resource, live, changes, { as: place.as });
  }
}

function isBlankIn(object: unknown, section: string, key: string): boolean {
  return ['', null].includes(memberOf(memberOf(object, section), key) as string | null);
}
