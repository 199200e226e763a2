import type { Action } from '../../../../sdk/kind.ts';
import { create, list, remove } from '../../../../sdk/kube/client.ts';
import { findCondition } from '../../../../sdk/kube/conditions.ts';
import { nameOf, type KubeObject, type Manifest } from '../../../../sdk/kube/objects.ts';
import { remember, type Reads } from '../../../../sdk/requests.ts';
import type { Report } from '../../../../sdk/status.ts';
import type { Api } from '../../api.ts';
import { BACKUPS, CLUSTER_ID_LABEL } from '../../resources.ts';
import type { Context } from '../clusters/context.ts';
import type { RemoteCluster } from '../clusters/remote.ts';
import { mirrorName, readUploads, START_ANNOTATION, startOf, startsIn, uploadsOf } from './events.ts';

type BackupObject = KubeObject<unknown, Report & { start?: number; clusterId?: string }>;

const LISTING_INTERVALS = 3;
/** A week's backups, at an adoption, are more than one call has time for. */
const MIRRORS_A_CALL = 25;

/** Gives each new backup an object. Only new ones, so that an object that a user deletes stays deleted. */
export function* planMirrors(context: Context, api: Api, remote: RemoteCluster): Reads<Action<never>[]> {
  if (!context.app.backups || !['RUNNING', 'DELETING'].includes(remote.status)) return [];
  const { mirroredUntil = 0 } = context.memory.facts;
  const uploads = yield* readUploads(
    api,
    context.app,
    remote.id,
    LISTING_INTERVALS * context.objectOptions.interval,
  );
  const starts = startsIn(uploads).filter((start) => start > mirroredUntil);
  if (starts.length === 0) return [];

  const objects = yield* listBackups(context, remote.id);
  // A request that is still looking for its backup gets the first pick.
  if (objects.some((each) => startOf(each) === undefined && !findCondition(each.status, 'Stalled')))
    return [];
  const taken = new Set(
    objects.flatMap((each) => uploadsOf(each, remote.id, uploads)).map(({ start }) => start),
  );
  const unmirrored = starts.filter((start) => !taken.has(start));
  const batch = unmirrored.slice(0, MIRRORS_A_CALL);
  return [
    {
      summary: `record the new backups of cluster "${remote.name}" as ClusterBackup objects`,
      *run() {
        for (const start of batch) yield* create(BACKUPS, mirrorOf(context, remote.id, start));
        yield* remember({
          facts: { mirroredUntil: (batch.length < unmirrored.length ? batch : starts).at(-1) },
        });
      },
    },
  ];
}

/** For a cluster that is gone. Only the objects go: no call deletes a backup. */
export function* removeBackups(context: Context, clusterId: string): Reads<Action<never>[]> {
  if (!context.app.backups) return [];
  return (yield* listBackups(context, clusterId))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((backup) => ({ summary: `delete ${nameOf(backup)}`, run: () => remove(BACKUPS, backup) }));
}

function listBackups({ object }: Context, clusterId: string): Reads<BackupObject[]> {
  return list(BACKUPS, {
    namespace: object.metadata.namespace,
    labelSelector: `${CLUSTER_ID_LABEL}=${clusterId}`,
  });
}

function mirrorOf({ app, object }: Context, clusterId: string, start: number): Manifest {
  const { name, namespace } = object.metadata;
  return {
    apiVersion: BACKUPS.apiVersion,
    kind: BACKUPS.kind,
    metadata: {
      name: mirrorName(app, clusterId, start),
      namespace,
      labels: { [CLUSTER_ID_LABEL]: clusterId },
      annotations: { [START_ANNOTATION]: String(start) },
    },
    spec: { clusterRef: { name, namespace, clusterKind: object.kind } },
  };
}
