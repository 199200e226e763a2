import type { Explained, Explanation } from '../../../sdk/reference.ts';
import type { reasons } from '../reasons.ts';

const declared: Explained<typeof reasons> = {
  AccessRefused: ['The login lacks a tag, or a permission in the vhost.', 'Grant it on the broker.'],
  Audited: ['On `Ready` of a RabbitmqAudit: the broker was read.'],
  BrokerError: ['The broker answered with a 5xx, or a write timed out.', "See the broker's log."],
  BrokerTooLarge: [
    'The broker has more definitions than a RabbitmqAudit keeps.',
    'Use `hawser audit`, which has no such limit.',
  ],
  CannotMigrate: [
    'The queue cannot be migrated.',
    'Look up [the cause](/reference/rabbitmq/queue.md#what-holds-a-migration).',
  ],
  ClusterNotFound: ['The RabbitmqCluster does not exist.', 'Create it, or correct the reference.'],
  ClusterNotReady: ['The RabbitmqCluster has no status yet.', "Wait, or see its operator's log."],
  ClusterScaledToZero: ['The RabbitmqCluster has no replicas.', 'Scale it up.'],
  Completed: ['A one-shot shovel has finished and removed itself.'],
  DestinationMissing: [
    "The shovel's destination queue on this broker was deleted, so the broker discards what the shovel moves.",
    'Declare the queue, or delete the Shovel.',
  ],
  GeneratingCredentials: ["The User's Secret is being made.", 'Wait.'],
  InvalidName: ['The management API cannot address this name.', 'Use another.'],
  InvalidService: [
    "The cluster's Service lacks the port that the message names.",
    'Add the port, or set `rabbitmq.com/operator-connection-uri`.',
  ],
  LinkFailed: ['A shovel or federation link is down.', 'Check its URIs and the other broker.'],
  LinkStarting: ['The link is declared, and does not run yet.', 'Wait.'],
  LinksBusy: [
    'The write would restart a link, and destroy its own queue, which is not known to be empty.',
    'Let the link catch up, or annotate the object `hawser.dev/deletion-policy: delete` until the write is done.',
  ],
  LoginRefused: [
    'The username or password is wrong.',
    'Correct the Secret that the message names. A broker with older data keeps its older default user.',
  ],
  Migrating: ['The queue is being replaced. The message names the step.', 'Wait.'],
  MigrationHeld: [
    'The migration waits, since going on could lose messages.',
    'Look up [the cause](/reference/rabbitmq/queue.md#what-holds-a-migration).',
  ],
  NameTaken: ["Another object has the name of one of the SuperStream's parts.", 'Rename one of them.'],
  NamespaceNotAllowed: [
    'The other namespace has not consented, or has no such Secret or RabbitmqCluster.',
    'Check the name, and add this namespace to `rabbitmq.com/topology-allowed-namespaces` there.',
  ],
  NodeInMinority: [
    'The node that answered does not reach a majority of its cluster.',
    'Bring the other nodes, or the network between them, back.',
  ],
  NotTheManagementApi: [
    "Something other than RabbitMQ's management API answered.",
    'Check the port, the path and `NO_PROXY`.',
  ],
  OutOfScope: [
    "The object names something outside [its namespace's scope](/reference/rabbitmq/README.md#tenant-scopes).",
    'Use a name that the message allows.',
  ],
  PartStalled: ['A part of the SuperStream has stalled.', "See that part's message."],
  PartitionWouldBeLost: ['The spec drops or moves a partition.', 'Restore `routingKeys`.'],
  QueueDown: [
    "The queue's node is down, its vhost is stopped, or a majority of its members is missing.",
    'Bring the nodes back.',
  ],
  QueueInUse: [
    "In a migration, a message, consumer or binding came just before the old queue's deletion.",
    'Wait.',
  ],
  Rejected: ['The broker refused the declaration.', 'Correct what its words, in the message, name.'],
  Renaming: ['The new user exists, and the old one is yet to be deleted.', 'Wait.'],
  ServiceNotFound: ["The RabbitmqCluster's Service does not exist.", "See its operator's log."],
  StatisticsDisabled: [
    'A guard needs a counter that this broker does not keep.',
    'Turn the metrics collector on, or lift the guard as the message says.',
  ],
  UserExists: [
    'A generated password would replace that of a user whom someone else made.',
    'Give the password, or [adopt the user](/guides/manage-users.md#take-over-an-existing-user).',
  ],
  UserProtected: [
    'The user is tagged `protected`, and differs from the spec.',
    'Change it with `rabbitmqctl`, or make the spec match.',
  ],
  VaultError: ['Vault refused the login or the read.', 'Check the role and its policy.'],
  VaultNotConfigured: [
    'The object names a Vault path, and Hawser has no address for Vault.',
    'Set `VAULT_ADDR`.',
  ],
  VaultPathNotAllowed: [
    'The Vault path is not allowed for this namespace.',
    'Add it to [`rabbitmq-vault-paths`](/guides/connect-a-broker.md#with-vault).',
  ],
  VhostStopped: ['The vhost failed to start on a node.', "See that node's log, and restart the vhost."],
  WaitingForPart: ['A part of the SuperStream is not Ready yet.', "Wait, or see that part's message."],
  WouldLockOut: [
    "The change would take away Hawser's own access to the broker.",
    'Put the manifest back, or connect with another login.',
  ],
};

