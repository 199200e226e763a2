import { posix } from 'node:path';
import { textIn, type JsonObject } from '../../../data/json.ts';
import {
  endpointOf,
  ONLY_FOLDER,
  type ChartSource,
  type ChartTree,
  type RemoteSource,
} from '../../../sdk/helm/chart-source.ts';
import { chooseVersion } from '../../../sdk/helm/versions.ts';
import { belongsToSubchart, hasSubchart, type ChartFiles } from '../chart-files.ts';
import { quoted, Refusal } from '../faults.ts';

const MAX_DEPENDENCIES = 100;

/** What `helm dependency build` would fetch: the chart's own dependencies that `charts/` lacks, as its lock has them. */
export function missingDependencies(chart: ChartFiles, source: ChartSource): ChartTree[] {
  const { declared, locked, unpacked } = chart.dependencies;
  const names = declared.map(({ name }) => textIn(name));
  // Helm knows a subchart by the name inside it, whatever its folder or its archive is called.
  const missing = declared.filter(
    ({ name }) => !hasSubchart(chart, textIn(name)) && !unpacked.includes(textIn(name)),
  );
  const renamed = [...chart.files.keys()].filter(
    (path) => /^charts\/[^/]+\.tgz$/.test(path) && !names.some((name) => belongsToSubchart(path, name)),
  );
  if (renamed.length >= missing.length) return [];
  if (missing.length > MAX_DEPENDENCIES)
    throw new Refusal(`Chart.yaml is past the limit of ${MAX_DEPENDENCIES} dependencies`);

  // One without a repository is meant to be vendored, and Helm says so if it is not.
  return missing
    .filter(({ repository }) => repository)
    .map((dependency) => {
      const [name, repository] = [textIn(dependency.name), textIn(dependency.repository)];
      const range = versionOf(dependency) || '*';
      const pins = locked.filter((one) => one.name === name && one.repository === repository).map(versionOf);
      const version = chooseVersion(pins, range) ?? range;
      return { name, source: sourceOf({ name, repository, version }, source), subcharts: [], unresolved: [] };
    });
}

/** A source that another has named. It goes through the same proxy, and gets the login only at the same origin. */
export function inheriting<Source extends RemoteSource>(source: Source, from: ChartSource): Source {
  if (from.type === 'local') return source;
  const { proxy, credentials } = from;
  const asParent = {
    ...source,
    proxy,
    credentials,
    ...(from.type === 'oci' && { plainHttp: from.plainHttp }),
  };
  const isSameOrigin = endpointOf(asParent)?.origin === endpointOf(from)?.origin;
  return isSameOrigin ? asParent : { ...source, proxy, credentials: { ca: credentials?.ca } };
}

function sourceOf(
  { name, repository, version }: Record<'name' | 'repository' | 'version', string>,
  parent: ChartSource,
): ChartSource {
  const packaged = { subpath: ONLY_FOLDER, version };
  if (/^https?:/i.test(repository))
    return inheriting({ type: 'helm', location: repository, chart: name, ...packaged }, parent);
  if (repository.startsWith('oci://'))
    return inheriting(
      { type: 'oci', location: `${repository.replace(/\/$/, '')}/${name}`, ...packaged },
      parent,
    );

  const [, path] = /^file:\/\/([^/].*)/.exec(repository) ?? [];
  if (path === undefined || parent.subpath === ONLY_FOLDER) {
    const choices = 'an http, https or oci URL, or a relative file:// path in a source that is not packaged';
    throw new Refusal(`dependency ${quoted(name)}: its repository must be ${choices}`);
  }
  return parent.type === 'local'
    ? { type: 'local', location: posix.join(parent.location, parent.subpath, path), subpath: '.' }
    : { ...parent, subpath: posix.join('.', parent.subpath, path) };
}

/** YAML makes a number of `version: 1.2`. */
function versionOf({ version }: JsonObject): string {
  return typeof version === 'number' ? String(version) : textIn(version);
}
