import { readdir } from 'node:fs/promises';
import { create } from 'tar';
import { contentOf, copyFiles, type ChartFiles } from './chart-files.ts';

/**
 * Writes `<folder>.tgz`. Helm takes all that an archive holds, and would apply `.helmignore` to a folder.
 * @param amend may change the copy in `folder` before it is packed.
 */
export async function pack(
  chart: ChartFiles,
  folder: string,
  amend?: (folder: string) => Promise<void>,
): Promise<void> {
  await copyFiles(contentOf(chart), folder);
  await amend?.(folder);
  await archive(folder, `${folder}.tgz`);
}

export async function archive(folder: string, file: string): Promise<void> {
  const entries = (await readdir(folder)).map((name) => `./${name}`);
  await create({ file, cwd: folder, prefix: 'chart', gzip: { level: 1 } }, entries);
}
