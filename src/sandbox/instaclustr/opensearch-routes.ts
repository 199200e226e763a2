import Type from 'typebox';
import { found, Refusal, type Routes } from './call.ts';

const username = Type.String({ minLength: 1, maxLength: 255 });
const Credentials = Type.Object({ username, password: Type.String({ minLength: 8 }) });

export const openSearchRoutes: Routes = {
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
