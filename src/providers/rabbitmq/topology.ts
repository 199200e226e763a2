import type { Static, TSchema } from 'typebox';
import { decideWhileReading } from '../../engine/kind.ts';
import type { AnyKind, Crd, Decision, Kind, Rivals, Snapshot } from '../../engine/kind.ts';
import { listWhere } from '../../engine/kube.ts';
import { SECRETS, type KubeObject, type Resource } from '../../engine/objects.ts';
import type { Report } from '../../engine/report.ts';
import type { Reads } from '../../engine/requests.ts';
import { invalidSpec } from '../../engine/verdict.ts';
import { nameFault, type Broker } from './broker/api.ts';
import { locateBroker, LOCATING_ACCESS, onSameBroker, relatedToBroker } from './broker/locate.ts';
import { keyOf, unmet, type Need } from './broker/prerequisites.ts';
import { finalizeOnBroker, type Removal } from './deletion.ts';
import { oldFinalizer } from './resources.ts';
import { REFERENCE_RULES, type Referring } from './schema.ts';
import type { Options } from './settings.ts';

export interface Context<Spec, Status = object> extends Snapshot<Spec, Status> {
  spec: Spec;
  broker: Broker;
  options: Options;
}

/** A kind that stands for one thing on a broker. Finding that broker and outliving it are common to all. */
export interface Topology<Spec, Status extends object, Seen> extends Pick<
  Kind<Spec, Status, Seen>,
  'resource' | 'rules' | 'access' | 'related' | 'present'
> {
  crd?: Crd;
  /** The spec fields that are equal in two objects that name one thing. */
  identity: string[];
  /** Whatever else must hold for that. */
  sameThing?(snapshot: Snapshot<Spec>, other: KubeObject<Spec>): Reads<boolean>;
  /** The Secrets that it reads in its own namespace. */
  secrets?(object: KubeObject<Spec>): (string | undefined)[];
  provides?(spec: Spec, seen: Seen): Need | undefined;
  /** What must exist before the thing can be created. */
  needs?(spec: Spec, seen: Seen): Need[];
  observe(context: Context<Spec, Status>): Reads<Seen>;
  decide(context: Context<Spec, Status>, seen: Seen): Decision<Status>;
  remove(context: Context<Spec, Status>): Reads<Removal>;
  retain?(this: void, snapshot: Snapshot<Spec, Status>, options: Options): Reads<Decision<Status>>;
}

export type KindFactory = (options: Options) => AnyKind;

const NAME_FIELDS = ['name', 'vhost', 'source', 'destination'];

export function defineTopology<Schema extends TSchema, Seen, Status extends object = object>(
  topology: Topology<Static<Schema> & Referring, Status, Seen> & { spec: Schema },
): KindFactory {
  type Spec = Static<Schema> & Referring;
  const { resource, retain } = topology;

  return (options) => {
    const contextOf = (snapshot: Snapshot<Spec, Status>, broker: Broker): Context<Spec, Status> => {
      requireAddressable(snapshot.object.spec);
      return { ...snapshot, spec: snapshot.object.spec, broker, options };
    };
    const rivals: Rivals<Spec> = {
      fields: topology.identity.map((name) => `spec.${name}`),
      *sameThing(snapshot, other) {
        if (topology.sameThing && !(yield* topology.sameThing(snapshot, other))) return false;
        return yield* onSameBroker(snapshot.object, other, options);
      },
    };
    const kind: Kind<Spec, Status, Decision<Status>> = {
      ...commonParts(resource, options),
      spec: topology.spec,
      rules: [...REFERENCE_RULES, ...(topology.rules ?? [])],
      crd: { categories: ['rabbitmq'], ...topology.crd },
      access: [...LOCATING_ACCESS, ...(topology.access ?? [])],
      rivals,
      related(object) {
        const names = (topology.secrets?.(object) ?? []).filter((name): name is string => Boolean(name));
        const secrets = { resource: SECRETS, namespace: object.metadata.namespace, names };
        return [...relatedToBroker(object), secrets, ...(topology.related?.(object) ?? [])];
      },
      // What a thing needs is looked up only once it proves to be missing, so the decision is made here.
      ...decideWhileReading<Spec, Status>(function* (snapshot) {
        const context = contextOf(snapshot, yield* locateBroker(snapshot.object, options));
        const { broker, spec } = context;
        const seen = yield* topology.observe(context);
        const decision = topology.decide(context, seen);
        const provided = topology.provides?.(spec, seen);
        const needs = decision.missing ? (topology.needs?.(spec, seen) ?? []) : [];
        return {
          ...decision,
          provides: provided && keyOf(broker, provided),
          awaits: yield* unmet(broker, needs),
        };
      }),
      finalize: (snapshot) =>
        finalizeOnBroker(snapshot, options, (broker) => topology.remove(contextOf(snapshot, broker))),
      retain: retain && ((snapshot) => retain(snapshot, options)),
      present: (status, context) => inOperatorsWords(topology.present?.(status, context) ?? status),
    };
    return kind as unknown as AnyKind;
  };
}

export function commonParts(
  resource: Resource,
  { namespaces, interval }: Options,
): Pick<AnyKind, 'resource' | 'driftPolicies' | 'isOldFinalizer' | 'ignores' | 'interval'> {
  return {
    resource,
    interval,
    driftPolicies: ['correct', 'report', 'block'],
    ignores: ({ metadata }) => namespaces.length > 0 && !namespaces.includes(metadata.namespace),
    isOldFinalizer: (name) => name === oldFinalizer(resource),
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

function requireAddressable(spec: object): void {
  for (const [field, name] of Object.entries(spec)) {
    if (NAME_FIELDS.includes(field) && typeof name === 'string') requireName(`spec.${field}`, name);
  }
}

export function requireName(field: string, name: string): void {
  const fault = nameFault(name);
  if (fault) throw invalidSpec(`${field} ${fault}`);
}

/** The objects of a kind, in any namespace, that have these field values and are on the same broker. */
export function* neighbours<T extends KubeObject<Referring>>(
  { object, options }: Pick<Context<Referring>, 'object' | 'options'>,
  resource: Resource,
  values: Record<string, string>,
): Reads<T[]> {
  const found: T[] = [];
  for (const other of yield* listWhere<T>(resource, values)) {
    if (other.spec?.rabbitmqClusterReference && (yield* onSameBroker(object, other, options)))
      found.push(other);
  }
  return found;
}
