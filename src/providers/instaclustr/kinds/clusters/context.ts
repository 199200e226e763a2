import Type from 'typebox';
import type { Static } from 'typebox';
import type { JsonObject } from '../../../../data/json.ts';
import type { Access, Action, Decision, Related, Snapshot } from '../../../../sdk/kind.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { mapOf } from '../../../../sdk/validator.ts';
import type { Verdict } from '../../../../sdk/verdict.ts';
import type { Api } from '../../api.ts';
import type { Options } from '../../settings.ts';
import type { Application } from '../applications/application.ts';
import { TurnFacts } from '../turns.ts';
import type { RemoteCluster } from './remote.ts';
import type { ClusterSpec } from './spec.ts';
import type { ClusterStatus } from './status.ts';

export type ClusterObject = KubeObject<ClusterSpec, ClusterStatus>;

/** A cluster's snapshot, with what its kind was built from. */
export interface Context extends Snapshot<ClusterSpec, ClusterStatus, ClusterFacts> {
  app: Application;
  options: Options;
  extension: Extension;
}

/** Where an application needs code of its own. */
export interface Extension {
  access?: Access[];
  related?(object: KubeObject<ClusterSpec>): Related[];
  /** Status fields that the API does not report. */
  report?(object: ClusterObject): object;
  /** The paths of the spec that only `prepare` reads. */
  readOnce?: string[];
  /** Throws the `Problem` that `prepare` would, as far as the manifest alone tells. */
  check?(object: ClusterObject): void;
  /** What comes before a create, once the spec has passed its checks. */
  prepare?(context: Context, api: Api): Reads<Preparation>;
  /** What else is compared and written, while the cluster runs and is idle. A verdict is an obstacle. */
  maintain?(context: Context, api: Api, remote: RemoteCluster): Reads<Upkeep>;
  /** The part of the spec that `maintain` compares, for an import. */
  specOf?(api: Api, remote: RemoteCluster): Reads<JsonObject>;
  /** What goes with the object, once it has no cluster. */
  remove?(context: Context, hadCluster: boolean): Reads<Action<never>[]>;
  retain?(context: Context): Reads<Action<never>[]>;
}

export type Upkeep = Partial<Pick<Decision<never>, 'fields' | 'actions' | 'remember' | 'verdict'>>;

export interface Preparation {
  /** To create the cluster from. */
  spec: ClusterSpec;
  actions?: Action<never>[];
  /** Why it cannot be created yet. */
  obstacle?: Verdict;
}

/** A cluster's `facts`. They are stored on users' objects, so every release must read them. */
export const ClusterFacts = Type.Partial(
  Type.Object({
    ...TurnFacts.properties,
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
    /** The version of PostgreSQL's default-user Secret that the cluster is taken to have. Empty after an adoption. */
    passwordFrom: Type.String(),
    /** Hawser has changed that password, so the one that Instaclustr reports may be the first. */
    passwordSent: Type.Boolean(),
    /** This Cadence made the objects of its package. */
    madePackage: Type.Boolean(),
  }),
);
export type ClusterFacts = Static<typeof ClusterFacts>;
