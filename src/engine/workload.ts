import type { AnyObject } from '../sdk/kube/objects.ts';
import { Postponed } from '../sdk/verdict.ts';
import { Returns } from './returns.ts';

// Metacontroller has twenty workers for a kind, and one queue for all tenants. So a worker is never kept
// for long while others are, and work that there is no room for is sent to the back of that queue.

/** Metacontroller gives up after ten seconds. */
export const HOOK_TIME = 8000;
/** A check that takes longer is slow. */
export const SLOW = 1000;
/** Of a kind's workers, how many may go on waiting for slow checks. */
export const MAX_WAITING_ON_SLOW = 5;
/** How long the other calls wait, while that many checks are slow. */
export const BRIEFLY = 250;

/** Deletions come by the thousand, and each costs the API server several requests. */
export const MAX_DELETIONS = 10;
/** Turning a deletion away costs a second call, so that begins only when the queue is this far behind. */
export const BACKLOG = 8000;
/** The same where nobody is known to wait. Periodic checks are in that queue too, and no census shows them. */
export const LONE_BACKLOG = 120_000;
/** Of the checks that have outlived their calls. */
export const MAX_PER_UPSTREAM = 64;
export const MAX_PER_NAMESPACE = 256;

/** Bytes of heap for replies. A namespace's share has room for the largest, and leaves some for the others. */
export const REPLY_ROOM = 54 * 2 ** 20;
export const REPLY_ROOM_PER_NAMESPACE = 42 * 2 ** 20;
/** An ordinary reply never waits for room. */
const SMALL_REPLY = 128 * 2 ** 10;

/** The most milliseconds between two calls that were turned away and come back. */
const WIDEST_RETURNS = 250;

interface Pace {
  /** How many calls come back in the time in which one of the crowd's checks ends. */
  haste: number;
  /** The fewest milliseconds between two of them. */
  closest: number;
}

const STEADY: Pace = { haste: 1, closest: 20 };
/** Deletions speed up severalfold once the burst that asked for them is over, and one that comes too soon costs only a call. */
const EAGER: Pace = { haste: 5, closest: 9 };

/** What one check may use of all that the checks share. Each method throws `Postponed` if there is no room. */
export interface Share {
  /** Before each request to an upstream. Only the first can be refused, so that no progress is lost. */
  approach(upstream: string): void;
  /** Before a reply takes this many bytes of heap. The largest counts until the check ends. */
  hold(this: void, bytes: number): void;
}

export interface Admission extends Share {
  /** Whether the work ends while a hook call can afford to wait. If not, it goes on without one. */
  waitFor(work: Promise<unknown>): Promise<boolean>;
}

interface Check {
  uid: string;
  kind: string;
  namespace: string | undefined;
  isDeletion: boolean;
  startedAt: number;
  isSlow: boolean;
  /** A hook call is waiting for it. */
  isAwaited: boolean;
  upstream?: string;
  held: number;
}

/** The checks that one replica has under way. */
export class Workload {
  readonly #checks = new Set<Check>();
  readonly #returns = new Returns();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Throws `Postponed` if there is no room for a check of this object. Otherwise `waitFor` must follow. */
  admit({ apiVersion, kind, metadata }: AnyObject, keepsNobodyWaiting = false): Admission {
    const check: Check = {
      uid: metadata.uid,
      kind: `${apiVersion} ${kind}`,
      namespace: metadata.namespace,
      isDeletion: Boolean(metadata.deletionTimestamp),
      startedAt: this.#now(),
      isSlow: false,
      isAwaited: true,
      held: 0,
    };
    const unattended = this.#where((one) => !one.isAwaited && one.namespace === check.namespace);
    if (unattended.length >= MAX_PER_NAMESPACE) {
      throw this.#turnAway(check, `its namespace has ${MAX_PER_NAMESPACE} slow checks under way`, unattended);
    }
    // One that a slow upstream keeps counts against that upstream instead.
    const isDeleting = (one: Check): boolean =>
      one.isDeletion && one.kind === check.kind && !(one.upstream && (one.isSlow || !one.isAwaited));
    const waited = check.startedAt - Date.parse(metadata.deletionTimestamp ?? '');
    const isBehind = waited > (keepsNobodyWaiting ? LONE_BACKLOG : BACKLOG);
    const deletions = isBehind ? this.#where(isDeleting) : [];
    if (isCrowdedOut(check, deletions, MAX_DELETIONS)) {
      throw this.#turnAway(check, `${MAX_DELETIONS} deletions are under way`, deletions, EAGER);
    }
    this.#checks.add(check);
    return {
      approach: (upstream) => this.#approach(check, upstream),
      hold: (bytes) => this.#hold(check, bytes),
      waitFor: (work) => this.#waitFor(check, work),
    };
  }

