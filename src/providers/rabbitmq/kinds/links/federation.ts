import type { Reads } from '../../../../sdk/requests.ts';
import {
  objectOf,
  optionalFlag,
  optionalInteger,
  optionalOneOf,
  optionalText,
} from '../../../../sdk/schema.ts';
import { brokerKind, type Context } from '../../parent.ts';
import { FEDERATIONS } from '../../resources.ts';
import {
  ackMode,
  deletionPolicy,
  localReference,
  NAME_RULES,
  nameOnBroker,
  rabbitmqClusterReference,
  vhost,
  type Named,
} from '../../schema.ts';
import type { Buffer } from './buffers.ts';
import { buffersOfNamesakes, federationBuffers } from './federation-buffers.ts';
import { UPSTREAM_COMPONENT } from './federation-links.ts';
import { restarting } from './guards.ts';
import {
  convergeLink,
  listLinks,
  nameOfLink,
  observeLink,
  readParameter,
  removeLink,
  type Link,
} from './link.ts';
import { FEDERATION_REPORTS } from './reports.ts';
import { emptySettingsAmong, settingsOf } from './settings.ts';

export const UPSTREAM_SETTINGS = {
  'prefetch-count': optionalInteger('The most unacknowledged messages on a link.'),
  ackMode,
  expires: optionalInteger("Milliseconds for which a broken link's queue on the upstream is kept."),
  messageTTL: optionalInteger("Milliseconds for which a message waits in a link's queue on the upstream."),
  maxHops: optionalInteger('The most links that a message may cross.'),
  reconnectDelay: optionalInteger('Seconds to wait before connecting again.'),
  trustUserId: optionalFlag("Whether a message's `user-id` from the upstream is passed on."),
  exchange: optionalText('The exchange on the upstream, if its name is not that of the federated one.'),
  queue: optionalText('The queue on the upstream, if its name is not that of the federated one.'),
  queueType: optionalOneOf("The type of a link's queue on the upstream.", ['classic', 'quorum']),
  resourceCleanupMode: optionalOneOf('With `never`, that queue is kept when its link stops.', [
    'default',
    'never',
  ]),
  consumerTag: optionalText("The tag of a link's consumer on the upstream."),
  bindNowait: optionalFlag('Whether a link binds on the upstream without waiting for its answer.'),
  channelUseMode: optionalOneOf('With `single`, a link uses one channel for commands and messages.', [
    'multiple',
    'single',
  ]),
};

const KEPT_QUEUE =
  'That queue was kept on the upstream from earlier settings, and may hold messages. To have them delivered, ' +
  'undo the change of messageTTL, expires or queueType. To keep the change, drain the queue and delete it ' +
  'there, and the link declares it anew';

export const UPSTREAM: Link = {
  thing: 'federation upstream',
  component: UPSTREAM_COMPONENT,
  settings: UPSTREAM_SETTINGS,
  keys: {
    'prefetch-count': 'prefetch-count',
    ackMode: 'ack-mode',
    expires: 'expires',
    messageTTL: 'message-ttl',
    maxHops: 'max-hops',
    reconnectDelay: 'reconnect-delay',
    trustUserId: 'trust-user-id',
    exchange: 'exchange',
    queue: 'queue',
    queueType: 'queue-type',
    resourceCleanupMode: 'resource-cleanup-mode',
    consumerTag: 'consumer-tag',
    bindNowait: 'bind-nowait',
    channelUseMode: 'channel-use-mode',
  },
  uriKeys: { uri: 'uri' },
  // The topology operator sends these two keys always, and a delay of zero for none.
  meansUnset: (key, parameter) =>
    parameter[key] === false || (key === 'reconnect-delay' && parameter['trust-user-id'] !== undefined),
  reporter: FEDERATION_REPORTS,
  adviceOn: (why) => (/inequivalent arg '[^']*' for queue 'federation: /.test(why) ? KEPT_QUEUE : undefined),
};

export const federation = brokerKind({
  resource: FEDERATIONS,
  spec: objectOf(
    'A federation upstream. Messages flow once a Policy applies it to exchanges or queues. A setting that ' +
      'is absent, zero or empty is left to the broker, unless `emptySettings` names it.',
    {
      name: nameOnBroker('upstream'),
      vhost,
      uriSecret: localReference(
        'A Secret in this namespace whose `uri` is the AMQP URI of the upstream, or several separated by commas.',
      ),
      ...UPSTREAM_SETTINGS,
      emptySettings: emptySettingsAmong(UPSTREAM_SETTINGS),
      deletionPolicy,
      rabbitmqClusterReference,
    },
  ),
  rules: NAME_RULES,
  describe: (spec) => nameOfLink(UPSTREAM, spec),
  key: ['name', 'vhost'],
  secrets: ({ spec }) => [spec.uriSecret.name],
  list: (source) => listLinks(UPSTREAM, FEDERATIONS, source),

  *decide(context) {
    const seen = yield* observeLink(UPSTREAM, context, yield* readParameter(UPSTREAM, context));
    const decision = convergeLink(UPSTREAM, context, settingsOf(UPSTREAM, { ...context.spec }), seen);
    const search = buffersOfNamesakes(context.broker, context.spec);
    return yield* restarting(context, decision, 'each link of an upstream of that name', search);
  },
  finalize: (context) => removeLink(UPSTREAM, context, () => buffersOf(context)),
});

function buffersOf({ broker, spec }: Context<Named>): Reads<Buffer[]> {
  return federationBuffers(broker, spec.vhost, ({ upstream }) => upstream === spec.name);
}
