import { differences, type Field } from '../../../../sdk/fields.ts';
import { defineKind, type Action, type AnyKind, type Decision, type Snapshot } from '../../../../sdk/kind.ts';
import { changeConditions, findCondition } from '../../../../sdk/kube/conditions.ts';
import { CONFIG_MAPS, PODS, SECRETS } from '../../../../sdk/kube/objects.ts';
import type { Event, Reads } from '../../../../sdk/requests.ts';
import type { Report } from '../../../../sdk/status.ts';
import { Problem, ready } from '../../../../sdk/verdict.ts';
import type { Broker } from '../../api.ts';
import { compareWith, readBaseline } from '../../baseline.ts';
import type { Live } from '../../live.ts';
import { describePatch, maskedIn, type Merged } from '../../merge.ts';
import { conditionsFor, noticeEvents } from '../../notices.ts';
import { connect } from '../../operated.ts';
import { confirm, rejection, send } from '../../repair.ts';
import { CLUSTERS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { brokersOf, conventionalLogin } from './address.ts';
import { CONFIGURED, readyPods, reasonToSkip, requireSettled } from './gates.ts';
import { ClusterSpec, nameFor, type Cluster, type ClusterStatus } from './spec.ts';

const SIGNALLED = 'DriftSignalled';

/** The operator, and people's alerts, know these very words. */
const SIGNAL = {
  type: CONFIGURED,
  status: 'False',
  reason: 'Drift',
  message: 'Drift detected by periodic check',
};

export function clusterKind(options: Options): AnyKind {
  return defineKind<typeof ClusterSpec, ClusterStatus>({
    resource: CLUSTERS,
    spec: ClusterSpec,
    crd: 'foreign',
    driftPolicies: ['signal', 'report', 'correct'],
    access: [
      { resource: PODS, verbs: ['list'] },
      { resource: CONFIG_MAPS, verbs: ['get'] },
      { resource: SECRETS, verbs: ['get'] },
    ],
    decide: (snapshot) => decide(snapshot, options),
    events: (before, after, usual) => [
      ...usual,
      ...noticeEvents(before, after),
      ...signalEvents(before, after),
    ],
  });
}

function* decide(
  { object, objectOptions, now }: Snapshot<Cluster['spec'], ClusterStatus>,
  options: Options,
): Reads<Decision<ClusterStatus>> {
  const skip = reasonToSkip(object);
  if (skip) throw new Problem(skip);
  requireSettled(object, options.settle ?? objectOptions.interval, now);
  const pods = yield* readyPods(object);
  const { baseline } = yield* readBaseline(object.metadata.namespace, nameFor(object, '-base'));

  const known = yield* brokersOf(object, pods, options);
  const { brokers, live } = yield* connect(known, baseline, () => conventionalLogin(object));
  const { merged, fields, unverifiable } = yield* compareWith(baseline, live);
  const found = { verdict: ready(), fields, conditions: conditionsFor({ ...live, ...merged, unverifiable }) };

  if (merged.upsert.size === 0 || objectOptions.driftPolicy === 'report') return found;
  if (objectOptions.driftPolicy === 'correct')
    return { ...found, actions: [repair(merged, live, brokers, differences(fields))] };
  return {
    ...found,
    verdict: ready(SIGNALLED, `Asked the operator, by ${CONFIGURED}=False, for ${describePatch(merged)}`),
    signal: 'ask the operator to repair it',
    status: { conditions: changeConditions(object.status?.conditions, [SIGNAL], now) },
  };
}

function repair(merged: Merged, live: Live, brokers: Broker[], fixes: Field[]): Action<ClusterStatus> {
  return {
    summary: `write the operator's values: ${describePatch(merged)}`,
    fixes,
    *run() {
      const receipt = yield* send(merged, live, brokers, maskedIn(merged));
      if ('refusals' in receipt) throw new Problem(rejection(receipt.refusals));
      const result = yield* confirm(merged, receipt.version, brokers);
      if (result instanceof Problem) throw result;
      return result;
    },
  };
}

function signalEvents(before: Report, after: Report): Event[] {
  const [last, next] = [findCondition(before, 'Ready'), findCondition(after, 'Ready')];
  if (next?.reason !== SIGNALLED || last?.message === next.message) return [];
  return [{ type: 'Normal', reason: SIGNALLED, message: next.message ?? '' }];
}
