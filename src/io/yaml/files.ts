import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { MAX_BYTES } from '../../data/json.ts';
import { bytesUpTo, decodeText, FileFault } from '../text.ts';
import { parseDocuments, type Parsed } from './documents.ts';
import type { Matters } from './reader.ts';

const MANIFEST = /\.(ya?ml|json)$/i;

interface Read extends Parsed {
  /** Those of the faults that say that a path is missing, or may not be read. */
  unopened: string[];
}

/** The documents in files, in folders at any depth, and on standard input (`-`), with every fault found. */
export async function readDocuments(paths: readonly string[], matters?: Matters): Promise<Read> {
  const unopened: string[] = [];
  const found: Parsed[] = [];
  const visited = new Set<string>();

  async function visit(path: string, isNamed: boolean): Promise<void> {
    const name = path === '-' ? 'standard input' : path;
    try {
      if (path !== '-') {
        const entry = await stat(path);
        if (!isNamed && !entry.isDirectory() && !(entry.isFile() && MANIFEST.test(path))) return;
        // Links can lead to one file twice, or round in a circle. A pipe has no real path.
        const real = await realpath(path).catch(() => path);
        if (visited.has(real)) return;
        visited.add(real);
        if (entry.isDirectory()) {
          const names = (await readdir(path)).filter((one) => !one.startsWith('.')).sort();
          for (const one of names) await visit(join(path, one), false);
          return;
        }
      }
      const bytes = await bytesUpTo(MAX_BYTES, path === '-' ? process.stdin : createReadStream(path));
      if (!bytes) throw new FileFault('is over the limit of 32 MiB');
      found.push(parseDocuments(manifestText(bytes), name, matters));
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (!code && !(error instanceof FileFault)) throw error;
      if (!isNamed && code === 'ENOENT' && !MANIFEST.test(path)) return;
      const why = code === 'ENOENT' ? 'no such file or folder' : `cannot be read (${code})`;
      const fault = `${name}: ${error instanceof FileFault ? error.message : why}`;
      found.push({ documents: [], faults: [fault] });
      if (code) unopened.push(fault);
    }
  }

  for (const path of paths) await visit(path, true);
  return {
    documents: found.flatMap(({ documents }) => documents),
    faults: found.flatMap(({ faults }) => faults),
    unopened,
  };
}

export function manifestText(bytes: Uint8Array): string {
  const text = decodeText(bytes);
  // A character that was replaced could change a name, and so which resource is meant.
  if (text.includes('\uFFFD') && !isUtf8(bytes)) throw new FileFault('is not UTF-8 text; save it as UTF-8');
  // Files that were joined keep their marks.
  return text.replace(/\r\n?/g, '\n').replace(/^\uFEFF+/gm, '');
}
