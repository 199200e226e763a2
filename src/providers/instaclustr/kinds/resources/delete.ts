import { GONE } from '../../../../resource/define.ts';
import { deletingFor, isNamespaceEnding } from '../../../../sdk/guards.ts';
import type { Decision } from '../../../../sdk/kind.ts';
import { nameOf } from '../../../../sdk/kube/objects.ts';
import { mayBeRetained } from '../../../../sdk/object-options.ts';
import { emitEvent, orProblem, pause, remember, type Reads, type Script } from '../../../../sdk/requests.ts';
import { Problem, ready, waiting } from '../../../../sdk/verdict.ts';
import { requireAccount } from '../../api.ts';
import type { ClusterChoice } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import type { ClusterObject } from '../clusters/context.ts';
import { mayRefer } from '../consent.ts';
import { NoParentCluster, objectsOwning, recordedParentCluster } from './parent-cluster.ts';
import {
  addressOf,
  cannotFit,
  inCluster,
  originOf,
  parentOf,
  type Address,
  type ClusterResource,
  type ResourceSnapshot,
} from './scope.ts';

/** One that is still there by then is asked for again. */
const DELETION_SHOWS_WITHIN = 30_000;
/** A prune deletes its objects one by one, and may come to what is in a cluster before it comes to the cluster. */
const PRUNE_TIME = 5000;
/** For a prune of many objects to come to a cluster that would outlive it, and so should keep its topics. */
const LONG_PRUNE_TIME = 60_000;

export function* finalizeResource<Spec extends ClusterChoice>(
  resource: ClusterResource<Spec>,
  options: Options,
  snapshot: ResourceSnapshot<Spec>,
): Reads<Decision<object>> {
  const address = addressOf(resource, snapshot.object, snapshot.memory);
  if (!address) return { verdict: ready() };
  const early = Math.min(PRUNE_TIME - deletingFor(snapshot), PRUNE_TIME);
  if (resource.holdsData && snapshot.memory.facts.hasClusterObject && early > 0) yield* pause(early);
  const owners = yield* objectsOwning(resource.apps, snapshot.object, address.clusterId);
  if (owners.some(({ status }) => status?.state === 'DELETED')) return { verdict: ready() };

  const leave = (because: string): Decision<object> => ({
    verdict: ready(),
    leaves: `The ${resource.describe(address.key)} is left in its cluster, since ${because}`,
  });
  // The cluster's deletion may be refused, or it may be retained. It must then still have what is in it.
  const departure = yield* departureOf(options, snapshot, owners);
  if (departure) return leave(departure);

  // The others grant access, which must not be slow to revoke.
  const grace = graceFor(snapshot, owners, resource.holdsData ? LONG_PRUNE_TIME : PRUNE_TIME);
  const outcome = grace ?? (yield* orProblem(remove(resource, options, snapshot, address)));
  if (outcome instanceof NoParentCluster) return leave(outcome.message);
  const lacksSecret = outcome instanceof Problem && outcome.verdict.reason === 'SecretNotFound';
  if (lacksSecret && (yield* isNamespaceEnding(snapshot)))
    return leave("its namespace has taken the account's Secret");
  const decision = outcome instanceof Problem ? { verdict: outcome.verdict } : outcome;
  const isFound = resource.holdsData && (originOf(snapshot, address, false) ?? 'found') === 'found';
  return { ...decision, merelyFound: isFound && decision.verdict.state !== 'ready' };
}

function graceFor(
  snapshot: ResourceSnapshot<unknown>,
  owners: ClusterObject[],
  time: number,
): Decision<object> | undefined {
  const { objectOptions, dryRun } = snapshot;
  const left = time - deletingFor(snapshot);
  const wouldOutlive = (cluster: ClusterObject): boolean =>
    cluster.status?.twoFactorDeleteEnabled === true || mayBeRetained(cluster, objectOptions);
  if (dryRun || objectOptions.deletionPolicy !== 'guarded' || !(left > 0) || !owners.some(wouldOutlive))
    return undefined;
  const message = `Waiting for ${time / 1000} s in case the cluster's object is deleted too, since it is protected or retained`;
  return { verdict: waiting('Deleting', message, left) };
}

/** Why no object will be left to manage the cluster, if one did. */
function* departureOf(
  options: Options,
  snapshot: ResourceSnapshot<unknown>,
  owners: ClusterObject[],
): Reads<string | undefined> {
  // A retained cluster's object goes at once, and so may be gone before the objects that were deleted with it.
  let why = snapshot.memory.facts.hasClusterObject ? "the cluster's object is gone" : undefined;
  for (const object of owners) {
    const label = mayRefer(options, snapshot.object.metadata.namespace, object)
      ? nameOf(object)
      : "the cluster's object";
    if (object.metadata.deletionTimestamp) why = `${label} is being deleted`;
    else if (yield* isNamespaceEnding({ ...snapshot, object }))
      why = `the namespace of ${label} is being deleted`;
    else return undefined;
  }
  return why;
}

/** Ready only once a read shows that the thing is gone. */
function* remove<Spec extends ClusterChoice>(
  resource: ClusterResource<Spec>,
  options: Options,
  snapshot: ResourceSnapshot<Spec>,
  { clusterId, key }: Address,
): Reads<Decision<object>> {
  const { object, objectOptions, now } = snapshot;
  const { account, creating, deleteSentAt } = snapshot.memory.facts;
  const named = yield* parentOf(resource, options, object, clusterId);
  const parent = yield* recordedParentCluster(options, resource.apps, object, named, clusterId);
  const thing = resource.describe(key);
  if (!parent)
    return {
      verdict: ready(),
      leaves: `The ${thing} is left as it is, since this namespace may not use its cluster`,
    };
  const context = { ...inCluster(snapshot, parent, key), isStrangers: true };
  const deletion = yield* resource.handlers.finalize(context);
  if (deletion === GONE) {
    requireAccount(parent.api, account, thing);
    const run = (): Script<void> =>
      emitEvent({ type: 'Normal', reason: 'Deleted', message: `The ${thing} is gone` });
    return { verdict: ready(), actions: deleteSentAt ? [{ summary: `let go of ${thing}`, run }] : [] };
  }
  if (deletion.verdict.isHeld) return deletion;
  // The create may have failed, and someone else made it since the last check.
  if (creating && cannotFit(snapshot, yield* resource.handlers.decide(context)))
    return { verdict: ready(), leaves: `The ${thing} is left as it is, since someone else made it` };

  const verdict = waiting('Deleting', `Waiting until Instaclustr has deleted the ${thing}`);
  if (deleteSentAt && now < deleteSentAt + Math.min(DELETION_SHOWS_WITHIN, objectOptions.interval))
    return { verdict };
  const action = {
    summary: `delete ${thing}`,
    event: deleteSentAt ? undefined : 'DeletionStarted',
    *run() {
      for (const one of deletion.actions ?? []) yield* one.run([]);
      yield* remember({ facts: { deleteSentAt: now } });
    },
  };
  return { verdict, actions: [action], destroys: deletion.destroys };
}
