import type { KindReference } from '../../../sdk/reference.ts';

export const LIMITS = 'The limits that the manifest has set, which are removed if it drops them.';

const Queue: KindReference = {
  fields: {
    updateStrategy:
      'It is enough that the old or the new spec has it. See [Move a queue to quorum](/guides/move-a-queue.md).',
  },
  notes: {
    Drift: [
      'A queue that expired or deleted itself is declared again, like any that is missing. Annotate it `hawser.dev/drift-policy: report` if it should stay gone.',
    ],
    Deleting: [
      'Under `guarded`, the deletion waits while the queue has messages, unacknowledged ones included, or consumers. It also waits while a shovel on its broker takes from it or delivers to it, since the shovel would bring it back or discard what it moves. A shovel in another vhost that names a host counts only while it is connected, as does [one on another broker](shovel.md#shovels-on-another-broker). An empty queue also waits for a link that [delivers to it through an exchange](exchange.md#deleting).',
      'A classic queue is counted exactly, and the broker itself refuses to delete it if a message or consumer arrives meanwhile. The counters of quorum queues and streams lag by about 5 s, so Hawser believes a zero only if it still stands 10 s later. In a vhost of 100 queues or more, deletions share one count for up to a second. Hawser never fetches a message to check, since that counts as a delivery.',
      "A queue that is down, has no majority or is missing from one of the broker's lists may hold anything, so it holds the deletion.",
      "While it waits, so do the `guarded` objects that it dead-letters through: the Exchanges, alternate ones included, the Bindings from them, and the Policies that name them. They wait 5 s in any case, since a prune may reach the Queue last. Before RabbitMQ 4.2, every policy of the vhost with a `dead-letter-exchange` counts. The queue's own bindings go, or it might never run empty. A dead-letter Queue that is deleted too waits while its source holds messages. In a vhost that is past the limit on a list, more may wait than has to. Reading policies takes the tag `policymaker`.",
      "A broker whose metrics collector is off counts no consumers and no stream's messages. It still refuses to delete a classic queue that has consumers, but those of an empty quorum queue do not hold its deletion. A stream, and `deleteIfUnused` on anything but a classic queue, stall with `StatisticsDisabled`.",
    ],
    'The steps of a migration': [
      'For a queue `Q`, all that Hawser puts on the broker is named `Q.hawser-migration`, some with `.out`, `.back` or `.trial` after it.',
      [
        "1. It declares the new settings and a shovel under a scratch name, and deletes them. To test the login's rights, it also asks to bind each of the queue's exchanges to a queue that does not exist, which leaves a `not_found` in the broker's log.",
        "2. It declares the holding queue: a quorum queue with no delivery limit, and with the old queue's dead-letter exchange. A policy of its own keeps all other policies from it. Two fanout exchanges lead to the two queues. Each is the other's alternate exchange, so a shovel whose destination has gone returns its messages to their source.",
        "3. A shovel moves the messages to the holding queue. When at most 1,000 are left, or their number has not fallen for a minute, the holding queue gets the queue's bindings, and then the queue loses them.",
        '4. When the queue is drained, the shovel is removed. If the queue stays empty for 10 s, it is deleted and declared anew.',
        '5. The limits are checked again, with the policies that now apply. Steps 3 and 4 run in the other direction, and the holding queue, the exchanges and the policy are deleted.',
      ].join('\n'),
      "Meanwhile the queue's Binding objects wait, and so does the deletion of one. A step that is interrupted costs about half a minute.",
    ],
    'What holds a migration': [
      'The Queue says `MigrationHeld` while one of these is true:',
      "- The queue has consumers, or is a shovel's source. They would be cancelled, and might declare it again as it was. Stop them.",
      '- A shovel delivers to it by name, or a queue or policy dead-letters to it by name. Route that through an exchange.',
      '- Messages keep coming although it has no binding. Stop whatever publishes to it by name.',
      '- A new or tighter length limit is below what it holds, or it holds messages and gets a shorter time to live or expiry. Drain it, or raise the limit.',
      "- The messages outgrow a length limit in mid-migration, unless the new queue's overflow is `reject-publish` or the old one dropped at that length too. A quorum queue takes `reject-publish-dlx` for `drop-head`. Raise the limit.",
      '- It is a quorum queue with messages and a delivery limit below 3, which an interrupted shovel could use up. Drain it.',
      "- The shovel from a quorum queue has died three times. Each death uses up a delivery, so the broker does not restart it, and Hawser does so after a minute or two. See the broker's log, and then set `hawser.dev/reconcile-requested-at`.",
      '- An operator policy would make the holding queue expire, refuse, or drop what the new queue would keep. Keep that policy from `*.hawser-migration`.',
      '- The broker has not said which policies apply to the queue. Before RabbitMQ 4.2 that is one of the statistics. Without them Hawser matches the patterns itself, but cannot judge a lookahead or a backreference. Wait a few seconds, or turn the metrics collector on.',
      '- The queue is unavailable, a node is down, or the broker has an alarm. Repair the broker.',
      'It says `CannotMigrate` in these cases:',
      '- It is or would become a stream, or is auto-delete. Use a queue of another name.',
      "- The broker refuses the new settings, the login may not bind to one of the queue's exchanges, or the shovel plugin is off. Follow the message. Hawser tries again every two minutes, or at a new `hawser.dev/reconcile-requested-at`.",
      '- Another Queue object names it with other settings. Edit or delete that object.',
      '- It is bound to an exchange that shares messages among its queues, such as a consistent-hash one, or a binding has an argument that is void or not text. [Replace it by hand](/guides/replace-a-queue.md).',
      'Drift starts no migration, and stays a `Conflict`. A difference is drift if the Queue was not Ready with an earlier spec, or if it was reported under the drift policy `report` or `block` before the edit. Make the spec match the queue, and then edit it.',
    ],
    'What a migration does to messages': [
      'Each message keeps its routing key, headers and properties, and reaches no other queue. The rest can change:',
      '- A message may come twice, and out of order, around the two moves of the bindings. Each interruption of the shovel may double up to 500 more.',
      '- Times to live and delivery counts start again. A message that has used up all its deliveries in a quorum queue is dropped if the shovel is interrupted while it holds that message.',
      "- A moved message names the shovel's exchange as the one that it came through.",
      '- The shovel speaks AMQP 0-9-1, so a message that came by another protocol is converted as it would be for such a consumer.',
      "- The new queue's limits apply as soon as it exists. Hawser checks them at each step, but publishers may fill the queue between two checks.",
      "- The management API shows a timestamp among a binding's arguments as a number, and it is copied as one.",
    ],
    'Changes in mid-migration': [
      '- An edit of the spec takes effect where the queue is declared anew, or else in a second migration. After a revert, the messages return to the old queue if it is still there.',
      '- A pause stops the migration between two steps. A shovel that is running goes on.',
      "- If the object is deleted, the messages are first brought back under the queue's name, and then the deletion policy applies. If they return to the old queue, that differs from the spec, so it is left on the broker with them.",
      '- If the object is deleted under `retain` or with its namespace, Hawser tries that for two minutes, or not at all if the object is paused. Then the object goes, with the warning `MigrationAbandoned`.',
      '- `hawser hand-back` refuses to run.',
    ],
  },
  reasons: ['QueueDown', 'Migrating', 'MigrationHeld', 'CannotMigrate', 'QueueInUse', 'StatisticsDisabled'],
  stored: {
    'facts.migration': 'The stage of a migration, the settings that it declares, and which call may write.',
    'facts.mayMigrate': 'That the last spec had `updateStrategy: Migrate`.',
    'facts.migrationRefused': "The broker's last refusal of the new settings.",
  },
};

