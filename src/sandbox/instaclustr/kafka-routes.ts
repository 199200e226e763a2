import Type from 'typebox';
import type { JsonObject } from '../../data/json.ts';
import { found, Refusal, type Answer, type Call, type Routes } from './call.ts';
import type { SimulatedCluster } from './cluster.ts';

const user = {
  clusterId: Type.String(),
  username: Type.String({ pattern: '^(?![zZ][oO][oO][kK][eE][eE][pP][eE][rR]$)[a-zA-Z0-9][a-zA-Z0-9_-]*$' }),
  password: Type.Optional(Type.String({ minLength: 1 })),
  authMechanism: Type.Enum(['SASL', 'MTLS']),
  saslScramMechanism: Type.Optional(Type.Enum(['SCRAM-SHA-256', 'SCRAM-SHA-512'])),
  overrideExistingUser: Type.Optional(Type.Boolean()),
};
const NewUser = Type.Object({ ...user, initialPermissions: Type.Enum(['standard', 'read-only', 'none']) });

const AclList = Type.Object({
  clusterId: Type.String(),
  userQuery: Type.String(),
  acls: Type.Array(
    Type.Object({
      principal: Type.String({ pattern: '^User:' }),
      host: Type.String(),
      resourceName: Type.String(),
      resourceType: Type.String(),
      operation: Type.String(),
      permissionType: Type.Enum(['ALLOW', 'DENY']),
      patternType: Type.Enum(['LITERAL', 'PREFIXED']),
    }),
  ),
});
const INITIAL_OPERATIONS = { standard: ['READ', 'WRITE'], 'read-only': ['READ'], none: [] };

export const kafkaRoutes: Routes = {
  'POST /resources/applications/kafka/users/v3'(call) {
    const { clusterId, username, password, ...options } = call.body(NewUser);
    const cluster = call.runningCluster(clusterId, 'kafka');
    if (cluster.users.has(username) && !options.overrideExistingUser) throw call.badInput('The user exists');
    const { authMechanism, saslScramMechanism: mechanism } = options;
    cluster.users.set(username, { password, mechanism, authMechanism });
    const initial = INITIAL_OPERATIONS[options.initialPermissions].map((operation) => ({
      principal: `User:${username}`,
      host: '*',
      resourceType: 'TOPIC',
      resourceName: '*',
      patternType: 'LITERAL',
      permissionType: 'ALLOW',
      operation,
    }));
    cluster.acls.set(username, { written: cluster.acls.get(username)?.written ?? [], initial });
    return [202, { ...describeUser(cluster, username), initialPermissions: options.initialPermissions }];
  },

  'GET /resources/applications/kafka/users/v3/*': (call, id) => [200, describeUser(...call.inCluster(id))],

  'PUT /resources/applications/kafka/users/v3/*'(call, id) {
    const [cluster, name] = call.inCluster(id);
    const { password, authMechanism, saslScramMechanism: mechanism } = call.body(Type.Object(user));
    Object.assign(found(cluster.users.get(name), 'User'), { password, mechanism, authMechanism });
    return [202, describeUser(cluster, name)];
  },

  'DELETE /resources/applications/kafka/users/v3/*'(call, id) {
    const [cluster, name] = call.inCluster(id);
    return removed(cluster.users, name);
  },

  'GET /data-sources/kafka_cluster/*/users/v2'(call, clusterId) {
    const cluster = call.runningCluster(clusterId, 'kafka');
    const kafkaUsers = [...cluster.users.keys()].map((name) => describeUser(cluster, name));
    return [200, [{ clusterId, kafkaUsers }]];
  },

  'POST /resources/applications/kafka/acls/v2': writeAcls,
  'PUT /resources/applications/kafka/acls/v2/*': writeAcls,

  'GET /resources/applications/kafka/acls/v2/*'(call, id) {
    const list = describeAcls(...call.inCluster(id));
    const missing = list.acls.length === 0 && call.io.behaviour.missingAcl === 'not-found';
    return missing ? call.notFound('ACL') : [200, list];
  },

  'DELETE /resources/applications/kafka/acls/v2/*'(call, id) {
    const [cluster, name] = call.inCluster(id);
    return removed(cluster.acls, name);
  },

  'GET /data-sources/kafka_cluster/*/acls/v2'(call, clusterId) {
    const cluster = call.runningCluster(clusterId, 'kafka');
    return [
      200,
      [{ clusterId, aclLists: [...cluster.acls.keys()].map((name) => describeAcls(cluster, name)) }],
    ];
  },
};

function removed(things: Map<string, unknown>, name: string): Answer {
  if (!things.delete(name)) throw new Refusal(404, 'Not found');
  return [204];
}

function writeAcls(call: Call): Answer {
  const { clusterId, userQuery, acls } = call.body(AclList);
  const cluster = call.runningCluster(clusterId, 'kafka');
  if (acls.some(({ principal }) => principal !== `User:${userQuery}`)) {
    throw call.badInput('Every principal must match userQuery');
  }
  const kept = call.io.behaviour.aclWriteKeepsInitialPermissions ? cluster.acls.get(userQuery)?.initial : [];
  cluster.acls.set(userQuery, { written: acls, initial: kept ?? [] });
  return [202, describeAcls(cluster, userQuery)];
}

function describeUser({ id, users }: SimulatedCluster, username: string): JsonObject {
  const { authMechanism = 'SASL' } = found(users.get(username), 'User');
  return { id: `${id}_${username}`, clusterId: id, username, authMechanism };
}

function describeAcls(
  { id, acls }: SimulatedCluster,
  userQuery: string,
): JsonObject & { acls: JsonObject[] } {
  const { written = [], initial = [] } = acls.get(userQuery) ?? {};
  // Kafka keeps a set, so the order in which they were written is lost.
  return { id: `${id}_${userQuery}`, clusterId: id, userQuery, acls: [...initial, ...written].toReversed() };
}
