import { isObject, sameJson, textIn, type Json, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { setAt, valueAt } from '../../../../data/paths.ts';
import { diff, toBody, toSpec, type FieldMap, type MappedField } from '../../../../resource/field-map.ts';
import { fromPairs, toPairs } from '../../api.ts';
import type { Application } from '../applications/application.ts';
import type { ClusterObject } from './context.ts';
import type { RemoteCluster } from './remote.ts';
import type { ClusterSpec } from './spec.ts';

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
  /^(currentClusterOperationStatus|defaultUser\w+)$|(Endpoint(ServiceName)?|(Connection|RestApi)Url)$/i;

export interface ClusterField extends FieldMap {
  update?: 'settings' | 'resize';
  /** Whether `update` can make this change. Without it, any. */
  allows?(this: void, desired: unknown, observed: unknown, remote: RemoteCluster): boolean;
  /** It exists only with this cloud provider. */
  provider?: RegExp;
  /** In place of `default`. */
  defaultFor?(this: void, object: ClusterObject): Json | undefined;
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

export function createBody(app: Application, object: ClusterObject): JsonObject {
  const { spec, metadata } = object;
  const maps = applicable(app, spec).map((map) => ({
    ...map,
    default: map.defaultFor?.(object) ?? map.default,
  }));
  const body = toBody(maps, spec);
  setAt(body, TAGS.spec, toPairs({ ...spec.dataCentres?.[0]?.tags, [MARKER_TAG]: metadata.uid }));
  return { ...body, resizeSettings: unlessEmpty(spec.resizeSettings ?? []) };
}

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
  const isRestored = spec.restoreFrom !== undefined;
  const maps = applicable(app, spec).map((map): ClusterField => {
    const stated = settingAt(spec, map.spec) ?? (map.older && settingAt(spec, map.older));
    if (isRestored && (map.spec === 'name' || (map.spec === TAGS.spec && !stated)))
      return { ...map, compare: 'never' };
    // A reply may leave out a flag that is off.
    if (stated !== undefined) return { ...map, default: typeof stated === 'boolean' ? false : undefined };
    if (isRestored || map.compare) return { ...map, compare: map.compare ?? 'ifSet', default: undefined };
    return { ...map, default: map.defaultFor?.(object) ?? map.default };
  });
  return diff(maps, spec, remote);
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
  const used = new Set(applicable(app, spec).flatMap((map) => [map.spec, map.older]));
  for (const { spec: newer, older = newer } of app.fields) {
    const stated = [newer, older].filter((path) => settingAt(spec, path) !== undefined);
    if (used.has(newer) && stated.length === 2 && !sameJson(valueAt(spec, newer), valueAt(spec, older)))
      return `spec.${newer} and spec.${older} mean the same and must agree`;
    for (const path of stated) {
      if (!used.has(path)) return `spec.${path} does not apply to this cloudProvider`;
      const list = path.slice(0, Math.max(0, path.lastIndexOf('[0]')));
      if (list && valueAt(spec, `${list}[1]`) !== undefined) return `spec.${list} can have only one entry`;
    }
  }
  return undefined;
}

export const markerOf = ({ dataCentres }: RemoteCluster): string | undefined =>
  fromPairs(dataCentres[0]?.tags)[MARKER_TAG];

function applicable({ fields }: Application, specOrRemote: object): ClusterField[] {
  const cloud = textIn(valueAt(specOrRemote, `${CENTRE}.cloudProvider`));
  return [...fields, TAGS]
    .filter(({ provider }) => provider?.test(cloud) ?? true)
    .map((map) => ({ toApi: unlessBlank, fromApi: unlessBlank, ...map }));
}
