import Type from 'typebox';
import type { JsonObject } from '../../data/json.ts';
import type { Io } from './behaviour.ts';
import { found, Refusal, type Routes } from './call.ts';
import { SimulatedCluster, type Backup } from './cluster.ts';
import { clusterName } from './definition.ts';

const BACKUPS_LISTED_FOR = 7 * 24 * 3_600_000;

const username = Type.String({ minLength: 1, maxLength: 255 });
const Credentials = Type.Object({ username, password: Type.String({ minLength: 8 }) });
const Restore = Type.Object({
  clusterId: Type.String(),
  restoredClusterName: Type.Optional(clusterName),
  pointInTime: Type.Optional(Type.Union([Type.String(), Type.Integer()])),
});

export const openSearchRoutes: Routes = {
  'POST /operations/applications/opensearch/restore/v2'(call) {
    const request = call.body(Restore);
    const definition = structuredClone(call.cluster(request.clusterId, 'opensearch').definition);
    definition.name =
      request.restoredClusterName ?? `${definition.name}-restored-${call.io.now()}`.slice(0, 48);
    if (!call.io.behaviour.restoreInheritsTags) {
      for (const centre of definition.dataCentres) centre.tags = [];
    }
    const copy = new SimulatedCluster(definition, call.io);
    call.account.clusters.push(copy);
    return [202, { ...request, restoredClusterId: copy.id }];
  },

  'POST /operations/applications/opensearch/clusters/v2/*/trigger-backup/v2'(call, id) {
    call.runningCluster(id, 'opensearch').backups.push({ start: call.io.now() });
    return [202];
  },

  'GET /data-sources/applications/opensearch/clusters/v2/*/list-backups/v2'(call, id) {
    const cluster = call.cluster(id, 'opensearch');
    const now = call.io.now();
    const nodes = cluster.nodes.map((node, place) => ({
      id: node.id,
      ...cluster.addressesOf(node),
      events: cluster.backups
        .map((backup) => describeUpload(backup, place, call.io))
        .filter(({ start }) => start <= now && now - start < BACKUPS_LISTED_FOR),
    }));
    const { name, dataCentres } = cluster.definition;
    return [
      200,
      { id, name, clusterDataCentres: [{ id: cluster.dataCentreId, name: dataCentres[0]?.name, nodes }] },
    ];
  },

  'GET /provisioning/v1/*/opensearch/users': (call, id) => [
    200,
    ['icopensearch', ...call.runningCluster(id, 'opensearch').users.keys()],
  ],

  'POST /provisioning/v1/*/opensearch/users'(call, id) {
    const { users } = call.runningCluster(id, 'opensearch');
    const { username, password } = call.body(Credentials);
    if (users.has(username)) throw new Refusal(400, 'The user exists');
    users.set(username, { password });
    return [201, { message: 'User created' }];
  },

  'DELETE /provisioning/v1/*/opensearch/users'(call, id) {
    const { users } = call.runningCluster(id, 'opensearch');
    if (!users.delete(call.body(Type.Object({ username })).username))
      throw new Refusal(404, 'User not found');
    return [200, { message: 'User deleted' }];
  },

  'POST /provisioning/v1/*/opensearch/users/reset-password'(call, id) {
    const { users } = call.runningCluster(id, 'opensearch');
    if (!call.io.behaviour.resetsOpenSearchPasswords) throw new Refusal(400, 'Not supported for this bundle');
    const { username, password } = call.body(Credentials);
    found(users.get(username), 'User').password = password;
    return [200, { message: 'Password reset' }];
  },
};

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
  return { type: 'snapshot-upload', start, ...outcome };
}
