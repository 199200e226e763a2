import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { copyFile, mkdir, readFile, readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { type Limits, Allowance, Refusal, quoted } from './limits.ts';

const MAX_CHART_YAML_BYTES = 1024 * 1024;

interface ChartFile {
  /** Where it is on disk, with links resolved. */
  origin: string;
  hash: string;
  size: number;
}

export interface ChartFiles {
  /** From Chart.yaml. */
  name: string;
  /** By their paths inside the chart. */
  files: Map<string, ChartFile>;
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
  { root, rootName, limits }: { root: string; rootName: string; limits: Limits },
): Promise<ChartFiles> {
  const allowance = new Allowance(limits);
  const files = new Map<string, ChartFile>();

  async function visit(onDisk: string, path: string, ancestors: string[]): Promise<void> {
    allowance.entry();
    const subject = path === '' ? 'the path to the chart' : `the link ${quoted(path)}`;
    const origin = await realpath(onDisk).catch(() => undefined);
    if (origin === undefined && path === '') throw new Refusal('source.location and subpath name no folder');
    // One message for both, or a link would tell a tenant which of Hawser's files exist.
    if (origin === undefined || !isInside(root, origin))
      throw new Refusal(`${subject} leads out of ${rootName}`);
    if (ancestors.includes(origin)) throw new Refusal(`${subject} makes a loop`);

    const stats = await stat(origin);
    if (stats.isFile()) {
      allowance.unpacked(stats.size);
      files.set(path, { origin, hash: await hashOf(origin), size: stats.size });
    } else if (stats.isDirectory()) {
      // A ConfigMap volume keeps its versions in folders named `..data` and the like.
      const names = (await readdir(origin)).filter((name) => name !== '.git' && !name.startsWith('..'));
      for (const name of names) await visit(join(origin, name), join(path, name), [...ancestors, origin]);
    } else {
      throw new Refusal(`${quoted(path)} is not a file, a folder or a link`);
    }
  }

  await visit(folder, '', []);
  return { name: await chartName(files.get('Chart.yaml')), files };
}

export function hasSubchart(chart: ChartFiles, name: string): boolean {
  return [...chart.files.keys()].some((path) => belongsToSubchart(path, name));
}

/** A subchart replaces a vendored one of its name, and leaves the others. */
export function withSubchart(chart: ChartFiles, subchart: ChartFiles): ChartFiles {
  const kept = [...chart.files].filter(([path]) => !belongsToSubchart(path, subchart.name));
  const added = [...subchart.files].map(([path, file]) => [`charts/${subchart.name}/${path}`, file] as const);
  return { name: chart.name, files: new Map([...kept, ...added]) };
}

/** Depends on paths and contents alone: packing the same chart again changes nothing. */
export function digestOf({ files }: ChartFiles): string {
  const hash = createHash('sha256');
  for (const path of [...files.keys()].sort()) hash.update(`${path}\0${files.get(path)?.hash}\0`);
  return hash.digest('hex');
}

export async function copyChart({ files }: ChartFiles, folder: string): Promise<void> {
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

function belongsToSubchart(path: string, name: string): boolean {
  const prefix = `charts/${name}`;
  return path.startsWith(prefix) && /^(\/|(-v?\d+\.\d[^/]*)?\.tgz$)/.test(path.slice(prefix.length));
}

async function hashOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

async function chartName(file: ChartFile | undefined): Promise<string> {
  if (!file) throw new Refusal('there is no Chart.yaml at source.subpath');
  if (file.size > MAX_CHART_YAML_BYTES) throw new Refusal('Chart.yaml is past the limit of 1 MiB');
  const text = await readFile(file.origin, 'utf8');
  let name: unknown;
  try {
    name = (parseYaml(text, { uniqueKeys: false, logLevel: 'error' }) as { name?: unknown } | null)?.name;
  } catch {
    throw new Refusal('Chart.yaml is not valid YAML');
  }
  // The name becomes a folder when the chart is a subchart.
  if (typeof name === 'string' && /^\w[\w.-]*$/.test(name)) return name;
  throw new Refusal('Chart.yaml has no usable name');
}
