import Type from 'typebox';
import type { Static } from 'typebox';
import type { Snapshot } from '../../../../sdk/kind.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { mapOf } from '../../../../sdk/validator.ts';
import type { Options } from '../../settings.ts';
import type { Application } from '../applications/application.ts';
import type { ClusterSpec } from './spec.ts';
import type { ClusterStatus } from './status.ts';

export type ClusterObject = KubeObject<ClusterSpec, ClusterStatus>;

/** A cluster's snapshot, with what its kind was built from. */
export interface Context extends Snapshot<ClusterSpec, ClusterStatus, ClusterFacts> {
  app: Application;
  options: Options;
}

/** A cluster's `facts`. They are stored on users' objects, so every release must read them. */
export const ClusterFacts = Type.Partial(
  Type.Object({
    /** A digest of the user name that made or last saw the cluster. */
    account: Type.String(),
    /** A restore cannot be tagged, so it is found again by the name that this object gave it. */
    restoring: Type.Object({ name: Type.String(), uid: Type.String() }),
    /** A create went unaccounted for, so a second cluster may yet turn up. */
    createInDoubt: Type.Boolean(),
    /** The value of the cluster's marker tag, which `hand-back` needs without asking the API. */
    marker: Type.String(),
    deleteSentAt: Type.Number(),
    /** The start of the newest backup that has been given an object. */
    mirroredUntil: Type.Number(),
    /** For each on-premises node, the number in its objects' names. */
    slots: mapOf(Type.Number()),
  }),
);
export type ClusterFacts = Static<typeof ClusterFacts>;
