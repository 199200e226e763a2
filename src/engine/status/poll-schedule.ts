import { annotation } from '../../sdk/object-options.ts';
import type { ReconcileRequest } from '../reconciliation.ts';

/** Timers fire a little early as well as late. */
const SLACK = 500;

/**
 * When each settled object is next due. Metacontroller's net calls more often than a long interval or
 * a vendor's rate limit allows for. This is a cache: forgetting an entry costs one early check.
 */
export class PollSchedule {
  readonly #byUid = new Map<string, { versions: string; due: number }>();
  #sweepAt = 1024;

  /** Milliseconds until the object is due; zero if it is, or if anything has changed. */
  remaining(call: ReconcileRequest, now: number): number {
    const rest = this.#byUid.get(call.object.metadata.uid);
    return rest && rest.due - now > SLACK && rest.versions === versionsIn(call) ? rest.due - now : 0;
  }

  begin(call: ReconcileRequest, now: number, duration: number): void {
    this.#byUid.set(call.object.metadata.uid, { versions: versionsIn(call), due: now + duration });
    if (this.#byUid.size < this.#sweepAt) return;
    for (const [uid, { due }] of this.#byUid) if (due < now) this.#byUid.delete(uid);
    this.#sweepAt = Math.max(1024, this.#byUid.size * 2);
  }
}

export function versionsIn({ object, children, related }: ReconcileRequest): string {
  const versions = [object, ...children, ...related].map(({ metadata }) => metadata.resourceVersion);
  return JSON.stringify([versions, object.metadata.generation, annotation(object, 'reconcile-requested-at')]);
}
