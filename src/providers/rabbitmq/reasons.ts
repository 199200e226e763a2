import type { Reasons } from '../../sdk/reasons.ts';

export const reasons = {
  AccessRefused: {},
  BrokerError: {},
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
  LoginRefused: {},
  NameTaken: { blocks: true },
  NamespaceNotAllowed: {},
  NodeInMinority: {},
  NotTheManagementApi: {},
  OutOfScope: {},
  PartStalled: {},
  PartitionWouldBeLost: { blocks: true },
  QueueDown: {},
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
