import { readdir } from 'node:fs/promises';
import { create } from 'tar';
import { contentOf, copyFiles } from './chart-files.ts';
import type { ChartFiles } from './chart-files.ts';

/** Writes `<folder>.tgz`. Helm takes all that an archive holds, and would apply `.helmignore` to a folder. */
export async function pack(chart: ChartFiles, folder: string): Promise<void> {
  await copyFiles(contentOf(chart), folder);
  const entries = (await readdir(folder)).map((name) => `./${name}`);
  await create({ file: `${folder}.tgz`, cwd: folder, prefix: 'chart', gzip: { level: 1 } }, entries);
}
