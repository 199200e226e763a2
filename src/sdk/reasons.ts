/** By name. A name is CamelCase and stable, since alerts and the manual are keyed by it. */
export type Reasons = Record<string, Traits>;

interface Traits {
  /**
   * A stall for it is a finding about the object or its upstream, which `plan` calls `blocked`. Any other
   * that is thrown stopped the look, as a refused access does, and is `unknown`.
   */
  blocks?: true;
  /** It tells of a difference that the drift policy leaves. */
  isDrift?: true;
  /** Another check is likely to end the wait, so the object is checked often for a while. */
  endsSoon?: true;
}

/** Any kind can give these. */
export const COMMON_REASONS = {
  AdoptionRequired: { blocks: true },
  AwaitingOutcome: {},
  ClusterNotRead: {},
  Confirming: {},
  Conflict: { blocks: true },
  DeletionHeld: {},
  EditRefused: {},
  EditsBlocked: {},
  Encrypted: {},
  InSync: {},
  InternalError: {},
  InvalidAddress: {},
  InvalidAnnotation: { blocks: true },
  InvalidSecret: {},
  InvalidSpec: { blocks: true },
  KubernetesError: {},
  Missing: { isDrift: true },
  NamedTwice: { blocks: true },
  NoFinalizer: {},
  OutcomeUnknown: {},
  Paused: {},
  Progressing: {},
  RateLimited: {},
  Refused: {},
  Retained: {},
  SecretNotFound: {},
  Terminating: {},
  Unreachable: {},
  UnreadableFile: {},
  UnreadableMemory: {},
  WaitingForDependency: { endsSoon: true },
  WriteHadNoEffect: {},
} satisfies Reasons;

/**
 * A verdict takes no reason but a declared one. A provider or a kind adds its table here from its own file,
 * by `declare module`, and gives the table as its `reasons`.
 */
export interface Declared {
  common: typeof COMMON_REASONS;
}

export type Reason = { [Table in keyof Declared]: keyof Declared[Table] }[keyof Declared];
