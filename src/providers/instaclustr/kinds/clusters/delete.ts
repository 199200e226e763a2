import { isNamespaceEnding } from '../../../../sdk/guards.ts';
import { VISIBILITY_DELAY, type Action, type Decision, type Loss } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { annotateCommand } from '../../../../sdk/kube/objects.ts';
import { emitEvent, ifReadable, remember, type Reads, type Script } from '../../../../sdk/requests.ts';
import { ready, waiting } from '../../../../sdk/verdict.ts';
import { connect, type Api } from '../../api.ts';
import { namedId } from '../../ownership.ts';
import { planMirrors, removeBackups } from '../backups/mirror.ts';
import { holdForCadence } from '../extensions/cadence-package.ts';
import { releaseMachines, removeMachines } from '../on-premises/machines.ts';
import { planChildren, removeOldService } from './children.ts';
import type { Context } from './context.ts';
import { hasOpenCreate, isManagedElsewhere, knownId, locateById, search, wantedName } from './locate.ts';
import { clusterPath, nodesOf, WHILE_BUSY, type RemoteCluster } from './remote.ts';
import { anchorChildren, disownChildren } from './retained-children.ts';
import { goneStatus, readActivity, statusOf, type ClusterStatus } from './status.ts';

/** The replaced operator's: `triggered` once a person was asked, and emptied by a user to ask again. */
const DELETION_ANNOTATION = 'instaclustr.com/clusterDeletion';
/** A cluster that does not show a deletion by then is asked again. */
const DELETION_SHOWS_WITHIN = 5 * 60_000;
const DELETING = waiting('Deleting', 'Waiting until Instaclustr has deleted the cluster', WHILE_BUSY);

type Deletion = Decision<ClusterStatus>;

export function* finalizeCluster(context: Context): Reads<Deletion> {
  // A copy that asked to adopt, and was never allowed to.
  if (context.memory.inherited) return yield* retainCluster(context);
  const id = knownId(context);
  if (id === undefined && !hasOpenCreate(context)) return yield* leaveUnborn(context);
  if (id !== undefined && (yield* isManagedElsewhere(context, id))) return yield* retainCluster(context);
  // A namespace's contents go in no order, so whether the account could still be reached would be chance.
  if (context.object.spec.credentialsSecretRef && (yield* isNamespaceEnding(context))) {
    const leaves = `The cluster "${wantedName(context.object)}" is left as it is, since the namespace takes the account's Secret with it`;
    return { ...(yield* retainCluster(context)), leaves };
  }

  const api = yield* connect(context.options, context.object);
  const lookup = id === undefined ? yield* search(context, api) : yield* locateById(context, api, id);
  if (lookup.is === 'deleted') return yield* cleanUp(context, lookup.id);
  if (lookup.is === 'absent') {
    const isSettled = context.now >= (context.memory.claims.create?.at ?? 0) + VISIBILITY_DELAY;
    const message =
      'A create was sent and its outcome is not known; searching for up to 15 minutes, to delete what it made';
    return isSettled ? yield* leaveUnborn(context) : { verdict: waiting('AwaitingOutcome', message) };
  }

  const { remote } = lookup;
  const activity = yield* readActivity(api, remote, context.objectOptions.interval);
  const status = statusOf(context, remote, activity);
  if (id === undefined)
    return { verdict: DELETING, status, remember: { id: remote.id, claims: { create: 'done' } } };
  // The cluster decides, not the spec: the protection may have been switched on in the console.
  const hold = yield* holdForCadence(context);
  const decision =
    hold ?? (remote.twoFactorDelete?.length ? askForDeletion : deleteNow)(context, api, remote);
  const { children, actions = [] } = yield* upkeep(context, api, remote);
  const deletion = { ...decision, status, children, actions: [...actions, ...(decision.actions ?? [])] };
  if (!context.dryRun || hold) return deletion;
  // A plan also tells what follows once the cluster is gone.
  const later = yield* removeMore(context, true);
  return {
    ...deletion,
    actions: [...deletion.actions, ...later],
    destroys: yield* contentsOf(context, api, remote),
  };
}

function* contentsOf({ app }: Context, api: Api, remote: RemoteCluster): Reads<Loss[]> {
  const contents = app.contents ? yield* app.contents(api, remote.id) : [];
  return [{ what: 'nodes', count: nodesOf(remote).length }, ...contents];
}

