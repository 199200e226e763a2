import Type, { type Static } from 'typebox';
import { sameJson, type Json, type JsonObject } from '../../../data/json.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { freeForm, immutable, immutableOnceSet, optionalFlag, optionalText } from '../../../sdk/schema.ts';
import { path, put, read, type Broker } from '../api.ts';
import { queueTrouble } from '../broker/health.ts';
import { readOccupancy, type QueueState } from '../broker/occupancy.ts';
import { inVhost, label } from '../broker/prerequisites.ts';
import { declareOnce } from '../converge.ts';
import { erasing, GONE, leaving, mayBeAnothers } from '../deletion.ts';
import { QUEUES } from '../resources.ts';
import { deletionPolicy, NAME_RULES, nameOnBroker, rabbitmqClusterReference, vhost } from '../schema.ts';
import { defineTopology } from '../topology.ts';
import { spareDestination } from './links/shovel-destination.ts';
import { conditionsOf, countedSince, deleteQueue, isGuarded, startingOver } from './queue-guards.ts';

const QueueSpec = Type.Object(
  {
    name: nameOnBroker('queue'),
    vhost,
    type: optionalText(
      "`classic`, `quorum` or `stream`. If absent, a new queue gets the vhost's default and an existing one " +
        'may be of any type. Cannot be changed.',
    ),
    durable: optionalFlag(
      'Whether it survives a restart of the broker. If absent, a new queue is durable and an existing one ' +
        'may be either. Cannot be changed once set.',
    ),
    autoDelete: optionalFlag('Whether it goes with its last consumer. Cannot be changed.'),
    arguments: Type.Optional(
      freeForm({ description: 'Such as `x-message-ttl`. Cannot be changed, so prefer a Policy.' }),
    ),
    deleteIfEmpty: optionalFlag(
      'Deleting this object waits until the queue holds no messages, even under the deletion policy `delete`.',
    ),
    deleteIfUnused: optionalFlag(
      'Deleting this object waits until the queue has no consumers, even under the deletion policy `delete`.',
    ),
    deletionPolicy,
    rabbitmqClusterReference,
  },
  {
    description:
      'A queue or stream. One that differs from this is reported, and never deleted to make it match.',
  },
);
type Spec = Static<typeof QueueSpec>;

/** Undefined where the spec leaves it open. */
interface Properties {
  type: Json | undefined;
  durable: boolean | undefined;
  autoDelete: boolean;
  arguments: JsonObject;
  /** No spec can ask for it: such a queue belongs to one connection, and goes with it. */
  exclusive?: true;
}

interface BrokerQueue extends QueueState {
  node?: string;
  durable: boolean;
  auto_delete: boolean;
  exclusive?: boolean;
  arguments?: JsonObject;
}

const TYPE_ARGUMENT = 'x-queue-type';

const at = (spec: Spec): string => path`queues/${spec.vhost}/${spec.name}`;
const what = (spec: Spec): string => label('queue', spec.name, spec.vhost);

export const queue = defineTopology({
  resource: QUEUES,
  spec: QueueSpec,
  rules: [
    ...NAME_RULES,
    immutable('type', ''),
    immutable('autoDelete', false),
    immutable('arguments', undefined, 'use a Policy for settings that change'),
    immutableOnceSet('durable'),
    {
      cel: "self.?type.orValue('') != 'quorum' || self.?durable.orValue(true)",
      message: 'a quorum queue must be durable',
      field: 'durable',
      holds: ({ type, durable }) => type !== 'quorum' || durable !== false,
    },
  ],
  identity: ['name', 'vhost'],
  provides: ({ name, vhost }) => ({ type: 'queue', name, vhost }),
  needs: (spec) => [inVhost(spec.vhost)],

  *observe({ broker, spec }) {
    const found = yield* readQueue(broker, spec);
    return { found, trouble: found && (yield* queueTrouble(broker, spec.vhost, found)) };
  },
  decide({ broker, spec }, { found, trouble }) {
    const { type, durable = true, autoDelete, arguments: table } = desired(spec);
    const body = { durable, auto_delete: autoDelete, arguments: { ...table, [TYPE_ARGUMENT]: type } };
    const decision = declareOnce({
      what: what(spec),
      desired: desired(spec),
      observed: found && propertiesOf(found, spec),
      put: () => put(broker, at(spec), body),
      conflict:
        'a queue keeps what it was declared with, and deleting it would lose its messages. Use a Policy for ' +
        'what has to change, or move the messages to a new queue',
    });
    return { ...decision, verdict: trouble ?? decision.verdict };
  },

  *remove(context) {
    const { broker, spec, objectOptions } = context;
    const found = yield* readQueue(broker, spec);
    if (!found) return GONE;
    const conditions = conditionsOf(spec, objectOptions.deletionPolicy);
    const differs = !sameJson(propertiesOf(found, spec), desired(spec));
    if (!differs && !isGuarded(conditions)) return erasing(broker, what(spec), at(spec));

    const queue = yield* readOccupancy(broker, spec.vhost, spec.name, countedSince(context));
    if (!queue) return GONE;
    if (differs && (mayBeAnothers(context) || found.exclusive || queue.messages !== 0)) {
      return leaving(`${what(spec)} is not the one that this object describes`);
    }
    const hold =
      objectOptions.deletionPolicy === 'guarded' &&
      !queue.messages &&
      (yield* spareDestination(broker, spec));
    if (hold) return startingOver(hold);
    const ifEmpty = conditions.ifEmpty || differs;
    return yield* deleteQueue(context, {
      ...conditions,
      ifEmpty,
      override: conditions.override || 'wait',
      queue,
    });
  },
});

function desired({ type, durable, autoDelete = false, arguments: given = {} }: Spec): Properties {
  const { [TYPE_ARGUMENT]: typeByArgument, ...table } = given;
  return { type: type || typeByArgument, durable, autoDelete, arguments: table };
}

function readQueue(broker: Broker, spec: Spec): Reads<BrokerQueue | undefined> {
  const columns = 'columns=name,type,state,node,durable,auto_delete,exclusive,arguments';
  return read<BrokerQueue>(broker, `${at(spec)}?disable_stats=true&${columns}`);
}

function propertiesOf(found: BrokerQueue, spec: Spec): Properties {
  const { [TYPE_ARGUMENT]: _, ...table } = found.arguments ?? {};
  const { type, durable } = desired(spec);
  return {
    type: type === undefined ? undefined : found.type,
    durable: durable === undefined ? undefined : found.durable,
    autoDelete: found.auto_delete,
    arguments: table,
    ...(found.exclusive && { exclusive: true }),
  };
}
