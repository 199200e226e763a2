import Type, { type Static } from 'typebox';
import type { JsonObject } from '../../../data/json.ts';
import { defineResource } from '../../../resource/define.ts';
import { held } from '../../../sdk/guards.ts';
import type { Script } from '../../../sdk/requests.ts';
import { immutable, oneOf, optionalFlag, optionalInteger, optionalText } from '../../../sdk/schema.ts';
import { ready, stall } from '../../../sdk/verdict.ts';
import { erase, path, post, put, read, readList, Refusal } from '../api.ts';
import { contentsOfVhost } from '../broker/contents.ts';
import { unlessUndefined, type Export } from '../broker/definitions.ts';
import { vhostTrouble, type VhostState } from '../broker/health.ts';
import { inVhost } from '../broker/prerequisites.ts';
import { eraseSeen } from '../deletion.ts';
import { label } from '../label.ts';
import { withLimits } from '../limits.ts';
import { brokerKind, type Context } from '../parent.ts';
import { IN_A_VHOST, VHOSTS } from '../resources.ts';
import { passMarksOn } from '../retention.ts';
import { deletionPolicy, nameOnBroker, rabbitmqClusterReference } from '../schema.ts';
import { tagSet } from '../tags.ts';
import { identifyVhost, listVhosts } from './vhost-export.ts';
import { linkMessages, OWNERS, spareContents } from './vhost-guards.ts';

const VhostSpec = Type.Object(
  {
    name: nameOnBroker('vhost'),
    description: optionalText('What it is for. If absent, it is left as it is.'),
    deletionProtection: optionalFlag(
      'Whether the broker refuses to delete it, whoever asks. If absent, it is left as it is. Needs RabbitMQ 4.1.',
    ),
    tracing: optionalFlag('Whether every message is copied to the exchange `amq.rabbitmq.trace`.'),
    tags: Type.Optional(Type.Array(Type.String(), { description: 'Free-form labels.' })),
    defaultQueueType: Type.Optional(
      oneOf(['quorum', 'classic', 'stream'], {
        description:
          'The type of a durable queue that is declared without one. If absent, it is left as it is.',
      }),
    ),
    limits: Type.Optional(
      Type.Object(
        {
          connections: optionalInteger('The most client connections.', 'int32'),
          queues: optionalInteger('The most queues.', 'int32'),
        },
        {
          description:
            'A negative limit means none. One that is taken out is removed from the broker; one that was never set here is left as it is.',
        },
      ),
    ),
    deletionPolicy,
    rabbitmqClusterReference,
  },
  {
    description:
      'A virtual host. Deleting one destroys all that is in it, so by default that waits until it holds no messages.',
  },
);
type Spec = Static<typeof VhostSpec>;

const PROTECTED = 'protected_from_deletion';
const PROTECT = 'set the deletion protection of';

const at = (spec: Spec): string => path`vhosts/${spec.name}`;
const describe = (spec: Spec): string => label('vhost', spec.name);

function declare({ broker, spec }: Context<Spec>, { [PROTECTED]: _, ...body }: JsonObject): Script<void> {
  return put(broker, at(spec), body);
}

function* protect({ broker, spec }: Context<Spec>, body: JsonObject): Script<void> {
  const protection = `${at(spec)}/deletion/protection`;
  try {
    yield* body[PROTECTED] ? post(broker, protection, {}) : erase(broker, protection);
  } catch (error) {
    const isUnknown = error instanceof Refusal && error.verdict.reason === 'NotTheManagementApi';
    if (!isUnknown) throw error;
    throw stall('Rejected', 'This broker has no deletion protection, which came with RabbitMQ 4.1');
  }
}

const CHECKS_PER_INTERVAL = 4;

const vhosts = defineResource<Context<Spec>, JsonObject, Export>({
  describe,
  fields: [
    // Under `ifSet` an empty one would count as absent, and none could be cleared.
    { spec: 'description', compare: 'ifBothSet', update: true },
    { spec: 'deletionProtection', api: PROTECTED, compare: 'ifSet', default: false, update: PROTECT },
    { spec: 'tracing', default: false, update: true },
    { spec: 'tags', default: [], update: true, toApi: (tags) => tagSet(tags).join(), fromApi: tagSet },
    {
      spec: 'defaultQueueType',
      api: 'default_queue_type',
      compare: 'ifSet',
      update: true,
      fromApi: unlessUndefined,
    },
  ],
  get: ({ broker, spec }) => read(broker, `${at(spec)}?disable_stats=true`),
  *create(context, body) {
    yield* declare(context, body);
    if (body[PROTECTED]) yield* protect(context, body);
  },
  update: { update: declare, [PROTECT]: protect },
  *risks({ spec }, _, found) {
    const isLifted = found?.[PROTECTED] && spec.deletionProtection === false;
    return isLifted ? ['The broker will no longer refuse to delete it, with all that is in it'] : [];
  },
  *report({ broker }, found) {
    return { verdict: (yield* vhostTrouble(broker, found as unknown as VhostState)) ?? ready() };
  },
  *guardDeletion(context, found) {
    if (!found[PROTECTED]) return yield* spareContents(context);
    return held(`The broker protects ${describe(context.spec)} from deletion`, 'lift that protection there');
  },
  delete: ({ broker, spec }) => eraseSeen(broker, at(spec)),
  *contents(context) {
    return [
      ...(yield* contentsOfVhost(context.broker, context.spec.name)),
      ...(yield* linkMessages(context)),
    ];
  },
  list: listVhosts,
  identify: identifyVhost,
});

export const vhost = brokerKind({
  ...vhosts,
  resource: VHOSTS,
  spec: VhostSpec,
  rules: [immutable('name')],
  access: [...IN_A_VHOST, ...OWNERS].map((resource) => ({ resource, verbs: ['get', 'list'] })),
  key: ['name'],
  describe,
  provides: (spec) => inVhost(spec.name),

  *decide(context) {
    const { broker, spec, objectOptions } = context;
    const decision = yield* vhosts.decide(context);
    const limitsAt = path`vhost-limits/${spec.name}`;
    const limits = decision.missing ? [] : yield* readList<{ value: JsonObject }>(broker, limitsAt);
    const desired = { connections: spec.limits?.connections, queues: spec.limits?.queues };
    // On a broker that lost its disk everything waits for its vhost, so that is looked for more often.
    const verdict = { ...decision.verdict, retryAfter: objectOptions.interval / CHECKS_PER_INTERVAL };
    return withLimits(
      context,
      { ...decision, verdict },
      { what: describe(spec), at: limitsAt, desired, observed: limits?.[0]?.value },
    );
  },

  *retain({ object }, successor) {
    return { verdict: ready(), actions: successor ? passMarksOn(object, successor) : [] };
  },
});
