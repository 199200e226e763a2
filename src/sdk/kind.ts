import type { Static, TObject, TProperties, TSchema } from 'typebox';
import type { JsonObject } from '../data/json.ts';
import { pathsOf, type Field } from './fields.ts';
import type { ConditionChange } from './kube/conditions.ts';
import type { Background } from './kube/lease.ts';
import type { KubeObject, Manifest, Resource } from './kube/objects.ts';
import type { FactsOf, Memory, MemoryChange } from './memory.ts';
import type { DriftPolicy, ObjectOptions } from './object-options.ts';
import type { Reasons } from './reasons.ts';
import type { Event, Reads, Script } from './requests.ts';
import type { Rule } from './schema.ts';
import type { Report } from './status.ts';
import type { Found } from './tooling/inventory.ts';
import type { Verdict } from './verdict.ts';

/** What it takes to install a kind: its CRD, its controller, its roles and its reference page. */
export interface Definition<Spec> {
  resource: Resource;
  /** Gives the type, the validator, the CRD and the reference page. Its description is the kind's. */
  spec: TSchema;
  /** Rules across the spec's fields, and on changing them. */
  rules?: Rule<Spec>[];
  /**
   * `foreign` for a CRD that someone else ships: unknown spec fields pass, the status is touched only
   * by `Decision.status`, and conditions and drift go to the annotation `state.hawser.dev/drift`.
   */
  crd: Crd | 'foreign';
  /** Keeps the kind from the `view` role, which may not read Secrets either. */
  specMayHoldSecrets?: boolean;
  /** Flags of the spec that hold a deletion. `plan` calls an edit that drops one destructive. */
  deletionGuards?: string[];
  /** Those that it alone gives. */
  reasons?: Reasons;
  /** The default first. */
  driftPolicies: DriftPolicy[];
  /** With any, the controller is a composite. */
  children?: ChildKind[];
  /** What its scripts ask of Kubernetes, and what it relates. The engine adds its own needs. */
  access: Access[];
  /** For the controller's name, where the plural would make it longer than 34 characters and leave no room for a shard. */
  controllerSuffix?: string;
}

/**
 * All that the engine knows of one kind of object: data and pure functions. Any of them may throw a
 * `Problem`, which becomes the verdict and leaves the status fields and children as they were.
 */
export interface Kind<Spec, Status extends object, Facts = JsonObject> extends Definition<Spec> {
  /**
   * The shape of `memory.facts`, which is checked when the memory is read. It must take all that any release
   * has stored, and no facts at all.
   */
  facts?: TSchema;
  /** A write without effect may leave a right standing, so it is repeated within 1 to 10 intervals. */
  insistsOnWrites?: boolean;
  identity?: Identity<Spec>;
  /** Fewer policies for some objects, the default first. The spec is not validated yet. */
  narrowDriftPolicies?(object: KubeObject): DriftPolicy[] | undefined;

  /** Milliseconds between checks, whatever the service's and the provider's interval. */
  interval?: number;
  /** For the metric: how many resources of each kind a status says that nobody has declared. */
  countUndeclared?(this: void, status: Partial<Status>): Record<string, number>;

  /** Names the external resource, for the events that tell of taking it over and of leaving it: `queue "orders"`. */
  describe?(object: KubeObject<Spec, Partial<Status>>): string | undefined;
  /** Says why this cluster cannot serve the kind, where another project's CRD has its name. For `doctor` and `plan`. */
  namesake?(): Reads<{ message: string; remedy: string } | undefined>;
  /** The objects whose changes bring a call, and which `get` then finds without asking the API. */
  related?(object: KubeObject<Spec>): Related[];
  /** Reads the external resource and compares it. It cannot write: it returns the writes as actions. */
  decide(this: void, snapshot: Snapshot<Spec, Status, Facts>): Reads<Decision<Status>>;
  /**
   * Runs for an object being deleted, unless it is retained. The object goes once the verdict is ready
   * and every action has succeeded. A kind without it gets no finalizer.
   */
  finalize?(this: void, snapshot: Snapshot<Spec, Status, Facts>): Reads<Decision<Status>>;
  /**
   * Runs instead of `finalize` when the resource is left, to spare the object's children and members too.
   * @param successor the other object that names the resource, if that is why.
   */
  retain?(snapshot: Snapshot<Spec, Status, Facts>, successor?: KubeObject): Reads<Decision<Status>>;
  /**
   * For a deletion that is planned without a cluster: the status fields that the object would have if it were
   * Ready. Absent, or undefined, where the deletion depends on what only the live object knows, such as an id.
   */
  assumeReady?(this: void, object: KubeObject<Spec>): Reads<Partial<Status> | undefined>;
  /**
   * All that exists of this kind, declared or not.
   * @param source what the provider's importer has opened: an account, a broker's definitions.
   */
  list?(this: void, source: never): Reads<Found[]>;
  /** The last word on every status, failures included: required fields, and the replaced operator's words. */
  formatStatus?(status: Partial<Status> & Report, context: StatusContext): Partial<Status> & Report;
  /** The events for a change of status, in place of `usual`: the engine's word about a new failure. */
  events?(before: Partial<Status> & Report, after: Partial<Status> & Report, usual: Event[]): Event[];
}

