import { unlessEmpty } from '../../../../data/lists.ts';
import { listSome } from '../../../../data/words.ts';
import { field, type Field } from '../../../../sdk/fields.ts';
import type { Decision } from '../../../../sdk/kind.ts';
import { isTrue } from '../../../../sdk/kube/conditions.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import { failed, ready, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { specWarnings } from '../../inputs/inputs.ts';
import { drift } from '../../release/compare.ts';
import { sparing, type Drifted } from '../../release/drift.ts';
import { describe } from '../../release/history.ts';
import { attempt } from '../../runs/attempts.ts';
import { deploy } from '../../runs/deploy.ts';
import { remediate } from '../../runs/rollback.ts';
import { correct, test } from '../../runs/runs.ts';
import type { Options } from '../../settings.ts';
import { changedAt, pollAfter, type Status } from '../../status.ts';
import { parked } from '../../target-state.ts';
import { inheritedBy } from '../order/ownership.ts';
import { trackFailures } from './failures.ts';
import { FETCHING, type Installed, type Outdated, type Situation } from './observe.ts';
import { ownRevision, type Release } from './place.ts';
import { timeouts, type ChartSnapshot } from './spec.ts';
import { adopting, hasTakenOver } from './takeover.ts';

const SOON = 500;
const OVERDUE_POLL = 5_000;

export function decide(snapshot: ChartSnapshot, situation: Situation, options: Options): Decision<Status> {
  const { object } = snapshot;
  const found =
    situation.state === 'installed' ? [...situation.warnings, ...situation.workloads.warnings] : [];
  const warnings = unlessEmpty([...specWarnings(object, options), ...found]);
  if (situation.state === 'parked') return { verdict: parked(snapshot), status: { warnings } };

  const { place, latest } = situation.release;
  const decision =
    situation.state === 'held'
      ? situation.decision
      : remediate(snapshot, situation, decideOnRelease(snapshot, situation, options), options);
  const own = ownRevision(situation.release, object);
  const release = own && {
    name: place.release,
    namespace: place.namespace,
    revision: own.number,
    digest: own.digest,
    commit: own.commit,
    // Helm gives a revision that a person made the labels of the one before.
    ...(!own.byHand && { version: own.artifact.version, source_digest: own.artifact.digest }),
  };
  const isInstalled = situation.state === 'installed';
  const runsHelm = situation.state === 'outdated' && decision.actions !== undefined;
  const failures = isInstalled && trackFailures(snapshot, situation).fact;
  const facts = {
    ...decision.remember?.facts,
    // Before Helm runs, so that a deletion or a change of name finds the release whatever happens next.
    ...((own || runsHelm) && {
      release: { name: place.release, namespace: place.namespace, asked: object.spec.release },
    }),
    ...(runsHelm && { adopting: adopting(snapshot, situation.release) }),
    ...(isInstalled && { adopting: null, failed: failures }),
    ...(failures && { failedIn: latest?.number }),
  };
  return {
    ...decision,
    // A number or a switch may come from a Secret too.
    ...(object.spec.values_from && { fields: decision.fields?.map(withPathOnly) }),
    // The service tells of a takeover once it has happened, and a plan beforehand.
    isTakeover: isInstalled
      ? hasTakenOver(snapshot, situation)
      : snapshot.dryRun === true && facts.adopting === 'release',
    owner: latest?.status === 'uninstalled' ? undefined : latest?.owner,
    remember: { facts },
    // What was there stays on record while it is missing: that is how the next call knows it for drift.
    status: decision.missing || ('isInLine' in situation && !own) ? { warnings } : { warnings, release },
  };
}

function decideOnRelease(
  snapshot: ChartSnapshot,
  situation: Outdated | Installed,
  options: Options,
): Decision<Status> {
  return situation.state === 'outdated'
    ? bringUpToDate(snapshot, situation, options)
    : keepInSync(snapshot, situation, options);
}

function bringUpToDate(
  snapshot: ChartSnapshot,
  { release, inputs, drifted }: Outdated,
  options: Options,
): Decision<Status> {
  const { place, latest } = release;
  const run = deploy(snapshot, release, inputs);
  const differences = [...fieldsOf(drifted), ...(latest?.status === 'deployed' ? madeByHand(release) : [])];
  if (
    snapshot.objectOptions.driftPolicy === 'block' &&
    differences.some(({ path }) => !isIgnored(snapshot.objectOptions, path)) &&
    latest?.owner === snapshot.object.metadata.uid
  ) {
    const edit = { ...field('spec', inputs.digest, latest.digest, false), edited: true };
    return {
      verdict: waiting(
        'EditsBlocked',
        'The upgrade is held by drift. Undo what status.drift lists, or set the drift policy to correct',
      ),
      fields: [edit, ...differences],
    };
  }

  const last = snapshot.object.status?.release;
  const isGone = !latest || latest.status === 'uninstalled';
  // If it was there with these very inputs, installing it again is a repair, and for the policy to allow.
  const wasThere =
    last?.name === place.release && last.namespace === place.namespace && last.digest === inputs.digest;
  if (isGone && (wasThere || !snapshot.existed)) {
    const missing = describe(place);
    const identity = { key: missing, isExclusive: true };
    return { ...attempt({ ...run, fixes: [] }, release, snapshot, options), missing, identity };
  }
  return attempt(run, release, snapshot, options);
}

