import type { JsonObject } from '../../../data/json.ts';
import { objectOf } from '../../../sdk/schema.ts';
import { parametersOf, table, type Definitions } from '../broker/definitions.ts';
import { brokerResource } from '../parent.ts';
import { OPERATOR_POLICIES } from '../resources.ts';
import { appliesTo, nameOnBroker } from '../schema.ts';
import { identifyInVhost, namedInVhost } from './named.ts';
import { droppedByPolicy, spareQueuesUnder } from './policy-limits.ts';
import { POLICY_FIELDS, PolicySpec } from './policy.ts';

export const OPERATOR_POLICY = 'operator_policy';

export const operatorPolicy = brokerResource({
  ...namedInVhost('operator policy', 'operator-policies'),
  resource: OPERATOR_POLICIES,
  spec: objectOf(
    'Limits on the queues whose names match a pattern, which neither a policy nor an argument can lift.',
    { ...PolicySpec.properties, name: nameOnBroker('operator policy'), applyTo: appliesTo() },
  ),
  fields: POLICY_FIELDS,
  risks: (context, body) => droppedByPolicy('operator-policies', context, body),
  guardDeletion: (context) => spareQueuesUnder('operator-policies', context),
  *list(source) {
    return operatorPoliciesIn(source);
  },
  identify: (entry) => ({
    ...identifyInVhost(entry),
    unfit:
      entry['apply-to'] === undefined ? 'it has no apply-to, so the broker applies it to nothing' : undefined,
  }),
});

/** An export has them among its parameters. */
export function operatorPoliciesIn(definitions: Definitions): JsonObject[] {
  return parametersOf(definitions, OPERATOR_POLICY).map(({ name, vhost, value }) => ({
    ...table(value),
    name,
    vhost,
  }));
}
