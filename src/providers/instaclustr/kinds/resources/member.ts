import { differences, type Field } from '../../../../sdk/fields.ts';
import { pathsFixedBy, type Crd, type Decision, type Snapshot } from '../../../../sdk/kind.ts';
import type { KubeObject, Resource } from '../../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../../sdk/memory.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import type { Reads, Script } from '../../../../sdk/requests.ts';
import type { Rule } from '../../../../sdk/schema.ts';
import type { Application } from '../applications/application.ts';
import type { ParentCluster } from './parent-cluster.ts';

/** Something that lives inside a cluster and is known there by a key: a topic, an ACL list, a firewall rule. */
export interface Member<Spec, Status, Remote> {
  resource: Resource;
  controllerSuffix?: string;
  rules?: Rule<Spec>[];
  crd: Crd;
  apps: Application[];
  /** Under `guarded`, one that the object merely found is left. */
  holdsData?: boolean;
  insistsOnWrites?: boolean;
  /** The fields that the key is made of. */
  keyFields: string[];
  keyOf(spec: Spec): string;
  /** For messages: `topic "orders"`. */
  describe(key: string): string;
  /** `<cluster id>_<key>`, as the status has it. Of the replaced operator's objects, nothing else tells. */
  formerId(object: KubeObject<Spec, Partial<Status>>): string | undefined;
  /** Undefined only when a list confirms that there is none. */
  read(parent: ParentCluster, key: string): Reads<Remote | undefined>;
  /** For one that is missing, the only action is its create. */
  decide(snapshot: Snapshot<Spec, Status>, seen: Seen<Remote>): Decision<Status>;
  remove(parent: ParentCluster, key: string, remote: Remote): Script<void>;
}

export interface Seen<Remote> {
  parent: ParentCluster;
  remote: Remote | undefined;
  /** Someone else made it, and the object has neither taken it over yet nor been told to. */
  isStrangers: boolean;
}

/** The facts that all members have. They are stored on users' objects, so every release must read them. */
export interface Facts {
  /** A digest of the user name that made or last saw it. */
  account?: string;
  /** A create may be refused or take two calls. Until it is complete, a difference is no drift. */
  creating?: true;
  /** How the object came by a thing that holds data. Unknown counts as `found`. */
  origin?: 'created' | 'adopted' | 'operator' | 'found';
  /** At the last check, an object managed its cluster. */
  hasClusterObject?: true;
  /** When a create was accepted that has not shown since. */
  createSentAt?: number;
  deleteSentAt?: number;
}

export const factsOf = ({ memory }: Snapshot<unknown>): Facts => memory.facts;

export interface Address {
  clusterId: string;
  key: string;
}

export const idOf = ({ clusterId, key }: Address): string => `${clusterId}_${key}`;

/** What the object has made or taken, which is all that it may delete. */
export function addressOf<Spec, Status>(
  member: Pick<Member<Spec, Status, unknown>, 'formerId'>,
  object: KubeObject<Spec, Partial<Status>>,
): Address | undefined {
  const id = memoryOf(object).id ?? member.formerId(object);
  const [clusterId, ...key] = id?.split('_') ?? [];
  return clusterId && key.length > 0 ? { clusterId, key: key.join('_') } : undefined;
}

/** Undefined where no record says, as for a thing that is new to the object. */
export function originOf(snapshot: Snapshot<unknown>, address: Address, isNew: boolean): Facts['origin'] {
  const { objectOptions, memory } = snapshot;
  const recorded = isNew ? undefined : memory.id === undefined ? 'operator' : factsOf(snapshot).origin;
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
