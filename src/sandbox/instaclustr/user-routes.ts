import Type from 'typebox';
import { found, Refusal, type Routes } from './call.ts';

const username = Type.String({ minLength: 1, maxLength: 255 });
const Credentials = Type.Object({ username, password: Type.String({ minLength: 8 }) });
const RedisUser = Type.Object({
  clusterId: Type.String(),
  username: Type.String({ pattern: '^[a-zA-Z0-9][a-zA-Z0-9_-]*$' }),
  password: Type.String(),
  initialPermissions: Type.Enum(['standard', 'read-only', 'none']),
});

const BUNDLE_USERS = '/provisioning/v1/*/(opensearch|apache_cassandra)/users';
const appOf = (bundle: string): string => bundle.replace('apache_', '');

/** The users of OpenSearch and Cassandra, which only API v1 has, and those of Redis. */
export const userRoutes: Routes = {
  [`GET ${BUNDLE_USERS}`]: (call, id, bundle) => [
    200,
    [`ic${appOf(bundle)}`, ...call.runningCluster(id, appOf(bundle)).users.keys()],
  ],

  [`POST ${BUNDLE_USERS}`](call, id, bundle) {
    const { users } = call.runningCluster(id, appOf(bundle));
    const { username, password } = call.body(Credentials);
    if (users.has(username)) throw new Refusal(400, 'The user exists');
    users.set(username, { password });
    return [201, { message: 'User created' }];
  },

  [`DELETE ${BUNDLE_USERS}`](call, id, bundle) {
    const { users } = call.runningCluster(id, appOf(bundle));
    if (!users.delete(call.body(Type.Object({ username })).username))
      throw new Refusal(404, 'User not found');
    return [200, { message: 'User deleted' }];
  },

  [`POST ${BUNDLE_USERS}/reset-password`](call, id, bundle) {
    const { users } = call.runningCluster(id, appOf(bundle));
    if (!call.io.behaviour.resetsBundlePasswords) throw new Refusal(400, 'Not supported for this bundle');
    const { username, password } = call.body(Credentials);
    found(users.get(username), 'User').password = password;
    return [200, { message: 'Password reset' }];
  },

  'POST /resources/applications/redis/users/v2'(call) {
    const user = call.body(RedisUser);
    const { users } = call.runningCluster(user.clusterId, 'redis');
    if (users.has(user.username)) throw call.badInput('The user exists');
    users.set(user.username, { password: user.password });
    return [202, { ...user, id: `${user.clusterId}_${user.username}` }];
  },

  'PUT /resources/applications/redis/users/v2/*'(call, id) {
    const [{ users }, name] = call.inCluster(id, 'redis');
    const change = call.body(Type.Pick(RedisUser, ['password']));
    Object.assign(found(users.get(name), 'User'), change);
    return [202, change];
  },

  'DELETE /resources/applications/redis/users/v2/*'(call, id) {
    const [{ users }, name] = call.inCluster(id, 'redis');
    if (!users.delete(name)) throw new Refusal(404, 'User not found');
    return [204];
  },

  'GET /data-sources/redis_cluster/*/users/v2'(call, clusterId) {
    const names = [...call.runningCluster(clusterId, 'redis').users.keys()];
    const redisUsers = names.map((username) => ({ id: `${clusterId}_${username}`, clusterId, username }));
    return [200, [{ clusterId, redisUsers }]];
  },
};
