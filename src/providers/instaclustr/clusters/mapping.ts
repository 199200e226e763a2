import { field, pathTo } from '../../../engine/fields.ts';
import type { Field } from '../../../engine/fields.ts';
import { isObject } from '../../../engine/json.ts';
import type { Json, JsonObject } from '../../../engine/json.ts';
import type { KubeObject } from '../../../engine/objects.ts';
import type { RemoteCluster } from './remote.ts';
import type { ClusterSpec } from './spec.ts';

/** The data centre tag that holds the uid of the object that a cluster was created for. */
export const MARKER_TAG = 'hawser-uid';

const CENTRE = 'dataCentres[0]';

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
  /** `if-set`: Instaclustr may fill it in, so a silent manifest accepts any value. */
  compared?: 'if-set' | 'never';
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

/** The cluster as it is, without what is read-only, and with `changes` made. */
export function changedCluster(
  mappings: Mapping[],
  remote: RemoteCluster,
  changes: readonly MappedField[],
): JsonObject {
  const body: JsonObject = {};
  for (const { api } of mappings) {
    const change = changes.find((one) => one.api === api);
    setAt(body, api, change ? change.desired : valueAt(remote, api));
  }
  setAt(body, `${CENTRE}.tags`, valueAt(remote, `${CENTRE}.tags`));
  return body;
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
    const found = valueAt(remote, api);
    const unsaid = value === undefined && (restored || compared === 'if-set');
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
