import Type from 'typebox';
import type { Static } from 'typebox';
import type { JsonObject } from '../../../../data/json.ts';
import { GONE, type Handlers } from '../../../../resource/define.ts';
import { differences, type Field } from '../../../../sdk/fields.ts';
import { pathsFixedBy, type Decision, type Kind, type Snapshot } from '../../../../sdk/kind.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { memoryOf, type Memory } from '../../../../sdk/memory.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { mapOf } from '../../../../sdk/validator.ts';
import { waiting } from '../../../../sdk/verdict.ts';
import { connect } from '../../api.ts';
import type { ClusterChoice } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import type { Application } from '../applications/application.ts';
import type { ListedCluster } from '../inventory.ts';
import { TurnFacts } from '../turns.ts';
import { findParentCluster, NoParentCluster, type ParentCluster } from './parent-cluster.ts';

/** What the handlers of a resource in a cluster are given. */
export interface InCluster<Spec> extends ResourceSnapshot<Spec> {
  spec: Spec;
  parent: ParentCluster;
  /** That of the spec, or the one on record if the spec has changed since. */
  key: string;
  /** Someone else made it, and the object has neither taken it over yet nor been told to. */
  isStrangers?: boolean;
}

export type ResourceSnapshot<Spec> = Snapshot<Spec, object, ResourceFacts>;

/** Something that lives inside a cluster and is known there by a key: a topic, an ACL list, a firewall rule. */
export interface ClusterResource<Spec> extends Pick<
  Kind<Spec, object>,
  'resource' | 'controllerSuffix' | 'spec' | 'rules' | 'crd' | 'insistsOnWrites'
> {
  /** Their `get` finds nothing only when a list confirms that. */
  handlers: Handlers<InCluster<Spec>, ListedCluster>;
  apps: Application[];
  /** What it belongs to, if not to a whole cluster. That then takes the cluster's place, with its own id. */
  within?: 'dataCentre' | 'account';
  /** Under `guarded`, one that the object merely found is left. */
  holdsData?: boolean;
  /** The fields that the key is made of. */
  keyFields: string[];
  keyOf(spec: Spec): string;
  /** Where Instaclustr chooses an id, which is then the key on record: whether two specs would find the same one. */
  asksForSame?(this: void, a: Spec, b: Spec): boolean;
  /** For messages: `topic "orders"`. */
  describe(key: string): string;
  /** `<cluster id>_<key>`, where `status.id` is not that. Of the replaced operator's objects, nothing else tells. */
  formerId?(object: KubeObject<Spec, { id?: string; clusterId?: string }>): string | undefined;
  /** The status fields that no longer hold while it is missing. */
  whileMissing?: object;
}

/** The id of the parent of all that belongs to no cluster. */
export const ACCOUNT = 'account';

export function* parentOf<Spec extends ClusterChoice>(
  { apps, within }: ClusterResource<Spec>,
  options: Options,
  object: KubeObject<Spec>,
  knownId?: string,
): Reads<ParentCluster> {
  if (within === 'account') return { id: ACCOUNT, api: yield* connect(options, object) };
  const cluster = yield* findParentCluster(options, apps, object, knownId);
  if (within !== 'dataCentre' || cluster.state === undefined) return cluster;
  if (cluster.dataCentreId) return { ...cluster, id: cluster.dataCentreId };
  throw new NoParentCluster(
    waiting('WaitingForCluster', `Cluster ${cluster.id} does not show that data centre`),
  );
}

export function* exists<Spec>({ handlers }: ClusterResource<Spec>, context: InCluster<Spec>): Reads<boolean> {
  return (yield* handlers.finalize(context)) !== GONE;
}

export function inCluster<Spec>(
  snapshot: ResourceSnapshot<Spec>,
  parent: ParentCluster,
  key: string,
): InCluster<Spec> {
  return { ...snapshot, spec: snapshot.object.spec, parent, key };
}

/** They are stored on users' objects, so every release must read them. */
export const ResourceFacts = Type.Partial(
  Type.Object({
    ...TurnFacts.properties,
    /** A digest of the user name that made or last saw it. */
    account: Type.String(),
    /** A create may be refused or take two calls. Until it is complete, a difference is no drift. */
    creating: Type.Boolean(),
    /** How the object came by a thing that holds data. Unknown counts as `found`. */
    origin: Type.Enum(['created', 'adopted', 'operator', 'found']),
    /** At the last check, an object managed its cluster. */
    hasClusterObject: Type.Boolean(),
    /** When a create was accepted that has not shown since. */
    createSentAt: Type.Number(),
    deleteSentAt: Type.Number(),
    /** What a claimed create is for, until a read shows it. The spec may say something else by then. */
    asked: Type.Object({ parentId: Type.String(), key: Type.Unsafe<JsonObject>({ type: 'object' }) }),
    /** A topic's configs that were written, and never seen since. While one does not show, the topic has it. */
    defaults: mapOf(Type.String()),
    /** Those that were seen at some time, and so are no default. */
    shown: mapOf(Type.String()),
  }),
);
export type ResourceFacts = Static<typeof ResourceFacts>;

export interface Address {
  clusterId: string;
  key: string;
}

export const idOf = ({ clusterId, key }: Address): string => `${clusterId}_${key}`;

export function idInStatus<Spec>(
  resource: ClusterResource<Spec>,
  object: KubeObject<Spec>,
): string | undefined {
  const reported = object as KubeObject<Spec, { id?: string }>;
  return resource.formerId ? resource.formerId(reported) : reported.status?.id;
}

/** What the object has made or taken, which is all that it may delete. */
export function addressOf<Spec>(
  resource: ClusterResource<Spec>,
  object: KubeObject<Spec>,
  memory: Pick<Memory, 'id'> = memoryOf(object),
): Address | undefined {
  const id = memory.id ?? idInStatus(resource, object);
  const [clusterId, ...key] = id?.split('_') ?? [];
  return clusterId && key.length > 0 ? { clusterId, key: key.join('_') } : undefined;
}

/** Undefined where no record says, as for a thing that is new to the object. */
export function originOf(
  snapshot: ResourceSnapshot<unknown>,
  address: Address,
  isNew: boolean,
): ResourceFacts['origin'] {
  const { objectOptions, memory } = snapshot;
  const recorded = isNew ? undefined : memory.id === undefined ? 'operator' : memory.facts.origin;
  const isAdopted = objectOptions.adopt === address.key || objectOptions.adopt === idOf(address);
  return isAdopted && (recorded ?? 'found') === 'found' ? 'adopted' : recorded;
}

export function unmatched({ objectOptions }: Snapshot<unknown>, { fields = [] }: Decision<object>): Field[] {
  return differences(fields).filter(({ path }) => !isIgnored(objectOptions, path));
}

export function cannotFit(snapshot: Snapshot<unknown>, decision: Decision<object>): boolean {
  const fixable = pathsFixedBy(decision.actions ?? []);
  return unmatched(snapshot, decision).some(({ path }) => !fixable.has(path));
}
