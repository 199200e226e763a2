import Type from 'typebox';
import type { JsonObject } from '../../../data/json.ts';
import { defineResource } from '../../../resource/define.ts';
import type { FieldMap } from '../../../resource/field-map.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { freeForm, objectOf, text } from '../../../sdk/schema.ts';
import { table, type Export } from '../broker/definitions.ts';
import { label } from '../label.ts';
import { brokerKind, type Context } from '../parent.ts';
import { POLICIES } from '../resources.ts';
import { appliesTo, nameOnBroker, rabbitmqClusterReference, vhost, type Named } from '../schema.ts';
import { spareRoute } from './route-guards.ts';
import { ROUTE_KEYS } from './dead-letter-routes.ts';
import { deadLettersAtRisk } from './dead-letters.ts';
import type { Buffer } from './links/buffers.ts';
import { buffersUnderPolicy, federationBuffers } from './links/federation-buffers.ts';
import { federates } from './links/federation-links.ts';
import { bufferedMessages, restarting, spareBuffers } from './links/guards.ts';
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

const named = namedInVhost('policy', 'policies');

const policies = defineResource<Context<Named>, JsonObject, Export>({
  ...named,
  fields: POLICY_FIELDS,
  *risks(context, body) {
    return [
      ...(yield* droppedByPolicy('policies', context, body)),
      ...(yield* deadLettersAtRisk(context, (route) => route.policies.has(context.spec.name))),
    ];
  },
  *guardDeletion(context, found) {
    const { name } = context.spec;
    const what = `${named.describe(context.spec)}, and with it a federation link,`;
    const hold =
      (yield* spareBuffers(context, what, buffersOf(context, found))) ??
      (yield* spareQueuesUnder('policies', context));
    if (hold || !ROUTE_KEYS.some((key) => key in table(found.definition))) return hold;
    return yield* spareRoute(context, label('policy', name), (route) => route.policies.has(name));
  },
  contents: (context, found) => bufferedMessages(buffersOf(context, found)),
  *list(source) {
    return source.policies;
  },
});

export const policy = brokerKind({
  ...named,
  ...policies,
  resource: POLICIES,
  spec: PolicySpec,
  *decide(context) {
    const { broker, spec } = context;
    const search = buffersUnderPolicy(broker, spec.vhost, { ...spec, 'apply-to': spec.applyTo });
    return yield* restarting(context, yield* policies.decide(context), 'a federation link', search);
  },
});

function* buffersOf({ broker, spec }: Context<Named>, { definition }: JsonObject): Reads<Buffer[]> {
  if (!federates(table(definition))) return [];
  return yield* federationBuffers(broker, spec.vhost, (link) => link.policy.name === spec.name);
}
