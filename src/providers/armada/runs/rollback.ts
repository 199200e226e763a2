import { digest } from '../../../data/digest.ts';
import type { Decision } from '../../../sdk/kind.ts';
import type { MemoryChange } from '../../../sdk/memory.ts';
import type { Script } from '../../../sdk/requests.ts';
import { stalled, type Verdict } from '../../../sdk/verdict.ts';
import { describe, readRecord, type Revision } from '../release/history.ts';
import { discloseNames } from '../release/objects.ts';
import { preserving } from '../release/preserve.ts';
import { keep, keepClaimSizes, leaving, mayHoldData } from '../release/storage.ts';
import { correctList, onlyIn, prune, readRecords, straysOf } from '../release/upkeep.ts';
import type { Options } from '../settings.ts';
import type { Status } from '../status.ts';
import { attempt, TRY_AGAIN, type Run } from './attempts.ts';
import { unlock } from './deploy.ts';
import type { ChartFacts } from '../kinds/chart/facts.ts';
import type { Inputs } from '../inputs/inputs.ts';
import type { Installed, Outdated } from '../kinds/chart/observe.ts';
import { ownRevision, type Release } from '../kinds/chart/place.ts';
import { helm } from './runs.ts';
import { timeouts, type ChartSnapshot } from '../kinds/chart/spec.ts';

type Rollback = NonNullable<ChartFacts['rollback']>;

/** The rollback that this very spec has brought about, whether it is done or not. */
export function rollbackOf(snapshot: ChartSnapshot, inputs: Inputs): Rollback | undefined {
  const { rollback } = snapshot.memory.facts;
  return rollback?.key === keyOf(snapshot, inputs) ? rollback : undefined;
}

export function rolledBack({ from, to, why }: Rollback): Verdict {
  return stalled('RolledBack', `Revision ${from} failed and was rolled back to ${to}; ${TRY_AGAIN}. ${why}`);
}

/** Turns the decision that gives an upgrade up into its rollback, and otherwise keeps the way back on record. */
export function remediate(
  snapshot: ChartSnapshot,
  situation: Outdated | Installed,
  decision: Decision<Status>,
  options: Options,
): Decision<Status> {
  const { object, memory } = snapshot;
  const { release, inputs } = situation;
  const { fallback } = memory.facts;
  const { state, reason, message } = decision.verdict;
  const own = ownRevision(release, object);
  const isGivenUp =
    state === 'stalled'
      ? ['UpdateError', 'TestFailed'].includes(reason)
      : ['TimedOut', 'WorkloadFailed'].includes(reason);
  // A run that failed before Helm made a revision has changed nothing.
  const wasApplied = inputs && own && !own.byHand && own.digest === inputs.digest;
  if (
    isGivenUp &&
    wasApplied &&
    object.spec.remediation?.rollback &&
    fallback !== undefined &&
    fallback < own.number
  ) {
    const why = message.replace(/\. It [^.]*, so change the spec or .*/, '');
    return rollBack(
      snapshot,
      release,
      { key: keyOf(snapshot, inputs), from: own.number, to: fallback, why },
      options,
    );
  }
  return { ...decision, remember: { facts: factsAfter(snapshot, situation, decision) } };
}

export function rollBack(
  snapshot: ChartSnapshot,
  release: Release,
  rollback: Omit<Rollback, 'upTo'>,
  options: Options,
): Decision<Status> {
  const { place, latest, history } = release;
  const target = history.find(({ number }) => number === rollback.to);
  if (!target || !latest) {
    const message = `Revision ${rollback.from} failed, and Helm no longer has revision ${rollback.to}; ${TRY_AGAIN}. ${rollback.why}`;
    return { verdict: stalled('RollbackFailed', message) };
  }
  const run: Run = {
    summary: `roll ${describe(place)} back to revision ${target.number}`,
    doing: {
      reason: 'RollingBack',
      message: `Rolling release ${place.release} back to revision ${target.number}. ${rollback.why}`,
    },
    subject: ['rollback', rollback.key],
    failsAs: 'RollbackFailed',
    script: () => returnTo(target, rollback.from, snapshot, release),
  };
  const decision = attempt(run, release, snapshot, options);
  const facts = { rollback: { ...rollback, upTo: latest.number + 1 } };
  return decision.actions ? { ...decision, remember: { facts } } : decision;
}

function* returnTo(
  target: Revision,
  from: number,
  { object: { spec }, objectOptions }: ChartSnapshot,
  release: Release,
): Script<void> {
  const { place } = release;
  yield* discloseNames(place, []);
  const [latest = target, ...earlier] = yield* unlock(release);
  // After a try that failed, the latest revision lists the target's objects and not the upgrade's.
  const cause = earlier.filter(({ number }) => number === from);
  const formerTries = earlier.filter(({ number }) => number > from);
  yield* prune(place, formerTries, Infinity);
  const [failed, wanted] = [yield* readRecord(place, latest), yield* readRecord(place, target)];
  const undone = yield* readRecords(place, cause);
  const made = [failed, ...undone].flatMap(({ objects }) => objects);
  yield* keep(place, leaving(place, made, wanted.objects), mayHoldData);

  const before = yield* correctList(place, yield* keepClaimSizes(place, target));
  for (const revision of cause) before.push(...(yield* correctList(place, revision)));
  // Helm refuses to restore an object that is still there and that the latest revision does not list.
  const applied = yield* correctList(place, latest, [
    ...(yield* onlyIn(place, wanted, failed)),
    ...(yield* straysOf(place, undone, [wanted, failed])),
  ]);
  const replace = spec.upgrade?.options?.force === true;
  const run = helm(
    { values: { failed: failed.values, wanted: wanted.values } },
    place,
    timeouts(spec).deploy,
    {
      command: 'rollback',
      revision: target.number,
      serverSide: !replace && wanted.serverSide,
      hooks: !spec.upgrade?.no_hooks,
      replace,
    },
  );
  yield* preserving(place, [...before, ...applied], objectOptions, run);
}

function factsAfter(
  snapshot: ChartSnapshot,
  situation: Outdated | Installed,
  { verdict, actions }: Decision<Status>,
): MemoryChange['facts'] {
  const { object, memory } = snapshot;
  const { fallback, rollback } = memory.facts;
  const {
    release: { latest, base },
    inputs,
  } = situation;
  const isInstalled = situation.state === 'installed';
  // Once it has been ready, a failure is the workload's own, and no reason to go back.
  const isSettled = isInstalled && (verdict.state === 'ready' || situation.halted !== undefined);
  // A revision from before an adoption would bring its owner back with its labels.
  const isUpgrade =
    !isInstalled && actions && base?.owner === object.metadata.uid && base.digest !== inputs?.digest;
  const isPast =
    rollback &&
    (!latest || latest.number < rollback.from || (latest.number > rollback.upTo && !latest.byHand));
  return {
    fallback:
      isSettled || !base || !object.spec.remediation?.rollback
        ? null
        : (fallback ?? (isUpgrade ? base.number : undefined)),
    rollback: isPast ? null : rollback && inputs && { ...rollback, key: '' },
  };
}

function keyOf({ object, objectOptions }: ChartSnapshot, inputs: Inputs): string {
  return digest([inputs.digest, { ...object.spec, target_state: '' }, objectOptions.reconcileRequestedAt]);
}