export interface Snapshot<Spec, Status = object, Facts = JsonObject> {
  /** Its spec is valid and has its defaults. It comes from a cache, so it may be out of date. */
  object: KubeObject<Spec, Partial<Status> & Report>;
  children: readonly KubeObject[];
  related: readonly KubeObject[];
  objectOptions: ObjectOptions;
  memory: Memory<Facts>;
  /** Whether the external resource was ever seen, by Hawser or the operator before it. */
  existed: boolean;
  /** `plan` is asking, so a kind that waits for its turn or for a clock should say what it will do when that comes. */
  dryRun?: boolean;
  /** For a deletion in a plan: the objects whose resources it has deleted so far, though the upstream still shows them. */
  deleted?: readonly KubeObject[];
  /** Milliseconds since the epoch, taken before the first read. */
  now: number;
  randomBytes(this: void, length: number): Buffer;
}

export interface Decision<Status> {
  /**
   * What holds if no action fails, whether or not the drift policy lets each run. What holds only after
   * a write is that action's result. The engine overrules `ready` where a difference calls for it.
   */
  verdict: Verdict;
  /**
   * Every field compared, matching or not: telling an edit from drift needs both. Absent when nothing
   * could be compared, which leaves the drift last reported.
   */
  fields?: Field[];
  /** Names the resource (`queue "orders"`) when it does not exist. `fields` then hold what is desired. */
  missing?: string;
  /** Why the differences that no action fixes cannot be fixed, and what to do about them. */
  conflict?: string;
  /** Missing resources that the actions need. Until they exist no action runs, and the object says so. */
  awaits?: Prerequisite[];
  /** The `Prerequisite.key` that this object satisfies, so that `plan` can see a set as a whole. */
  provides?: string;
  /**
   * With `missing`, where `Kind.identity` can tell only once the resource exists: `plan` takes objects with one key for
   * duplicates. Of an exclusive resource, not even objects that agree can both have it.
   */
  identity?: { key: string; isExclusive?: boolean };
  /** For a kind without `identity`: the uid of the object that the resource names as its owner, so that `plan` can name it. */
  owner?: string;
  /** From `finalize`: the resource holds data that cannot be seen, and this object did not make it. `guarded` leaves it. */
  merelyFound?: boolean;
  /** From `finalize`: says what stays upstream and why, for the event `Retained`. */
  leaves?: string;
  /** From `finalize`, in a dry run: what goes with the resource, or would but for a guard. */
  destroys?: Loss[];
  /** Whether the object now takes over a resource that it did not make, where the kind can tell better than the engine. */
  isTakeover?: boolean;
  /** Under the policy `signal`: what `status` asks of another controller, as a step for `plan`. */
  signal?: string;
  /** Stored before any action runs. */
  remember?: MemoryChange;
  /** In order, until one fails. */
  actions?: Action<Status>[];
  /** Merged over the old status, key by key; `undefined` removes a key. */
  status?: Partial<Status>;
  /** Conditions beside the engine's own. */
  conditions?: ConditionChange[];
  /** For `plan`, which shows no conditions: what is worth knowing and is no difference. */
  remarks?: string[];
  /** Absent: keep them as last applied. Present: one that is left out is deleted, unless `fixed`. */
  children?: Manifest[];
}

export interface Loss {
  /** A regular plural: `messages`. */
  what: string;
  /** Absent when it cannot be told, which never means none. */
  count?: number;
  /** In the order in which they go, if there is one. */
  names?: string[];
}

export interface Action<Status> {
  /** An imperative, for `plan` and the log: `create queue "orders" in vhost "/"`. */
  summary: string;
  /**
   * The differences that it removes, which puts it under the drift policy. The action that creates a
   * missing resource has this too, if only as an empty list.
   */
  fixes?: Field[];
  /** For `plan`: what it will change beside `fixes`, and further lines to show under its summary. */
  preview?: { fields: Field[]; steps: string[] };
  /** For a call that must not be repeated. It guards the script's writes until one is not refused. */
  once?: Claim;
  /** No later action needs it, so they run even if it fails or has to wait. Its verdict still stands. */
  independent?: boolean;
  /** For work that takes longer than a hook. Its failure is left on the Lease, for a later call to read. */
  background?: Background;
  /** The reason of a Normal event to emit when it has succeeded: `Deleted`, for one that destroys something. */
  event?: string;
  /** For `plan`, from `decide`: it destroys something, as a rename does the old login. */
  isDestructive?: boolean;
  /** For `plan`: what it puts at risk, a line for each. That makes it destructive too. */
  risks?: string[];
  /** For `plan`, from `finalize`: it only tells that the resource stays, and this is what it says. */
  leaves?: string;
  /** For `plan`: all that it does is done to this object, whose own deletion may depend on that. */
  affects?: { object: KubeObject; metadata?: object; deletes?: boolean };
  /** The objects that it wakes, of which the metadata is enough. They do not wait behind Metacontroller's queue. */
  wakes?: KubeObject[];
  /** @param held the differences that the drift policy leaves standing; see `keepHeld`. */
  run(held: readonly Field[]): Script<ActionResult<Status> | void>;
}

