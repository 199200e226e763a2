import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** Its message completes "The file ...". */
export class FileFault extends Error {}

/** UTF-8, or what a byte-order mark says, as for kubectl. */
export function decodeText(bytes: Uint8Array): string {
  const text = legacyHookDecode(bytes);
  if (!text.includes('\0')) return text;
  throw new FileFault('is not text, or is UTF-16 without a byte-order mark; save it as UTF-8');
}

/** @param fault makes the error to throw from a sentence that begins with the path. */
export function readTextFile(path: string, fault: (message: string) => Error): string {
  try {
    return decodeText(readFileSync(path));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw fault(`${path} ${code ? `cannot be read (${code})` : message}`);
  }
}

/** Undefined as soon as there are more bytes than `limit`. */
export async function bytesUpTo(limit: number, chunks: AsyncIterable<Buffer>): Promise<Buffer | undefined> {
  const read: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    if ((size += chunk.length) > limit) return undefined;
    read.push(chunk);
  }
  return Buffer.concat(read);
}
