import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import { canonicalJson } from '../../../data/json.ts';
import { refusedSource, type ChartSource, type ChartTree } from '../../../sdk/helm/chart-source.ts';
import type { ChartRead, ChartReply } from '../../../sdk/helm/requests.ts';
import {
  digestOf,
  hasSubchart,
  notFetched,
  templatesOf,
  withSubchart,
  type ChartFiles,
} from '../chart-files.ts';
import { describe, FAULTS, quoted, Refusal, stateOf } from '../faults.ts';
import { Allowance, WHILE_IN_USE } from '../limits.ts';
import { remove } from '../scratch.ts';
import { Checkout, type Chart, type CheckoutOptions } from './checkout.ts';
import { missingDependencies } from './dependencies.ts';
import { readLocal } from './local.ts';
import { Refreshing, type Loaded } from './refreshing.ts';

interface SourcesOptions extends CheckoutOptions {
  roots: string[];
  /** How long a read may wait for a fetch. */
  patience: number;
}

type Lookup = (chart: Refreshing<Chart>) => Promise<Loaded<Chart> | undefined>;

/** Every chart source that this replica has lately been asked about. It is only a cache. */
export class Sources {
  readonly #options: SourcesOptions;
  readonly #charts = new LRUCache<string, { chart: Refreshing<Chart>; checkout?: Checkout }>(WHILE_IN_USE);
  readonly #checkouts = new Map<string, Checkout>();

  constructor(options: SourcesOptions) {
    this.#options = options;
  }

  async read({ chart, dedupeKey, maxAge, withTemplates }: ChartRead): Promise<ChartReply> {
    try {
      const found = await this.#compose(chart, (one) => one.get(dedupeKey, maxAge, this.#options.patience));
      if (!found) return { state: 'fetching' };
      const templates = withTemplates ? templatesOf(found) : undefined;
      return {
        state: 'ready',
        digest: digestOf(found),
        commit: found.commit,
        artifact: found.artifact,
        templates,
      };
    } catch (error) {
      return { state: stateOf(error), message: describe(error) };
    }
  }

  /** Has `copy` write from the chart and its subcharts into `folder`, if they are what `digest` stands for. */
  async assemble<T>(
    { chart: tree, digest }: { chart: ChartTree; digest: string },
    folder: string,
    copy: (chart: ChartFiles, folder: string) => Promise<T>,
  ): Promise<T> {
    const write = async (lookup: Lookup): Promise<T> => {
      const chart = await this.#compose(tree, lookup);
      if (!chart || digestOf(chart) !== digest) throw new Error('the source changed while it was being read');
      return copy(chart, folder);
    };
    try {
      return await write((one) => Promise.resolve(one.latest));
    } catch {
      // A fetch for another chart may have replaced the files with equal ones in another folder.
      await remove(folder);
      return write((one) => one.reload());
    }
  }

  close(): Promise<void> {
    this.#charts.clear();
    return this.sweep();
  }

  /** Removes the checkouts that no chart uses any more, once their fetches have ended. */
  async sweep(): Promise<void> {
    const used = new Set([...this.#charts.values()].map(({ checkout }) => checkout));
    const idle = [...this.#checkouts].filter(([, checkout]) => !used.has(checkout));
    for (const [key] of idle) this.#checkouts.delete(key);
    await Promise.all(idle.map(([, checkout]) => checkout.discard()));
  }

  async #compose(tree: ChartTree, lookup: Lookup, isTop = true): Promise<Chart | undefined> {
    const [outcome, ...subcharts] = await Promise.all([
      lookup(this.#chartAt(tree.source)),
      ...tree.subcharts.map((subchart) => this.#composeDependency(subchart, lookup)),
    ]);
    if (!outcome) return undefined;
    if ('error' in outcome) throw outcome.error;

    let chart = outcome.value;
    for (const name of tree.unresolved.filter((one) => !hasSubchart(chart, one))) {
      subcharts.push(await this.#composeDependency(this.#fromRoot(name), lookup));
    }
    for (const subchart of subcharts) {
      if (!subchart) return undefined;
      chart = { ...chart, ...withSubchart(chart, subchart) };
    }
    const missing = isTop ? missingDependencies(chart, tree.source) : [];
    const fetched = await Promise.all(missing.map((one) => this.#composeDependency(one, lookup)));
    for (const subchart of fetched) {
      if (!subchart) return undefined;
      // Under aliases, one chart may be there in several versions.
      const folder = `${subchart.name}.${digestOf(subchart).slice(0, 8)}`;
      chart = { ...chart, ...withSubchart(chart, subchart, folder) };
    }
    // Only now, since a dependency may have taken the place of a submodule.
    const [standIn] = chart.standIns;
    if (standIn) throw notFetched(...standIn);
    const allowance = new Allowance(this.#options.limits);
    for (const { size } of chart.files.values()) {
      allowance.entry();
      allowance.unpacked(size);
    }
    return chart;
  }

  #composeDependency(tree: ChartTree, lookup: Lookup): Promise<Chart | undefined> {
    return this.#compose(tree, lookup, false).catch((error: unknown) => {
      const Kind = FAULTS[stateOf(error)];
      throw new Kind(`dependency ${quoted(tree.name)}: ${describe(error)}`);
    });
  }

  #fromRoot(name: string): ChartTree {
    const roots = /^\w[\w.-]*$/.test(name) ? this.#options.roots : [];
    const root = roots.find((one) => existsSync(join(one, name, 'Chart.yaml')));
    if (root === undefined) {
      throw new Error(
        `dependency ${quoted(name)} is not an ArmadaChart, nor in charts/, nor in a chart root`,
      );
    }
    const source = { type: 'local', location: resolve(root), subpath: name } as const;
    return { name, source, subcharts: [], unresolved: [] };
  }

  #chartAt(source: ChartSource): Refreshing<Chart> {
    const key = canonicalJson(source);
    const entry = this.#charts.get(key) ?? this.#open(source);
    this.#charts.set(key, entry);
    return entry.chart;
  }

  #open(source: ChartSource): { chart: Refreshing<Chart>; checkout?: Checkout } {
    const { roots, limits } = this.#options;
    const refusal = refusedSource(source);
    if (refusal) return { chart: new Refreshing(() => Promise.reject(new Refusal(refusal))) };
    if (source.type === 'local') return { chart: new Refreshing(() => readLocal(source, roots, limits)) };

    const key = canonicalJson({ ...source, subpath: undefined });
    const checkout = this.#checkouts.get(key) ?? new Checkout(this.#options);
    this.#checkouts.set(key, checkout);
    return { chart: new Refreshing(() => checkout.chart(source)), checkout };
  }
}
