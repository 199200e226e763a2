import { isObject, stringsIn, type Json, type JsonObject } from '../../../../data/json.ts';
import { field, pathTo, type Field } from '../../../../sdk/fields.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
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

/**
 * One value, by its path in the manifest and in the API. Every list on either side has at most one
 * entry, so a table of these gives the request bodies, the comparison and the import.
 */
export interface Mapping {
  spec: string;
  /** The path in a manifest for the operator's release 0.1.5, where that differs. */
  older?: string;
  api: string;
  /** It exists only with this cloud provider. */
  provider?: RegExp;
  /** Sent when the manifest is silent. */
  fallback?: Json | ((object: KubeObject<ClusterSpec>) => Json | undefined);
  /**
   * - `if-set`: Instaclustr may fill it in, so a silent manifest accepts any value.
   * - `if-both-set`: a reply may also leave it out of its entry, which then stands for any value.
   */
  compared?: 'if-set' | 'if-both-set' | 'never';
  /** It is kept out of every message. */
  secret?: boolean;
  /** How it is changed on an existing cluster. Without this, it cannot be. */
  change?: Change;
}

export interface Change {
  by: 'settings' | 'resize';
  possible(desired: unknown, observed: unknown, remote: RemoteCluster): boolean;
}

export interface MappedField extends Field {
  api: string;
  /** The call that would remove the difference, if there is one and any call can. */
  fixedBy?: Change['by'];
}

export function valueAt(root: unknown, path: string): Json | undefined {
  const value = steps(path).reduce<unknown>(
    (at, step) => (at as Record<string, unknown> | null | undefined)?.[step],
    root,
  );
  // Go wrote absent strings as empty ones, and the API writes them as null.
  return value === null || value === '' ? undefined : (value as Json | undefined);
}

export function setAt(root: JsonObject, path: string, value: unknown): void {
  if (value === undefined) return;
  const all = steps(path);
  let at: Record<string, unknown> = root;
  for (const [index, step] of all.entries()) {
    const next = all[index + 1];
    if (next === undefined) at[step] = value;
    else at = (at[step] ??= next === '0' ? [] : {}) as Record<string, unknown>;
  }
}

export function createBody(mappings: Mapping[], object: KubeObject<ClusterSpec>): JsonObject {
  const body: JsonObject = {};
  for (const mapping of applicable(mappings, object.spec)) {
    setAt(body, mapping.api, written(mapping, object.spec).value ?? fallbackOf(mapping, object));
  }
  const tags = { ...object.spec.dataCentres?.[0]?.tags, [MARKER_TAG]: object.metadata.uid };
  setAt(
    body,
    `${CENTRE}.tags`,
    Object.entries(tags).map(([key, value]) => ({ key, value })),
  );
  return { ...body, resizeSettings: resizeSettings(object.spec) };
}

/** The cluster as it was read, with `changes` made. It holds the default user's password, so send only parts. */
export function changedCluster(remote: RemoteCluster, changes: readonly MappedField[]): JsonObject {
  const cluster = structuredClone(remote);
  for (const { api, desired } of changes) setAt(cluster, api, desired ?? null);
  return cluster;
}

/** The same, without the members that only Instaclustr sets, at any depth. */
export function writable(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map(writable) as Json[];
  if (!isObject(value)) return value;
  const members = Object.entries(value).filter(([key]) => !READ_ONLY.has(key));
  return Object.fromEntries(members.map(([key, member]) => [key, writable(member)]));
}

export function resizeSettings({ resizeSettings }: ClusterSpec): Json | undefined {
  return resizeSettings?.length ? resizeSettings : undefined;
}

/** Without a cluster, the fields hold only what is desired. */
export function compareCluster(
  mappings: Mapping[],
  object: KubeObject<ClusterSpec>,
  remote?: RemoteCluster,
): MappedField[] {
  const { spec } = object;
  // A restored cluster has its source's settings and a name of its own, so its manifest may say nothing.
  const restored = spec.restoreFrom !== undefined;
  const fields = applicable(mappings, spec).flatMap((mapping): MappedField[] => {
    const { path, value } = written(mapping, spec);
    const { api, compared, change } = mapping;
    if (compared === 'never' || (restored && api === 'name')) return [];
    const isUntold = compared === 'if-both-set' && valueAt(remote, api.replace(/\.\w+$/, '')) !== undefined;
    const found = valueAt(remote, api) ?? (isUntold ? value : undefined);
    const unsaid = value === undefined && (restored || compared !== undefined);
    // What goes unsaid is still recorded, so that saying it later counts as an edit.
    const desired = unsaid ? found : (value ?? fallbackOf(mapping, object));
    const observed = found ?? (remote && typeof desired === 'boolean' ? false : undefined);
    const one = field(`spec.${path}`, desired, observed);
    const fixable = !one.matches && remote && change?.possible(desired, observed, remote);
    return [{ ...one, api, fixedBy: fixable ? change?.by : undefined }];
  });
  const wanted = spec.dataCentres?.[0]?.tags;
  return restored && !wanted ? fields : [...fields, ...compareTags(wanted ?? {}, tagsOf(remote))];
}

