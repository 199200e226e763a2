import { textIn, type JsonObject } from '../../../data/json.ts';
import { defineResource } from '../../../resource/define.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { objectOf } from '../../../sdk/schema.ts';
import { parametersOf, table, type Definitions, type Export } from '../broker/definitions.ts';
import { coversExchanges } from '../broker/policies.ts';
import { brokerKind, type Context } from '../parent.ts';
import { OPERATOR_POLICIES } from '../resources.ts';
import { appliesTo, nameOnBroker, type Named } from '../schema.ts';
import type { Buffer } from './links/buffers.ts';
import { buffersUnderPolicy } from './links/federation-buffers.ts';
import { restarting, spareBuffers } from './links/guards.ts';
import { identifyInVhost, namedInVhost } from './named.ts';
import { droppedByPolicy, spareQueuesUnder } from './policy-limits.ts';
import { POLICY_FIELDS, PolicySpec } from './policy.ts';

export const OPERATOR_POLICY = 'operator_policy';

const named = namedInVhost('operator policy', 'operator-policies');

const policies = defineResource<Context<Named>, JsonObject, Export>({
  ...named,
  fields: POLICY_FIELDS,
  risks: (context, body) => droppedByPolicy('operator-policies', context, body),
  *guardDeletion(context) {
    const what = `${named.describe(context.spec)}, which restarts a federation link,`;
    return (
      (yield* spareBuffers(context, what, buffersOf(context))) ??
      (yield* spareQueuesUnder('operator-policies', context))
    );
  },
  *list(source) {
    return operatorPoliciesIn(source);
  },
  identify: (entry) => ({
    ...identifyInVhost(entry),
    unfit:
      entry['apply-to'] === undefined ? 'it has no apply-to, so the broker applies it to nothing' : undefined,
  }),
});

export const operatorPolicy = brokerKind({
  ...named,
  ...policies,
  resource: OPERATOR_POLICIES,
  spec: objectOf(
    'Limits on the queues whose names match a pattern, which neither a policy nor an argument can lift.',
    { ...PolicySpec.properties, name: nameOnBroker('operator policy'), applyTo: appliesTo() },
  ),
  *decide(context) {
    const decision = yield* policies.decide(context);
    return yield* restarting(context, decision, 'a federation link', buffersOf(context));
  },
});

/** No manifest can apply one to exchanges, but `rabbitmqctl` does by default, and their links restart when it ends. */
function* buffersOf(context: Context<Named>): Reads<Buffer[]> {
  const found = yield* named.get(context);
  const applyTo = textIn(found?.['apply-to']);
  if (!coversExchanges(applyTo)) return [];
  const rival = { name: '', pattern: textIn(found?.pattern), 'apply-to': applyTo, priority: Infinity };
  return yield* buffersUnderPolicy(context.broker, context.spec.vhost, rival);
}

/** An export has them among its parameters. */
export function operatorPoliciesIn(definitions: Definitions): JsonObject[] {
  return parametersOf(definitions, OPERATOR_POLICY).map(({ name, vhost, value }) => ({
    ...table(value),
    name,
    vhost,
  }));
}
