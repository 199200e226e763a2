import { randomUUID } from 'node:crypto';
import Type from 'typebox';
import { found, type Call, type Routes } from './call.ts';
import type { Reload, SimulatedCluster } from './cluster.ts';

const value = Type.String();

export const postgresqlRoutes: Routes = {
  'GET /data-sources/postgresql_cluster/*/configurations'(call, clusterId) {
    const configurationProperties = [...call.cluster(clusterId, 'postgresql').configuration].map((entry) =>
      property(clusterId, ...entry),
    );
    return [200, configurationProperties.length > 0 ? [{ clusterId, configurationProperties }] : []];
  },

  'POST /resources/applications/postgresql/configurations/v2'(call) {
    const body = call.body(Type.Object({ clusterId: Type.String(), name: Type.String(), value }));
    const { configuration } = call.runningCluster(body.clusterId, 'postgresql');
    if (configuration.has(body.name)) throw call.badInput('The property exists');
    configuration.set(body.name, body.value);
    return [202, property(body.clusterId, body.name, body.value)];
  },

  'PUT /resources/applications/postgresql/configurations/v2/*'(call, id) {
    const [cluster, name] = propertyAt(call, id);
    const body = call.body(Type.Object({ value }));
    cluster.configuration.set(name, body.value);
    return [202, property(cluster.id, name, body.value)];
  },

  'DELETE /resources/applications/postgresql/configurations/v2/*'(call, id) {
    const [cluster, name] = propertyAt(call, id);
    cluster.configuration.delete(name);
    return [204];
  },

  'PUT /operations/applications/postgresql/clusters/v2/*/update-default-user-password'(call, id) {
    const body = call.body(Type.Object({ password: Type.String({ minLength: 8 }) }));
    call.runningCluster(id, 'postgresql').changedPassword = body.password;
    return [202, body];
  },

  'POST /operations/applications/postgresql/nodes/v2/*/reload'(call, nodeId) {
    const cluster = clusterOfNode(call, nodeId);
    if (!cluster) return [404, { message: 'Node not found' }];
    const reload = { operationId: randomUUID(), nodeId, start: call.io.now(), fails: cluster.failNextReload };
    cluster.reloads.push(reload);
    cluster.failNextReload = false;
    return [202, describeReload(call, reload)];
  },

  'GET /operations/applications/postgresql/nodes/v2/*/reload'(call, nodeId) {
    const cluster = clusterOfNode(call, nodeId);
    const reload = cluster?.reloads.findLast((each) => each.nodeId === nodeId);
    if (reload) return [202, describeReload(call, reload)];
    return cluster && call.io.behaviour.beforeFirstReload === 'empty'
      ? [202, { nodeId }]
      : [404, { message: 'Not found' }];
  },
};

const property = (clusterId: string, name: string, text: string): object => ({
  id: `${clusterId}|${name}`,
  clusterId,
  name,
  value: text,
});

function propertyAt(call: Call, id: string): [SimulatedCluster, string] {
  const [clusterId = '', name = ''] = id.split('|');
  const cluster = call.runningCluster(clusterId, 'postgresql');
  found(cluster.configuration.get(name), 'Property');
  return [cluster, name];
}

function clusterOfNode(call: Call, nodeId: string): SimulatedCluster | undefined {
  const cluster = call.account.clusters.find(({ nodes }) => nodes.some(({ id }) => id === nodeId));
  return cluster && call.runningCluster(cluster.id, 'postgresql');
}

function describeReload({ io }: Call, { operationId, nodeId, start, fails }: Reload): object {
  const end = fails ? io.behaviour.failedReloadStatus : 'COMPLETED';
  const time = new Date(start).toISOString();
  const status = io.now() < start + io.operationTime ? 'RUNNING' : end;
  return { operationId, nodeId, status, message: '', timeCreated: time, timeModified: time };
}
