import Type from 'typebox';
import type { JsonObject } from '../../../data/json.ts';
import type { Resource } from '../../../sdk/kube/objects.ts';
import { freeForm, oneOf } from '../../../sdk/schema.ts';
import { path, put, read } from '../api.ts';
import { inVhost, label } from '../broker/prerequisites.ts';
import { converge } from '../converge.ts';
import { erasing, GONE } from '../deletion.ts';
import { OPERATOR_POLICIES, POLICIES } from '../resources.ts';
import { NAME_RULES, nameOnBroker, rabbitmqClusterReference, vhost, type Named } from '../schema.ts';
import { defineTopology, type KindFactory } from '../topology.ts';
import { spareFederated } from './links/federated.ts';

interface Flavour {
  resource: Resource;
  thing: string;
  collection: string;
  description: string;
  /** The default first. */
  targets: string[];
}

interface BrokerPolicy {
  pattern: string;
  definition: JsonObject;
  priority: number;
  'apply-to': string;
}

const QUEUE_TARGETS = ['queues', 'classic_queues', 'quorum_queues', 'streams'];

export const policy = definePolicy({
  resource: POLICIES,
  thing: 'policy',
  collection: 'policies',
  description:
    'Settings for the queues and exchanges whose names match a pattern. Unlike arguments, they can change.',
  targets: ['all', 'exchanges', ...QUEUE_TARGETS],
});

export const operatorPolicy = definePolicy({
  resource: OPERATOR_POLICIES,
  thing: 'operator policy',
  collection: 'operator-policies',
  description:
    'Limits on the queues whose names match a pattern, which neither a policy nor an argument can lift.',
  targets: QUEUE_TARGETS,
});

function definePolicy({ resource, thing, collection, description, targets }: Flavour): KindFactory {
  const at = (spec: Named): string => path`${collection}/${spec.vhost}/${spec.name}`;
  const what = (spec: Named): string => label(thing, spec.name, spec.vhost);

  return defineTopology({
    resource,
    spec: Type.Object(
      {
        name: nameOnBroker(thing),
        vhost,
        pattern: Type.String({ description: 'A regular expression for the names that it applies to.' }),
        definition: freeForm({ description: 'The settings, such as `max-length` or `message-ttl`.' }),
        priority: Type.Integer({ description: 'Of those that match, only the highest applies.', default: 0 }),
        applyTo: oneOf(targets, { description: 'What it can apply to.', default: targets[0] }),
        rabbitmqClusterReference,
      },
      { description },
    ),
    rules: NAME_RULES,
    identity: ['name', 'vhost'],
    needs: (spec) => [inVhost(spec.vhost)],

    observe: ({ broker, spec }) => read<BrokerPolicy>(broker, at(spec)),
    decide: ({ broker, spec }, found) =>
      converge({
        what: what(spec),
        desired: {
          pattern: spec.pattern,
          definition: spec.definition,
          priority: spec.priority,
          applyTo: spec.applyTo,
        },
        observed: found && {
          pattern: found.pattern,
          definition: found.definition,
          priority: found.priority,
          applyTo: found['apply-to'],
        },
        put: ({ applyTo, ...rest }) => put(broker, at(spec), { ...rest, 'apply-to': applyTo }),
      }),
    *remove(context) {
      const { broker, spec } = context;
      const found = yield* read<BrokerPolicy>(broker, at(spec));
      if (!found) return GONE;
      const federates = Object.keys(found.definition).some((key) => key.startsWith('federation-upstream'));
      const hold = federates
        ? yield* spareFederated(context, what(spec), (one) => one.policy === spec.name)
        : undefined;
      return hold ?? erasing(broker, what(spec), at(spec));
    },
  });
}
