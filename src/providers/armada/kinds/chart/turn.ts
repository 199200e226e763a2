import { digest } from '../../../../data/digest.ts';
import type { Decision } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { findCondition } from '../../../../sdk/kube/conditions.ts';
import { nameOf, titleOf } from '../../../../sdk/kube/objects.ts';
import type { Reason } from '../../../../sdk/reasons.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Problem, waiting } from '../../../../sdk/verdict.ts';
import { fetchInputs, type Inputs } from '../../inputs/inputs.ts';
import { chartTree } from '../../inputs/source.ts';
import type { Revision } from '../../release/history.ts';
import { CHARTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { changedAt, type Status } from '../../status.ts';
import { isParked } from '../../target-state.ts';
import { isPassed, stateOf } from '../order/progress.ts';
import { Site } from '../order/site.ts';
import { comesFirst } from '../order/turn.ts';
import type { Chart, ChartSnapshot } from './spec.ts';

/** On a chart whose source a later one has seen to change. A new value brings a call, and a fetch. */
export const SOURCE_SEEN = 'state.hawser.dev/source-seen';

/** The reasons of a chart for which Helm has done what the present spec asks. */
const AFTER_HELM = [
  'Deployed',
  'WaitingForWorkloads',
  'WorkloadFailed',
  'TimedOut',
  'TestFailed',
  'RolledBack',
];
const POLL = 1_000;

/**
 * A branch that moves, or a dependency or a Secret that changes, reaches many enabled charts at once and parks none.
 * So a chart that is about to run Helm waits until the earlier ones have deployed what their sources hold.
 */
export function* holdForSource(
  snapshot: ChartSnapshot,
  inputs: Inputs,
  latest: Revision | undefined,
  options: Options,
): Reads<Decision<Status> | undefined> {
  const { object, now, dryRun } = snapshot;
  const { reason = '', observedGeneration } = findCondition(object.status, 'Ready') ?? {};
  const isHeld = reason === 'SourceChanged';
  const isSameSpec = observedGeneration === object.metadata.generation;
  const isUnasked = latest !== undefined && isSameSpec && (isHeld || AFTER_HELM.includes(reason));
  const isNewCommit = inputs.commit !== latest?.commit && inputs.commit !== object.spec.source.reference;
  if (dryRun || !(isUnasked || isNewCommit)) return undefined;

  const earlier = yield* chartsBefore(object, options);
  const dedupeKey = digest([object.metadata.uid, latest?.number, inputs.digest]);
  if (!isUnasked) {
    // An edit is the way past a broken chart, but takes the new commit with it.
    const peers = earlier.filter((one) => isOnSameBranch(one, object));
    const busy = peers.find((one) => stateOf(one) === 'working');
    if (busy) return { verdict: { ...comesFirst(busy), retryAfter: POLL } };
    const doubtful = peers.filter(({ status }) => status?.release?.commit !== inputs.commit);
    return yield* holdForLaggard(snapshot, doubtful, { dedupeKey, reason: 'WaitingForTurn' }, options);
  }

  const blocker = earlier.find((one) => !isPassed(one));
  if (blocker)
    return { verdict: waiting('SourceChanged', `${changed(object)}. ${comesFirst(blocker).message}`) };
  const wait = (isHeld ? (changedAt(object.status, 'Ready') ?? 0) : now) + options.settle - now;
  if (earlier.length > 0 && wait > 0) {
    const message = `${changed(object)}. Waiting a moment for the charts before it`;
    return { verdict: waiting('SourceChanged', message, wait) };
  }
  return yield* holdForLaggard(snapshot, earlier, { dedupeKey, reason: 'SourceChanged' }, options);
}

function* chartsBefore(chart: Chart, options: Options): Reads<Chart[]> {
  const site = yield* Site.read(chart.metadata.namespace, options);
  // A parked manifest may put groups first that nobody means to deploy yet.
  site.manifests = site.manifests.filter((one) => !isParked(one));
  return site.around(chart).earlier as Chart[];
}

/** A chart's own word that it is ready may be an interval old, so its source is read afresh here. */
function* holdForLaggard(
  { object, related, objectOptions }: ChartSnapshot,
  earlier: readonly Chart[],
  { dedupeKey, reason }: { dedupeKey: string; reason: Reason },
  options: Options,
): Reads<Decision<Status> | undefined> {
  for (const chart of earlier) {
    const { release, drift } = chart.status ?? {};
    // A revision that a person made says nothing of the source.
    if (!release || stateOf(chart) !== 'ready' || drift?.some(({ path }) => path === 'release.revision'))
      continue;
    const tree = yield* orProblem(chartTree({ object: chart, related }, options));
    const inputs =
      tree instanceof Problem
        ? tree
        : yield* fetchInputs(chart, tree, { dedupeKey, maxAge: objectOptions.interval }, options);
    const message = `${changed(object)}. Waiting for ${titleOf(chart)}, which comes first, to check its own`;
    if (inputs instanceof Problem)
      return { verdict: waiting(reason, `${message}, which cannot be read now`) };
    if (inputs === 'fetching') return { verdict: waiting(reason, message, POLL) };
    if (inputs.digest === release.digest) continue;

    const seen = digest([inputs.digest, release.revision]);
    const changes = { metadata: { annotations: { [SOURCE_SEEN]: seen } } };
    const wake = patchAction(`have ${nameOf(chart)} check its source`, CHARTS, chart, changes);
    const isAwake = chart.metadata.annotations?.[SOURCE_SEEN] === seen;
    return { verdict: waiting(reason, message), actions: isAwake ? [] : [wake] };
  }
  return undefined;
}

function changed({ spec }: Chart): string {
  return spec.values_from ? 'Its source or its values have changed' : 'Its source has changed';
}

function isOnSameBranch(a: Chart, b: Chart): boolean {
  const branchOf = ({ spec: { source } }: Chart): string =>
    [source.type, source.location, source.reference || 'master'].join('\n');
  return branchOf(a) === branchOf(b);
}
