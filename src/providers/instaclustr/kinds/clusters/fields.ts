import { isObject, sameJson, textIn, type Json, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { setAt, valueAt } from '../../../../data/paths.ts';
import { diff, toBody, toSpec, type FieldMap, type MappedField } from '../../../../resource/field-map.ts';
import { field } from '../../../../sdk/fields.ts';
import { fromPairs, toPairs } from '../../api.ts';
import type { Application } from '../applications/application.ts';
import type { ClusterObject } from './context.ts';
import { centreNames, forCentre, isOfCentre, placesIn, unlistedCentres } from './data-centres.ts';
import type { RemoteCluster } from './remote.ts';
import { restoreOf, type ClusterSpec } from './spec.ts';

/** The data centre tag that holds the uid of the object that a cluster was created for. */
export const MARKER_TAG = 'hawser-uid';

const CENTRE = 'dataCentres[0]';
const READ_ONLY = new Set([
  'id',
  'status',
  'nodes',
  'deletedNodes',
  'currentOperations',
  'networks',
  'endPointServiceId',
  'endPointServiceName',
  'dedicatedDataNode',
]);
/** What else a reply tells of the running cluster, and is no setting. */
const REPORTED =
  /^(currentClusterOperationStatus|defaultUser\w+|targetSecondaryCadence)$|(Endpoint(ServiceName)?|(Connection|RestApi)Url)$/i;

export interface ClusterField extends FieldMap {
  update?: 'settings' | 'resize' | 'addition';
  /** Whether `update` can make this change. Without it, any. */
  allows?(this: void, desired: unknown, observed: unknown, remote: RemoteCluster): boolean;
  /** It exists only with this cloud provider. */
  provider?: RegExp;
  /** In place of `default`. */
  defaultFor?(this: void, object: ClusterObject, centre: number): Json | undefined;
  /** Its value comes from a Secret, and is in no manifest. */
  isFromSecret?: boolean;
  /** The index of its data centre in the manifest. */
  centre?: number;
}

export type ClusterDifference = MappedField<ClusterField>;

/** Go wrote absent strings as empty ones. */
const unlessBlank = (value: Json | undefined): Json | undefined => (value === '' ? undefined : value);
export const settingAt = (root: unknown, path: string): Json | undefined => unlessBlank(valueAt(root, path));

const TAGS: ClusterField = {
  spec: `${CENTRE}.tags`,
  toApi: toPairs,
  fromApi: (tags) => {
    const { [MARKER_TAG]: _, ...own } = fromPairs(tags);
    return unlessEmpty(own);
  },
};

/** @param marker none for a further data centre of a cluster that has none. */
export function createBody(app: Application, object: ClusterObject, marker: string | undefined): JsonObject {
  const { spec } = object;
  const body = toBody(
    applicable(app, spec).map((map) => withDefault(map, object)),
    spec,
  );
  for (const [index, { tags }] of (spec.dataCentres ?? []).entries())
    setAt(body, forCentre(TAGS.spec, index), toPairs({ ...tags, ...(marker && { [MARKER_TAG]: marker }) }));
  return { ...body, resizeSettings: unlessEmpty(spec.resizeSettings ?? []) };
}

const withDefault = (map: ClusterField, object: ClusterObject): ClusterField => ({
  ...map,
  default: map.defaultFor?.(object, map.centre ?? 0) ?? map.default,
});

/** The cluster as it was read, with `changes` made. It holds the default user's password, so send only parts. */
export function changedCluster(remote: RemoteCluster, changes: readonly ClusterDifference[]): JsonObject {
  const cluster = structuredClone(remote);
  for (const { map, desired } of changes) setAt(cluster, map.api ?? map.spec, desired ?? null);
  return cluster;
}

/** The same, without the members that only Instaclustr sets, at any depth. */
export function writable(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map(writable) as Json[];
  if (!isObject(value)) return value;
  const members = Object.entries(value).filter(([key]) => !READ_ONLY.has(key));
  return Object.fromEntries(members.map(([key, member]) => [key, writable(member)]));
}

/** Without a cluster, the fields hold only what is desired. */
export function compareCluster(
  app: Application,
  object: ClusterObject,
  remote?: RemoteCluster,
): ClusterDifference[] {
  const { spec } = object;
  // A restored cluster has its source's settings and a name of its own, so its manifest may say nothing.
  const isRestored = restoreOf(spec) !== undefined;
  const maps = applicable(app, spec, remote && placesIn(remote, spec)).map((map): ClusterField => {
    const stated = settingAt(spec, map.spec) ?? (map.older && settingAt(spec, map.older));
    if (isRestored && (map.spec === 'name' || (map.spec.endsWith('.tags') && !stated)))
      return { ...map, compare: 'never' };
    // A reply may leave out a flag that is off.
    if (stated !== undefined) return { ...map, default: typeof stated === 'boolean' ? false : undefined };
    if (isRestored || map.compare) return { ...map, compare: map.compare ?? 'ifSet', default: undefined };
    return withDefault(map, object);
  });
  const fields = diff(maps, spec, remote);
  if (!app.dataCentres) return fields;
  const found = remote ? placesIn(remote, spec).map((place) => remote.dataCentres[place]) : [];
  const names = centreNames(spec).map((name, centre) => found[centre]?.name ?? name);
  // What was applied to a data centre must follow it, when the list is reordered or gains one before it.
  const recordedAs = (path: string): string =>
    path.replace(/(?<=^spec\.dataCentres\[)\d+/, (centre) => `name=${names[Number(centre)]}`);
  return [
    ...fields.map((one) => ({ ...one, recordedAs: recordedAs(one.path) })),
    ...compareCentres(app, spec, remote),
  ];
}

/** Which data centres there are. These go by name, so that one can be added anywhere in the list. */
function compareCentres(app: Application, spec: ClusterSpec, remote?: RemoteCluster): ClusterDifference[] {
  const places = remote ? placesIn(remote, spec) : [];
  const unlisted = remote ? unlistedCentres(remote, spec) : [];
  const presence = (name: string, isWanted: boolean, isFound: boolean, more?: object): ClusterDifference => ({
    ...field(
      `spec.dataCentres[name=${name}]`,
      isWanted ? 'present' : undefined,
      isFound ? 'present' : undefined,
    ),
    map: { spec: `dataCentres[name=${name}]`, ...more },
  });
  // Beside one that is not listed, a new one may be meant to replace it.
  const update = app.dataCentres?.canBeAdded && unlisted.length === 0 ? 'addition' : undefined;
  return [
    ...centreNames(spec).map((name, centre) => {
      const found = remote?.dataCentres[places[centre] ?? -1];
      return presence(found?.name ?? name, true, found !== undefined, { centre, update });
    }),
    ...(restoreOf(spec) ? [] : unlisted).map(({ name }) => presence(name, false, true)),
  ];
}

/** A spec that describes the cluster, in the newer spelling. It spells out defaults, since the CRD requires some. */
export function specOf(app: Application, remote: RemoteCluster): JsonObject {
  return toSpec(
    applicable(app, remote).map((map) => ({ ...map, default: undefined })),
    remote,
  );
}

/** The API's paths of the cluster's settings that `specOf` leaves out. */
export function settingsLeftOut(app: Application, remote: RemoteCluster): string[] {
  const held = applicable(app, remote).filter(({ compare }) => compare !== 'never');
  const paths = held.map(({ spec, api = spec }) => api);
  function below(path: string, value: unknown): string[] {
    const isOff =
      [undefined, null, false, ''].includes(value as null) || (Array.isArray(value) && value.length === 0);
    if (isOff || paths.includes(path) || REPORTED.test(path)) return [];
    if (!paths.some((each) => each.startsWith(`${path}.`) || each.startsWith(`${path}[`))) return [path];
    return Array.isArray(value)
      ? value.flatMap((item, index) => below(`${path}[${index}]`, item))
      : Object.entries(value as object).flatMap(([key, member]) => below(`${path}.${key}`, member));
  }
  return Object.entries(writable(remote) as JsonObject).flatMap(([key, value]) => below(key, value));
}

/** What the manifest says that could not be acted on, and would otherwise be dropped in silence. */
export function unusable(app: Application, spec: ClusterSpec): string | undefined {
  const names = centreNames(spec);
  const { atMost = 1 } = app.dataCentres ?? {};
  if (names.length > atMost)
    return `spec.dataCentres can have only ${atMost === 1 ? 'one entry' : `${atMost} entries`}`;
  if (new Set(names).size < names.length) return 'Each of spec.dataCentres needs a name of its own';
  const used = new Set(applicable(app, spec).flatMap((map) => [map.spec, map.older]));
  for (const { spec: newer, older = newer } of forEachCentre(app.fields, [...names.keys()])) {
    const stated = [newer, older].filter((path) => settingAt(spec, path) !== undefined);
    if (used.has(newer) && stated.length === 2 && !sameJson(valueAt(spec, newer), valueAt(spec, older)))
      return `spec.${newer} and spec.${older} mean the same and must agree`;
    for (const path of stated) {
      if (!used.has(path)) return `spec.${path} does not apply to this cloudProvider`;
      const list = [...path.matchAll(/(?<!^dataCentres)\[0]/g)]
        .map(({ index }) => path.slice(0, index))
        .find((each) => valueAt(spec, `${each}[1]`) !== undefined);
      if (list) return `spec.${list} can have only one entry`;
    }
  }
  return undefined;
}

/** A data centre that was added in the console has none. */
export const markerOf = ({ dataCentres }: RemoteCluster): string | undefined =>
  dataCentres.map(({ tags }) => fromPairs(tags)[MARKER_TAG]).find(Boolean);

/** @param places of the data centres in the API's body, where those are others than in `root`. */
function applicable(
  { fields }: Application,
  root: ClusterSpec | RemoteCluster,
  places?: number[],
): ClusterField[] {
  const cloudOf = (centre = 0): string => textIn(root.dataCentres?.[centre]?.cloudProvider);
  return forEachCentre([...fields, TAGS], places ?? [...(root.dataCentres ?? []).keys()])
    .filter(({ provider, centre }) => provider?.test(cloudOf(centre)) ?? true)
    .map((map) => ({ toApi: unlessBlank, fromApi: unlessBlank, ...map }));
}

function forEachCentre(maps: ClusterField[], places: number[]): ClusterField[] {
  const copy = (map: ClusterField, centre: number, place: number): ClusterField => ({
    ...map,
    centre,
    spec: forCentre(map.spec, centre),
    older: map.older && forCentre(map.older, centre),
    api: forCentre(map.api ?? map.spec, place),
  });
  return maps.flatMap((map) =>
    isOfCentre(map.spec)
      ? places.flatMap((place, centre) => (place < 0 ? [] : copy(map, centre, place)))
      : map,
  );
}
