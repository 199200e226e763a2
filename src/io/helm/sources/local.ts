import { realpath } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { LocalSource } from '../../../sdk/helm/chart-source.ts';
import { isInside, scanChart, type ChartFiles } from '../chart-files.ts';
import { Refusal } from '../faults.ts';
import type { Limits } from '../limits.ts';

export async function readLocal(source: LocalSource, roots: string[], limits: Limits): Promise<ChartFiles> {
  const folder = join(source.location, source.subpath);
  // Decided on the text first, so that no answer depends on what exists outside the roots.
  const holding = roots.map((root) => resolve(root)).filter((root) => isInside(root, folder));
  const [widest] = holding.sort((a, b) => a.length - b.length);
  if (widest === undefined) throw new Refusal('source.location is outside every --armada-chart-root');
  const root = await realpath(widest).catch(() => widest);
  return scanChart(folder, { root, rootName: 'the chart root', limits });
}
