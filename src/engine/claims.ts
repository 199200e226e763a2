import { backOff } from '../data/back-off.ts';
import { VISIBILITY_DELAY, type Claim } from '../sdk/kind.ts';
import type { ClaimRecord, Memory } from '../sdk/memory.ts';
import { succeeded, type Event, type HttpReply, type Script } from '../sdk/requests.ts';
import { failed, Problem, stalled, Unreachable, waiting, type Verdict } from '../sdk/verdict.ts';
import type { RequestOptions } from './io.ts';
import type { Interceptor, Reconciliation } from './reconciliation.ts';
import { safeMessage } from './status/conditions.ts';

/** Giving up on a billed call sooner would only turn a slow answer into an unknown outcome. */
export const SEND_TIME = 60_000;
/** After this, the call that made a claim has recorded its outcome or never will. */
const IN_FLIGHT = SEND_TIME + 10_000;
const FIRST_BACK_OFF = 10_000;
const LAST_BACK_OFF = 10 * 60_000;

/** Whether the call may be made now, was made already, or has to wait. */
export function claimState(claim: Claim, memory: Memory, now: number): 'free' | 'done' | Verdict {
  const record = memory.claims[claim.key];
  if (claim.ifUnsure === 'search') {
    if (memory.id !== undefined && memory.id !== claim.replaces) return 'done';
    if (record?.state === 'done' && claim.replaces !== undefined) return 'free';
    // Whatever the spec says by now, the create that is unaccounted for may have gone through.
    if (record?.state === 'open') {
      if (now >= record.at + VISIBILITY_DELAY) return 'free';
      const next = 'it is sent again only if a search 15 minutes later finds nothing';
      return waiting('AwaitingOutcome', `A create was sent and its outcome is not known yet; ${next}`);
    }
  }
  if (!record || record.subject !== claim.subject) return 'free';
  if (record.state === 'done') return 'done';
  if (record.state === 'refused') {
    const { notBefore = 0, refusal } = record;
    if (!refusal || now >= notBefore) return 'free';
    return refusal.stalls
      ? stalled(refusal.reason, refusal.message)
      : failed(refusal.reason, refusal.message, notBefore - now);
  }
  if (claim.ifUnsure === 'search' || now < record.at + IN_FLIGHT) {
    return waiting('AwaitingOutcome', 'A request was sent and its outcome is not known yet');
  }
  const lost = 'A request that must not be repeated was sent, and its answer was lost';
  return stalled('OutcomeUnknown', `${lost}. ${claim.ifUnsure.askAgain}`);
}

/** Runs a script whose first HTTP write is sent only once the claim is on the object. */
export async function runClaimed<T>(
  check: Reconciliation,
  claim: Claim,
  script: Script<T>,
  onEvent: (event: Event) => void,
): Promise<T> {
  const call = new ClaimedCall(check, claim);
  try {
    const result = await check.run(script, { interceptor: call, onEvent });
    await call.close();
    return result;
  } catch (error) {
    // A create that succeeded without yielding its id stays open, so that the search settles it.
    if (call.outcome === 'refused' || claim.ifUnsure !== 'search') await call.close(error);
    throw error;
  }
}

class ClaimedCall implements Interceptor {
  outcome: 'unsent' | 'unknown' | 'accepted' | 'refused' = 'unsent';
  readonly #check: Reconciliation;
  readonly #claim: Claim;
  #record: ClaimRecord | undefined;

  constructor(check: Reconciliation, claim: Claim) {
    this.#check = check;
    this.#claim = claim;
  }

  async send(send: (beforeSend?: RequestOptions['beforeSend']) => Promise<HttpReply>): Promise<HttpReply> {
    // What a script tries after a refusal is the same call in another form, and as little to be repeated.
    if (this.outcome !== 'unsent' && this.outcome !== 'refused') return send();
    try {
      const reply = await send(() => this.#open());
      if (succeeded(reply)) this.outcome = 'accepted';
      else if (reply.status >= 400 && reply.status < 500 && reply.status !== 408) this.outcome = 'refused';
      return reply;
    } catch (error) {
      if (this.#record && error instanceof Unreachable && !error.mayHaveActed) this.outcome = 'refused';
      throw error;
    }
  }

  /** The write that records the result closes the claim too, so that no kill can come between. */
  amend(memory: Memory): Memory {
    if (this.outcome !== 'accepted' || !this.#record) return memory;
    const { nonce, at, subject } = this.#record;
    return this.#with(memory, { state: 'done', nonce, at, subject });
  }

  async close(error?: unknown): Promise<void> {
    const check = this.#check;
    if (this.outcome === 'accepted') await check.store(this.amend(check.memory));
    if (this.outcome !== 'refused' || !this.#record) return;

    const { state, reason, message } =
      error instanceof Problem ? error.verdict : failed('Refused', 'The request was refused');
    const refusals = (this.#record.refusals ?? 0) + 1;
    await check.store(
      this.#with(check.memory, {
        ...this.#record,
        state: 'refused',
        refusals,
        notBefore: check.runtime.io.now() + backOff(refusals, FIRST_BACK_OFF, LAST_BACK_OFF),
        refusal: {
          reason,
          message: safeMessage(message, check.redact),
          stalls: state === 'stalled' || undefined,
        },
      }),
    );
  }

  async #open(): Promise<number> {
    const check = this.#check;
    const { io } = check.runtime;
    const { key, subject } = this.#claim;
    const earlier = check.memory.claims[key];
    const record: ClaimRecord = {
      state: 'open',
      // Without it, two calls could write the same text, and each take the other's claim for its own.
      nonce: io.randomBytes(8).toString('hex'),
      at: io.now(),
      subject,
      refusals: earlier?.subject === subject ? earlier?.refusals : undefined,
    };
    await check.store(this.#with(check.memory, record));
    this.#record = record;
    this.outcome = 'unknown';
    check.allow(SEND_TIME);
    return SEND_TIME;
  }

  #with(memory: Memory, record: ClaimRecord): Memory {
    return { ...memory, claims: { ...memory.claims, [this.#claim.key]: record } };
  }
}
