import Type from 'typebox';
import type { Static } from 'typebox';
import { defineKind, type Action, type AnyKind, type Decision, type Snapshot } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { orProblem, remember, type Reads } from '../../../../sdk/requests.ts';
import { objectOf, optionalInteger, optionalText } from '../../../../sdk/schema.ts';
import { Problem, ready, stall, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { notFound, path } from '../../api.ts';
import { BACKUPS, CLUSTER_ID_LABEL } from '../../resources.ts';
import { ClusterChoice } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { APPLICATIONS } from '../applications/all.ts';
import type { Application } from '../applications/application.ts';
import { OPENSEARCH } from '../applications/opensearch.ts';
import { operate, readCluster } from '../clusters/remote.ts';
import {
  findParentCluster,
  NAMES_A_CLUSTER,
  NoParentCluster,
  onceCreated,
  parentClusterAccess,
  relatedToParentCluster,
  requireRunning,
  type ParentCluster,
} from '../resources/parent-cluster.ts';
import {
  backupOf,
  readUploads,
  START_ANNOTATION,
  startOf,
  startsIn,
  type Backup,
  type Uploads,
} from './events.ts';

const BackupSpec = objectOf(
  'A backup of an OpenSearch, Cassandra, PostgreSQL or Redis cluster at Instaclustr. Creating one asks for a backup; deleting one deletes none.',
  ClusterChoice.properties,
);

const time = (what: string) => optionalInteger(`When it ${what}, in milliseconds since the epoch.`);
const BackupStatus = Type.Object({
  clusterId: optionalText('The id of its cluster.'),
  operationStatus: optionalText('`ACTIVE`, `COMPLETED` or `FAILED`.'),
  progress: optionalText('From `0.000000` to `1.000000`.'),
  start: time('started'),
  end: time('ended'),
});

type BackupStatus = Static<typeof BackupStatus>;
type BackupSnapshot = Snapshot<ClusterChoice, BackupStatus>;
type BackupDecision = Decision<BackupStatus>;

/** A backup that starts later than this after a request is taken for a scheduled one. */
const STARTS_WITHIN = 30 * 60_000;
const LISTED_FOR = 7 * 24 * 3_600_000;
const ASK_AGAIN = 'To ask again, create another ClusterBackup';
const REQUESTED = waiting('BackupRequested', 'Waiting for the backup to start');
const EXPIRED = stalled(
  'BackupExpired',
  `Instaclustr no longer lists this backup, so how it ended is not known. ${ASK_AGAIN}`,
);

const BACKED_UP = APPLICATIONS.filter(({ backups }) => backups);

/** The applications that its cluster may be of. A reference without a kind is to an OpenSearch. */
function candidates({ clusterRef }: ClusterChoice): Application[] {
  if (!clusterRef?.clusterKind) return clusterRef?.name ? [OPENSEARCH] : BACKED_UP;
  return BACKED_UP.filter(({ resource }) => resource.kind === clusterRef.clusterKind);
}

function* applicationOf(apps: Application[], { api, id }: ParentCluster): Reads<Application> {
  for (const app of apps)
    if (apps.length === 1 || (yield* readCluster(api, app, id, STARTS_WITHIN))) return app;
  throw notFound(`find cluster ${id} among those that have backups`);
}

export function backupKind(options: Options): AnyKind {
  return defineKind({
    resource: BACKUPS,
    spec: BackupSpec,
    rules: [NAMES_A_CLUSTER],
    crd: {
      status: BackupStatus,
      columns: [
        { name: 'Progress', type: 'string', jsonPath: '.status.progress' },
        { name: 'OperationStatus', type: 'string', jsonPath: '.status.operationStatus' },
      ],
    },
    driftPolicies: ['report'],
    access: parentClusterAccess(BACKED_UP),
    related: (object) => relatedToParentCluster(candidates(object.spec), object),
    decide: (snapshot) => assess(options, snapshot),
  });
}

function* assess(options: Options, snapshot: BackupSnapshot): Reads<BackupDecision> {
  const { object, objectOptions, now } = snapshot;
  const { operationStatus, clusterId } = object.status ?? {};
  if (operationStatus === 'COMPLETED' || operationStatus === 'FAILED')
    return { verdict: verdictOn(operationStatus) };
  const apps = candidates(object.spec);
  if (apps.length === 0) {
    const kinds = BACKED_UP.map(({ resource }) => resource.kind).join(', ');
    const kind = object.spec.clusterRef?.clusterKind;
    throw stall(
      'UnsupportedCluster',
      `Only ${kinds} have backups, and spec.clusterRef.clusterKind is ${kind}`,
    );
  }
  const start = startOf(object);
  if (start !== undefined && now > start + LISTED_FOR) return { verdict: EXPIRED, status: { start } };

  const parent = yield* orProblem(findParentCluster(options, apps, object, clusterId));
  if (parent instanceof Problem) {
    if (!(parent instanceof NoParentCluster) || !parent.awaited || start !== undefined || clusterId)
      throw parent;
    const { awaits, action } = onceCreated(parent.awaited, `back up the cluster of ${parent.awaited}`);
    return { verdict: parent.verdict, awaits, actions: [action] };
  }
  const app = yield* applicationOf(apps, parent);
  if (start === undefined) return yield* request(snapshot, app, parent);
  // Mirrors are made in batches, and one reply serves them all.
  const find = (uploads: Uploads): Backup | undefined => backupOf(object, parent.id, uploads, now);
  const backup =
    find(yield* readUploads(parent.api, app, parent.id, Math.min(objectOptions.interval, 5000))) ??
    find(yield* readUploads(parent.api, app, parent.id));
  if (!backup) return { verdict: EXPIRED, status: { start } };
  const { state, progress, end } = backup;
  return {
    verdict: verdictOn(state),
    status: { clusterId: parent.id, start, end, operationStatus: state, progress: progress.toFixed(6) },
  };
}

/** The API gives a requested backup no id, so it is the first that starts after those that were there. */
function* request(
  { object, memory, now, dryRun }: BackupSnapshot,
  app: Application,
  parent: ParentCluster,
): Reads<BackupDecision> {
  const mark = (summary: string, metadata: object): Action<BackupStatus> =>
    patchAction(summary, BACKUPS, object, { metadata });
  // The label tells the cluster to leave the coming backup to this object, instead of mirroring it.
  if (object.metadata.labels?.[CLUSTER_ID_LABEL] !== parent.id && !dryRun) {
    return {
      verdict: REQUESTED,
      actions: [mark("label it with its cluster's id", { labels: { [CLUSTER_ID_LABEL]: parent.id } })],
    };
  }

  const claim = memory.claims.backup?.state === 'refused' ? undefined : memory.claims.backup;
  // The replaced operator set `status.clusterId` as it asked. Hawser sets it only afterwards.
  const askedAt =
    claim?.at ?? (object.status?.clusterId ? Date.parse(object.metadata.creationTimestamp ?? '') : undefined);
  requireRunning(parent);
  const starts = startsIn(yield* readUploads(parent.api, app, parent.id));
  if (askedAt === undefined)
    return { verdict: REQUESTED, actions: [trigger(app, parent, starts.at(-1) ?? 0)] };

  const after = typeof memory.facts.after === 'number' ? memory.facts.after : askedAt;
  const deadline = askedAt + STARTS_WITHIN;
  const ours = starts.find((start) => start > after && Math.min(start, now) <= deadline);
  const status = { clusterId: parent.id };
  if (ours) {
    const annotations = { [START_ANNOTATION]: String(ours) };
    return { verdict: REQUESTED, status, actions: [mark('tie it to its backup', { annotations })] };
  }
  const unseen = stalled('BackupNotSeen', `No backup started within 30 minutes of the request. ${ASK_AGAIN}`);
  if (now > deadline) return { verdict: unseen, status };
  // The engine knows what to say of a request whose answer was lost, and does not send it again.
  return claim?.state === 'open'
    ? { verdict: REQUESTED, actions: [trigger(app, parent, after)] }
    : { verdict: REQUESTED, status };
}

function trigger({ backups }: Application, { api, id }: ParentCluster, after: number): Action<BackupStatus> {
  const summary = `back up cluster ${id}`;
  return {
    summary,
    event: 'Created',
    once: { key: 'backup', ifUnsure: { askAgain: ASK_AGAIN } },
    *run() {
      yield* remember({ facts: { after } });
      const paths = backups?.triggerPaths.map((each) => each.replace('{id}', path`${id}`));
      yield* operate(api, summary, paths ?? []);
    },
  };
}

function verdictOn(state: Backup['state']): Verdict {
  if (state === 'ACTIVE') return waiting('BackupRunning', 'The backup is running');
  return state === 'COMPLETED'
    ? ready('Completed')
    : stalled('BackupFailed', `The backup failed. ${ASK_AGAIN}`);
}