/** A spec that describes the cluster, in the newer spelling. */
export function specOf(mappings: Mapping[], remote: RemoteCluster): JsonObject {
  const spec: JsonObject = {};
  for (const mapping of applicable(mappings, remote)) {
    if (mapping.compared !== 'never') setAt(spec, mapping.spec, valueAt(remote, mapping.api));
  }
  const tags = [...tagsOf(remote)].filter(([key]) => key !== MARKER_TAG);
  if (tags.length > 0) setAt(spec, `${CENTRE}.tags`, Object.fromEntries(tags));
  return spec;
}

/** The API's paths of the cluster's settings that `specOf` leaves out. */
export function settingsLeftOut(mappings: Mapping[], remote: RemoteCluster): string[] {
  const held = applicable(mappings, remote).filter(({ compared }) => compared !== 'never');
  const paths = [...held.map(({ api }) => api), `${CENTRE}.tags`];
  function within(path: string, value: unknown): string[] {
    const isOff =
      [undefined, null, false, ''].includes(value as null) || (Array.isArray(value) && value.length === 0);
    if (isOff || paths.includes(path) || REPORTED.test(path)) return [];
    if (!paths.some((each) => each.startsWith(`${path}.`) || each.startsWith(`${path}[`))) return [path];
    return Array.isArray(value)
      ? value.flatMap((item, index) => within(`${path}[${index}]`, item))
      : Object.entries(value as object).flatMap(([key, member]) => within(`${path}.${key}`, member));
  }
  return Object.entries(writable(remote) as JsonObject).flatMap(([key, value]) => within(key, value));
}

/** What the manifest says that could not be acted on, and would otherwise be dropped in silence. */
export function unusable(mappings: Mapping[], spec: ClusterSpec): string | undefined {
  const used = new Set(applicable(mappings, spec).flatMap((mapping) => [mapping.spec, mapping.older]));
  for (const { spec: newer, older } of mappings) {
    const values = [newer, older].map((path) => (path === undefined ? undefined : valueAt(spec, path)));
    if (used.has(newer) && !values.includes(undefined) && values[0] !== values[1]) {
      return `spec.${newer} and spec.${older} mean the same and must agree`;
    }
    for (const path of [newer, older ?? newer].filter((each) => valueAt(spec, each) !== undefined)) {
      if (!used.has(path)) return `spec.${path} does not apply to this cloudProvider`;
      const list = path.slice(0, Math.max(0, path.lastIndexOf('[0]')));
      if (list && valueAt(spec, `${list}[1]`) !== undefined) return `spec.${list} can have only one entry`;
    }
  }
  return undefined;
}

export function tagsOf(remote: RemoteCluster | undefined): Map<string, string> {
  const tags = remote?.dataCentres[0]?.tags ?? [];
  return new Map(tags.filter(isObject).map(({ key, value }) => [key, value]));
}

function compareTags(desired: Record<string, string>, observed: Map<string, string>): MappedField[] {
  const wanted = new Map(Object.entries(desired));
  return [...new Set([...wanted.keys(), ...observed.keys()])]
    .filter((key) => key !== MARKER_TAG)
    .sort()
    .map((key) => ({
      ...field(pathTo(`spec.${CENTRE}.tags`, key), wanted.get(key), observed.get(key)),
      api: `${CENTRE}.tags`,
    }));
}

function applicable(mappings: Mapping[], specOrRemote: object): Mapping[] {
  const cloud = valueAt(specOrRemote, `${CENTRE}.cloudProvider`);
  return mappings.filter(({ provider }) => !provider || (typeof cloud === 'string' && provider.test(cloud)));
}

/** The value, under whichever spelling the manifest uses. */
function written(
  { spec: newer, older }: Mapping,
  spec: ClusterSpec,
): { path: string; value: Json | undefined } {
  const path =
    older && valueAt(spec, newer) === undefined && valueAt(spec, older) !== undefined ? older : newer;
  return { path, value: valueAt(spec, path) };
}

function fallbackOf({ fallback }: Mapping, object: KubeObject<ClusterSpec>): Json | undefined {
  return typeof fallback === 'function' ? fallback(object) : fallback;
}

/** Paths come only from the code, and a check walks several hundred. */
const parsedPaths = new Map<string, string[]>();

function steps(path: string): string[] {
  const parsed = parsedPaths.get(path) ?? path.replaceAll(']', '').split(/[.[]/);
  parsedPaths.set(path, parsed);
  return parsed;
}

/** @param side says whether `root` is a spec or a reply. */
export function secretsIn(mappings: Mapping[], side: 'spec' | 'api', root: object): string[] {
  return stringsIn(mappings.filter(({ secret }) => secret).map((one) => valueAt(root, one[side])));
}
