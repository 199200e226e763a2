import { setTimeout as sleep } from 'node:timers/promises';
import type { ActionResult } from '../sdk/kind.ts';
import { acquire, release, renew, type Attempt, type Background, type Lease } from '../sdk/kube/lease.ts';
import type { Script } from '../sdk/requests.ts';
import { Postponed, Problem } from '../sdk/verdict.ts';
import { Reconciliation, type Launcher } from './reconciliation.ts';
import { safeMessage } from './status/conditions.ts';

/** With the time a program is given to end, a run that cannot renew is over before its Lease is. */
const RENEW_EVERY = 4000;
const RENEWAL_TIME = 3000;
const GIVE_UP_AFTER = 15_000;
/** To Metacontroller, zero means never. */
const AT_ONCE = 1;

/** The actions of one replica that have outlived their hooks. */
export class BackgroundRuns implements Launcher {
  readonly #runs = new Map<Promise<unknown>, { capped: boolean; stop: AbortController }>();
  #stopped = false;

  /** Takes the Lease, makes sure that the object has not moved meanwhile, and lets the script go. */
  async launch(
    reconciliation: Reconciliation,
    summary: string,
    script: Script<unknown>,
    terms: Background,
  ): Promise<ActionResult<object>> {
    const { cap, started, patience } = terms;
    if (this.#stopped) throw new Postponed('Hawser is stopping');
    if (cap && [...this.#runs.values()].filter(({ capped }) => capped).length >= cap.runs) {
      throw new Problem(cap.full);
    }

    const stop = new AbortController();
    const taken = take(reconciliation, terms);
    const run = taken.then((lease) => runUnder(lease, reconciliation, { ...terms, summary, script, stop }));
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

async function take(reconciliation: Reconciliation, terms: Background): Promise<Lease> {
  const { io } = reconciliation.runtime;
  const lease = await reconciliation.run(acquire(terms, io.randomBytes(8).toString('hex'), io.now()));
  try {
    await reconciliation.confirmUnmoved();
    return lease;
  } catch (error) {
    await reconciliation.run(release(lease, terms.lock.attempt));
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
  const call = { ...hook.call, related: [], children: [] };
  const worker = new Reconciliation(hook.kind, call, hook.runtime, {
    perRequestDeadline: true,
    signal: stop.signal,
  });
  const keeper = new Reconciliation(hook.kind, call, hook.runtime);
  const done = new AbortController();
  const renewing = keepRenewed(lease, keeper, stop, done.signal);

  let left: Attempt | undefined;
  try {
    await worker.run(script);
    worker.log('info', `Done: ${summary}`);
  } catch (error) {
    left = error instanceof Postponed ? attempt : withFailure(attempt, worker, error);
    const why = error instanceof Postponed ? error.message : left.failure?.message;
    worker.log('warn', `Not done: ${summary}: ${why}`);
    throw error;
  } finally {
    done.abort();
    await renewing;
    keeper.allow(RENEWAL_TIME);
    await keeper.run(release(lease, left)).catch(() => {
      keeper.log('warn', `Could not give up Lease ${lease.metadata.name}; it will expire`);
    });
  }
}

function withFailure(attempt: Attempt, reconciliation: Reconciliation, error: unknown): Attempt {
  const { reason, message } = reconciliation.verdictFor(error);
  const count = (attempt.failure?.count ?? 0) + 1;
  const at = reconciliation.runtime.io.now();
  return { ...attempt, failure: { reason, message: safeMessage(message, reconciliation.redact), count, at } };
}

async function keepRenewed(
  lease: Lease,
  reconciliation: Reconciliation,
  stop: AbortController,
  done: AbortSignal,
): Promise<void> {
  const { io } = reconciliation.runtime;
  let renewedAt = Date.parse(lease.spec.renewTime ?? '');
  while (await sleep(RENEW_EVERY, true, { signal: done }).catch(() => false)) {
    const now = io.now();
    reconciliation.deadline = now + RENEWAL_TIME;
    const isOurs = await reconciliation.run(renew(lease, now)).catch(() => undefined);
    if (isOurs) renewedAt = now;
    else if (isOurs === false || io.now() - renewedAt > GIVE_UP_AFTER) {
      return stop.abort(new Postponed(`Lease ${lease.metadata.name} could not be renewed`));
    }
  }
}
