import { createReadStream } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { MAX_BYTES } from '../../data/json.ts';
import { encodingOf } from '../encoding.ts';
import { parseDocuments, type Matters, type Parsed } from './documents.ts';

const MANIFEST = /\.(ya?ml|json)$/i;

class FileFault extends Error {}

/** The documents in files, in folders at any depth, and on standard input (`-`), with every fault found. */
export async function readDocuments(paths: readonly string[], matters?: Matters): Promise<Parsed> {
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
      found.push(
        parseDocuments(
          decodeText(await readLimited(path === '-' ? process.stdin : createReadStream(path))),
          name,
          matters,
        ),
      );
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (!code && !(error instanceof FileFault)) throw error;
      if (!isNamed && code === 'ENOENT' && !MANIFEST.test(path)) return;
      const why = code === 'ENOENT' ? 'no such file or folder' : `cannot be read (${code})`;
      found.push({ documents: [], faults: [`${name}: ${error instanceof FileFault ? error.message : why}`] });
    }
  }

  for (const path of paths) await visit(path, true);
  return {
    documents: found.flatMap(({ documents }) => documents),
    faults: found.flatMap(({ faults }) => faults),
  };
}

/** UTF-8 or UTF-16, with or without a byte-order mark, and any line ending. */
export function decodeText(bytes: Uint8Array): string {
  let text: string | undefined;
  try {
    text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    // Guessing a legacy code page could change a name, and so which thing is meant.
  }
  if (text === undefined || text.includes('\0'))
    throw new FileFault('is not UTF-8 or UTF-16 text; save it as UTF-8');
  // Files that were joined keep their marks.
  return text.replace(/\r\n?/g, '\n').replace(/^\uFEFF+/gm, '');
}

async function readLimited(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new FileFault('is over the limit of 32 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