  #approach(check: Check, upstream: string): void {
    if (check.upstream === undefined) {
      const there = this.#where((one) => !one.isAwaited && one.upstream === upstream);
      if (isCrowdedOut(check, there, MAX_PER_UPSTREAM)) {
        throw this.#turnAway(check, `its upstream has ${MAX_PER_UPSTREAM} slow checks under way`, there);
      }
    }
    check.upstream = upstream;
  }

  #hold(check: Check, bytes: number): void {
    if (bytes <= Math.max(check.held, SMALL_REPLY)) return;
    const heldWith = (others: Check[]): number => others.reduce((sum, { held }) => sum + held, bytes);
    const others = this.#where((one) => one !== check);
    const neighbours = others.filter(({ namespace }) => namespace === check.namespace);
    if (heldWith(others) > REPLY_ROOM || heldWith(neighbours) > REPLY_ROOM_PER_NAMESPACE) {
      // At once, or the replies that arrive together with it would all be refused too.
      check.held = 0;
      throw this.#turnAway(
        check,
        'other large replies are being read',
        others.filter(({ held }) => held > 0),
      );
    }
    check.held = bytes;
  }

  #waitFor(check: Check, work: Promise<unknown>): Promise<boolean> {
    const slow = (): Check[] => this.#where((one) => one.isSlow && one.kind === check.kind);
    const hasSpareWorker = (): boolean => slow().filter((one) => one.isAwaited).length < MAX_WAITING_ON_SLOW;
    const first = slow().length < MAX_WAITING_ON_SLOW ? SLOW : BRIEFLY;
    return new Promise((resolve) => {
      const leave = (): void => {
        check.isAwaited = false;
        resolve(false);
      };
      let timer = setTimeout(() => {
        if (hasSpareWorker()) timer = setTimeout(leave, HOOK_TIME - first);
        else leave();
        check.isSlow = true;
      }, first);
      const end = (): void => {
        clearTimeout(timer);
        this.#checks.delete(check);
        resolve(true);
      };
      work.then(end, end);
    });
  }

  #turnAway(
    { uid, kind, namespace }: Check,
    why: string,
    crowd: readonly Check[],
    { haste, closest } = STEADY,
  ): Postponed {
    const now = this.#now();
    // On average the crowd's checks are half-way through.
    const duration = (2 * crowd.reduce((sum, { startedAt }) => sum + now - startedAt, 0)) / crowd.length;
    const spacing = Math.min(Math.max(duration / crowd.length / haste || 0, closest), WIDEST_RETURNS);
    return new Postponed(why, this.#returns.enqueue(`${kind} ${namespace} ${why}`, uid, spacing, now));
  }

  #where(matches: (check: Check) => boolean): Check[] {
    return [...this.#checks].filter(matches);
  }
}

/** Each namespace may always have one check of each kind, so that no crowd can shut it out. */
function isCrowdedOut({ kind, namespace }: Check, crowd: readonly Check[], limit: number): boolean {
  return crowd.length >= limit && crowd.some((one) => one.kind === kind && one.namespace === namespace);
}
