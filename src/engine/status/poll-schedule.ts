import { LRUCache } from 'lru-cache';
import { annotation } from '../../sdk/object-options.ts';
import type { ReconcileRequest } from '../reconciliation.ts';

/** Timers fire a little early as well as late. */
const SLACK = 500;
/** As a size, since `max` would set aside room for them all at the start. */
const MAX_OBJECTS = 50_000;

/**
 * When each idle object that has a timer is next due. Metacontroller's periodic calls come on top of those,
 * and would otherwise be checks too. This is a cache: forgetting an entry costs one early check.
 */
export class PollSchedule {
  readonly #byUid = new LRUCache<string, { versions: string; due: number }>({
    maxSize: MAX_OBJECTS,
    sizeCalculation: () => 1,
  });

  /** Milliseconds until the object is due; zero if it is, or if anything has changed. */
  remaining(request: ReconcileRequest, now: number): number {
    const next = this.#byUid.get(request.object.metadata.uid);
    return next && next.due - now > SLACK && next.versions === causesOf(request) ? next.due - now : 0;
  }

  begin(request: ReconcileRequest, now: number, duration: number): void {
    this.#byUid.set(request.object.metadata.uid, { versions: causesOf(request), due: now + duration });
  }
}

/** Metacontroller starts a changed controller afresh, and its timers are then gone. */
function causesOf(request: ReconcileRequest): string {
  return `${request.controllerGeneration} ${versionsIn(request)}`;
}

export function versionsIn({
  object,
  children,
  related,
}: Omit<ReconcileRequest, 'finalizer' | 'finalizing'>): string {
  const versions = [object, ...children, ...related].map(({ metadata }) => metadata.resourceVersion);
  return JSON.stringify([versions, object.metadata.generation, annotation(object, 'reconcile-requested-at')]);
}
