import type { Defaults } from '../sdk/object-options.ts';
import type { ServedKind } from '../sdk/provider.ts';
import type { OutsideRead, OutsideWrite } from '../sdk/requests.ts';

/** Everything impure. `io/` has the real one; tests and `plan` wrap it. */
export interface Io {
  now(): number;
  /** From 0 up to 1, for jitter. */
  random(): number;
  randomBytes(this: void, length: number): Buffer;
  perform(request: OutsideRead | OutsideWrite, options: RequestOptions): Promise<unknown>;
}

export interface RequestOptions {
  /** For metrics. */
  provider: string;
  /** When the reply is needed by, in the time of `now`. */
  deadline: number;
  /** No cached reply will do. */
  fresh?: boolean;
  /**
   * Is told how many bytes of heap an upstream's reply is about to take, and may throw. Without it the
   * request is a command's, and the reply may be as large as a file.
   */
  hold?(this: void, bytes: number): void;
  /** Ends a program that is still running, for a script in the background. */
  signal?: AbortSignal;
  /**
   * Runs once nothing on our side (breaker, budget, deadline) can stop an HTTP write any more. If it
   * throws, nothing is sent. It returns how long the request may then take, whatever the deadline.
   */
  beforeSend?(): Promise<number>;
}

export type Level = 'debug' | 'info' | 'warn' | 'error';
type LogMethod = (details: object, message: string) => void;

export interface Log {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
  isLevelEnabled?(level: Level): boolean;
}

/** What the engine runs on. */
export interface Runtime {
  io: Io;
  defaults: Defaults;
  log: Log;
  countDrift(kind: ServedKind, outcome: 'corrected' | 'reported'): void;
}
