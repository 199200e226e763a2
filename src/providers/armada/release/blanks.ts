import { isObject, memberOf } from '../../../data/json.ts';
import { get, list, patch, unlessForbidden } from '../../../sdk/kube/client.ts';
import {
  CONFIG_MAPS,
  SECRETS,
  titleOf,
  type ConfigMap,
  type KubeObject,
  type Manifest,
} from '../../../sdk/kube/objects.ts';
import type { Reads, Script } from '../../../sdk/requests.ts';
import { asStored, counterpart } from './compare.ts';
import { readHistory, type Place } from './history.ts';
import { readObjects, type ReleaseObject } from './objects.ts';
import { readRecords } from './upkeep.ts';

/** A newline in base64, from when the field could not be empty. */
const PLACEHOLDER_BUNDLE = 'Cg==';

/** The lists that controllers fill. Any other empty list says that there is to be nothing. */
const FILLED_LISTS = new Map([
  ['ServiceAccount', ['secrets', 'imagePullSecrets']],
  ['Endpoints', ['subsets']],
]);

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

/** What a run that takes ownership could blank. Which of them it takes is known only once Helm has rendered. */
export function* readAdoptable({ namespace, as }: Place): Reads<KubeObject[]> {
  const found: KubeObject[] = [];
  for (const resource of [SECRETS, CONFIG_MAPS]) {
    // A chart that has none of the kind needs no right to it.
    const objects = yield* unlessForbidden(list(resource, { namespace, labelSelector: 'owner!=helm', as }));
    found.push(...(objects ?? []));
  }
  return found;
}

/** Those of `adoptable` that the latest revision holds, as they were before it. */
export function* adoptedOf(place: Place, adoptable: readonly KubeObject[]): Reads<ReleaseObject[]> {
  if (adoptable.length === 0) return [];
  const [record] = yield* readRecords(place, (yield* readHistory(place)).slice(0, 1));
  const before = new Map(adoptable.map((one) => [titleOf(one), one]));
  return (yield* readObjects(place, record?.objects.filter(holdsData) ?? []))
    .filter(({ manifest }) => manifest.metadata.namespace === place.namespace)
    .map((one) => ({ ...one, live: before.get(titleOf(one.manifest)) }));
}

/** Puts back the keys that others had filled in `live`, and that Helm has emptied since. */
export function* refill({ as }: Place, { manifest, resource, live }: ReleaseObject): Script<void> {
  if (!holdsData(manifest)) return;
  const isBlankIn = (object: unknown, section: string, key: string): boolean =>
    ['', null].includes(memberOf(memberOf(object, section), key) as string | null);
  const stored = asStored(manifest);
  const theirs = ['data', 'binaryData'].flatMap((section) =>
    Object.entries(memberOf(live, section) ?? {})
      .filter(([key, value]) => value && isBlankIn(stored, section, key))
      .map(([key, value]) => ({ section, key, value })),
  );
  if (!resource || theirs.length === 0) return;

  const { namespace, name } = manifest.metadata;
  const now = yield* get<ConfigMap>(resource, namespace, name, { as, live: true });
  const changes: Record<string, object> = {};
  for (const { section, key, value } of theirs) {
    if (isBlankIn(now, section, key)) changes[section] = { ...changes[section], [key]: value };
  }
  if (now && Object.keys(changes).length > 0) yield* patch(resource, now, changes, { as });
}
