const MIB = 1024 * 1024;

export interface Limits {
  fetchedBytes: number;
  unpackedBytes: number;
  entries: number;
  fetchTime: number;
}

export const LIMITS: Limits = {
  fetchedBytes: 100 * MIB,
  unpackedBytes: 500 * MIB,
  entries: 100_000,
  fetchTime: 300_000,
};

/** The source itself is at fault, so trying again will not help until it changes. */
export class Refusal extends Error {}

/** Counts what a source uses up, and refuses it by the name of the limit that it passes. */
export class Allowance {
  readonly #limits: Limits;
  #fetched = 0;
  #unpacked = 0;
  #entries = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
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
  }

  entry(): void {
    if (++this.#entries > this.#limits.entries) {
      throw new Refusal(`the source is past the limit of ${this.#limits.entries} files`);
    }
  }
}

export function tooLarge(limit: number, how: 'fetched' | 'unpacked' | 'of CRDs'): Refusal {
  return new Refusal(`the source is past the limit of ${limit / MIB} MiB ${how}`);
}

/** A tenant's path, fit for a message. */
export function quoted(path: string): string {
  return JSON.stringify(path.length > 120 ? `${path.slice(0, 120)}...` : path);
}
