import type { Reasons } from '../../sdk/reasons.ts';

export const reasons = {
  AccessRefused: {},
  Audited: {},
  BrokerError: {},
  BrokerTooLarge: {},
  CannotMigrate: { blocks: true },
  ClusterNotFound: { blocks: true },
  ClusterNotReady: {},
  ClusterScaledToZero: {},
  Completed: {},
  DestinationMissing: {},
  GeneratingCredentials: {},
  InvalidName: { blocks: true },
  InvalidService: {},
  LinkFailed: {},
  LinkStarting: {},
  LinksBusy: {},
  LoginRefused: {},
  Migrating: {},
  MigrationHeld: {},
  NameTaken: { blocks: true },
  NamespaceNotAllowed: {},
  NodeInMinority: {},
  NotTheManagementApi: {},
  OutOfScope: {},
  PartStalled: {},
  PartitionWouldBeLost: { blocks: true },
  QueueDown: {},
  QueueInUse: {},
  Rejected: {},
  Renaming: {},
  ServiceNotFound: {},
  StatisticsDisabled: {},
  UserExists: { blocks: true },
  UserProtected: { blocks: true },
  VaultError: {},
  VaultNotConfigured: {},
  VaultPathNotAllowed: {},
  VhostStopped: {},
  WaitingForPart: {},
  WouldLockOut: { blocks: true },
} satisfies Reasons;

declare module '../../sdk/reasons.ts' {
  interface Declared {
    rabbitmq: typeof reasons;
  }
}