export const explained: Record<string, Explanation> = {
  SuccessfulCreateOrUpdate: ['On `Ready`, as with the topology operator: the resource is in sync.'],
  FailedCreateOrUpdate: [
    'On `Ready`, as with the topology operator: the object is not ready.',
    'Look up the reason of `Reconciling` or `Stalled`.',
  ],
  ...declared,
};

export const events: Record<string, Explanation> = {
  LeftOnBroker: [
    'The object went, and the broker [kept the resource](#deleting).',
    'Delete it on the broker if you do not want it.',
  ],
  LinkRestarted: ["A write restarted a link, which destroys the link's own queue."],
  Renamed: ["A User's old login was deleted, since it has a new username."],
  MigrationStarted: ["A queue's migration has begun."],
  MigrationFinished: ['It has ended. The message counts the messages that were moved.'],
  MigrationAbandoned: [
    'The Queue object went in mid-migration. The message names the holding queue.',
    'Apply the Queue again with `updateStrategy: Migrate`, and the messages are brought back.',
  ],
  HoldingQueueLost: [
    'Someone deleted the holding queue, with what it held. It was declared again, since the old queue is still being emptied.',
  ],
  Undeclared: [
    'An audit found a new resource that no object declares.',
    "Declare it, delete it, or add it to the audit's `ignore`.",
  ],
};

export const findings: Record<string, Explanation> = {
  ClusterCrdMissing: [
    'A problem from `doctor`: objects name a RabbitmqCluster, whose CRD is absent.',
    'Install the cluster operator, or use a connection Secret.',
  ],
  OutOfScope: [
    'A problem from `doctor`: the scope of a borrowed connection refuses these objects.',
    'Widen the scope, or change the objects.',
  ],
  UnusablePassword: [
    "A problem from `doctor`: a User's Secret has a `passwordHash` that no password can match, or that disagrees with its `password`.",
    'Remove the stale key.',
  ],
  VaultPathNotAllowed: [
    "A problem from `doctor`: the arguments of Hawser's Deployment do not allow a Vault path that is in use.",
    'Check and set the value that it prints. It leaves out a path with characters that mean something to a glob or a shell.',
  ],
  VaultInUse: [
    'A note from `doctor`: these objects take credentials from Vault.',
    "Give Hawser the operator's Vault variables and role.",
  ],
  AccessUnproven: [
    "A note from `doctor`: these objects have no record of access, so other namespaces' objects may not take account of them.",
    'Correct their logins.',
  ],
  CopiedCredentials: [
    "A note from `doctor`: an old topology operator copied these Users' import Secrets.",
    'See [Passwords](user.md#passwords).',
  ],
  MirroredQueue: [
    'A note from `doctor`: a mirroring policy applies to these classic queues, and RabbitMQ 4 has no mirroring.',
    '[Make them quorum queues](/guides/move-a-queue.md).',
  ],
  SelfDeletingQueue: [
    'A note from `doctor`: these queues delete themselves, and Hawser will declare them again.',
    'Annotate them `hawser.dev/drift-policy: report` if they should stay gone.',
  ],
  PolicyDisplaced: [
    'From an audit: a declared Policy matches a queue or exchange, but an undeclared one applies instead, or another one matches at the same priority.',
    "Delete the other policy, or raise this one's priority.",
  ],
  DeadLetterDeadEnd: [
    'From an audit: the dead-letter exchange of a declared queue, set by an argument or a policy, is missing or has no binding, so dead letters are dropped.',
    'Declare the exchange, and bind a queue to it.',
  ],
  AlternateExchangeDeadEnd: [
    'From an audit: the same for the alternate exchange of a declared exchange.',
    'Declare the exchange, and bind a queue to it.',
  ],
};
