import Type, { type Static, type TSchema } from 'typebox';
import { differences } from '../../sdk/fields.ts';
import type { Access, AnyKind, Crd, Decision, Identity, Kind, Snapshot } from '../../sdk/kind.ts';
import { SECRETS, type KubeObject } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import { storedVerdict, type Report } from '../../sdk/status.ts';
import { invalidSpec, ready } from '../../sdk/verdict.ts';
import { nameFault, type Broker } from './api.ts';
import { ACCESS_RECORD, accessRecord } from './broker/access.ts';
import { requireVhostRunning } from './broker/health.ts';
import { hasSay, mayConcern, onSameBroker } from './broker/identity.ts';
import { locateBroker, LOCATING_ACCESS, relatedToBroker } from './broker/locate.ts';
import { fromMajority, IN_MINORITY } from './broker/nodes.ts';
import { inVhost, keyOf, label, unmet, type Need } from './broker/prerequisites.ts';
import { withSteadyView } from './broker/steady-view.ts';
import { finalizeOnBroker, GONE, type Removal } from './deletion.ts';
import { blamingParents } from './dependencies.ts';
import { CHANNEL_KINDS, IN_A_VHOST, VHOSTS } from './resources.ts';
import { markVhosts } from './retention.ts';
import { REFERENCE_RULES, type InVhost, type Named, type Referring } from './schema.ts';
import type { Options } from './settings.ts';

export interface Context<Spec, Status = object> extends Snapshot<Spec, Status> {
  spec: Spec;
  broker: Broker;
  options: Options;
}

/** A kind that stands for one thing on a broker. Finding that broker and outliving it are common to all. */
export interface Topology<Spec, Status extends object, Seen> extends Pick<
  Kind<Spec, Status>,
  'resource' | 'rules' | 'related' | 'formatStatus' | 'describe' | 'retain'
> {
  crd?: Crd;
  access?: Access[];
  /** The spec fields that are equal in two objects that name one thing. */
  identity: string[];
  identityInStatus?: Identity<Spec>['inStatus'];
  /** Whatever else must hold for that. */
  sameTarget?(snapshot: Snapshot<Spec>, other: KubeObject<Spec>): Reads<boolean>;
  /** The Secrets that it reads in its own namespace. */
  secrets?(object: KubeObject<Spec>): (string | undefined)[];
  provides?(spec: Spec, seen: Seen): Need | undefined;
  /** What the thing cannot outlive, beside its vhost. */
  parents?(spec: Spec): Need[];
  /** What must exist before the thing can be created. */
  needs?(spec: Spec, seen: Seen): Need[];
  observe(context: Context<Spec, Status>): Reads<Seen>;
  decide(context: Context<Spec, Status>, seen: Seen): Decision<Status>;
  remove(context: Context<Spec, Status>): Reads<Removal>;
}

export type KindFactory = (options: Options) => AnyKind;

const NAME_FIELDS = ['name', 'vhost', 'source', 'destination'];

const MARKING_ACCESS: Access[] = [{ resource: VHOSTS, verbs: ['list', 'patch'] }];

