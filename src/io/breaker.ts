const TIMEOUTS_TO_OPEN = 3;
const PAUSE = 5000;
const FORGET_AFTER = 10 * 60_000;

interface Circuit {
  timeouts: number;
  /** No request is let through before this. */
  nextProbe: number;
}

/**
 * Metacontroller has few workers, and an upstream that never answers would hold them all. So after a
 * few timeouts in a row its requests fail at once, but for one probe at a time.
 */
export class Breakers {
  readonly #byOrigin = new Map<string, Circuit>();

  /** @param timeout how long the request may take, during which no other is a probe. */
  admits(origin: string, now: number, timeout: number): boolean {
    const circuit = this.#byOrigin.get(origin);
    if (!circuit || circuit.timeouts < TIMEOUTS_TO_OPEN) return true;
    if (now < circuit.nextProbe) return false;
    circuit.nextProbe = now + timeout;
    return true;
  }

  record(origin: string, now: number, timedOut: boolean): void {
    if (!timedOut) return void this.#byOrigin.delete(origin);
    const timeouts = (this.#byOrigin.get(origin)?.timeouts ?? 0) + 1;
    this.#byOrigin.set(origin, { timeouts, nextProbe: now + PAUSE });
    for (const [other, { nextProbe }] of this.#byOrigin) {
      if (nextProbe + FORGET_AFTER < now) this.#byOrigin.delete(other);
    }
  }
}
