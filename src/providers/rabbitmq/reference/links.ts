import type { KindReference } from '../../../sdk/reference.ts';

const EMPTY_SETTINGS = [
  'The broker acts on some empty values. With `"reconnect-delay": 0` a link never reconnects, and with `"dest-exchange-key": ""` a shovel publishes with the empty key instead of each message\'s own. To ask for such a value, name its field: `emptySettings: [reconnectDelay]`.',
  'Otherwise such a value on the broker is drift, and is removed. It stays if the manifest has the same empty value, or if the broker had it when release 0.1.0 last checked the object. The `Ready` message then names it, and a link that is declared anew lacks it.',
];

const OWN_QUEUE =
  "The broker destroys that queue when the link stops or is edited. So an edit waits with `LinksBusy`, and a `guarded` deletion waits, until the queue is known to be empty. Hawser looks in the vhost that the source URI names, whatever its host. What is published between that look and the link's new start is lost.";

const UNSEEN =
  'A queue on another broker, or where the login may not look, cannot be counted, so the wait lasts until the link fails. See that the queue is empty, and annotate the object `hawser.dev/deletion-policy: delete`. After an edit, put the earlier policy back.';

const KEPT_BLANK = {
  'facts.keptBlank': 'The empty and zero settings that release 0.1.0 left on the broker.',
};

const Shovel: KindReference = {
  fields: {
    srcDeleteAfter:
      'Neither a changed Secret nor a wiped broker runs it again, and it is not corrected while it runs. To repeat it, delete the object and apply it again.',
  },
  notes: {
    Readiness: [
      'A Shovel is Ready only while the broker does not report it as failed. To see that, Hawser needs the plugin `rabbitmq_shovel_management`, the tag `monitoring`, and a permission in the vhost even for an administrator. Without them the Shovel is Ready once it is declared, and its message says so.',
      'A shovel declares a missing queue with settings of its own, and discards what no binding routes. So a Shovel waits for the Queue objects at its ends, and for the Bindings from its `destExchange`. It cannot wait for a Queue that is applied later, which may then be a `Conflict`. Apply the Queue first, or together with the Shovel.',
      'A running shovel discards its messages once its `destQueue` is deleted. On this broker that is drift, and Hawser declares the queue again as the shovel would. It only reports `DestinationMissing` if a Queue object names the queue, or with `destPredeclared`. Where `destUri` names a host, Hawser recognises this broker by the connection of the shovel, which takes statistics and the tag `monitoring`.',
    ],
    "The link's own queue": [
      `A shovel with \`srcExchange\` collects its messages in an exclusive queue named \`amq.gen-…\`, which no guard keeps if its connection breaks. ${OWN_QUEUE}`,
      "Telling that queue from a client's needs statistics and the tag `monitoring`. Without them, any `amq.gen-…` queue with messages in that vhost counts, and a source with a host counts as another broker.",
      UNSEEN,
    ],
    'Shovels on another broker': [
      "A shovel holds the deletion of what it delivers to, and of its login, also where it runs on another broker than they are on. That takes a Shovel in the same namespace as their objects. Hawser recognises the shovel by the name of its connection, so it needs statistics and the tag `monitoring` where the messages arrive. It does not count that shovel's own queue, so with `srcExchange` the login waits until the connection has gone.",
    ],
    'Empty and zero settings': EMPTY_SETTINGS,
  },
  reasons: ['LinkStarting', 'LinkFailed', 'LinksBusy', 'DestinationMissing', 'Completed'],
  stored: {
    'facts.ran': 'A digest of the settings that a one-shot shovel ran with.',
    'facts.namesake':
      'Where `destUri` names a host: that this broker has had a queue with the name of `destQueue`.',
    'claims.run':
      'That a one-shot shovel was about to be declared. `claims.repair` is the same for a repair.',
    ...KEPT_BLANK,
  },
};

const Federation: KindReference = {
  notes: {
    Readiness: [
      'A Federation is Ready only while the broker does not report its link as failed. To see that, Hawser needs the plugin `rabbitmq_federation_management` and the tag `monitoring`. Without them the Federation is Ready once it is declared, and its message says so.',
    ],
    "The link's own queue": [
      `A federated exchange collects its messages on the upstream, in the queue \`federation: EXCHANGE -> CLUSTER…\`. ${OWN_QUEUE} Once it has \`resourceCleanupMode: never\` and no \`expires\`, the broker keeps the queue, and nothing waits. The edit that sets this still destroys the queue. A link cannot use a kept queue after a change of \`messageTTL\`, \`expires\` or \`queueType\`, and fails until you undo the change, or drain the queue and delete it.`,
      'The counters of a quorum queue are seconds late. So with `queueType: quorum`, a write waits until the queue has been seen empty for 10 seconds. `hawser plan` goes by the counters as they are, and shows what follows that wait. The broker also gives such a queue a delivery limit, so it drops a message that the destination keeps refusing, unless a policy sets `delivery-limit: -1`.',
      UNSEEN,
      'When an upstream is created or edited, the broker also restarts the links of every upstream of that name in other vhosts. So the write waits for their queues too, unless you give each upstream a name of its own. Hawser finds the links with the tag `policymaker`, in the vhosts that its login may see.',
    ],
    'Empty and zero settings': [
      ...EMPTY_SETTINGS,
      'The reconnect delay of zero that the topology operator sends for a Federation without one stays too.',
    ],
  },
  reasons: ['LinkStarting', 'LinkFailed', 'LinksBusy'],
  stored: KEPT_BLANK,
};

const FederationUpstreamSet: KindReference = {
  notes: {
    'Writing a set restarts every link': [
      'When any set is written or deleted, alone or with its vhost, the broker restarts every federation link in every vhost, and each link destroys [its own queue](federation.md#the-links-own-queue). So a set waits as each of those Federations would. `hawser plan` and the event `LinkRestarted` tell of the restart.',
    ],
  },
  reasons: ['LinksBusy'],
};

export const links = { Shovel, Federation, FederationUpstreamSet };
