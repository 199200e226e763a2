import { textIn, type JsonObject } from '../../../../data/json.ts';
import type { Resource } from '../../../../sdk/kube/objects.ts';
import { OPERATOR_POLICIES, POLICIES } from '../../resources.ts';
import { table, type Definitions } from '../definitions.ts';
import { inVhost, type Draft } from './draft.ts';

export const OPERATOR_POLICY = 'operator_policy';
const OF_AMAZON_MQ = /^(AWS-DEFAULT-|default_operator_policy_AWS_managed$)/;

export function draftPolicies({ policies, parameters }: Definitions): Draft[] {
  return [
    ...policies.map((one) => policy(POLICIES, 'policy', one, one)),
    ...parameters.filter(({ component }) => component === OPERATOR_POLICY).map(operatorPolicy),
  ];
}

function policy(resource: Resource, thing: string, entry: JsonObject, value: JsonObject): Draft {
  const { pattern, priority, 'apply-to': applyTo } = value;
  return {
    ...inVhost(resource, thing, entry, { pattern, definition: table(value.definition), priority, applyTo }),
    objection: OF_AMAZON_MQ.test(textIn(entry.name)) ? 'Amazon MQ manages it' : undefined,
  };
}

function operatorPolicy(entry: JsonObject): Draft {
  const draft = policy(OPERATOR_POLICIES, 'operator policy', entry, table(entry.value));
  if (draft.objection || draft.spec.applyTo !== undefined) return draft;
  return { ...draft, objection: 'it has no apply-to, so the broker applies it to nothing' };
}
