import { digest } from '../../../../data/digest.ts';
import { isObject } from '../../../../data/json.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { annotateCommand, nameOf } from '../../../../sdk/kube/objects.ts';
import { emitEvent, remember } from '../../../../sdk/requests.ts';
import { Problem, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { unreadable, type Api } from '../../api.ts';
import type { Context } from './context.ts';
import { compareCluster, createBody } from './fields.ts';
import { hasOpenCreate, wantedName } from './locate.ts';
import { clustersPath, WHILE_BUSY, type RemoteCluster } from './remote.ts';
import { creationFaults } from './rules.ts';
import type { ClusterStatus } from './status.ts';

interface Unborn {
  namesakes: RemoteCluster[];
  /** Empty when unknown. */
  versions: string[];
}

const RESTORE_PATH = '/operations/applications/opensearch/restore/v2';

export function decideCreation(context: Context, api: Api, seen: Unborn): Decision<ClusterStatus> {
  const { app, object } = context;
  const objection = objectionTo(context, seen);
  if (objection) throw new Problem(objection);
  return {
    verdict: waiting('Creating', 'The cluster is being created', WHILE_BUSY),
    missing: `cluster "${wantedName(object)}"`,
    identity: { key: `${api.account} ${wantedName(object)}`, isExclusive: true },
    // A restore sends none of them.
    fields: object.spec.restoreFrom ? [] : compareCluster(app, object),
    actions: [create(context, api)],
    provides: nameOf(object),
  };
}

function objectionTo({ app, object }: Context, { namesakes, versions }: Unborn): Verdict | undefined {
  const [namesake] = namesakes;
  if (namesake) {
    const adopt = annotateCommand(
      app.resource,
      object,
      `hawser.dev/adopt=${namesakes.length === 1 ? namesake.id : '<id>'}`,
    );
    const ids = namesakes.map(({ id }) => id).join(', ');
    return stalled(
      'AdoptionRequired',
      `Nothing was created, since a cluster named "${namesake.name}" exists (${ids}). Choose another name, or to manage that one run: ${adopt}`,
    );
  }
  const faults = creationFaults(app, object);
  const { version = '', restoreFrom } = object.spec;
  if (!restoreFrom && version && versions.length > 0 && !versions.includes(version)) {
    faults.push(`spec.version ${version} is not offered; the choices are ${versions.join(', ')}`);
  }
  return faults.length > 0 ? stalled('InvalidSpec', faults.join('; ')) : undefined;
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
