import { LRUCache } from 'lru-cache';

const TIMEOUTS_TO_OPEN = 3;
const PAUSE = 5000;

interface Circuit {
  timeouts: number;
  /** No request is let through before this. */
  nextProbe: number;
}

/**
 * Each request to an upstream that never answers would keep a check and a connection waiting. So after a
 * few timeouts in a row its requests fail at once, but for one probe at a time.
 */
export class Breakers {
  readonly #byUpstream = new LRUCache<string, Circuit>({ max: 1024 });

  /** @param timeout how long the request may take, during which no other is a probe. */
  admits(upstream: string, now: number, timeout: number): boolean {
    const circuit = this.#byUpstream.get(upstream);
    if (!circuit || circuit.timeouts < TIMEOUTS_TO_OPEN) return true;
    if (now < circuit.nextProbe) return false;
    circuit.nextProbe = now + timeout;
    return true;
  }

  record(upstream: string, now: number, timedOut: boolean): void {
    if (!timedOut) return void this.#byUpstream.delete(upstream);
    const timeouts = (this.#byUpstream.get(upstream)?.timeouts ?? 0) + 1;
    this.#byUpstream.set(upstream, { timeouts, nextProbe: now + PAUSE });
  }
}
