import { digest } from '../../../../data/digest.ts';
import { isObject, type Json, type JsonObject } from '../../../../data/json.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { annotateCommand, nameOf } from '../../../../sdk/kube/objects.ts';
import { emitEvent, ifReadable, remember, type Reads, type Script } from '../../../../sdk/requests.ts';
import { invalidSpec, Problem, stall, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { ApiRefusal, unreadable, type Api } from '../../api.ts';
import { requireConsent } from '../consent.ts';
import { requireSite } from '../on-premises/machines.ts';
import { takeTurn } from '../turns.ts';
import type { ClusterObject, Context } from './context.ts';
import { wantsSameName } from './duplicates.ts';
import { compareCluster, createBody } from './fields.ts';
import { requireLinkConsent, type Linked } from './links.ts';
import { hasOpenCreate, isManagedElsewhere, wantedName } from './locate.ts';
import { clustersPath, offeredVersions, operate, WHILE_BUSY, type RemoteCluster } from './remote.ts';
import { creationFaults } from './rules.ts';
import { restoreOf } from './spec.ts';
import type { ClusterStatus } from './status.ts';

/** @param namesakes have the wanted name, and are someone else's. */
export function* decideCreation(
  context: Context,
  api: Api,
  namesakes: RemoteCluster[],
  linked: Linked,
): Reads<Decision<ClusterStatus>> {
  const { app, options, object } = context;
  const { version = '' } = object.spec;
  const restoreFrom = restoreOf(object.spec);
  for (const { id, name } of namesakes) {
    const message = `Nothing was created, since another namespace has a cluster named "${name}". Choose another name`;
    if (yield* isManagedElsewhere(context, id)) throw stall('AdoptionRequired', message);
  }
  if (restoreFrom) yield* requireConsent(options, [app], object, restoreFrom.clusterId);
  yield* requireLinkConsent(context);
  // Before the bill starts: a cluster whose machines cannot be built would never run.
  yield* requireSite(context);
  if (namesakes.length > 0) throw nameTaken(context, namesakes);

  const faults = creationFaults(app, object);
  const versions = restoreFrom ? [] : ((yield* ifReadable(offeredVersions(api, app))) ?? []);
  if (version && versions.length > 0 && !versions.includes(version))
    faults.push(`spec.version ${version} is not offered; the choices are ${versions.join(', ')}`);
  if (faults.length > 0) throw invalidSpec(faults.join('; '));
  if (linked.obstacle?.state === 'stalled') throw new Problem(linked.obstacle);

  const prepared = context.extension.prepare && (yield* context.extension.prepare(context, api));
  const { spec, obstacle } = { ...linked, ...prepared };
  const complete = { ...object, spec };
  const action = create({ ...context, object: complete }, api);
  return {
    verdict: obstacle ?? waiting('Creating', 'The cluster is being created', WHILE_BUSY),
    missing: `cluster "${wantedName(object)}"`,
    identity: { key: `${api.account} ${wantedName(object)}`, isExclusive: true },
    // A restore sends none of them.
    fields: restoreFrom || obstacle ? [] : compareCluster(app, complete),
    awaits: linked.awaits,
    actions: [...(prepared?.actions ?? []), obstacle ? heldUp(action, obstacle) : action],
    provides: nameOf(object),
  };
}

/** It is listed all the same, so that `plan` shows all that will be billed. */
function heldUp({ summary }: Action<ClusterStatus>, obstacle: Verdict): Action<ClusterStatus> {
  function* run(): Script<void> {
    throw new Problem(obstacle);
  }
  return { summary, fixes: [], run };
}

function nameTaken({ app, object }: Context, namesakes: RemoteCluster[]): Problem {
  const ids = namesakes.map(({ id }) => id).join(', ');
  const adopt = annotateCommand(
    app.resource,
    object,
    `hawser.dev/adopt=${namesakes.length === 1 ? ids : '<id>'}`,
  );
  const message = `Nothing was created, since a cluster named "${wantedName(object)}" exists (${ids}). Choose another name, or to manage that one run: ${adopt}`;
  return stall('AdoptionRequired', message);
}

function create(context: Context, api: Api): Action<ClusterStatus> {
  const { app, object } = context;
  const restoreFrom = restoreOf(object.spec);
  const name = wantedName(object);
  const summary = restoreFrom
    ? `restore cluster ${restoreFrom.clusterId} as "${name}"`
    : `create ${object.kind} cluster "${name}"`;
  const { restorePaths = [], notRestored = [] } = app.backups ?? {};
  const restoreBody: JsonObject = { ...restoreFrom, restoredClusterName: name };
  const unsent = notRestored.filter((key) => restoreBody[key]);
  for (const key of notRestored) delete restoreBody[key];
  return {
    summary,
    fixes: [],
    // By generation, since the body may hold a password and a digest of it could be guessed against.
    once: { key: 'create', subject: digest([object.metadata.generation, api.account]), ifUnsure: 'search' },
    *run() {
      yield* takeTurn(context, app.resource, (other: ClusterObject) => wantsSameName(context, api, other));
      const restoring = restoreFrom ? { name, uid: object.metadata.uid } : null;
      yield* remember({
        facts: { account: api.account, restoring, createInDoubt: hasOpenCreate(context) || undefined },
      });
      const reply = restoreFrom
        ? yield* operate(api, summary, restorePaths, restoreBody)
        : yield* post(context, api, summary);
      const id = isObject(reply) ? reply[restoreFrom ? 'restoredClusterId' : 'id'] : undefined;
      if (typeof id !== 'string' || id === '') throw unreadable(summary);
      yield* remember({ id });
      yield* emitEvent({ type: 'Normal', reason: 'Created', message: `Cluster ${id} was requested` });
      for (const key of unsent) {
        const message = `spec.restoreFrom.${key} was not sent, since a ${object.kind} restore has no such setting`;
        yield* emitEvent({ type: 'Warning', reason: 'FieldIgnored', message });
      }
      return { status: { id } };
    },
  };
}

function* post({ app, object }: Context, api: Api, summary: string): Script<Json | undefined> {
  const body = createBody(app, object, object.metadata.uid);
  const isBadInput = (error: unknown): boolean =>
    error instanceof ApiRefusal && error.verdict.reason === 'Refused';
  try {
    return yield* api.send(summary, 'POST', clustersPath(app), body);
  } catch (refusal) {
    const older = isBadInput(refusal) && app.olderBody?.(body);
    if (!older) throw refusal;
    try {
      return yield* api.send(summary, 'POST', clustersPath(app), older);
    } catch (error) {
      throw isBadInput(error) ? refusal : error;
    }
  }
}
