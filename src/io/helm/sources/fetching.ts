import type { Artifact } from '../../../sdk/helm/chart-source.ts';
import type { Dialer } from '../../http/dialer.ts';
import type { Limits } from '../limits.ts';

/** One attempt to put a remote source on disk. */
export interface Fetching {
  /** Exists and is empty. Its owner removes it after a failure. */
  folder: string;
  /** The copy at hand, if there is one. */
  known: Fetched | undefined;
  dialer: Dialer;
  limits: Limits;
  /** Takes room on the disk, before it is written to. */
  take(this: void, bytes: number): void;
  ssh: { keyFile?: string; knownHostsFile?: string };
  signal: AbortSignal;
}

export interface Fetched {
  /** Lets the next fetch find out cheaply that nothing has changed. */
  version?: string;
  commit?: string;
  artifact?: Artifact;
  /** The copy at hand is still right, and nothing was put into the folder. */
  isUnchanged?: boolean;
  /** Their paths in the repository. */
  submodules?: string[];
}
