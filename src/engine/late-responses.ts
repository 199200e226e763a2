import type { ReconcileRequest, Reconciliation } from './reconciliation.ts';
import { versionsIn } from './status/poll-schedule.ts';
import type { ReconcileResponse } from './status/response.ts';

/** An older response would say too little about the present. */
const SHELF_LIFE = 30_000;
const SOONEST_RETURN = 1000;
const LATEST_RETURN = 2000;

interface Late {
  versions: string;
  since: number;
  check: Reconciliation;
  ended?: { response: ReconcileResponse; at: number };
}

/**
 * The checks that outlived their hook calls, and their responses, for a later call to collect. This is a
 * cache: a replica that lacks an entry makes the check itself, as for any call that overlaps another.
 */
export class LateResponses {
  readonly #byUid = new Map<string, Late>();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  expect(check: Reconciliation, work: Promise<ReconcileResponse>): void {
    const { request } = check;
    const { uid } = request.object.metadata;
    const late: Late = { versions: versionsIn(request), since: this.#now(), check };
    this.#byUid.set(uid, late);
    const forget = (): unknown => this.#byUid.get(uid) === late && this.#byUid.delete(uid);
    work.then((response) => {
      late.ended = { response, at: this.#now() };
      // The last call for an object may go to another replica.
      setTimeout(forget, SHELF_LIFE).unref();
    }, forget);
  }

  /** Milliseconds after which to ask again, while a check of the object is under way. One that is out of date is cut short. */
  pending({ object }: ReconcileRequest): number | undefined {
    const late = this.#byUid.get(object.metadata.uid);
    if (!late || late.ended) return undefined;
    if ((object.metadata.generation ?? 0) > (late.check.request.object.metadata.generation ?? 0)) {
      late.check.supersede();
      return SOONEST_RETURN;
    }
    return Math.min(Math.max((this.#now() - late.since) / 2, SOONEST_RETURN), LATEST_RETURN);
  }

  /** A response is given once, and only to a call that is like the one that it was worked out for. */
  collect(request: ReconcileRequest): ReconcileResponse | undefined {
    const { uid } = request.object.metadata;
    const late = this.#byUid.get(uid);
    if (!late?.ended) return undefined;
    this.#byUid.delete(uid);
    const isCurrent = late.versions === versionsIn(request) && this.#now() - late.ended.at < SHELF_LIFE;
    return isCurrent ? late.ended.response : undefined;
  }
}
