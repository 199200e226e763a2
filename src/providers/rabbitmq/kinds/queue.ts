import Type from 'typebox';
import type { Json, JsonObject } from '../../../data/json.ts';
import { GONE } from '../../../resource/define.ts';
import { diff, type FieldMap } from '../../../resource/field-map.ts';
import { differences } from '../../../sdk/fields.ts';
import { freeForm, immutable, immutableOnceSet, optionalFlag, optionalText } from '../../../sdk/schema.ts';
import { ready } from '../../../sdk/verdict.ts';
import { contentsOfQueue } from '../broker/contents.ts';
import { table, unlessUndefined } from '../broker/definitions.ts';
import { queueTrouble } from '../broker/health.ts';
import { occupancyOf, readOccupancy, type Counted, type QueueState } from '../broker/occupancy.ts';
import { leaving, mayBeAnothers } from '../deletion.ts';
import { brokerResource, type Context } from '../parent.ts';
import { QUEUES } from '../resources.ts';
import { deletionPolicy, NAME_RULES, nameOnBroker, rabbitmqClusterReference, vhost } from '../schema.ts';
import { deadLettersAtRisk } from './dead-letters.ts';
import { withoutDeletedLinks } from './links/deleted-consumers.ts';
import { namedInVhost } from './named.ts';
import { spareEndOfRoute } from './route-guards.ts';
import { identifyQueue, listQueues } from './queue-export.ts';
import {
  conditionsOf,
  countedSince,
  deleteQueue,
  isGuarded,
  startingOver,
  type Flags,
} from './queue-guards.ts';
import { TYPE_ARGUMENT } from './queue-migration/declaration.ts';
import { MIGRATION_STATUS, unlessMigrated, updateStrategy } from './queue-migration/schema.ts';

const QueueSpec = Type.Object(
  {
    name: nameOnBroker('queue'),
    vhost,
    type: optionalText(
      "`classic`, `quorum` or `stream`. If absent, a new queue gets the vhost's default and an existing one " +
        'may be of any type. Can be changed only with `updateStrategy: Migrate`.',
    ),
    durable: optionalFlag(
      'Whether it survives a restart of the broker. If absent, a new queue is durable and an existing one ' +
        'may be either. Cannot be changed once set.',
    ),
    autoDelete: optionalFlag('Whether it goes with its last consumer. Cannot be changed.'),
    arguments: Type.Optional(
      freeForm({
        description:
          'Such as `x-message-ttl`. Can be changed only with `updateStrategy: Migrate`, so prefer a Policy.',
      }),
    ),
    updateStrategy,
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

function withoutType(given: Json): JsonObject {
  const { [TYPE_ARGUMENT]: _, ...others } = table(given);
  return others;
}

const FIELDS: FieldMap[] = [
  { spec: 'arguments', default: {}, toApi: withoutType, fromApi: withoutType },
  {
    spec: 'type',
    api: `arguments.${TYPE_ARGUMENT}`,
    compare: 'ifSet',
    valueIn: (spec) => spec.type || table(spec.arguments)[TYPE_ARGUMENT],
    fromApi: unlessUndefined,
  },
  { spec: 'durable', compare: 'ifSet', default: true },
  { spec: 'autoDelete', api: 'auto_delete', default: false },
  // No spec can ask for it: such a queue belongs to one connection, and goes with it.
  { spec: 'exclusive', fromApi: (isExclusive) => isExclusive || undefined },
];

const COLUMNS = 'name,type,state,node,durable,auto_delete,exclusive,arguments';
const queues = namedInVhost('queue', 'queues', `?disable_stats=true&columns=${COLUMNS}`);
const withStatistics = namedInVhost('queue', 'queues', `?columns=${COLUMNS},messages,consumers`);

/** A guarded deletion needs the counters too, and one read gives both. */
function isCounted({ object, spec, objectOptions }: Context<Flags>): boolean {
  return (
    Boolean(object.metadata.deletionTimestamp) && isGuarded(conditionsOf(spec, objectOptions.deletionPolicy))
  );
}

export const queue = brokerResource({
  ...queues,
  resource: QUEUES,
  spec: QueueSpec,
  rules: [
    ...NAME_RULES,
    unlessMigrated(
      immutable('type', '', 'set updateStrategy: Migrate to have the queue replaced and its messages kept'),
    ),
    immutable('autoDelete', false),
    unlessMigrated(
      immutable(
        'arguments',
        undefined,
        'use a Policy for settings that change, or set updateStrategy: Migrate',
      ),
    ),
    immutableOnceSet('durable'),
    {
      cel: "self.?type.orValue('') != 'quorum' || self.?durable.orValue(true)",
      message: 'a quorum queue must be durable',
      field: 'durable',
      holds: ({ type, durable }) => type !== 'quorum' || durable !== false,
    },
  ],
  fields: FIELDS,
  deletionGuards: ['deleteIfEmpty', 'deleteIfUnused'],
  crd: { status: MIGRATION_STATUS },
  provides: ({ name, vhost }) => ({ type: 'queue', name, vhost }),
  *get(context) {
    const found = yield* (isCounted(context) ? withStatistics : queues).get(context);
    // One that has its vhost's default type may lack the argument.
    return found && { ...found, arguments: { ...table(found.arguments), [TYPE_ARGUMENT]: found.type } };
  },
  conflict: () =>
    'a queue keeps what it was declared with, and deleting it would lose its messages. Use a Policy for ' +
    'what has to change, or move the messages to a new queue',
  *report({ broker, spec }, found) {
    return { verdict: (yield* queueTrouble(broker, spec.vhost, found as unknown as QueueState)) ?? ready() };
  },

  *guardDeletion(context, found) {
    const { broker, spec, objectOptions } = context;
    const conditions = conditionsOf(spec, objectOptions.deletionPolicy);
    const differs = differences(diff(FIELDS, spec, found)).length > 0;
    if (!differs && !isGuarded(conditions)) return undefined;

    const since = countedSince(context);
    const queue = isCounted(context)
      ? yield* occupancyOf(broker, spec.vhost, { ...(found as unknown as Counted), name: spec.name }, since)
      : yield* readOccupancy(broker, spec.vhost, spec.name, since);
    if (!queue) return GONE;
    if (differs && (mayBeAnothers(context) || found.exclusive || queue.messages !== 0)) {
      return leaving(`${queues.describe(spec)} is not the one that this object describes`);
    }
    const hold = queue.messages === 0 && (yield* spareEndOfRoute(context));
    if (hold) return startingOver(hold);
    const ifEmpty = conditions.ifEmpty || differs;
    return yield* deleteQueue(context, {
      ...conditions,
      ifEmpty,
      override: conditions.override || 'wait',
      queue: yield* withoutDeletedLinks(broker, queue),
    });
  },
  risks: (context) => deadLettersAtRisk(context, ({ leadsTo }) => leadsTo(context.spec.name)),
  contents: ({ broker, spec }) => contentsOfQueue(broker, spec),

  list: listQueues,
  identify: identifyQueue,
});
