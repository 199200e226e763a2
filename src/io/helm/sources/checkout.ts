import { readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { ONLY_FOLDER, type RemoteSource } from '../../../sdk/helm/chart-source.ts';
import { scanChart, type ChartFiles } from '../chart-files.ts';
import type { Disk, Space } from '../disk.ts';
import { Refusal } from '../faults.ts';
import { remove, type Scratch } from '../scratch.ts';
import type { Fetched, Fetching } from './fetching.ts';
import { fetchFromGit } from './git.ts';
import { fetchFromRegistry } from './registry.ts';
import { fetchFromRepository } from './repository.ts';
import { fetchTarball } from './tarball.ts';

export type Chart = ChartFiles & Pick<Fetched, 'commit' | 'artifact'>;

export type CheckoutOptions = Omit<Fetching, 'folder' | 'known' | 'take'> & { scratch: Scratch; disk: Disk };

interface Copy extends Fetched {
  folder: string;
  space: Space;
  charts: Map<string, Chart>;
}

/** One archive or commit on disk, shared by all the charts in it. Its work is done one piece at a time. */
export class Checkout {
  readonly #options: CheckoutOptions;
  #copy: Copy | undefined;
  #last: { begunAt: number; failure?: { error: unknown } } | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #piecesOfWork = 0;

  constructor(options: CheckoutOptions) {
    this.#options = options;
  }

  /** The chart as it is now or later. Callers who queue up during one fetch share the next. */
  chart(source: RemoteSource): Promise<Chart> {
    const askedAt = performance.now();
    return this.#inTurn(async () => {
      const recent = this.#last && this.#last.begunAt > askedAt ? this.#last : undefined;
      if (recent?.failure) throw recent.failure.error;
      const copy = (recent && this.#copy) ?? (await this.#fetch(source));
      copy.space.touch();
      return copy.charts.get(source.subpath) ?? this.#scan(copy, source);
    });
  }

  discard(): Promise<void> {
    return this.#inTurn(() => this.#replace(undefined));
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    this.#piecesOfWork++;
    const result = this.#queue.then(work).finally(() => this.#piecesOfWork--);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #fetch(source: RemoteSource): Promise<Copy> {
    const { limits } = this.#options;
    const begunAt = performance.now();
    const folder = await this.#options.scratch.newFolder('source');
    const space = this.#options.disk.space(() => this.#evict());
    const timeLimit = new AbortController();
    const timer = setTimeout(() => {
      timeLimit.abort(new Error(`the fetch is past the limit of ${limits.fetchTime / 1000} s`));
    }, limits.fetchTime);
    const signal = AbortSignal.any([this.#options.signal, timeLimit.signal]);
    try {
      const fetching = { ...this.#options, folder, take: space.take, known: this.#copy, signal };
      const { isUnchanged, ...fetched } = await fetchSource(source, fetching);
      this.#last = { begunAt };
      if (isUnchanged && this.#copy) return Object.assign(this.#copy, { version: fetched.version });
      const copy = { ...fetched, folder, space, charts: new Map() };
      await this.#replace(copy);
      return copy;
    } catch (error) {
      this.#last = { begunAt, failure: { error } };
      throw error;
    } finally {
      clearTimeout(timer);
      if (this.#copy?.folder !== folder) await remove(folder).finally(() => space.release());
    }
  }

  /** What was read from the copy stays valid, and a run that misses its files fetches them again. */
  #evict(): boolean {
    if (this.#piecesOfWork > 0) return false;
    this.discard().catch(() => {});
    return true;
  }

  async #scan(copy: Copy, { type, subpath }: RemoteSource): Promise<Chart> {
    try {
      const folder = resolve(
        join(copy.folder, subpath === ONLY_FOLDER ? await onlyFolder(copy.folder) : subpath),
      );
      const bounds = {
        root: copy.folder,
        rootName: 'the source',
        limits: this.#options.limits,
        // The one layout that Helm itself takes as an archive.
        isPackaged: type !== 'git' && dirname(folder) === copy.folder,
        submodules: copy.submodules?.map((path) => join(copy.folder, path)),
      };
      const chart = { ...(await scanChart(folder, bounds)), commit: copy.commit, artifact: copy.artifact };
      copy.charts.set(subpath, chart);
      return chart;
    } catch (error) {
      if (error instanceof Refusal && copy.charts.size === 0) await this.#replace(undefined);
      throw error;
    }
  }

  async #replace(copy: Copy | undefined): Promise<void> {
    const old = this.#copy;
    this.#copy = copy;
    if (old) await remove(old.folder).finally(() => old.space.release());
  }
}

function fetchSource(source: RemoteSource, fetching: Fetching): Promise<Fetched> {
  switch (source.type) {
    case 'git':
      return fetchFromGit(source, fetching);
    case 'tar':
      return fetchTarball(source, fetching);
    case 'helm':
      return fetchFromRepository(source, fetching);
    case 'oci':
      return fetchFromRegistry(source, fetching);
  }
}

async function onlyFolder(root: string): Promise<string> {
  const [only, ...others] = (await readdir(root, { withFileTypes: true })).filter((one) => one.isDirectory());
  if (!only || others.length > 0)
    throw new Refusal('the archive is not a packaged chart, which has one folder at its top');
  return only.name;
}
