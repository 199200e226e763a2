import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { copyFile, mkdir, readdir, readFile, realpath, stat } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { isObject, textIn, type JsonObject } from '../../data/json.ts';
import type { Templates } from '../../sdk/helm/requests.ts';
import { readHelmYaml } from '../../sdk/helm/yaml.ts';
import { quoted, Refusal } from './faults.ts';
import { helmIgnore, type Ignores } from './ignore.ts';
import { Allowance, type Limits } from './limits.ts';

export const PACKAGED_SUBCHART = /^(charts\/[^/]+\/)*charts\/[^/_.][^/]*\.tgz$/;

const MAX_CHART_YAML_BYTES = 1024 * 1024;
const MAX_CHART_YAML_VALUES = 100_000;
const MAX_IGNORE_BYTES = 64 * 1024;
const MAX_POINTER_BYTES = 1024;
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n[^]*^oid sha256:/m;

interface ChartFile {
  /** Where it is on disk, with links resolved. */
  origin: string;
  hash: string;
  size: number;
  /** By `.helmignore`. It still counts in the digest, which releases have stored. */
  ignored: boolean;
}

export interface ChartFiles {
  /** From Chart.yaml. */
  name: string;
  /** By their paths inside the chart. */
  files: Map<string, ChartFile>;
  /** What stands in for content that a fetch does not bring, by path: `a git submodule`. */
  standIns: Map<string, string>;
  /** The entries of Chart.yaml and of Chart.lock, and the names of the subcharts that are folders. */
  dependencies: { declared: JsonObject[]; locked: JsonObject[]; unpacked: string[] };
}

interface Bounds {
  root: string;
  rootName: string;
  limits: Limits;
  /** It is as `helm package` made it, so its `.helmignore` has had its say. */
  isPackaged?: boolean;
  /** Their folders on disk, which are empty. */
  submodules?: readonly string[];
}

export function isInside(root: string, path: string): boolean {
  return relative(root, path).split(sep)[0] !== '..';
}

/**
 * Lists and hashes the chart in `folder`. Links are followed as long as they stay inside `root`, a real
 * path that messages call `rootName`. Helm follows any link, so it is only ever given a copy.
 */
export async function scanChart(
  folder: string,
  { root, rootName, limits, isPackaged, submodules = [] }: Bounds,
): Promise<ChartFiles> {
  const allowance = new Allowance(limits);
  const files = new Map<string, ChartFile>();
  const standIns = new Map<string, string>();
  const submodule = submodules.find((one) => isInside(one, folder));
  if (submodule) throw notFetched(relative(root, submodule), 'a git submodule');
  const ignores = isPackaged ? () => false : await ignoreRules(folder, root);

  async function visit(onDisk: string, path: string, ancestors: string[], within = false): Promise<void> {
    allowance.entry();
    const subject = path === '' ? 'the path to the chart' : `the link ${quoted(path)}`;
    const origin = await realpath(onDisk).catch(() => undefined);
    if (origin === undefined && path === '') throw new Refusal('source.location and subpath name no folder');
    // One message for both, or a link would tell a tenant which of Hawser's files exist.
    if (origin === undefined || !isInside(root, origin))
      throw new Refusal(`${subject} leads out of ${rootName}`);
    if (ancestors.includes(origin)) throw new Refusal(`${subject} makes a loop`);

    const stats = await stat(origin);
    const ignored = within || (path !== '' && ignores(path, stats.isDirectory()));
    if (stats.isFile()) {
      allowance.unpacked(stats.size);
      files.set(path, { origin, hash: await hashOf(origin), size: stats.size, ignored });
      const mayPoint = !ignored && !isPackaged && stats.size <= MAX_POINTER_BYTES;
      if (mayPoint && LFS_POINTER.exec(await readFile(origin, 'utf8'))?.index === 0)
        standIns.set(path, 'a Git LFS pointer');
    } else if (stats.isDirectory()) {
      if (!ignored && submodules.includes(origin)) standIns.set(path, 'a git submodule');
      // A ConfigMap volume keeps its versions in folders named `..data` and the like.
      const names = (await readdir(origin)).filter((name) => name !== '.git' && !name.startsWith('..'));
      for (const name of names)
        await visit(join(origin, name), join(path, name), [...ancestors, origin], ignored);
    } else {
      throw new Refusal(`${quoted(path)} is not a file, a folder or a link`);
    }
  }

  await visit(folder, '', []);
  return {
    name: nameIn(await readMetadata(files)),
    files,
    standIns,
    dependencies: await dependenciesIn(files),
  };
}