/** A deletion may wait for days, or be refused, and the cluster has clients all the while. */
function* upkeep(context: Context, api: Api, remote: RemoteCluster): Reads<Partial<Deletion>> {
  // Nothing can be created there, and what there was is being deleted.
  if (yield* isNamespaceEnding(context)) return {};
  const { manifests, actions } = yield* planChildren(context, api, remote);
  const mirrors = (yield* ifReadable(planMirrors(context, api, remote))) ?? [];
  return {
    children: manifests,
    actions: [...actions, ...mirrors].map((action) => ({ ...action, independent: true })),
  };
}

export function* retainCluster(context: Context): Reads<Deletion> {
  const machines = yield* releaseMachines(context, namedId(context.object));
  const more = context.extension.retain ? yield* context.extension.retain(context) : [];
  return { verdict: ready(), actions: [...more, ...disownChildren(context), ...machines] };
}

function* leaveUnborn(context: Context): Reads<Deletion> {
  return { verdict: ready(), actions: yield* removeMore(context, false) };
}

function* removeMore(context: Context, hadCluster: boolean): Reads<Action<never>[]> {
  return context.extension.remove ? yield* context.extension.remove(context, hadCluster) : [];
}

/** Whether a deletion was sent that has shown, or still may. One that awaits a confirmation does not count. */
export function isDeletionSent(context: Context): boolean {
  const { deleteSentAt } = context.memory.facts;
  const hasShown = ['DELETING', 'DELETED'].includes(context.object.status?.state ?? '');
  return deleteSentAt !== undefined && (hasShown || context.now < deleteSentAt + DELETION_SHOWS_WITHIN);
}

function deleteNow(context: Context, api: Api, remote: RemoteCluster): Deletion {
  if (remote.status === 'DELETING' || isDeletionSent(context)) return { verdict: DELETING };
  const summary = `delete cluster "${remote.name}"`;
  function* run(): Script<void> {
    yield* api.delete(summary, clusterPath(context.app, remote.id));
    yield* remember({ facts: { deleteSentAt: context.now } });
  }
  return { verdict: DELETING, actions: [{ summary, event: 'DeletionStarted', run }] };
}

/** Each request contacts a person, and nothing in the API shows that one is pending. */
function askForDeletion(context: Context, api: Api, remote: RemoteCluster): Deletion {
  const { object, memory, app } = context;
  const mark = object.metadata.annotations?.[DELETION_ANNOTATION];
  const claim = memory.claims.delete;
  const askAgain = `To ask again, run: ${annotateCommand(app.resource, object, `${DELETION_ANNOTATION}=""`)}`;
  const verdict = waiting(
    'AwaitingConfirmation',
    `The deletion must be confirmed by e-mail or telephone. ${askAgain}`,
    WHILE_BUSY,
  );
  const setMark = (value: string | null): Action<ClusterStatus> =>
    patchAction(`${value ? 'set' : 'remove'} the annotation ${DELETION_ANNOTATION}`, app.resource, object, {
      metadata: { annotations: { [DELETION_ANNOTATION]: value } },
    });

  // One write a call, in this order, so that a kill between any two neither asks twice nor forgets to.
  if (mark === '')
    return claim
      ? { verdict, remember: { claims: { delete: 'forget' } } }
      : { verdict, actions: [setMark(null)] };
  if (claim?.state === 'done')
    return { verdict, actions: mark === 'triggered' ? [] : [setMark('triggered')] };
  if (mark === 'triggered' && !claim) return { verdict };
  // Someone asked in the console. If that is refused, the cluster runs again, and is asked for then.
  if (remote.status === 'DELETING' && !claim) return { verdict: DELETING };

  const summary = `ask for the deletion of cluster "${remote.name}" to be confirmed`;
  const run = (): Script<void> => api.delete(summary, clusterPath(app, remote.id));
  return {
    verdict,
    actions: [{ summary, event: 'DeletionStarted', once: { key: 'delete', ifUnsure: { askAgain } }, run }],
  };
}

function* cleanUp(context: Context, id: string): Reads<Deletion> {
  const farewell: Action<ClusterStatus> = {
    summary: `let go of cluster ${id}`,
    run: () => emitEvent({ type: 'Normal', reason: 'Deleted', message: `Cluster ${id} is gone` }),
  };
  return {
    verdict: ready('Deleted'),
    status: goneStatus(id),
    actions: [
      ...(yield* removeMachines(context, id)),
      ...(yield* removeBackups(context, id)),
      ...(yield* anchorChildren(context)),
      ...(yield* removeOldService(context)),
      ...(yield* removeMore(context, true)),
      farewell,
    ],
  };
}
