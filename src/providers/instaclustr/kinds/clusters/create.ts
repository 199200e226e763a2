import { digest } from '../../../../data/digest.ts';
import { isObject } from '../../../../data/json.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { annotateCommand, nameOf } from '../../../../sdk/kube/objects.ts';
import { emitEvent, remember, type Reads } from '../../../../sdk/requests.ts';
import { invalidSpec, Problem, waiting } from '../../../../sdk/verdict.ts';
import { stall, unreadable, type Api } from '../../api.ts';
import { requireSite } from '../on-premises/machines.ts';
import { requireConsent } from '../resources/parent-cluster.ts';
import type { Context } from './context.ts';
import { compareCluster, createBody } from './fields.ts';
import { hasOpenCreate, isManagedElsewhere, wantedName } from './locate.ts';
import { clustersPath, offeredVersions, WHILE_BUSY, type RemoteCluster } from './remote.ts';
import { creationFaults } from './rules.ts';
import { ifReadable, type ClusterStatus } from './status.ts';

const RESTORE_PATH = '/operations/applications/opensearch/restore/v2';

/** @param namesakes have the wanted name, and are someone else's. */
export function* decideCreation(
  context: Context,
  api: Api,
  namesakes: RemoteCluster[],
): Reads<Decision<ClusterStatus>> {
  const { app, options, object } = context;
  const { version = '', restoreFrom } = object.spec;
  for (const { id, name } of namesakes) {
    const message = `Nothing was created, since another namespace has a cluster named "${name}". Choose another name`;
    if (yield* isManagedElsewhere(context, id)) throw stall('AdoptionRequired', message);
  }
  if (restoreFrom) yield* requireConsent(options, [app], object, restoreFrom.clusterId);
  // Before the bill starts: a cluster whose machines cannot be built would never run.
  yield* requireSite(context);
  if (namesakes.length > 0) throw nameTaken(context, namesakes);

  const faults = creationFaults(app, object);
  const versions = restoreFrom ? [] : ((yield* ifReadable(offeredVersions(api, app))) ?? []);
  if (version && versions.length > 0 && !versions.includes(version))
    faults.push(`spec.version ${version} is not offered; the choices are ${versions.join(', ')}`);
  if (faults.length > 0) throw invalidSpec(faults.join('; '));
  return {
    verdict: waiting('Creating', 'The cluster is being created', WHILE_BUSY),
    missing: `cluster "${wantedName(object)}"`,
    identity: { key: `${api.account} ${wantedName(object)}`, isExclusive: true },
    // A restore sends none of them.
    fields: restoreFrom ? [] : compareCluster(app, object),
    actions: [create(context, api)],
    provides: nameOf(object),
  };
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
  const { restoreFrom } = object.spec;
  const name = wantedName(object);
  const summary = restoreFrom
    ? `restore cluster ${restoreFrom.clusterId} as "${name}"`
    : `create ${object.kind} cluster "${name}"`;
  const body = restoreFrom ? { ...restoreFrom, restoredClusterName: name } : createBody(app, object);
  return {
    summary,
    fixes: [],
    // By generation, since the body may hold a password and a digest of it could be guessed against.
    once: { key: 'create', subject: digest([object.metadata.generation, api.account]), ifUnsure: 'search' },
    *run() {
      const restoring = restoreFrom ? { name, uid: object.metadata.uid } : null;
      yield* remember({
        facts: { account: api.account, restoring, createInDoubt: hasOpenCreate(context) || undefined },
      });
      const reply = yield* api.send(summary, 'POST', restoreFrom ? RESTORE_PATH : clustersPath(app), body);
      const id = isObject(reply) ? reply[restoreFrom ? 'restoredClusterId' : 'id'] : undefined;
      if (typeof id !== 'string' || id === '') throw unreadable(summary);
      yield* remember({ id });
      yield* emitEvent({ type: 'Normal', reason: 'Created', message: `Cluster ${id} was requested` });
      return { status: { id } };
    },
  };
}
