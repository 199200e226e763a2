import { once } from 'node:events';
import { createWriteStream } from 'node:fs';
import { link, mkdir, symlink } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { pipeline as connect, Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { leavesFolder } from '../../../sdk/helm/chart-source.ts';
import { quoted, Refusal } from '../faults.ts';
import type { Allowance } from '../limits.ts';

const UNSOUND = 'the source is not a sound tar archive';

type Bytes = AsyncIterable<Buffer>;

interface UnpackOptions {
  allowance: Allowance;
  /** A repository may hold links that no chart uses. Those that one does use are refused when it is read. */
  allowStrayLinks?: boolean;
}

/** Unpacks a tar archive, gzipped or not, into an empty folder. After a failure the caller removes the folder. */
export async function unpack(archive: Bytes, folder: string, options: UnpackOptions): Promise<void> {
  const links = new Map<string, string>();
  try {
    await forEachEntry(inflate(archive), options.allowance, (entry) => place(entry, folder, links, options));
    // Links come last, and after every folder, so that nothing can be written through one.
    for (const [path, target] of links) await symlink(target, path);
  } catch (error) {
    throw explained(error);
  }
}

async function place(
  entry: ReadEntry,
  folder: string,
  links: Map<string, string>,
  { allowance, allowStrayLinks }: UnpackOptions,
): Promise<void> {
  const { path, type, linkpath = '' } = entry;
  if (leavesFolder(path)) throw new Refusal(`the archive's entry ${quoted(path)} leaves its folder`);
  allowance.entry();
  const destination = join(folder, path);
  await mkdir(type === 'Directory' ? destination : dirname(destination), { recursive: true });
  const strayLink = (): Refusal => new Refusal(`the archive's link ${quoted(path)} leaves its folder`);

  if (type === 'File' || type === 'OldFile' || type === 'ContiguousFile') {
    await pipeline(entry, createWriteStream(destination));
  } else if (type === 'SymbolicLink') {
    const stray = linkpath.startsWith('/') || leavesFolder(`${posix.dirname(path)}/${linkpath}`);
    if (stray && !allowStrayLinks) throw strayLink();
    links.set(destination, linkpath);
  } else if (type === 'Link') {
    if (leavesFolder(linkpath)) throw strayLink();
    await link(join(folder, linkpath), destination);
  } else if (type !== 'Directory') {
    throw new Refusal(`the archive's entry ${quoted(path)} is not a file, a folder or a link`);
  }
}

/** Visits the entries one at a time, and settles only when no visit is still writing. */
async function forEachEntry(
  tar: Bytes,
  allowance: Allowance,
  visit: (entry: ReadEntry) => Promise<void>,
): Promise<void> {
  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  const failure = new AbortController();
  const fail = (error: unknown): void => failure.abort(error);
  let visiting = Promise.resolve();
  let current: ReadEntry | undefined;
  parser.on('error', fail);
  parser.on('ignoredEntry', (entry: ReadEntry) => {
    fail(new Refusal(`the archive's entry ${quoted(entry.path)} is not a file, a folder or a link`));
  });
  parser.on('entry', (entry: ReadEntry) => {
    visiting = visiting
      .then(async () => {
        if (failure.signal.aborted) return;
        current = entry;
        await visit(entry);
        entry.resume();
      })
      .catch(fail);
  });

  try {
    const ended = once(parser, 'end', { signal: failure.signal }).catch(fail);
    let finished = false;
    parser.on('eof', () => (finished = true));
    for await (const chunk of tar) {
      failure.signal.throwIfAborted();
      allowance.unpacked(chunk.length);
      // What follows the end marker is padding, which the parser would only pile up.
      if (!finished && !parser.write(chunk) && !finished)
        await once(parser, 'drain', { signal: failure.signal });
    }
    parser.end();
    await ended;
    // Cut between two entries, it would pass for a smaller chart, and Helm would delete the rest.
    if (!finished) throw new Refusal(UNSOUND);
  } catch (error) {
    fail(error);
  }
  if (failure.signal.aborted && current && !current.emittedEnd) current.end();
  await visiting;
  failure.signal.throwIfAborted();
}

/** The parser could do this itself, but then nothing would count the bytes that come out. */
async function* inflate(archive: Bytes, depth = 0): AsyncGenerator<Buffer> {
  const rest = archive[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  while (head.length < 2) {
    const next = await rest.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* whole(): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  if (head[0] !== 0x1f || head[1] !== 0x8b) return yield* whole();
  // Twice is a server that compresses a .tgz again for the transfer.
  if (depth === 2) throw new Refusal(UNSOUND);
  yield* inflate(
    connect(Readable.from(whole()), createGunzip(), () => {}),
    depth + 1,
  );
}

function explained(error: unknown): unknown {
  const { code = '' } = error as NodeJS.ErrnoException;
  if (/^(TAR_|Z_)/.test(code)) return new Refusal(UNSOUND);
  if (['EEXIST', 'EISDIR', 'ENOTDIR', 'ENOENT', 'EPERM', 'ENAMETOOLONG'].includes(code)) {
    return new Refusal(`the archive's entries do not form a tree of files (${code})`);
  }
  return error;
}
