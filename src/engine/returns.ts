import { LRUCache } from 'lru-cache';

const SOONEST = 1000;
const LATEST = 60_000;
/** As a size, since `max` would set aside room for them all at the start. */
const MAX_OBJECTS = 50_000;

/** When the calls that were turned away come back: one by one, so that they cost the same however many they are. */
export class Returns {
  readonly #lastByLine = new Map<string, number>();
  readonly #dueByUid = new LRUCache<string, number>({ maxSize: MAX_OBJECTS, sizeCalculation: () => 1 });

  /** Milliseconds until the object's place, which is this long behind the last one in its line. */
  enqueue(line: string, uid: string, spacing: number, now: number): number {
    // Metacontroller keeps the earlier timer when its period calls in between, so a second place would stay empty.
    const remaining = (this.#dueByUid.get(uid) ?? 0) - now;
    if (remaining >= SOONEST) return remaining;

    for (const [other, at] of this.#lastByLine) if (at < now) this.#lastByLine.delete(other);
    const next = (this.#lastByLine.get(line) ?? 0) + spacing;
    const wait = Math.min(Math.max(next - now, SOONEST), LATEST);
    this.#lastByLine.set(line, now + wait);
    this.#dueByUid.set(uid, now + wait);
    return wait;
  }
}