const Vhost: KindReference = {
  fields: {
    deletionProtection:
      'Set it to false before you delete the object. Afterwards, only the broker can lift it.',
    limits: "So the broker's `default_limits` stay.",
  },
  notes: {
    Checks: ['A Vhost is checked four times an interval, since everything in it waits for it.'],
    Deleting: [
      'Under `guarded`, the deletion waits while any queue in the vhost [would hold its own](queue.md#deleting), whether or not it has an object, while a link or a FederationUpstreamSet in it would, while a shovel from elsewhere delivers to it, and while an object in the vhost is not being deleted. Hawser believes that the vhost is empty only if it still is 10 s later.',
      'Even under `delete`, it waits in these cases:',
      '- An object in the vhost is retained or paused, or has `deleteIfEmpty` or `deleteIfUnused`.',
      '- A Queue object in the vhost is `guarded`, or is not being deleted and holds messages. The wait ends when that object is gone, or its own deletion would go ahead.',
      '- The vhost is protected on the broker.',
      'A vhost in which something was retained is left on the broker. To have it deleted after all, remove the annotations below.',
    ],
  },
  reasons: ['VhostStopped'],
  stored: {
    'state.hawser.dev/retained-queue':
      'That a Queue in it was retained. This counts while the vhost has a queue without an object.',
    'state.hawser.dev/retained-object': 'That an object of another kind in it was retained.',
    'facts.limits': LIMITS,
  },
};

