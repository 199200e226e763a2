import Type, { type Static, type TSchema } from 'typebox';
import { stringsIn, type JsonObject } from '../../data/json.ts';
import { defineResource, GONE, type ApiResource, type Handlers } from '../../resource/define.ts';
import { differences } from '../../sdk/fields.ts';
import type { Access, AnyKind, Crd, Decision, Identity, Kind } from '../../sdk/kind.ts';
import { isTrue } from '../../sdk/kube/conditions.ts';
import { SECRETS, type KubeObject } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import { storedVerdict, type Report } from '../../sdk/status.ts';
import type { Broker } from './api.ts';
import { ACCESS_RECORD, accessRecord } from './broker/access.ts';
import type { Export } from './broker/definitions.ts';
import { requireVhostRunning } from './broker/health.ts';
import { answerToEachOther, onSameBroker } from './broker/identity.ts';
import { locateBroker, LOCATING_ACCESS, relatedToBroker } from './broker/locate.ts';
import { fromMajority, IN_MINORITY } from './broker/nodes.ts';
import { inVhost, keyOf, unmet, type Need } from './broker/prerequisites.ts';
import { withSteadyView } from './broker/steady-view.ts';
import { finalizeOnBroker, leavingTrace, type Removal } from './deletion.ts';
import { blamingParents } from './dependencies.ts';
import { Facts, type BrokerSnapshot } from './facts.ts';
import { afterDeleting } from './kinds/links/deleted-links.ts';
import { faultIn, requireAddressable } from './names.ts';
import { CHANNEL_KINDS, IN_A_VHOST, VHOSTS } from './resources.ts';
import { retainInVhost } from './retention.ts';
import { REFERENCE_RULES, type InVhost, type Referring } from './schema.ts';
import type { Options } from './settings.ts';

export interface Context<Spec, Status = object> extends BrokerSnapshot<Spec, Status> {
  spec: Spec;
  broker: Broker;
  options: Options;
}

/** A decision, with what the resource has to do with others on the broker. */
export interface Assessment<Status = object> extends Decision<Status> {
  /** What must exist before it can be created, beside its vhost and `parents`. */
  needs?: Need[];
  /** What it is to those that need it, where the spec cannot tell. */
  provided?: Need;
}

/** What `brokerKind` needs to know beside the handlers. */
interface BrokerDefinition<Spec, Status extends object>
  extends
    Pick<
      Kind<Spec, Status, Facts>,
      | 'resource'
      | 'rules'
      | 'related'
      | 'formatStatus'
      | 'retain'
      | 'assumeReady'
      | 'specMayHoldSecrets'
      | 'deletionGuards'
      | 'controllerSuffix'
    >,
    Partial<Pick<Identity<Spec>, 'narrowing' | 'sameTarget'>> {
  crd?: Crd;
  access?: Access[];
  /** The spec fields that are equal in two objects that name one resource. */
  key: string[];
  describe(spec: Spec, status?: Partial<Status>): string | undefined;
  /** The Secrets that it reads in its own namespace. */
  secrets?(object: KubeObject<Spec>): (string | undefined)[];
  provides?(spec: Spec): Need;
  /** What it can neither be created without nor outlive, beside its vhost. */
  parents?(spec: Spec): Need[];
}

export type BrokerResource<Spec extends object, Remote extends object> = ApiResource<
  Context<Spec>,
  Remote,
  Export
>;

export type KindFactory = (options: Options) => AnyKind;

/** Repairs come by the thousand, and a vhost that has stopped since then refuses them. */
const REPAIR_MAX_AGE = 1000;

const MARKING_ACCESS: Access[] = [{ resource: VHOSTS, verbs: ['list', 'patch'] }];

export function brokerResource<Schema extends TSchema, Remote extends object = JsonObject>(
  resource: { spec: Schema } & BrokerDefinition<Static<Schema> & Referring, object> &
    BrokerResource<Static<Schema> & Referring, Remote>,
): KindFactory {
  return brokerKind<Schema>({ ...resource, ...defineResource(resource) });
}

