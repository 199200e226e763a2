import type { Reasons } from '../../sdk/reasons.ts';

export const reasons = {
  AwaitingOperator: {},
  BrokersBehind: {},
  DriftSignalled: {},
  HostNotAllowed: {},
  InvalidBaseline: {},
  NoAdminListener: {},
  NoBaseline: {},
  NoBrokers: {},
  PodsNotReady: {},
  Rejected: {},
  SetByOperator: { blocks: true },
  Settling: {},
  TryLater: {},
  Unauthorized: {},
  UnexpectedReply: {},
  Unmanaged: {},
  ValueTooLong: { blocks: true },
  VersionTooOld: {},
  WouldLockOut: { blocks: true },
} satisfies Reasons;

declare module '../../sdk/reasons.ts' {
  interface Declared {
    redpanda: typeof reasons;
  }
}
