import type { Json } from '../../../../data/json.ts';
import { defineKind, type AnyKind, type Decision } from '../../../../sdk/kind.ts';
import { findCondition } from '../../../../sdk/kube/conditions.ts';
import { CONFIG_MAPS, PODS, SECRETS, SERVICES } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { Problem, ready, type Verdict } from '../../../../sdk/verdict.ts';
import type { Broker } from '../../api.ts';
import { compareWith, readBaseline, readingsOf, type Baseline } from '../../baseline.ts';
import { chartBaselineIn, readUndeclared } from '../../chart.ts';
import type { Live } from '../../live.ts';
import { conditionsFor, noticeEvents, remarksOn, skipped } from '../../notices.ts';
import { connect, MANAGED, optedOut } from '../../operated.ts';
import { REDPANDAS } from '../../resources.ts';
import { primaryName, propertiesOf } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { MASK, sameValue } from '../../values.ts';
import { bootstrapLogin, brokersOf } from './address.ts';
import { fullname, RedpandaSpec, type Redpanda, type RedpandaStatus } from './spec.ts';

const APPLIED = 'ConfigurationApplied';

/** It only reads, so there is nothing to fight the operator over. */
export const redpandaKind = (options: Options): AnyKind =>
  defineKind<typeof RedpandaSpec, RedpandaStatus>({
    resource: REDPANDAS,
    spec: RedpandaSpec,
    crd: 'foreign',
    driftPolicies: ['report'],
    access: [
      { resource: CONFIG_MAPS, verbs: ['get'] },
      { resource: SECRETS, verbs: ['get'] },
      { resource: SERVICES, verbs: ['get'] },
      { resource: PODS, verbs: ['list'] },
    ],
    decide: ({ object }) => decide(object, options),
    events: (before, after, usual) => [...usual, ...noticeEvents(before, after)],
  });

/** All that a check needs before it asks a broker. Throws why there will be none. */
export function* locate(
  redpanda: Redpanda,
  options: Options,
): Reads<{ baseline: Baseline; brokers: Broker[] }> {
  const skip = optedOut(redpanda, [MANAGED]) ?? awaitingOperator(redpanda);
  if (skip) throw new Problem(skip);
  const { configMap, baseline } = yield* readBaseline(
    redpanda.metadata.namespace,
    fullname(redpanda),
    chartBaselineIn,
  );
  return { baseline, brokers: yield* brokersOf(redpanda, configMap, options) };
}

function* decide(redpanda: Redpanda, options: Options): Reads<Decision<RedpandaStatus>> {
  const { baseline, brokers } = yield* locate(redpanda, options);
  const { live } = yield* connect(brokers, baseline, () => bootstrapLogin(redpanda));

  const { merged, fields, unverifiable } = yield* compareWith(baseline, live);
  const declared = declaredIn(redpanda).map(([name]) => name);
  const conditions = conditionsFor({
    ...live,
    ...merged,
    unverifiable,
    undeclared: yield* readUndeclared(baseline, live, declared),
    notRendered: droppedByChart(redpanda, baseline, live),
  });
  return { verdict: ready(), fields, conditions, remarks: remarksOn(conditions) };
}

/**
 * The operator updates the ConfigMap before the brokers, and an edit under way is no drift. There is no wait
 * for things to settle, since it moves the condition's time every five minutes as a heartbeat.
 */
function awaitingOperator({ metadata, status }: Redpanda): Verdict | undefined {
  const { status: isApplied, observedGeneration = 0 } = findCondition(status, APPLIED) ?? {};
  if (isApplied === 'True' && observedGeneration >= (metadata.generation ?? 0)) return undefined;
  return skipped('AwaitingOperator', `the operator has yet to set ${APPLIED} to True for this generation`);
}

/** A name may be under both keys, with two values. */
export function declaredIn({ spec }: Redpanda): [string, Json][] {
  const { cluster = {}, tunable = {} } = spec.clusterSpec?.config ?? {};
  return [...propertiesOf(cluster), ...propertiesOf(tunable)];
}

/** The chart loses zero, empty and some false values, and those that its own defaults override, without a word. */
function droppedByChart(redpanda: Redpanda, baseline: Baseline, { schema, values }: Live): string[] {
  const overridden = Object.keys(redpanda.spec.clusterSpec?.config?.extraClusterConfiguration ?? {});
  const exempt = new Set([...overridden, ...baseline.incomplete].map((name) => primaryName(name, schema)));
  const rendered = readingsOf(baseline, schema);
  const dropped = declaredIn(redpanda).flatMap(([given, value]) => {
    const name = primaryName(given, schema);
    const live = values.get(name);
    if (exempt.has(name) || live === MASK) return [];
    const found = [...(rendered.get(name) ?? []), ...(live === undefined ? [] : [live])];
    return found.some((one) => sameValue(name, value, one, schema.get(name))) ? [] : [name];
  });
  return [...new Set(dropped)].sort();
}
