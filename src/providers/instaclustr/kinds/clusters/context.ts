import type { Snapshot } from '../../../../sdk/kind.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Options } from '../../settings.ts';
import type { Application } from '../applications/application.ts';
import type { ClusterSpec } from './spec.ts';
import type { ClusterStatus } from './status.ts';

export type ClusterObject = KubeObject<ClusterSpec, ClusterStatus>;

/** A cluster's snapshot, with what its kind was built from. */
export interface Context extends Snapshot<ClusterSpec, ClusterStatus> {
  app: Application;
  options: Options;
}

/** A cluster's `facts`. They are stored on users' objects, so every release must read them. */
export interface Facts {
  /** A digest of the user name that made or last saw the cluster. */
  account?: string;
  /** A restore cannot be tagged, so it is found again by the name that this object gave it. */
  restoring?: { name: string; uid: string };
  /** A create went unaccounted for, so a second cluster may yet turn up. */
  createInDoubt?: boolean;
  /** The value of the cluster's marker tag, which `hand-back` needs without asking the API. */
  marker?: string;
  deleteSentAt?: number;
  /** The start of the newest backup that has been given an object. */
  mirroredUntil?: number;
  /** For each on-premises node, the number in its objects' names. */
  slots?: Record<string, number>;
}

export const factsOf = ({ memory }: Context): Facts => memory.facts as Facts;
