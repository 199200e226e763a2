import Type, { type Static } from 'typebox';
import type { JsonObject } from '../../../engine/json.ts';
import { immutable, oneOf, optionalFlag, optionalInteger } from '../../../engine/schema.ts';
import { path, put, read, readList } from '../broker/api.ts';
import { inVhost, label } from '../broker/prerequisites.ts';
import { converge } from '../converge.ts';
import { erasing, GONE, held } from '../deletion.ts';
import { withLimits } from '../limits.ts';
import { QUEUES, VHOSTS } from '../resources.ts';
import { deletionPolicy, nameOnBroker, rabbitmqClusterReference } from '../schema.ts';
import { tagSet } from '../tags.ts';
import { defineTopology } from '../topology.ts';
import { spareQueues } from './vhost-guards.ts';

const VhostSpec = Type.Object(
  {
    name: nameOnBroker('vhost'),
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
  { description: 'A virtual host. Deleting one destroys all that is in it.' },
);
type Spec = Static<typeof VhostSpec>;

interface BrokerVhost {
  description?: string;
  tags?: string[];
  tracing?: boolean;
  default_queue_type?: string;
  protected_from_deletion?: boolean;
}

const at = (spec: Spec): string => path`vhosts/${spec.name}`;
const limitsAt = (spec: Spec): string => path`vhost-limits/${spec.name}`;
const what = (spec: Spec): string => label('vhost', spec.name);

const CHECKS_PER_INTERVAL = 4;

export const vhost = defineTopology({
  resource: VHOSTS,
  spec: VhostSpec,
  rules: [immutable('name')],
  access: [{ resource: QUEUES, verbs: ['list'] }],
  identity: ['name'],
  provides: (spec) => inVhost(spec.name),

  *observe({ broker, spec }) {
    const found = yield* read<BrokerVhost>(broker, `${at(spec)}?disable_stats=true`);
    const limits = found && (yield* readList<{ value: JsonObject }>(broker, limitsAt(spec)));
    return { found, limits: limits?.[0]?.value };
  },

  decide({ broker, spec, controls, memory }, { found, limits }) {
    const { tracing = false, defaultQueueType } = spec;
    // Some versions spell "none" this way.
    const current = found?.default_queue_type === 'undefined' ? undefined : found?.default_queue_type;
    const decision = converge({
      what: what(spec),
      desired: { tracing, tags: tagSet(spec.tags), defaultQueueType },
      observed: found && {
        tracing: found.tracing ?? false,
        tags: tagSet(found.tags),
        defaultQueueType: defaultQueueType && (current as Spec['defaultQueueType']),
      },
      // A declare clears what it leaves out, so what the spec has no say on is sent back.
      put: (value) =>
        put(broker, at(spec), {
          description: found?.description ?? '',
          tags: value.tags.join(','),
          tracing: value.tracing,
          default_queue_type: value.defaultQueueType ?? current,
        }),
    });
    const desired = { connections: spec.limits?.connections, queues: spec.limits?.queues };
    // On a broker that lost its disk everything waits for its vhost, so that is looked for more often.
    const verdict = { ...decision.verdict, retryAfter: controls.interval / CHECKS_PER_INTERVAL };
    return withLimits(
      { broker, memory },
      { ...decision, verdict },
      { what: what(spec), at: limitsAt(spec), desired, observed: limits },
    );
  },

  *remove(context) {
    const { broker, spec } = context;
    const found = yield* read<BrokerVhost>(broker, `${at(spec)}?disable_stats=true`);
    if (!found) return GONE;
    if (found.protected_from_deletion) return held(`The broker protects ${what(spec)} from deletion`);
    return (yield* spareQueues(context)) ?? erasing(broker, what(spec), at(spec));
  },
});
