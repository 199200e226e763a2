import Type, { type Static } from 'typebox';
import type { JsonObject } from '../../../data/json.ts';
import { held } from '../../../sdk/guards.ts';
import { immutable, oneOf, optionalFlag, optionalInteger } from '../../../sdk/schema.ts';
import { ready } from '../../../sdk/verdict.ts';
import { path, put, read, readList } from '../api.ts';
import { vhostTrouble, type VhostState } from '../broker/health.ts';
import { inVhost, label } from '../broker/prerequisites.ts';
import { converge } from '../converge.ts';
import { erasing, GONE } from '../deletion.ts';
import { withLimits } from '../limits.ts';
import { IN_A_VHOST, VHOSTS } from '../resources.ts';
import { passMarksOn } from '../retention.ts';
import { deletionPolicy, nameOnBroker, rabbitmqClusterReference } from '../schema.ts';
import { tagSet } from '../tags.ts';
import { defineTopology } from '../topology.ts';
import { OWNERS, spareContents } from './vhost-guards.ts';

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
  {
    description:
      'A virtual host. Deleting one destroys all that is in it, so by default that waits until it holds no messages.',
  },
);
type Spec = Static<typeof VhostSpec>;

interface BrokerVhost extends VhostState {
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
  access: [...IN_A_VHOST, ...OWNERS].map((resource) => ({ resource, verbs: ['get', 'list'] })),
  identity: ['name'],
  provides: (spec) => inVhost(spec.name),

  *observe({ broker, spec }) {
    const found = yield* read<BrokerVhost>(broker, `${at(spec)}?disable_stats=true`);
    const limits = found && (yield* readList<{ value: JsonObject }>(broker, limitsAt(spec)));
    return { found, limits: limits?.[0]?.value, trouble: yield* vhostTrouble(broker, found) };
  },

  decide({ broker, spec, objectOptions, memory }, { found, limits, trouble }) {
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
    const verdict = {
      ...(trouble ?? decision.verdict),
      retryAfter: objectOptions.interval / CHECKS_PER_INTERVAL,
    };
    return withLimits(
      { broker, memory },
      { ...decision, verdict },
      { what: what(spec), at: limitsAt(spec), desired, observed: limits },
    );
  },

  *retain({ object }, successor) {
    return { verdict: ready(), actions: successor ? passMarksOn(object, successor) : [] };
  },

  *remove(context) {
    const { broker, spec } = context;
    const found = yield* read<BrokerVhost>(broker, `${at(spec)}?disable_stats=true`);
    if (!found) return GONE;
    if (found.protected_from_deletion)
      return held(`The broker protects ${what(spec)} from deletion`, 'lift that protection');
    return (yield* spareContents(context)) ?? erasing(broker, what(spec), at(spec));
  },
});