export function defineTopology<Schema extends TSchema, Seen, Status extends object = object>(
  topology: Topology<Static<Schema> & Referring, Status, Seen> & { spec: Schema },
): KindFactory {
  type Spec = Static<Schema> & Referring;
  const { resource } = topology;
  const isInAVhost = IN_A_VHOST.includes(resource);

  // What a thing needs is looked up only once it proves to be missing, so the decision is made here.
  function* assess(context: Context<Spec, Status>): Reads<Decision<Status>> {
    const { broker, spec } = context;
    const seen = yield* topology.observe(context);
    const decision = topology.decide(context, seen);
    if (decision.missing && context.existed) yield* confirmAbsence(context);
    const provided = topology.provides?.(spec, seen);
    const needs = decision.missing ? (topology.needs?.(spec, seen) ?? []) : [];
    const awaits = yield* unmet(broker, needs);
    // Any login is told that a vhost is missing, so only a comparison inside one shows access.
    const record =
      decision.fields && awaits.length === 0 && (yield* accessRecord(context, broker, context.options));
    return {
      ...decision,
      status: record ? ({ ...decision.status, ...record } as Partial<Status>) : decision.status,
      provides: provided && keyOf(broker, provided),
      awaits,
    };
  }

  function* remove(context: Context<Spec, Status>): Reads<Removal> {
    const removal = yield* topology.remove(context);
    if (removal === GONE) yield* confirmAbsence(context);
    return removal;
  }

  function* confirmAbsence({ broker }: Context<Spec, Status>): Reads<void> {
    if (CHANNEL_KINDS.includes(resource) && broker.vhost) yield* requireVhostRunning(broker, broker.vhost);
  }

  function withinParents<T extends Pick<Decision<Status>, 'actions'>>(
    context: Context<Spec, Status>,
    reads: Reads<T>,
  ): Reads<T> {
    const { vhost } = context.broker;
    const parents = [
      ...(vhost === undefined ? [] : [inVhost(vhost)]),
      ...(topology.parents?.(context.spec) ?? []),
    ];
    return blamingParents(context, parents, reads);
  }

  return (options) => {
    const contextOf = (snapshot: Snapshot<Spec, Status>, broker: Broker): Context<Spec, Status> => {
      const { spec } = snapshot.object;
      requireAddressable(spec);
      return { ...snapshot, spec, broker: { ...broker, vhost: (spec as Partial<InVhost>).vhost }, options };
    };
    const identity: Identity<Spec> = {
      fields: topology.identity.map((name) => `spec.${name}`),
      inStatus: topology.identityInStatus,
      *sameTarget(snapshot, other) {
        if (topology.sameTarget && !(yield* topology.sameTarget(snapshot, other))) return false;
        const { object } = snapshot;
        return (
          (yield* onSameBroker(object, other, options)) &&
          (yield* hasSay(other, object, options)) &&
          (yield* mayConcern(object, other, options))
        );
      },
    };
    function* check(snapshot: Snapshot<Spec, Status>): Reads<Decision<Status>> {
      const context = contextOf(snapshot, yield* locateBroker(snapshot.object, options));
      const isDrift = ({ missing, fields = [] }: Decision<Status>): boolean =>
        snapshot.existed && (missing !== undefined || differences(fields).length > 0);
      return yield* fromMajority(context.broker, () => withinParents(context, assess(context)), {
        hasConsequences: isDrift,
        deservesPatience: () => isWary(snapshot),
      });
    }
    const kind: Kind<Spec, Status> = {
      resource,
      driftPolicies: ['correct', 'report', 'block'],
      spec: topology.spec,
      rules: [...REFERENCE_RULES, ...(topology.rules ?? [])],
      crd: {
        categories: ['rabbitmq'],
        ...topology.crd,
        status: Type.Object({ ...topology.crd?.status?.properties, ...ACCESS_RECORD }),
      },
      access: [...LOCATING_ACCESS, ...(isInAVhost ? MARKING_ACCESS : []), ...(topology.access ?? [])],
      identity,
      related(object) {
        const names = (topology.secrets?.(object) ?? []).filter((name): name is string => Boolean(name));
        const secrets = { resource: SECRETS, namespace: object.metadata.namespace, names };
        return [...relatedToBroker(object), secrets, ...(topology.related?.(object) ?? [])];
      },
      describe: (object) =>
        topology.describe?.(object) ?? describeByName(object.kind, object.spec as Partial<Named>),
      decide: (snapshot) => withSteadyView(snapshot.object, check(snapshot)),
      finalize: (snapshot) =>
        finalizeOnBroker(snapshot, options, (broker) => {
          const context = contextOf(snapshot, broker);
          return withinParents(context, remove(context));
        }),
      retain: isInAVhost
        ? function* ({ object }, successor) {
            // What another object goes on managing is not left behind.
            const actions = successor
              ? []
              : yield* markVhosts(object as KubeObject as KubeObject<InVhost>, options);
            return { verdict: ready(), actions };
          }
        : topology.retain,
      formatStatus: (status, context) => inOperatorsWords(topology.formatStatus?.(status, context) ?? status),
    };
    return kind as unknown as AnyKind;
  };
}

/** Dashboards and health checks know these two reasons. The precise one is on `Reconciling` or `Stalled`. */
export function inOperatorsWords<Status extends Report>(status: Status): Status {
  const conditions = status.conditions?.map((condition) =>
    condition.type === 'Ready'
      ? {
          ...condition,
          reason: condition.status === 'True' ? 'SuccessfulCreateOrUpdate' : 'FailedCreateOrUpdate',
        }
      : condition,
  );
  return { ...status, conditions };
}

/** A needless repair does no harm, and a broker that lost its disk is waiting for thousands. A false alarm does. */
function isWary({ object: { status = {} }, objectOptions, dryRun }: Snapshot<unknown>): boolean {
  const wouldAlarm = objectOptions.driftPolicy !== 'correct' && !status.drift;
  return !dryRun && (wouldAlarm || storedVerdict(status)?.reason === IN_MINORITY);
}

/** `operator policy "cap" in vhost "/"`. */
function describeByName(kind: string, spec: Partial<Named>): string {
  const thing = kind.replaceAll(/\B[A-Z]/g, ' $&').toLowerCase();
  return spec.name === undefined ? thing : label(thing, spec.name, spec.vhost);
}

function requireAddressable(spec: object): void {
  for (const [field, name] of Object.entries(spec)) {
    if (NAME_FIELDS.includes(field) && typeof name === 'string') requireName(`spec.${field}`, name);
  }
}

export function requireName(field: string, name: string): void {
  const fault = nameFault(name);
  if (fault) throw invalidSpec(`${field} ${fault}`);
}
