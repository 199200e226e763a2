import { backOff } from '../../../data/back-off.ts';
import { digest } from '../../../data/digest.ts';
import type { Action, Decision } from '../../../sdk/kind.ts';
import type { Attempt, Lock } from '../../../sdk/kube/lease.ts';
import type { Reason } from '../../../sdk/reasons.ts';
import type { Reads, Script } from '../../../sdk/requests.ts';
import { failed, Problem, stalled, waiting, type Verdict } from '../../../sdk/verdict.ts';
import { readRecord } from '../release/history.ts';
import type { Options } from '../settings.ts';
import { pollAfter, wasDeployed, type Status } from '../status.ts';
import { confirmLatest, type Release } from '../kinds/chart/place.ts';
import type { ChartSnapshot } from '../kinds/chart/spec.ts';

export const TRY_AGAIN = 'change the spec or set hawser.dev/reconcile-requested-at to try again';

const FIRST_BACK_OFF = 5_000;
const LAST_BACK_OFF = 300_000;
const QUEUE_POLL = 1_000;
const QUICK_RUN_PATIENCE = 4_000;
/** Most runs of Helm are over by then. The cap on runs limits how many of Metacontroller's workers wait. */
const HELM_PATIENCE = 1_500;

/** Something to do to a release under its Lease. */
export interface Run extends Pick<Action<Status>, 'summary' | 'fixes'> {
  doing: Attempt['doing'];
  /** What it depends on beside the spec, such as the digest of its inputs. */
  subject?: unknown;
  /** The reason of its failure, whichever step fails. */
  failsAs: Reason;
  /** It starts no Helm, so it is not queued, and the call waits to see how it went. */
  quick?: boolean;
  /** It is repeated only as often as `protected` and `remediation` allow. */
  guarded?: boolean;
  /** The release shows that it was tried and did not succeed, in these words. */
  leftUndone?: string;
  script(): Script<void>;
}

/** What to say while a run holds the Lease. */
export function whileRunning({ attempt }: Lock, { object, now }: ChartSnapshot): Verdict {
  if (attempt?.owner !== object.metadata.uid) {
    return waiting('Queued', "Another object's run holds the release", QUEUE_POLL);
  }
  const retryAfter = pollAfter(attempt.startedAt, now);
  // A second try is no news: a group must not take it for a recovery.
  const { reason, message } = attempt.failure ?? attempt.doing;
  return (attempt.failure ? failed : waiting)(reason, message, retryAfter);
}

/** Helm may have failed and Hawser died before it could note that. Only the revision then tells of the try. */
export function* withLostFailure(release: Release): Reads<Release> {
  const { place, latest, base, lock } = release;
  if (latest?.status !== 'failed' || latest.byHand || !lock.attempt) return release;
  const { failure, startedAt, doing } = lock.attempt;
  const isNoted = failure && failure.at >= startedAt && !isNoTry(failure);
  if (isNoted || !['Installing', 'Upgrading'].includes(doing.reason)) return release;
  const { deployedAt, wasInterrupted } = yield* readRecord(place, latest);
  if (wasInterrupted || deployedAt < startedAt) return release;
  const lost: Attempt['failure'] = {
    reason: base ? 'UpdateError' : 'InstallError',
    message: `Helm has marked revision ${latest.number} as failed, and helm history says why`,
    count: (failure?.count ?? 0) + 1,
    at: deployedAt,
  };
  return { ...release, lock: { ...lock, attempt: { ...lock.attempt, failure: lost } } };
}

/** One of Hawser's own requests failed, which says nothing against the spec. */
function isNoTry({ reason }: Pick<Verdict, 'reason'>): boolean {
  return reason === 'KubernetesError' || reason === 'Unreachable';
}

/** Starts the run, unless it has lately failed on the same inputs. */
export function attempt(
  run: Run,
  { place, latest, lock }: Release,
  snapshot: ChartSnapshot,
  options: Options,
): Decision<Status> {
  const { object, objectOptions, now } = snapshot;
  const owner = object.metadata.uid;
  const { reconcileRequestedAt, adopt } = objectOptions;
  const key = digest([owner, run.subject, { ...object.spec, target_state: '' }, reconcileRequestedAt, adopt]);
  const isRepeat = lock.attempt ? lock.attempt.key === key : reconcileRequestedAt === undefined;
  const failure = isRepeat ? lock.attempt?.failure : undefined;

  const trouble = failure?.message ?? (isRepeat ? run.leftUndone : undefined);
  if (trouble !== undefined && run.guarded && object.spec.protected) {
    return {
      verdict: stalled(run.failsAs, `${trouble.replace(/\.$/, '')}. It is protected, so ${TRY_AGAIN}`),
    };
  }
  const { max_tries: given, rollback } = object.spec.remediation ?? {};
  const limit = given ?? (rollback ? 1 : Infinity);
  if (failure && run.guarded && failure.count >= limit && !isNoTry(failure)) {
    const tried = `It was tried ${limit === 1 ? 'once' : `${limit} times`}`;
    return {
      verdict: stalled(run.failsAs, `${failure.message.replace(/\.$/, '')}. ${tried}, so ${TRY_AGAIN}`),
    };
  }
  if (failure) {
    const wait = failure.at + backOff(failure.count, FIRST_BACK_OFF, LAST_BACK_OFF) - now;
    if (wait > 0) return { verdict: failed(failure.reason, failure.message, wait) };
  }

  const next: Attempt = { owner, key, doing: run.doing, startedAt: now, failure };
  const verdict = whileRunning({ ...lock, attempt: next }, snapshot);
  const queued = waiting('Queued', `Waiting for one of the ${options.maxRuns} Helm runs to end`, QUEUE_POLL);
  const full = failure ? { ...verdict, retryAfter: QUEUE_POLL } : queued;
  // What comes later believes a status of `deployed`, so that is taken back without delay.
  const pace = run.quick
    ? { patience: QUICK_RUN_PATIENCE }
    : {
        cap: { runs: options.maxRuns, full },
        started: verdict,
        patience: wasDeployed(object) ? 0 : HELM_PATIENCE,
      };
  const action: Action<Status> = {
    summary: run.summary,
    fixes: run.fixes,
    background: { lock, attempt: next, ...pace },
    *run() {
      // A Lease that was absent may have come and gone since.
      yield* confirmLatest(place, latest);
      try {
        yield* run.script();
      } catch (error) {
        if (!(error instanceof Problem) || (run.guarded && limit < Infinity && isNoTry(error.verdict)))
          throw error;
        throw new Problem(failed(run.failsAs, error.message));
      }
    },
  };
  return { verdict, actions: [action] };
}