/** Of an action that succeeded. One that fails throws a `Problem`, which may have a status too. */
export interface ActionResult<Status> {
  status?: Partial<Status>;
  verdict?: Verdict;
}

/**
 * Recorded on the object before the call is sent, and closed when its outcome is known. A done claim
 * skips the action. A refused one holds it back for a while, and repeats the refusal meanwhile.
 */
export interface Claim {
  key: string;
  /** What is asked for, such as a digest of the spec. Another subject is a new request. */
  subject?: string;
  /**
   * What happens when the outcome is unknown.
   * - `search`: this is a create, and `decide` has just looked for its result, uncached. It is sent
   *   again only when a search begun 15 minutes later finds nothing, and never once there is an id.
   * - `askAgain`: the object stalls with these words, which say how a person asks again.
   */
  ifUnsure: 'search' | { askAgain: string };
  /** With `search`: the id on record, if its resource is gone and may be made again. */
  replaces?: string;
}

export interface Prerequisite {
  key: string;
  /** For the message: `vhost "shop"`. */
  name: string;
}

/** How to find other objects of this kind that name the same external resource. */
export interface Identity<Spec> {
  /** Its objects come by the thousand, and under `guarded` a deletion takes no data along. */
  allowsCensus?: boolean;
  /** String fields that must be equal, such as `spec.name`. The CRD makes them selectable. */
  fields: string[];
  /** For a name that is not in the spec, or can be given in two ways. */
  narrowing?: {
    /** These are selectable too. */
    fields: string[];
    /** A duplicate has all the values of one of these. Each costs a list request. */
    alternatives(snapshot: Snapshot<Spec>): Reads<Record<string, string>[]>;
  };
  /** Whether a candidate really does, for instance on the same broker. */
  sameTarget(snapshot: Snapshot<Spec>, other: KubeObject<Spec>): Reads<boolean>;
}

/** Objects by name or by label. An empty list of names relates nothing. */
export type Related = { resource: Resource; namespace?: string } & (
  | { names: string[] }
  | { labels: Record<string, string> }
);

export interface ChildKind {
  resource: Resource;
  /** Never updated, and never deleted while the parent lives: Secrets, machines, volumes. */
  fixed?: boolean;
}

type Verb = 'get' | 'list' | 'create' | 'patch' | 'delete' | 'impersonate';

export interface Access {
  resource: Resource;
  subresource?: 'status';
  /** A patch of owner references takes `delete` too, under OpenShift's admission rules. */
  verbs: Verb[];
  /** Only objects with these names. */
  names?: string[];
  /** Only in Hawser's own namespace. */
  ownNamespace?: boolean;
  /** `related` names it, so Metacontroller must be allowed to watch it. */
  related?: boolean;
}

export interface Crd {
  /** The replaced operator's CRD stays as it is, so Hawser ships none, and `formatStatus` must fit that one. */
  isPredecessors?: boolean;
  /** Status fields beside the engine's. */
  status?: TObject;
  /** Condition fields beside the usual ones. */
  conditionFields?: TProperties;
  shortNames?: string[];
  categories?: string[];
  columns?: { name: string; type: string; jsonPath: string; priority?: number }[];
  /** CEL on the whole object, for a rule that needs the status. */
  rules?: Pick<Rule<unknown>, 'cel' | 'message'>[];
}

export interface StatusContext {
  verdict: Verdict;
  /** As it arrived: its spec may be invalid. */
  object: KubeObject;
  now: number;
}

export type AnyKind = Kind<unknown, object>;

/** Ties a kind's types to its schemas, then forgets them, since the engine treats all kinds alike. */
export function defineKind<Schema extends TSchema, Status extends object, Facts extends TSchema = TSchema>(
  kind: Kind<Static<Schema>, Status, FactsOf<Facts>> & { spec: Schema; facts?: Facts },
): AnyKind {
  return kind as unknown as AnyKind;
}

/** How long something just created may take to show up in a search. */
export const VISIBILITY_DELAY = 15 * 60_000;

export const lossOf = (what: string, names: string[]): Loss => ({ what, count: names.length, names });

export function pathsFixedBy(actions: readonly Action<object>[]): Set<string> {
  return pathsOf(actions.flatMap(({ fixes = [] }) => fixes));
}
