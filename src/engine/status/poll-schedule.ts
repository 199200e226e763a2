import { LRUCache } from 'lru-cache';
import { annotation } from '../../sdk/object-options.ts';
import type { ReconcileRequest } from '../reconciliation.ts';

/** Timers fire a little early as well as late. */
const SLACK = 500;
/** As a size, since `max` would set aside room for them all at the start. */
const MAX_OBJECTS = 50_000;

/**
 * When each settled object is next due. Metacontroller's net calls more often than a long interval or
 * a vendor's rate limit allows for. This is a cache: forgetting an entry costs one early check.
 */
export class PollSchedule {
  readonly #byUid = new LRUCache<string, { versions: string; due: number }>({
    maxSize: MAX_OBJECTS,
    sizeCalculation: () => 1,
  });

  /** Milliseconds until the object is due; zero if it is, or if anything has changed. */
  remaining(request: ReconcileRequest, now: number): number {
    const next = this.#byUid.get(request.object.metadata.uid);
    return next && next.due - now > SLACK && next.versions === versionsIn(request) ? next.due - now : 0;
  }

  begin(request: ReconcileRequest, now: number, duration: number): void {
    this.#byUid.set(request.object.metadata.uid, { versions: versionsIn(request), due: now + duration });
  }
}

export function versionsIn({
  object,
  children,
  related,
}: Omit<ReconcileRequest, 'finalizer' | 'finalizing'>): string {
  const versions = [object, ...children, ...related].map(({ metadata }) => metadata.resourceVersion);
  return JSON.stringify([versions, object.metadata.generation, annotation(object, 'reconcile-requested-at')]);
}
