import type { Reasons } from '../../sdk/reasons.ts';

export const reasons = {
  AccountChanged: {},
  AlreadyManaged: { blocks: true },
  AwaitingConfirmation: {},
  BackupExpired: {},
  BackupFailed: {},
  BackupNotSeen: {},
  BackupRequested: {},
  BackupRunning: {},
  ClusterFailed: {},
  ClusterNotFound: { blocks: true },
  Completed: {},
  Creating: {},
  Deleted: {},
  Deleting: {},
  DuplicateClusters: { blocks: true },
  ExternalDeleted: {},
  InstaclustrError: {},
  KubeVirtDisabled: { blocks: true },
  KubeVirtMissing: {},
  NameTaken: { blocks: true },
  NamespaceNotAllowed: {},
  NoCredentials: {},
  NotRunning: {},
  OperationFailed: {},
  OperationInProgress: {},
  PasswordNotChanged: {},
  Provisioning: {},
  ReferenceNotAllowed: {},
  ReloadFailed: {},
  Reloading: {},
  Renamed: { blocks: true },
  ResizeFailed: {},
  Resizing: {},
  Running: {},
  StillAttached: {},
  TakingOver: {},
  Unattached: {},
  Unauthorized: {},
  UnreadableReply: {},
  UnsupportedCluster: { blocks: true },
  WaitingForCluster: {},
} satisfies Reasons;

declare module '../../sdk/reasons.ts' {
  interface Declared {
    instaclustr: typeof reasons;
  }
}
