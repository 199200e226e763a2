import { mkdtemp, readdir, realpath, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';

const PREFIX = 'hawser-helm-';
const ABANDONED_AFTER = 60 * 60_000;

export function remove(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** One process's folder for sources and runs, made when it is first needed. */
export class Scratch {
  readonly #parent: string;
  #folder: Promise<string> | undefined;

  constructor(parent: string) {
    this.#parent = parent;
  }

  async newFolder(purpose: string): Promise<string> {
    return mkdtemp(await this.pathOf(`${purpose}-`));
  }

  /** For something that stays as long as the process. */
  async pathOf(name: string): Promise<string> {
    this.#folder ??= mkdtemp(join(this.#parent, PREFIX)).then((folder) => realpath(folder));
    const folder = await this.#folder.catch((error: unknown) => {
      this.#folder = undefined;
      throw error;
    });
    return join(folder, name);
  }

  /** Marks this folder as in use, and removes those that killed processes left. */
  async sweep(): Promise<void> {
    const now = new Date();
    if (this.#folder) await utimes(await this.#folder, now, now);
    for (const name of (await readdir(this.#parent)).filter((one) => one.startsWith(PREFIX))) {
      const folder = join(this.#parent, name);
      if (now.getTime() - (await stat(folder)).mtimeMs > ABANDONED_AFTER) await remove(folder);
    }
  }

  async close(): Promise<void> {
    if (this.#folder) await remove(await this.#folder);
  }
}
