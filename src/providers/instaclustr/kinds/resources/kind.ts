import type { TObject, TUnsafe } from 'typebox';
import { sameJson } from '../../../../data/json.ts';
import { defineKind, pathsFixedBy, type Action, type AnyKind, type Decision } from '../../../../sdk/kind.ts';
import { NAMESPACES } from '../../../../sdk/kube/objects.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import { orProblem, remember, type Reads } from '../../../../sdk/requests.ts';
import { Problem, stall, Unreachable, waiting } from '../../../../sdk/verdict.ts';
import { ApiRefusal, requireAccount, unconfirmed } from '../../api.ts';
import { PARENT_FIELDS, type ClusterChoice } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { listInClusters, type Inventory } from '../inventory.ts';
import { finalizeResource } from './delete.ts';
import { isDuplicate } from './duplicates.ts';
import {
  createLater,
  hasClusterObject,
  namesItsParent,
  parentClusterAccess,
  recordedParentCluster,
  relatedToParentCluster,
  requireRunning,
} from './parent-cluster.ts';
import {
  addressOf,
  cannotFit,
  exists,
  idOf,
  inCluster,
  originOf,
  parentOf,
  ResourceFacts,
  unmatched,
  type ClusterResource,
  type InCluster,
  type ResourceSnapshot,
} from './scope.ts';

/** One that is still missing by then is asked for again. */
const CREATE_SHOWS_WITHIN = 30_000;

/** Makes a kind of a resource, by finding its cluster and keeping a record of what the object stands for. */
export function clusterResourceKind<Spec extends ClusterChoice>(
  scoped: ClusterResource<Spec>,
  decide = decideByKey<Spec>,
): (options: Options) => AnyKind {
  const { resource, controllerSuffix, crd, insistsOnWrites, apps, rules = [] } = scoped;
  const parentFields = PARENT_FIELDS.filter((field) => field in (scoped.spec as TObject).properties);
  return (options) =>
    defineKind<TUnsafe<Spec>, object, typeof ResourceFacts>({
      resource,
      controllerSuffix,
      spec: scoped.spec as TUnsafe<Spec>,
      rules: [...parentFields.map(namesItsParent), ...rules],
      crd,
      facts: ResourceFacts,
      driftPolicies: ['correct', 'report', 'block'],
      access: [...parentClusterAccess(apps), { resource: NAMESPACES, verbs: ['get'] }],
      insistsOnWrites,
      identity: {
        fields: scoped.keyFields,
        sameTarget: (snapshot, other) => isDuplicate(scoped, options, snapshot, other),
      },
      describe: (object) => scoped.describe(addressOf(scoped, object)?.key ?? scoped.keyOf(object.spec)),
      related: (object) => relatedToParentCluster(apps, object),
      list: (inventory: Inventory) => listInClusters(apps, inventory, scoped.handlers.list),
      *decide(snapshot) {
        const outcome = yield* orProblem(decide(scoped, options, snapshot));
        if (!(outcome instanceof Problem)) return outcome;
        if (addressOf(scoped, snapshot.object)) throw outcome;
        return createLater(outcome, scoped.describe(scoped.keyOf(snapshot.object.spec)));
      },
      finalize: (snapshot) => finalizeResource(scoped, options, snapshot),
    });
}