const FEDERATED =
  "A federation link stops with its exchange, and when the exchange's policy is edited, deleted or displaced. So that waits for [the link's own queue](federation.md#the-links-own-queue).";

const DEAD_LETTERS =
  'Under `guarded`, the deletion waits for that of a Queue that [dead-letters through it](queue.md#deleting).';

const ROUTES = [
  DEAD_LETTERS,
  'It also waits for that of a Shovel or federation that [delivers through it](exchange.md#deleting).',
].join(' ');

const DELIVERIES = [
  "An exchange confirms what it cannot route, so a link without a way to a queue would empty its backlog into nothing. While a link's deletion is held, so is that of the `guarded` Exchanges, Bindings, Policies and Queues that it delivers through. They wait 5 s in any case, since a prune may reach the link last. For a federation, the deletion of its Policy or Exchange counts too. If you then retain the link, its route goes on waiting, until you annotate that too.",
  'While a shovel delivers to an exchange, its messages keep their last way to a queue, through other exchanges and alternates too. With a `destExchangeKey`, only the bindings that match it count. A `destUri` with a host counts while the broker lists the connection of the shovel. Any other change of routing applies to a shovel as to every publisher.',
];

const UNCOVERS =
  "Under `guarded`, the deletion waits while another policy, or a stream's own argument, would take its place and make a queue drop messages that it holds.";

export const topology: Record<string, KindReference> = {
  Queue,
  Vhost,
  Exchange: { notes: { Deleting: [DEAD_LETTERS, FEDERATED, ...DELIVERIES] } },
  Policy: {
    fields: {
      definition:
        "Keys that a hosting vendor forces, such as Amazon MQ's `ha-mode`, [can be ignored](/concepts/drift.md#ignoring-a-field).",
    },
    notes: { Deleting: [UNCOVERS, ROUTES, FEDERATED] },
    reasons: ['LinksBusy'],
  },
  OperatorPolicy: {
    notes: {
      Deleting: [
        UNCOVERS,
        "One that was set with `rabbitmqctl` may apply to exchanges too. Correcting or deleting it restarts their federation links, so that waits for [the link's own queue](federation.md#the-links-own-queue).",
      ],
    },
    reasons: ['LinksBusy'],
  },
  Binding: {
    fields: {
      routingKey:
        "A binding with both a `~` in its key and arguments is refused, since RabbitMQ 4.2 could no longer list the vhost's bindings.",
    },
    notes: {
      Drift: [
        'A binding on the broker with another key or other arguments is another binding, and is left alone.',
      ],
      Deleting: [ROUTES],
    },
  },
  SuperStream: {
    notes: {
      Parts: [
        'A SuperStream named `S` owns the Exchange `S-exchange`, and for each partition a Queue `S-partition-N` and a Binding `S-binding-N`. It is Ready when they are, and drift shows on them.',
        'It passes its annotations for deletion policy, drift policy, ignored paths, interval and checking now on to its parts, even while it is being deleted. To pause it, annotate the parts.',
      ],
      Deleting: [
        'Under `guarded`, the deletion waits while that of [any of its streams](queue.md#deleting) would.',
      ],
    },
    reasons: ['WaitingForPart', 'PartStalled', 'PartitionWouldBeLost', 'NameTaken'],
  },
  GlobalParameter: {
    fields: {
      name: '`internal_cluster_id`, `imported_definition_hash_value` and the parameter of a SchemaReplication are refused. A node sets `cluster_tags` from its configuration when it starts, and `cluster_name` if it has one there, so set those in one place only.',
      value:
        "When the broker's value differs, its keys are shown and its values read `(secret)`, except for `cluster_name`, `cluster_tags` and MQTT's two maps of vhosts. An import puts every value but those four into a Secret.",
      valueSecret:
        "A text therefore has quotes around it. Neither this value nor the broker's is ever shown.",
    },
  },
  SchemaReplication: { reasons: ['VaultNotConfigured', 'VaultError', 'VaultPathNotAllowed'] },
};
