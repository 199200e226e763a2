import { MIB } from './limits.ts';

/** The room that one folder takes. */
export interface Space {
  /** Call it before writing. It throws when no eviction can make the room. */
  take(this: void, bytes: number): void;
  /** Puts it last in line for eviction. */
  touch(): void;
  release(): void;
}

interface Holder {
  bytes: number;
  evict: () => boolean;
}

/** Keeps the sum of what sources and runs write under a limit, by evicting what was used least recently. */
export class Disk {
  readonly #limit: number;
  /** Least recently used first. */
  readonly #holders = new Set<Holder>();
  #used = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** @param evict removes the folder, or answers false while that is in use. */
  space(evict = (): boolean => false): Space {
    const holder = { bytes: 0, evict };
    this.#holders.add(holder);
    return {
      take: (bytes) => this.#take(holder, bytes),
      touch: () => {
        if (this.#holders.delete(holder)) this.#holders.add(holder);
      },
      release: () => this.#release(holder),
    };
  }

  #take(taker: Holder, bytes: number): void {
    if (!this.#holders.has(taker)) return;
    const fits = (): boolean => this.#used + bytes <= this.#limit;
    for (const holder of this.#holders) {
      if (fits()) break;
      if (holder !== taker && holder.evict()) this.#release(holder);
    }
    if (!fits()) throw new Error(`the charts in use are past the limit of ${this.#limit / MIB} MiB on disk`);
    taker.bytes += bytes;
    this.#used += bytes;
  }

  #release(holder: Holder): void {
    if (this.#holders.delete(holder)) this.#used -= holder.bytes;
  }
}