async function dependenciesIn(files: ChartFiles['files']): Promise<ChartFiles['dependencies']> {
  async function read(pattern: RegExp): Promise<JsonObject[]> {
    const documents: JsonObject[] = [];
    for (const [path, { ignored }] of files)
      if (!ignored && pattern.test(path)) documents.push(await readMetadata(files, path));
    return documents;
  }
  const entries = async (pattern: RegExp): Promise<JsonObject[]> =>
    (await read(pattern)).flatMap(({ dependencies }) => dependencies).filter(isObject);
  return {
    declared: await entries(/^(Chart|requirements)\.yaml$/),
    locked: await entries(/^(Chart|requirements)\.lock$/),
    unpacked: (await read(/^charts\/[^/_.][^/]*\/Chart\.yaml$/)).map(({ name }) => textIn(name)),
  };
}

export function notFetched(path: string, what: string): Refusal {
  return new Refusal(`${quoted(path)} is ${what}, whose content Hawser does not fetch`);
}

async function ignoreRules(folder: string, root: string): Promise<Ignores> {
  const file = await realpath(join(folder, '.helmignore')).catch(() => undefined);
  // The scan refuses one that leads out of the root, or is no file.
  const stats = file && isInside(root, file) ? await stat(file) : undefined;
  if (!file || !stats?.isFile()) return helmIgnore('');
  if (stats.size > MAX_IGNORE_BYTES) throw new Refusal('.helmignore is past the limit of 64 KiB');
  return helmIgnore(await readFile(file, 'utf8'));
}

export function hasSubchart(chart: ChartFiles, name: string): boolean {
  return [...chart.files.keys()].some((path) => belongsToSubchart(path, name));
}

/** A subchart replaces a vendored one of its name, and leaves the others. */
export function withSubchart(chart: ChartFiles, subchart: ChartFiles, name = subchart.name): ChartFiles {
  const merged = <T>(own: Map<string, T>, added: Map<string, T>): Map<string, T> =>
    new Map([
      ...[...own].filter(([path]) => !belongsToSubchart(path, name) && path !== `charts/${name}`),
      ...[...added].map(([path, one]) => [`charts/${name}/${path}`, one] as const),
    ]);
  return {
    ...chart,
    files: merged(chart.files, subchart.files),
    standIns: merged(chart.standIns, subchart.standIns),
  };
}

/** The files that Helm is to see. */
export function contentOf({ files }: ChartFiles): [string, ChartFile][] {
  return [...files].filter(([, { ignored }]) => !ignored);
}

export function templatesOf(chart: ChartFiles): Templates {
  const templates = contentOf(chart).filter(([path]) => path.startsWith('templates/'));
  return Object.fromEntries(templates.map(([path, { hash }]) => [path, hash]));
}

export function sizeOf(chart: ChartFiles): number {
  return contentOf(chart).reduce((sum, [, { size }]) => sum + size, 0);
}

/** Depends on paths and contents alone: packing the same chart again changes nothing. */
export function digestOf({ files }: ChartFiles): string {
  const hash = createHash('sha256');
  for (const path of [...files.keys()].sort()) hash.update(`${path}\0${files.get(path)?.hash}\0`);
  return hash.digest('hex');
}

export async function copyFiles(files: readonly [string, ChartFile][], folder: string): Promise<void> {
  for (const [path, { origin, hash }] of files) {
    const copy = join(folder, path);
    await mkdir(dirname(copy), { recursive: true });
    const copied = await copyFile(origin, copy).then(() => hashOf(copy), missingAsUndefined);
    if (copied !== hash) throw new Error('the source changed while it was being read');
  }
}

function missingAsUndefined(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

export function belongsToSubchart(path: string, name: string): boolean {
  const prefix = `charts/${name}`;
  return path.startsWith(prefix) && /^(\/|(-v?\d+\.\d[^/]*)?\.tgz$)/.test(path.slice(prefix.length));
}

async function hashOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

export async function readMetadata(files: ChartFiles['files'], path = 'Chart.yaml'): Promise<JsonObject> {
  const file = files.get(path);
  if (!file) throw new Refusal('there is no Chart.yaml at source.subpath');
  if (file.size > MAX_CHART_YAML_BYTES) throw new Refusal(`${path} is past the limit of 1 MiB`);
  const text = legacyHookDecode(await readFile(file.origin));
  let left = MAX_CHART_YAML_VALUES;
  try {
    const metadata = readHelmYaml(text, (_, values) => {
      if ((left -= values) < 0) throw new Error('too many values');
    });
    return isObject(metadata) ? metadata : {};
  } catch {
    throw new Refusal(`${path} is not valid YAML`);
  }
}

function nameIn({ name }: JsonObject): string {
  // The name becomes a folder when the chart is a subchart.
  if (typeof name === 'string' && /^\w[\w.-]*$/.test(name)) return name;
  throw new Refusal('Chart.yaml has no usable name');
}
