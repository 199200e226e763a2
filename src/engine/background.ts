import { setTimeout as sleep } from 'node:timers/promises';
import type { ActionResult } from '../sdk/kind.ts';
import { acquire, release, renew, type Attempt, type Background, type Lease } from '../sdk/kube/lease.ts';
import type { Event, Script } from '../sdk/requests.ts';
import { Postponed, Problem } from '../sdk/verdict.ts';
import { Reconciliation } from './reconciliation.ts';
import { safeMessage } from './status/conditions.ts';
import { emit } from './status/events.ts';

/** With the time a program is given to end, a run that cannot renew is over before its Lease is. */
const RENEW_EVERY = 4000;
const RENEWAL_TIME = 3000;
const GIVE_UP_AFTER = 15_000;
/** To Metacontroller, zero means never. */
const AT_ONCE = 1;

/** The actions of one replica that have outlived their hooks. */
export class BackgroundRuns {
  readonly #runs = new Map<Promise<unknown>, { capped: boolean; stop: AbortController }>();
  #stopped = false;

  /** Takes the Lease, makes sure that the object has not moved meanwhile, and lets the script go. */
  async launch(
    check: Reconciliation,
    summary: string,
    script: Script<unknown>,
    options: Background,
  ): Promise<ActionResult<object>> {
    const { cap, started, patience } = options;
    if (this.#stopped) throw new Postponed('Hawser is stopping');
    if (cap && [...this.#runs.values()].filter(({ capped }) => capped).length >= cap.runs) {
      throw new Problem(cap.full);
    }

    const stop = new AbortController();
    const taken = take(check, options);
    const run = taken.then((lease) => runUnder(lease, check, { ...options, summary, script, stop }));
    // Counted from now on, so that calls that arrive together cannot all pass the cap.
    const ended: Promise<unknown> = run.catch(() => {}).finally(() => this.#runs.delete(ended));
    this.#runs.set(ended, { capped: cap !== undefined, stop });

    await taken;
    const isOver = await Promise.race([run.then(() => true), sleep(patience, false, { ref: false })]);
    return { verdict: started && isOver ? { ...started, retryAfter: AT_ONCE } : started };
  }

  /** Ends every run and gives up its Lease, so that another replica can go on at once. */
  stop(): void {
    this.#stopped = true;
    for (const { stop } of this.#runs.values()) stop.abort(new Postponed('Hawser is stopping'));
  }

  async idle(): Promise<void> {
    while (this.#runs.size > 0) await Promise.all(this.#runs.keys());
  }
}

async function take(check: Reconciliation, options: Background): Promise<Lease> {
  const { io } = check.runtime;
  const lease = await check.run(acquire(options, io.randomBytes(8).toString('hex'), io.now()));
  try {
    await check.confirmUnmoved();
    return lease;
  } catch (error) {
    await check.run(release(lease, options.lock.attempt));
    throw error;
  }
}

interface Run extends Background {
  summary: string;
  script: Script<unknown>;
  stop: AbortController;
}

async function runUnder(
  lease: Lease,
  hook: Reconciliation,
  { summary, script, stop, attempt }: Run,
): Promise<void> {
  // Each has a deadline of its own, and neither is served from the hook's aging snapshot.
  const request = { ...hook.request, related: [], children: [] };
  const worker = new Reconciliation(hook.kind, request, hook.runtime, {
    perRequestDeadline: true,
    signal: stop.signal,
    continues: hook,
  });
  const keeper = (): Reconciliation =>
    new Reconciliation(hook.kind, request, hook.runtime, { time: RENEWAL_TIME, continues: hook });
  const done = new AbortController();
  const renewing = keepRenewed(lease, keeper, stop, done.signal);

  const events: Event[] = [];
  let left: Attempt | undefined;
  try {
    await worker.run(script, { onEvent: (event) => events.push(event) });
    worker.log('info', `Done: ${summary}`);
  } catch (error) {
    left = error instanceof Postponed ? attempt : withFailure(attempt, worker, error);
    const why = error instanceof Postponed ? error.message : left.failure?.message;
    worker.log('warn', `Not done: ${summary}: ${why}`);
    throw error;
  } finally {
    done.abort();
    await renewing;
    await keeper()
      .run(release(lease, left))
      .catch(() => {
        worker.log('warn', `Could not give up Lease ${lease.metadata.name}; it will expire`);
      });
    for (const event of events) await emit(keeper(), event);
  }
}

function withFailure(attempt: Attempt, check: Reconciliation, error: unknown): Attempt {
  const { reason, message } = check.verdictFor(error);
  const count = (attempt.failure?.count ?? 0) + 1;
  const at = check.runtime.io.now();
  return { ...attempt, failure: { reason, message: safeMessage(message, check.redact), count, at } };
}

async function keepRenewed(
  lease: Lease,
  keeper: () => Reconciliation,
  stop: AbortController,
  done: AbortSignal,
): Promise<void> {
  let renewedAt = Date.parse(lease.spec.renewTime ?? '');
  while (await sleep(RENEW_EVERY, true, { signal: done }).catch(() => false)) {
    const check = keeper();
    const { now } = check;
    const isOurs = await check.run(renew(lease, now)).catch(() => undefined);
    if (isOurs) renewedAt = now;
    else if (isOurs === false || check.runtime.io.now() - renewedAt > GIVE_UP_AFTER) {
      return stop.abort(new Postponed(`Lease ${lease.metadata.name} could not be renewed`));
    }
  }
}
