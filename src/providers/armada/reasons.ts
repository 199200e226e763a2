import type { Reasons } from '../../sdk/reasons.ts';

export const reasons = {
  AmbiguousName: { blocks: true },
  ConfigMapNotFound: {},
  Deployed: {},
  FetchingSource: {},
  HandedOver: {},
  HelmError: {},
  HookFailed: {},
  InstallError: {},
  Installing: {},
  InvalidValues: { blocks: true },
  Library: {},
  MemberBroken: {},
  MemberMissing: {},
  MemberSkipped: {},
  Parked: {},
  Queued: {},
  ReleaseBusy: {},
  ReleaseMoved: { blocks: true },
  ReleaseNotOwned: {},
  RepairFailed: {},
  Repairing: {},
  RollbackFailed: {},
  RolledBack: {},
  RollingBack: {},
  Settling: {},
  SourceChanged: {},
  SourceRefused: {},
  SourceUnauthorized: {},
  SourceUnavailable: {},
  TestFailed: {},
  Testing: {},
  TimedOut: {},
  UninstallError: {},
  Uninstalled: {},
  Uninstalling: {},
  UnreadableRelease: {},
  UpdateError: {},
  Upgrading: {},
  VersionNotFound: {},
  WaitingForMember: {},
  WaitingForTurn: {},
  WaitingForWorkloads: {},
  WorkloadFailed: {},
} satisfies Reasons;

declare module '../../sdk/reasons.ts' {
  interface Declared {
    armada: typeof reasons;
  }
}
