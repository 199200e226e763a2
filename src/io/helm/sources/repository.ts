import {
  isObject,
  MAX_BYTES,
  objectIn,
  stringsIn,
  textIn,
  tryParseJson,
  type JsonObject,
} from '../../../data/json.ts';
import { ONLY_FOLDER, refusedSource, type RepositorySource } from '../../../sdk/helm/chart-source.ts';
import { chooseVersion } from '../../../sdk/helm/versions.ts';
import { readHelmYaml } from '../../../sdk/helm/yaml.ts';
import { NoSuchVersion, quoted, Refusal } from '../faults.ts';
import { MIB } from '../limits.ts';
import { inheriting } from './dependencies.ts';
import { bodyOf, download, routeOf } from './download.ts';
import type { Fetched, Fetching } from './fetching.ts';
import { fetchFromRegistry } from './registry.ts';
import { downloadIfChanged, etagOf, unpackBody } from './tarball.ts';

/** Parsing YAML takes many times its size in memory, and nothing else runs meanwhile. */
const PARSED = { characters: 8 * MIB, values: 1_000_000 };

export async function fetchFromRepository(source: RepositorySource, fetching: Fetching): Promise<Fetched> {
  const { dialer, known, signal } = fetching;
  const base = new URL(source.location);
  base.pathname = base.pathname.replace(/\/*$/, '/');
  const index = await downloadIfChanged(resolve('index.yaml', base), source, fetching);
  if (!index) return { ...known, isUnchanged: true };

  const entries = entriesOf((await bodyOf(index, MAX_BYTES, 'index.yaml')).toString(), source.chart);
  const version = chooseVersion(
    entries.map((one) => textIn(one.version)),
    source.version,
  );
  const entry = entries.find((one) => one.version === version);
  if (!entry || !version) {
    const what = entries.length > 0 ? `version ${quoted(source.version)} of ` : '';
    throw new NoSuchVersion(`the repository has no ${what}chart ${quoted(source.chart)}`);
  }
  const [, digits] = /^(?:sha256:)?([\da-f]{64})$/.exec(textIn(entry.digest)) ?? [];
  const listed = digits && `sha256:${digits}`;
  const seen = { version: etagOf(index) };
  if (listed && known?.artifact?.digest === listed) return { ...known, ...seen, isUnchanged: true };

  const [address = ''] = stringsIn(entry.urls);
  if (address.startsWith('oci://')) {
    const [, location = '', tag = version] = /^(.*?)(?::([\w.+-]+))?$/.exec(address) ?? [];
    const inRegistry = inheriting({ type: 'oci', location, subpath: ONLY_FOLDER, version: tag }, source);
    if (refusedSource(inRegistry)) throw new Refusal('index.yaml has no usable URL for the chart');
    return { ...(await fetchFromRegistry(inRegistry, fetching)), ...seen };
  }
  const archive = await download(dialer, { url: resolve(address, base), ...routeOf(source), signal });
  return { ...seen, artifact: { version, digest: await unpackBody(archive, fetching, listed) } };
}

/** What the repository's URL holds, a login or a query, goes to its own origin alone. */
function resolve(address: string, base: URL): URL {
  if (!address || !URL.canParse(address, base.href))
    throw new Refusal('index.yaml has no usable URL for the chart');
  const url = new URL(address, base);
  if (url.origin !== base.origin) return url;
  return Object.assign(url, {
    username: base.username,
    password: base.password,
    search: url.search || base.search,
  });
}

function entriesOf(index: string, chart: string): JsonObject[] {
  // `helm repo index --json` writes that under the same name.
  const { entries } = objectIn(
    tryParseJson(index) ?? parse(index.length > MIB ? onlyChart(index, chart) : index),
  );
  if (!isObject(entries)) throw new Error('index.yaml is not the index of a Helm repository');
  const versions = entries[chart];
  return Array.isArray(versions) ? versions.filter(isObject) : [];
}

/** A public index has tens of megabytes, so the block of one chart is cut out of it by its indentation. */
function onlyChart(index: string, chart: string): string {
  const top = /^entries:[ \r]*\n( +)/m.exec(index);
  if (!top) return index;
  const [, indent = ''] = top;
  const keys = new RegExp(`^(?:${indent})?["']?([^\\s#-][^\\s"':]*)["']?:`, 'gm');
  keys.lastIndex = top.index;
  const starts = [...index.matchAll(keys)];
  const at = starts.findIndex(([line, name]) => name === chart && line.startsWith(indent));
  return at < 0 ? 'entries: {}' : `entries:\n${index.slice(starts[at]?.index, starts[at + 1]?.index)}`;
}

function parse(yaml: string): unknown {
  const tooLarge = new Refusal(
    "the chart's entries in index.yaml are past the limit of 8 MiB or a million values",
  );
  let left = PARSED.values;
  try {
    return readHelmYaml(yaml, (characters, values) => {
      if (characters > PARSED.characters || (left -= values) < 0) throw tooLarge;
    });
  } catch (error) {
    if (error === tooLarge) throw error;
    return undefined;
  }
}
