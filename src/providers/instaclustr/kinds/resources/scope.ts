import Type from 'typebox';
import type { Static } from 'typebox';
import { GONE, type Handlers } from '../../../../resource/define.ts';
import { differences, type Field } from '../../../../sdk/fields.ts';
import { pathsFixedBy, type Decision, type Kind, type Snapshot } from '../../../../sdk/kind.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../../sdk/memory.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { mapOf } from '../../../../sdk/validator.ts';
import type { Application } from '../applications/application.ts';
import type { ListedCluster } from '../inventory.ts';
import type { ParentCluster } from './parent-cluster.ts';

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
  /** Under `guarded`, one that the object merely found is left. */
  holdsData?: boolean;
  /** The fields that the key is made of. */
  keyFields: string[];
  keyOf(spec: Spec): string;
  /** For messages: `topic "orders"`. */
  describe(key: string): string;
  /** `<cluster id>_<key>`, where `status.id` is not that. Of the replaced operator's objects, nothing else tells. */
  formerId?(object: KubeObject<Spec, { id?: string; clusterId?: string }>): string | undefined;
  /** The status fields that no longer hold while it is missing. */
  whileMissing?: object;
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
): Address | undefined {
  const id = memoryOf(object).id ?? idInStatus(resource, object);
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