/** Makes a kind of handlers that are given a broker. Finding that, doubting it and outliving it are the same for all. */
export function brokerKind<Schema extends TSchema, Status extends object = object>(
  definition: { spec: Schema } & BrokerDefinition<Static<Schema> & Referring, Status> &
    Handlers<Context<Static<Schema> & Referring, Status>, Export, Status>,
): KindFactory {
  type Spec = Static<Schema> & Referring;
  const { resource } = definition;
  const isInAVhost = IN_A_VHOST.includes(resource);

  function parentsOf({ broker: { vhost }, spec }: Context<Spec, Status>): Need[] {
    return [...(vhost === undefined ? [] : [inVhost(vhost)]), ...(definition.parents?.(spec) ?? [])];
  }

  function* assess(context: Context<Spec, Status>): Reads<Decision<Status>> {
    const { broker, spec } = context;
    const {
      needs = [],
      provided = definition.provides?.(spec),
      ...decision
    }: Assessment<Status> = yield* definition.decide(context);
    const isLost = decision.missing !== undefined && context.existed;
    const isRepair = isLost && context.objectOptions.driftPolicy === 'correct';
    if (isLost) yield* confirmAbsence(context, isRepair ? REPAIR_MAX_AGE : undefined);
    const awaits = decision.missing ? yield* unmet(broker, [...parentsOf(context), ...needs]) : [];
    // Any login is told that a vhost is missing, so only a comparison inside one shows access.
    const hasAccess = decision.fields && awaits.length === 0;
    // A broker that lost its disk has a new id. Storing that with each repair would double the time until it is whole.
    const record =
      hasAccess && (yield* accessRecord(context, broker, context.options, { withProof: !isRepair }));
    return {
      ...decision,
      actions: context.existed ? decision.actions : decision.actions?.map(leavingTrace),
      status: record ? ({ ...decision.status, ...record } as Partial<Status>) : decision.status,
      provides: provided && keyOf(broker, provided),
      awaits,
    };
  }

  function* remove(context: Context<Spec, Status>): Reads<Removal> {
    const removal = yield* definition.finalize(context);
    if (removal === GONE) yield* confirmAbsence(context);
    return removal;
  }

  function* confirmAbsence({ broker }: Context<Spec, Status>, maxAge?: number): Reads<void> {
    if (CHANNEL_KINDS.includes(resource) && broker.vhost)
      yield* requireVhostRunning(broker, broker.vhost, maxAge);
  }

  return (options) => {
    const contextOf = (snapshot: BrokerSnapshot<Spec, Status>, broker: Broker): Context<Spec, Status> => {
      const { spec } = snapshot.object;
      requireAddressable(spec);
      return { ...snapshot, spec, broker: { ...broker, vhost: (spec as Partial<InVhost>).vhost }, options };
    };
    const identity: Identity<Spec> = {
      fields: definition.key.map((name) => `spec.${name}`),
      narrowing: definition.narrowing,
      allowsCensus: CHANNEL_KINDS.includes(resource),
      *sameTarget(snapshot, other) {
        if (definition.sameTarget && !(yield* definition.sameTarget(snapshot, other))) return false;
        const { object } = snapshot;
        return (
          (yield* onSameBroker(object, other, options)) && (yield* answerToEachOther(object, other, options))
        );
      },
    };
    function* check(snapshot: BrokerSnapshot<Spec, Status>): Reads<Decision<Status>> {
      const context = contextOf(snapshot, yield* locateBroker(snapshot.object, options));
      const isDrift = ({ missing, fields = [] }: Decision<Status>): boolean =>
        snapshot.existed && (missing !== undefined || differences(fields).length > 0);
      const look = (): Reads<Decision<Status>> =>
        blamingParents(context, parentsOf(context), assess(context));
      const stakes = { hasConsequences: isDrift, deservesPatience: () => isWary(snapshot) };
      return yield* fromMajority(context.broker, look, stakes);
    }
    const kind: Kind<Spec, Status, Facts> = {
      resource,
      driftPolicies: ['correct', 'report', 'block'],
      spec: definition.spec,
      facts: Facts,
      specMayHoldSecrets: definition.specMayHoldSecrets,
      deletionGuards: definition.deletionGuards,
      controllerSuffix: definition.controllerSuffix,
      rules: [...REFERENCE_RULES, ...(definition.rules ?? [])],
      crd: {
        categories: ['rabbitmq'],
        ...definition.crd,
        status: Type.Object({ ...definition.crd?.status?.properties, ...ACCESS_RECORD }),
      },
      access: [...LOCATING_ACCESS, ...(isInAVhost ? MARKING_ACCESS : []), ...(definition.access ?? [])],
      identity,
      related(object) {
        const names = stringsIn(definition.secrets?.(object)).filter(Boolean);
        const secrets = { resource: SECRETS, namespace: object.metadata.namespace, names };
        return [...relatedToBroker(object), secrets, ...(definition.related?.(object) ?? [])];
      },
      describe: ({ spec, status }) => definition.describe(spec, status),
      decide: (snapshot) => withSteadyView(snapshot.object, check(snapshot)),
      finalize: (snapshot) =>
        finalizeOnBroker(snapshot, options, function* (found) {
          const { deleted, object } = snapshot;
          const broker = deleted ? yield* afterDeleting(deleted, found, object, options) : found;
          const context = contextOf(snapshot, broker);
          return yield* blamingParents(context, parentsOf(context), remove(context));
        }),
      retain: isInAVhost
        ? (snapshot, successor) => retainInVhost(snapshot, successor, options)
        : definition.retain,
      *assumeReady(object) {
        // Without a cluster, a RabbitmqCluster that is in no file would pass for one that is gone.
        const record = yield* accessRecord(
          { object, dryRun: true },
          yield* locateBroker(object, options),
          options,
        );
        const own = definition.assumeReady ? yield* definition.assumeReady(object) : {};
        return own && ({ ...own, ...record } as Partial<Status>);
      },
      *list(source: Export) {
        return (yield* definition.list(source)).map((found) => ({
          ...found,
          spec: { ...found.spec, rabbitmqClusterReference: source.reference },
          unfit: found.unfit ?? faultIn(found.spec),
        }));
      },
      formatStatus: (status, context) =>
        inOperatorsWords(definition.formatStatus?.(status, context) ?? status),
    };
    return kind as unknown as AnyKind;
  };
}

/** Dashboards and health checks know these two reasons. The precise one is on `Reconciling` or `Stalled`. */
export function inOperatorsWords<Status extends Report>(status: Status): Status {
  const reason = isTrue(status, 'Ready') ? 'SuccessfulCreateOrUpdate' : 'FailedCreateOrUpdate';
  const conditions = status.conditions?.map((one) => (one.type === 'Ready' ? { ...one, reason } : one));
  return { ...status, conditions };
}

/** A needless repair does no harm, and a broker that lost its disk is waiting for thousands. A false alarm does. */
function isWary({ object: { status = {} }, objectOptions, dryRun }: BrokerSnapshot<unknown>): boolean {
  const wouldAlarm = objectOptions.driftPolicy !== 'correct' && !status.drift;
  return !dryRun && (wouldAlarm || storedVerdict(status)?.reason === IN_MINORITY);
}