function keepInSync(snapshot: ChartSnapshot, installed: Installed, options: Options): Decision<Status> {
  const { object, objectOptions } = snapshot;
  const { release, record, inputs, drifted } = installed;
  const byHand = madeByHand(release);
  const fields = [...byHand, ...fieldsOf(drifted)];
  const readiness = installed.halted ?? judge(snapshot, installed);
  const isTested = object.spec.test?.enabled ?? inheritedBy(object).test ?? false;
  const isTestDue = readiness.state === 'ready' && isTested && record.tests.some(({ passed }) => !passed);
  const tested = isTestDue
    ? attempt(test(object, release, record), release, snapshot, options)
    : { verdict: readiness };

  const counts = ({ path }: Field): boolean => !isIgnored(objectOptions, path);
  if (fields.some(counts) && objectOptions.driftPolicy === 'correct') {
    if (!byHand.some(counts)) {
      const due = drifted.filter((one) => one.fields.some(counts)).map((one) => sparing(one, counts));
      const repair = attempt(correct(record, release, due), release, snapshot, options);
      // A repair may set off a rollout, which the next look will see.
      const meanwhile = { ...tested.verdict, retryAfter: SOON };
      return { ...repair, fields, verdict: repair.actions ? meanwhile : repair.verdict };
    }
    if (!inputs) return { fields, verdict: installed.halted ?? FETCHING };
    return {
      ...attempt({ ...deploy(snapshot, release, inputs), fixes: fields }, release, snapshot, options),
      fields,
    };
  }
  const isOpen = installed.isIncomplete && tested.verdict.state === 'ready';
  return { ...tested, fields, ...(isOpen && { verdict: { ...tested.verdict, retryAfter: SOON } }) };
}

function judge(snapshot: ChartSnapshot, installed: Installed): Verdict {
  const { object, now } = snapshot;
  const { release, latest, record, workloads } = installed;
  if (latest.status !== 'deployed')
    return failed(
      'UpdateError',
      `Revision ${latest.number}, made by hand, is ${latest.status}. See helm history, and roll it back or upgrade again`,
    );
  const { gone } = trackFailures(snapshot, installed);
  if (gone.length > 0) {
    const what = `${listSome(gone)} ${gone.length > 1 ? 'have failed, and are' : 'has failed, and is'} gone`;
    const advice =
      'Change the chart or its values to run it again, or set hawser.dev/reconcile-requested-at to go on without';
    return failed('WorkloadFailed', `${what}. ${advice}`, OVERDUE_POLL);
  }
  const [first, ...others] = workloads.unready;
  if (!first)
    return ready('Deployed', `Revision ${latest.number} of release ${release.place.release} is ready`);

  const what = others.length > 0 ? `${first.why}, and ${others.length} more are not ready` : first.why;
  if (first.broken) return failed('WorkloadFailed', what, OVERDUE_POLL);
  // What was ready once gets the whole time again: a restart is not a failure.
  const wasReady = isTrue(object.status, 'Ready');
  const since = Math.max(record.deployedAt, wasReady ? now : (changedAt(object.status, 'Ready') ?? 0));
  const seconds = timeouts(object.spec).deploy;
  return now - since < seconds * 1000
    ? waiting('WaitingForWorkloads', what, pollAfter(since, now))
    : failed('TimedOut', `After ${seconds} s, ${what}`, OVERDUE_POLL);
}

/** A `helm upgrade` or `helm rollback` that someone ran. */
function madeByHand({ history, latest }: Release): Field[] {
  const lastOwn = history.find(({ byHand }) => !byHand);
  return latest?.byHand ? [drift('release.revision', lastOwn?.number, latest.number)] : [];
}

function withPathOnly(one: Field): Field {
  return one.path.includes('/') ? { ...one, desired: undefined, observed: undefined, secret: true } : one;
}

function fieldsOf(drifted: readonly Drifted[]): Field[] {
  return drifted.flatMap(({ fields }) => fields);
}
