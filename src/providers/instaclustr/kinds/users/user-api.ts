import type { Static, TObject, TProperties } from 'typebox';
import type { Login, Reads, Script } from '../../../../sdk/requests.ts';
import { objectOf, optionalFlag, optionalText, text } from '../../../../sdk/schema.ts';
import { listed, path, unreadable } from '../../api.ts';
import { objectReference, type ObjectReference } from '../../schema.ts';
import type { WithUsers } from '../applications/application.ts';
import { CASSANDRA } from '../applications/cassandra.ts';
import { KAFKA } from '../applications/kafka.ts';
import { OPENSEARCH } from '../applications/opensearch.ts';
import { REDIS } from '../applications/redis.ts';
import type { ParentCluster } from '../resources/parent-cluster.ts';

const secretRef = objectOf(
  'A Secret with the keys `username` and `password`. In another namespace, it needs `hawser.dev/allowed-namespaces`.',
  objectReference,
);

const initialPermissions = text(
  '`standard`, `read-only` or `none`. Granted when the user is created, and not changed afterwards.',
);

const specOf = <Own extends TProperties>(kind: string, own: Own) =>
  objectOf(`A user of each ${kind} cluster that lists it in \`userRefs\`.`, { secretRef, ...own });

const KafkaUserSpec = specOf('Kafka', {
  initialPermissions,
  authMechanism: text('`SASL` or `MTLS`.'),
  saslScramMechanism: text('`SCRAM-SHA-256` or `SCRAM-SHA-512`.'),
  overrideExistingUser: optionalFlag('Replaces a user of this name that the cluster already has.'),
});

export type UserSpec = { secretRef: ObjectReference } & Partial<Static<typeof KafkaUserSpec>>;

/** How one application keeps its users. */
export interface UserApi {
  app: WithUsers;
  spec: TObject;
  /** Fields of the replaced operator's status that only this kind has. */
  status?: TProperties;
  /** The replaced operator's word in `status.clustersEvents`. */
  created: string;
  /** The replaced operator dropped the last byte of the name and of the password, whatever it was. */
  wasClipped?: boolean;
  /** No document says that the API can change a password. */
  mayRefusePasswords?: boolean;
  fault(credentials: Login): string | undefined;
  list(this: void, parent: ParentCluster, maxAge?: number): Reads<string[]>;
  create(parent: ParentCluster, credentials: Login, spec: UserSpec): Script<unknown>;
  update(parent: ParentCluster, credentials: Login, spec: UserSpec): Script<unknown>;
  remove(parent: ParentCluster, username: string): Script<void>;
}

const KAFKA_USERS_PATH = '/resources/applications/kafka/users/v3/';
const kafkaUserPath = ({ id }: ParentCluster, username: string): string =>
  KAFKA_USERS_PATH + path`${`${id}_${username}`}`;

function kafkaUser({ id }: ParentCluster, credentials: Login, spec: UserSpec): object {
  const { authMechanism, saslScramMechanism, overrideExistingUser = false } = spec;
  return { clusterId: id, ...credentials, authMechanism, saslScramMechanism, overrideExistingUser };
}

const usersOf = (app: string): UserApi['list'] =>
  function* (parent, maxAge) {
    const purpose = `list the users of cluster ${parent.id}`;
    const target = path`/data-sources/${app}_cluster/${parent.id}/users/v2/`;
    const body = yield* parent.api.read(purpose, target, maxAge);
    return listed<{ username: string }>(purpose, body, `${app}Users`).map(({ username }) => username);
  };

const nameFault: UserApi['fault'] = ({ username }) =>
  /^(?!zookeeper$)[a-z0-9][\w-]*$/i.test(username)
    ? undefined
    : 'the username must be letters, digits, - and _, start with a letter or digit, and not be zookeeper';

export const KAFKA_USER_API: UserApi = {
  app: KAFKA,
  spec: KafkaUserSpec,
  created: 'created',
  wasClipped: true,
  fault: nameFault,
  list: usersOf('kafka'),
  create: (parent, credentials, spec) =>
    parent.api.send(`create user "${credentials.username}"`, 'POST', KAFKA_USERS_PATH, {
      ...kafkaUser(parent, credentials, spec),
      initialPermissions: spec.initialPermissions,
    }),
  update: (parent, credentials, spec) =>
    parent.api.send(
      `update user "${credentials.username}"`,
      'PUT',
      kafkaUserPath(parent, credentials.username),
      kafkaUser(parent, credentials, spec),
    ),
  remove: (parent, username) =>
    parent.api.delete(`delete user "${username}"`, kafkaUserPath(parent, username)),
};

const REDIS_USERS_PATH = '/resources/applications/redis/users/v2/';
const redisUserPath = ({ id }: ParentCluster, username: string): string =>
  REDIS_USERS_PATH + path`${`${id}_${username}`}/`;

const REDIS_USER_API: UserApi = {
  app: REDIS,
  spec: specOf('Redis', { initialPermissions }),
  status: { ID: optionalText('Unused.') },
  created: 'Created',
  fault: nameFault,
  list: usersOf('redis'),
  create: ({ api, id }, credentials, { initialPermissions }) =>
    api.send(`create user "${credentials.username}"`, 'POST', REDIS_USERS_PATH, {
      clusterId: id,
      ...credentials,
      initialPermissions,
    }),
  update: (parent, { username, password }) =>
    parent.api.send(`change the password of user "${username}"`, 'PUT', redisUserPath(parent, username), {
      password,
    }),
  remove: (parent, username) =>
    parent.api.delete(`delete user "${username}"`, redisUserPath(parent, username)),
};

/** For an application whose users only API v1 has, where it is called a bundle. */
function bundleUsers(app: WithUsers, options?: object): UserApi {
  const usersPath = ({ id }: ParentCluster): string =>
    path`/provisioning/v1/${id}/${app.application.toLowerCase()}/users`;
  return {
    app,
    spec: specOf(app.resource.kind, {}),
    created: 'Created',
    mayRefusePasswords: true,
    fault: ({ username, password }) =>
      username.length > 255 || password.length < 8
        ? 'the username can have 255 characters, and the password needs 8'
        : undefined,
    *list(parent, maxAge) {
      const purpose = `list the users of cluster ${parent.id}`;
      const body = yield* parent.api.read(purpose, usersPath(parent), maxAge);
      if (!Array.isArray(body) || !body.every((name) => typeof name === 'string')) throw unreadable(purpose);
      return body;
    },
    create: (parent, credentials) =>
      parent.api.send(`create user "${credentials.username}"`, 'POST', usersPath(parent), {
        ...credentials,
        'initial-permissions': 'standard',
        options,
      }),
    update: (parent, credentials) =>
      parent.api.send(
        `change the password of user "${credentials.username}"`,
        'POST',
        `${usersPath(parent)}/reset-password`,
        credentials,
      ),
    remove: (parent, username) =>
      parent.api.delete(`delete user "${username}"`, usersPath(parent), { username }),
  };
}

export const USER_APIS = [
  KAFKA_USER_API,
  bundleUsers(OPENSEARCH, { indexPattern: '', role: '' }),
  bundleUsers(CASSANDRA),
  REDIS_USER_API,
];
