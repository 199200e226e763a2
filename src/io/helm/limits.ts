import { Refusal } from './faults.ts';

export const MIB = 1024 * 1024;
/** What the smallest file takes on disk. */
const BLOCK = 4096;

/** For a cache of what charts are asked about, which lets go of what nobody has asked for in an hour. */
export const WHILE_IN_USE = { ttl: 60 * 60_000, ttlAutopurge: true, updateAgeOnGet: true };

export interface Limits {
  fetchedBytes: number;
  unpackedBytes: number;
  entries: number;
  /** For all sources and runs together. The chart's `sizeLimit` must stay well above it. */
  diskBytes: number;
  fetchTime: number;
}

export const LIMITS: Limits = {
  fetchedBytes: 100 * MIB,
  unpackedBytes: 500 * MIB,
  entries: 100_000,
  diskBytes: 2048 * MIB,
  fetchTime: 300_000,
};

/** Counts what a source uses up, and refuses it by the name of the limit that it passes. */
export class Allowance {
  readonly #limits: Limits;
  readonly #take: ((bytes: number) => void) | undefined;
  #fetched = 0;
  #unpacked = 0;
  #entries = 0;

  /** @param take is told of the bytes that are about to be written. */
  constructor(limits: Limits, take?: (bytes: number) => void) {
    this.#limits = limits;
    this.#take = take;
  }

  /** Passes on what is being fetched, until there is too much of it. */
  async *counting(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      this.#fetched += chunk.length;
      if (this.#fetched > this.#limits.fetchedBytes) throw tooLarge(this.#limits.fetchedBytes, 'fetched');
      yield chunk;
    }
  }

  unpacked(bytes: number): void {
    this.#unpacked += bytes;
    if (this.#unpacked > this.#limits.unpackedBytes) throw tooLarge(this.#limits.unpackedBytes, 'unpacked');
    this.#take?.(bytes);
  }

  entry(): void {
    if (++this.#entries > this.#limits.entries) {
      throw new Refusal(`the source is past the limit of ${this.#limits.entries} files`);
    }
    this.#take?.(BLOCK);
  }
}

export function tooLarge(limit: number, how: 'fetched' | 'unpacked' | 'of CRDs'): Refusal {
  return new Refusal(`the source is past the limit of ${limit / MIB} MiB ${how}`);
}