function* decideByKey<Spec extends ClusterChoice>(
  resource: ClusterResource<Spec>,
  options: Options,
  snapshot: ResourceSnapshot<Spec>,
): Reads<Decision<object>> {
  const { object, objectOptions, memory } = snapshot;
  const { apps, holdsData } = resource;
  const before = addressOf(resource, object);
  const parent = yield* parentOf(resource, options, object, before?.clusterId);
  requireRunning(parent);

  const key = resource.keyOf(object.spec);
  const address = { clusterId: parent.id, key };
  const isNew = !sameJson(before, address);
  const former =
    before && isNew && (yield* recordedParentCluster(options, apps, object, parent, before.clusterId));
  if (former && (yield* exists(resource, inCluster(snapshot, former, before.key)))) {
    const thing = `${resource.describe(before.key)} of cluster ${before.clusterId}`;
    const message = `This object manages ${thing}, and cannot switch to another: undo the edit, and apply a new object`;
    throw stall('Renamed', message);
  }

  const isUnsettled = isNew || memory.facts.creating === true;
  const recorded = originOf(snapshot, address, isNew);
  const context = { ...inCluster(snapshot, parent, key), isStrangers: isUnsettled && recorded !== 'adopted' };
  const decision = yield* resource.handlers.decide(context);
  const { missing, actions = [] } = decision;
  if (missing && !(before && isNew) && !memory.facts.creating)
    requireAccount(parent.api, memory.facts.account, resource.describe(key));

  // Someone else made it and it cannot be made to fit, so deleting the object must not delete it.
  if (isUnsettled && !missing && cannotFit(snapshot, decision)) {
    const forget = { id: null, facts: { creating: null, origin: null, createSentAt: null } };
    const fixable = pathsFixedBy(actions);
    const fields = decision.fields?.filter(({ path }) => !fixable.has(path));
    return { ...decision, fields, actions: [], remember: forget, status: { id: undefined } };
  }

  // Recorded before a create, so that one whose reply is lost is still deleted with the object.
  const origin = recorded ?? (isNew && missing ? 'created' : 'found');
  const creating =
    isUnsettled && (missing !== undefined || (!isNew && unmatched(snapshot, decision).length > 0));
  const facts = {
    ...decision.remember?.facts,
    account: parent.api.account,
    creating: creating || null,
    // While it is missing, only the outcome of a create says more.
    origin: holdsData && (!missing || isNew || origin === 'operator') ? origin : undefined,
    createSentAt: missing ? undefined : null,
    hasClusterObject: (yield* hasClusterObject(apps, snapshot, parent)) || null,
  };
  return {
    ...decision,
    ...(missing
      ? confirmingCreate(resource, context, actions)
      : { actions: actions.map((action) => ({ ...action, event: 'Updated' })) }),
    isTakeover: !missing && isNew,
    fields: decision.fields?.map((one) =>
      creating && !isIgnored(objectOptions, one.path) ? { ...one, edited: true } : one,
    ),
    remember: { id: idOf(address), facts },
  };
}

/** A 202 means "requested", so a create has succeeded only once a read shows the thing. */
function confirmingCreate<Spec>(
  resource: ClusterResource<Spec>,
  context: InCluster<Spec>,
  actions: Action<object>[],
): Partial<Decision<object>> {
  const { key, objectOptions, memory, now } = context;
  const { holdsData, whileMissing: status } = resource;
  const { createSentAt } = memory.facts;
  const pending = unconfirmed(`create ${resource.describe(key)}`);
  if (createSentAt && now < createSentAt + Math.min(CREATE_SHOWS_WITHIN, objectOptions.interval))
    return { status, verdict: pending, actions: [] };

  const confirming = (create: Action<object>): Action<object> => ({
    ...create,
    event: 'Created',
    *run(held) {
      try {
        yield* create.run(held);
      } catch (error) {
        // Whatever turns up under the name is then someone else's, unless an earlier create made it.
        if (holdsData && didNothing(error) && !createSentAt) yield* remember({ facts: { origin: 'found' } });
        throw error;
      }
      if (holdsData) yield* remember({ facts: { origin: 'created' } });
      const after = yield* resource.handlers.decide(context);
      if (after.missing) {
        yield* remember({ facts: { createSentAt: now } });
        throw new Problem(pending);
      }
      const incomplete = waiting('Creating', `The ${resource.describe(key)} is being set up`);
      return {
        status: after.status,
        verdict: unmatched(context, after).length > 0 ? incomplete : after.verdict,
      };
    },
  });
  return { status, actions: actions.map(confirming) };
}

function didNothing(error: unknown): boolean {
  if (error instanceof ApiRefusal) return error.status < 500 && error.status !== 408;
  return error instanceof Unreachable && !error.mayHaveActed;
}
