import type { Static } from 'typebox';
import {
  objectOf,
  optionalFlag,
  optionalInteger,
  optionalOneOf,
  optionalTable,
  optionalText,
  type Rule,
} from '../../../../sdk/schema.ts';
import {
  ackMode,
  deletionPolicy,
  localReference,
  nameOnBroker,
  rabbitmqClusterReference,
  vhost,
} from '../../schema.ts';
import { emptySettingsAmong } from './settings.ts';

const protocol = (end: string) =>
  optionalOneOf(`The protocol of the ${end}. \`local\` needs RabbitMQ 4.2.`, ['amqp091', 'amqp10', 'local']);

/** Each goes to the broker under its name in kebab case. */
export const SHOVEL_SETTINGS = {
  ackMode,
  reconnectDelay: optionalInteger('Seconds to wait before connecting again.'),
  srcProtocol: protocol('source'),
  srcQueue: optionalText('The queue to take from, which the broker declares if it is missing.'),
  srcQueueArgs: optionalTable('The arguments with which a missing source queue is declared.'),
  srcPredeclared: optionalFlag('Whether to wait for a missing source queue, instead of declaring it.'),
  srcExchange: optionalText('The exchange to take from, instead of a queue.'),
  srcExchangeKey: optionalText('The routing key with which to bind to the source exchange.'),
  srcAddress: optionalText('The AMQP 1.0 address to take from.'),
  srcConsumerArgs: optionalTable("The consumer's arguments, such as `x-priority`."),
  srcConsumerName: optionalText("The consumer's tag, on brokers that have this setting."),
  srcPrefetchCount: optionalInteger('The most unacknowledged messages.'),
  srcDeleteAfter: optionalText(
    '`never`, `queue-length` or a number of messages, after which the shovel removes itself. It is then ' +
      'not run again until its settings change.',
  ),
  destProtocol: protocol('destination'),
  destQueue: optionalText('The queue to publish to, which the broker declares if it is missing.'),
  destQueueArgs: optionalTable('The arguments with which a missing destination queue is declared.'),
  destPredeclared: optionalFlag('Whether to wait for a missing destination queue, instead of declaring it.'),
  destExchange: optionalText('The exchange to publish to, instead of a queue.'),
  destExchangeKey: optionalText("The routing key to publish with, instead of each message's own."),
  destAddress: optionalText('The AMQP 1.0 address to publish to.'),
  destPublishProperties: optionalTable('AMQP 0-9-1 properties to overwrite on each message.'),
  destProperties: optionalTable('AMQP 1.0 properties to overwrite on each message.'),
  destApplicationProperties: optionalTable('AMQP 1.0 application properties to set on each message.'),
  destMessageAnnotations: optionalTable('AMQP 1.0 annotations to set on each message.'),
  destAddForwardHeaders: optionalFlag('Whether each message gets a header that says where it came from.'),
  destAddTimestampHeader: optionalFlag('Whether each message gets a header that says when it was moved.'),
  prefetchCount: optionalInteger('The older name of `srcPrefetchCount`.'),
  deleteAfter: optionalText('The older name of `srcDeleteAfter`.'),
  addForwardHeaders: optionalFlag('The older name of `destAddForwardHeaders`.'),
  addTimestampHeader: optionalFlag('The older name of `destAddTimestampHeader`.'),
  publishProperties: optionalTable('The older name of `destPublishProperties`.'),
};

export const ShovelSchema = objectOf(
  'A dynamic shovel, which moves messages from a source to a destination. A setting that is absent, zero ' +
    'or empty is left to the broker, unless `emptySettings` names it.',
  {
    name: nameOnBroker('shovel'),
    vhost,
    uriSecret: localReference(
      'A Secret in this namespace with `srcUri` and `destUri`: each an AMQP URI, or several separated by commas.',
    ),
    ...SHOVEL_SETTINGS,
    emptySettings: emptySettingsAmong(SHOVEL_SETTINGS),
    deletionPolicy,
    rabbitmqClusterReference,
  },
);
export type ShovelSpec = Static<typeof ShovelSchema>;

export const ADDRESS_RULES = (['src', 'dest'] as const).map((end): Rule<ShovelSpec> => ({
  cel: `self.?${end}Protocol.orValue('') != 'amqp10' || self.?${end}Address.orValue('') != ''`,
  message: `${end}Protocol amqp10 needs a ${end}Address`,
  field: `${end}Address`,
  holds: (spec) => spec[`${end}Protocol`] !== 'amqp10' || Boolean(spec[`${end}Address`]),
}));
