import Type from 'typebox';
import type { JsonObject } from '../../data/json.ts';
import type { Io } from './behaviour.ts';
import { Refusal, type Answer, type Call, type Routes } from './call.ts';
import { SimulatedCluster, type Backup } from './cluster.ts';
import { clusterName } from './definition.ts';

const BACKUPS_LISTED_FOR = 7 * 24 * 3_600_000;

const Restore = Type.Object({
  clusterId: Type.String(),
  restoredClusterName: Type.Optional(clusterName),
  pointInTime: Type.Optional(Type.Union([Type.String(), Type.Integer()])),
});

export const backupRoutes: Routes = {
  'POST /operations/applications/(opensearch|cassandra|redis)/restore/v2': restore,
  'POST /operations/applications/postgresql/restore/v3': (call) => restore(call, postgresql(call, 'v3')),
  'POST /operations/applications/postgres/restore/v2': (call) => restore(call, postgresql(call, 'v2')),

  'POST /operations/applications/(opensearch|cassandra|redis)/clusters/v2/*/trigger-backup/v2': trigger,
  'POST /operations/applications/postgresql/clusters/*/trigger-backup/v3': (call, id) =>
    trigger(call, postgresql(call, 'v3'), id),
  'POST /operations/applications/postgres/clusters/v2/*/trigger-backup/v2': (call, id) =>
    trigger(call, postgresql(call, 'v2'), id),

  'GET /data-sources/applications/(opensearch|cassandra|redis|postgresql)/clusters/v2/*/list-backups/v2'(
    call,
    app,
    id,
  ) {
    const cluster = call.cluster(id, app);
    const now = call.io.now();
    const type = app === 'postgresql' ? call.io.behaviour.postgresqlBackupEvent : 'snapshot-upload';
    const nodesOf = (centre: number): object[] =>
      [...cluster.nodes.entries()]
        .filter(([, node]) => node.centre === centre)
        .map(([place, node]) => ({
          id: node.id,
          ...cluster.addressesOf(node),
          events: cluster.backups
            .map((backup) => ({ type, ...describeUpload(backup, place, call.io) }))
            .filter(({ start }) => start <= now && now - start < BACKUPS_LISTED_FOR),
        }));
    const clusterDataCentres = cluster.definition.dataCentres.map(({ name }, centre) => ({
      id: cluster.dataCentreIds[centre],
      name,
      nodes: nodesOf(centre),
    }));
    return [200, { id, name: cluster.definition.name, clusterDataCentres }];
  },
};

function postgresql(call: Call, paths: Io['behaviour']['postgresqlPaths']): string {
  if (call.io.behaviour.postgresqlPaths !== paths) throw new Refusal(404, 'No such endpoint');
  return 'postgresql';
}

function restore(call: Call, app: string): Answer {
  const request = call.body(Restore);
  const source = call.cluster(request.clusterId, app);
  const definition = structuredClone(source.definition);
  const { restoreInheritsTags, restoreKeepsCentreNames } = call.io.behaviour;
  definition.name =
    request.restoredClusterName ?? `${definition.name}-restored-${call.io.now()}`.slice(0, 48);
  for (const centre of definition.dataCentres) {
    if (!restoreInheritsTags) centre.tags = [];
    if (!restoreKeepsCentreNames && definition.dataCentres.length > 1) centre.name += '-restored';
  }
  const copy = new SimulatedCluster(definition, call.io);
  for (const [name, value] of source.configuration) copy.configuration.set(name, value);
  call.account.clusters.push(copy);
  return [202, { ...request, restoredClusterId: copy.id }];
}

function trigger(call: Call, app: string, id: string): Answer {
  call.runningCluster(id, app).backups.push({ start: call.io.now() });
  return [202];
}

function describeUpload(backup: Backup, place: number, io: Io): JsonObject & { start: number } {
  const {
    delay = place * io.behaviour.uploadStagger,
    takes = io.operationTime,
    fails = backup.fails,
  } = backup.uploads?.[place] ?? {};
  const start = backup.start + delay;
  const outcome =
    io.now() < start + takes
      ? { state: 'ACTIVE', progress: (io.now() - start) / takes, end: null }
      : { state: fails ? 'FAILED' : 'COMPLETED', progress: fails ? 0 : 1, end: start + takes };
  return { start, ...outcome };
}
