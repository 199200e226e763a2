import Type, { type Static } from 'typebox';
import { sameJson, type JsonObject } from '../../../data/json.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { freeForm, immutable, optionalFlag } from '../../../sdk/schema.ts';
import { path, put, read, type Broker } from '../api.ts';
import { inVhost, label } from '../broker/prerequisites.ts';
import { declareOnce } from '../converge.ts';
import { erasing, GONE, leaving, mayBeAnothers } from '../deletion.ts';
import { EXCHANGES } from '../resources.ts';
import { NAME_RULES, nameOnBroker, rabbitmqClusterReference, vhost } from '../schema.ts';
import { defineTopology } from '../topology.ts';
import { spareFederated } from './links/federated.ts';

const ExchangeSpec = Type.Object(
  {
    name: nameOnBroker('exchange'),
    vhost,
    type: Type.String({
      description: "`direct`, `fanout`, `topic`, `headers` or a plugin's type. Cannot be changed.",
      default: 'direct',
    }),
    durable: optionalFlag('Whether it survives a restart of the broker; false if absent. Cannot be changed.'),
    autoDelete: optionalFlag('Whether it goes with its last binding. Cannot be changed.'),
    arguments: Type.Optional(
      freeForm({
        description: 'Such as `alternate-exchange`. The broker applies them only when it is created.',
      }),
    ),
    rabbitmqClusterReference,
  },
  { description: 'An exchange. One that differs from this is reported, and never deleted to make it match.' },
);
type Spec = Static<typeof ExchangeSpec>;

interface Properties {
  type: string;
  durable: boolean;
  autoDelete: boolean;
  arguments: JsonObject;
  /** No spec can ask for it, and nobody can publish to such an exchange. */
  internal?: true;
}

const at = (spec: Spec): string => path`exchanges/${spec.vhost}/${spec.name}`;
const what = (spec: Spec): string => label('exchange', spec.name, spec.vhost);

const isBuiltIn = (spec: Spec): boolean => spec.name.startsWith('amq.');

export const exchange = defineTopology({
  resource: EXCHANGES,
  spec: ExchangeSpec,
  rules: [...NAME_RULES, immutable('type'), immutable('durable', false), immutable('autoDelete', false)],
  identity: ['name', 'vhost'],
  provides: ({ name, vhost }) => ({ type: 'exchange', name, vhost }),
  needs: (spec) => [inVhost(spec.vhost)],

  observe: ({ broker, spec }) => readExchange(broker, spec),
  decide({ broker, spec }, observed) {
    const { autoDelete, ...rest } = desired(spec);
    return declareOnce({
      what: what(spec),
      desired: desired(spec),
      observed,
      put: () => put(broker, at(spec), { ...rest, auto_delete: autoDelete }),
      conflict: observed?.internal
        ? 'the exchange on the broker is internal, so no client can publish to it. Use another name, or delete it there'
        : 'an exchange keeps what it was declared with. Use a Policy for what has to change, or delete the ' +
          'exchange on the broker to have it declared anew',
    });
  },

  *remove(context) {
    const { broker, spec } = context;
    const observed = yield* readExchange(broker, spec);
    if (!observed) return GONE;
    if (isBuiltIn(spec)) return leaving(`${what(spec)} is built in`);
    if (!sameJson(observed, desired(spec)) && (observed.internal || mayBeAnothers(context))) {
      return leaving(`${what(spec)} is not the one that this object describes`);
    }
    const hold = yield* spareFederated(context, what(spec), ({ name }) => name === spec.name);
    return hold ?? erasing(broker, what(spec), at(spec));
  },
});

function desired({ type, durable = false, autoDelete = false, arguments: table = {} }: Spec): Properties {
  return { type: type || 'direct', durable, autoDelete, arguments: table };
}

function* readExchange(broker: Broker, spec: Spec): Reads<Properties | undefined> {
  const found = yield* read<Properties & { auto_delete: boolean }>(broker, `${at(spec)}?disable_stats=true`);
  return (
    found && {
      type: found.type,
      durable: found.durable,
      autoDelete: found.auto_delete,
      arguments: found.arguments,
      ...(found.internal && !isBuiltIn(spec) && { internal: true }),
    }
  );
}
