import { differences, field, secretField, type Field } from '../../../../sdk/fields.ts';
import { defineKind, type Action, type AnyKind, type Decision } from '../../../../sdk/kind.ts';
import { changeConditions, findCondition } from '../../../../sdk/kube/conditions.ts';
import { CONFIG_MAPS, PODS, SECRETS } from '../../../../sdk/kube/objects.ts';
import type { Event } from '../../../../sdk/requests.ts';
import type { Report } from '../../../../sdk/status.ts';
import { Problem, ready } from '../../../../sdk/verdict.ts';
import { describePatch, maskedIn, type Compared } from '../../merge.ts';
import { conditionsFor, noticeEvents } from '../../notices.ts';
import { confirm, rejection, send } from '../../repair.ts';
import { CLUSTERS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { CONFIGURED } from './gates.ts';
import { observe, type ClusterSnapshot, type Seen } from './observe.ts';
import { ClusterSpec, type ClusterStatus } from './spec.ts';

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
    *decide(snapshot) {
      return decide(snapshot, yield* observe(snapshot, options));
    },
    events: (before, after, usual) => [
      ...usual,
      ...noticeEvents(before, after),
      ...signalEvents(before, after),
    ],
  });
}

function decide({ object, objectOptions, now }: ClusterSnapshot, seen: Seen): Decision<ClusterStatus> {
  const { live, merged, incomplete } = seen;
  const fields = merged.compared.map(fieldOf);
  const conditions = conditionsFor({
    ...live,
    ...merged,
    unverifiable: [...merged.unverifiable, ...incomplete].sort(),
  });
  const found = { verdict: ready(), fields, conditions };

  if (merged.upsert.size === 0 || objectOptions.driftPolicy === 'report') return found;
  if (objectOptions.driftPolicy === 'correct')
    return { ...found, actions: [repair(seen, differences(fields))] };
  return {
    ...found,
    verdict: ready(SIGNALLED, `Asked the operator, by ${CONFIGURED}=False, for ${describePatch(merged)}`),
    status: { conditions: changeConditions(object.status?.conditions, [SIGNAL], now) },
  };
}

/** Applying edits is the operator's job, and it has said that it is done. So any difference is drift. */
function fieldOf({ name, desired, live, outcome, secret }: Compared): Field {
  const matches = outcome !== 'different';
  const compared = secret ? secretField(name, 'baseline', matches) : field(name, desired, live, matches);
  return { ...compared, edited: false };
}

function repair({ merged, live, brokers }: Seen, fixes: Field[]): Action<ClusterStatus> {
  return {
    summary: `write the operator's values: ${describePatch(merged)}`,
    fixes,
    *run() {
      const receipt = yield* send(merged, live, brokers, maskedIn(merged));
      if ('refusals' in receipt) throw new Problem(rejection(receipt.refusals));
      return yield* confirm(merged, receipt.version, brokers);
    },
  };
}

function signalEvents(before: Report, after: Report): Event[] {
  const [last, next] = [findCondition(before, 'Ready'), findCondition(after, 'Ready')];
  if (next?.reason !== SIGNALLED || last?.message === next.message) return [];
  return [{ type: 'Normal', reason: SIGNALLED, message: next.message ?? '' }];
}
