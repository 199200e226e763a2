import Type from 'typebox';
import type { FieldMap } from '../../../resource/field-map.ts';
import { freeForm, objectOf, text } from '../../../sdk/schema.ts';
import { table } from '../broker/definitions.ts';
import { label } from '../broker/prerequisites.ts';
import { brokerResource } from '../parent.ts';
import { POLICIES } from '../resources.ts';
import { appliesTo, nameOnBroker, rabbitmqClusterReference, vhost } from '../schema.ts';
import { DEAD_LETTER_EXCHANGE, spareDeadLetters } from './dead-letters.ts';
import { messagesFederatedBy, spareFederatedBy } from './links/federated.ts';
import { namedInVhost } from './named.ts';
import { droppedByPolicy, spareQueuesUnder } from './policy-limits.ts';

export const POLICY_FIELDS: FieldMap[] = [
  { spec: 'pattern', update: true },
  { spec: 'definition', update: true, fromApi: table },
  { spec: 'priority', update: true },
  { spec: 'applyTo', api: 'apply-to', update: true },
];

export const PolicySpec = objectOf(
  'Settings for the queues and exchanges whose names match a pattern. Unlike arguments, they can change.',
  {
    name: nameOnBroker('policy'),
    vhost,
    pattern: text('A regular expression for the names that it applies to.'),
    definition: freeForm({ description: 'The settings, such as `max-length` or `message-ttl`.' }),
    priority: Type.Integer({ description: 'Of those that match, only the highest applies.', default: 0 }),
    applyTo: appliesTo('all', 'exchanges'),
    rabbitmqClusterReference,
  },
);

export const policy = brokerResource({
  ...namedInVhost('policy', 'policies'),
  resource: POLICIES,
  spec: PolicySpec,
  fields: POLICY_FIELDS,
  risks: (context, body) => droppedByPolicy('policies', context, body),
  *guardDeletion(context, found) {
    const { name } = context.spec;
    const hold = (yield* spareFederatedBy(context, found)) ?? (yield* spareQueuesUnder('policies', context));
    if (hold || !(DEAD_LETTER_EXCHANGE in table(found.definition))) return hold;
    return yield* spareDeadLetters(context, label('policy', name), (route) => route.policy === name);
  },
  contents: messagesFederatedBy,
  *list({ policies }) {
    return policies;
  },
});
