import type { Static, TObject } from 'typebox';
import type { Login, Reads, Script } from '../../../../sdk/requests.ts';
import { objectOf, optionalFlag, text } from '../../../../sdk/schema.ts';
import { listed, path, unreadable } from '../../api.ts';
import { objectReference } from '../../schema.ts';
import type { WithUsers } from '../applications/application.ts';
import { KAFKA } from '../applications/kafka.ts';
import { OPENSEARCH } from '../applications/opensearch.ts';
import type { ParentCluster } from '../resources/parent-cluster.ts';

const secretRef = objectOf(
  'A Secret with the keys `username` and `password`. In another namespace, it needs `hawser.dev/allowed-namespaces`.',
  objectReference,
);

const KafkaUserSpec = objectOf('A user of each Kafka cluster that lists it in `userRefs`.', {
  secretRef,
  initialPermissions: text(
    '`standard`, `read-only` or `none`. Granted when the user is created, and not changed afterwards.',
  ),
  authMechanism: text('`SASL` or `MTLS`.'),
  saslScramMechanism: text('`SCRAM-SHA-256` or `SCRAM-SHA-512`.'),
  overrideExistingUser: optionalFlag('Replaces a user of this name that the cluster already has.'),
});

const OpenSearchUserSpec = objectOf('A user of each OpenSearch cluster that lists it in `userRefs`.', {
  secretRef,
});

export type UserSpec = Static<typeof OpenSearchUserSpec> & Partial<Static<typeof KafkaUserSpec>>;

/** How one application keeps its users. */
export interface UserApi {
  app: WithUsers;
  spec: TObject;
  /** The replaced operator's word in `status.clustersEvents`. */
  created: string;
  /** The replaced operator dropped the last byte of the name and of the password, whatever it was. */
  wasClipped: boolean;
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

export const KAFKA_USER_API: UserApi = {
  app: KAFKA,
  spec: KafkaUserSpec,
  created: 'created',
  wasClipped: true,
  fault: ({ username }) =>
    /^(?!zookeeper$)[a-z0-9][\w-]*$/i.test(username)
      ? undefined
      : 'the username must be letters, digits, - and _, start with a letter or digit, and not be zookeeper',
  *list({ api, id }, maxAge) {
    const purpose = `list the users of cluster ${id}`;
    const body = yield* api.read(purpose, path`/data-sources/kafka_cluster/${id}/users/v2/`, maxAge);
    return listed<{ username: string }>(purpose, body, 'kafkaUsers').map(({ username }) => username);
  },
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

const openSearchUsersPath = ({ id }: ParentCluster): string => path`/provisioning/v1/${id}/opensearch/users`;

export const OPENSEARCH_USER_API: UserApi = {
  app: OPENSEARCH,
  spec: OpenSearchUserSpec,
  created: 'Created',
  wasClipped: false,
  mayRefusePasswords: true,
  fault: ({ username, password }) =>
    username.length > 255 || password.length < 8
      ? 'the username can have 255 characters, and the password needs 8'
      : undefined,
  *list(parent, maxAge) {
    const purpose = `list the users of cluster ${parent.id}`;
    const body = yield* parent.api.read(purpose, openSearchUsersPath(parent), maxAge);
    if (!Array.isArray(body) || !body.every((name) => typeof name === 'string')) throw unreadable(purpose);
    return body;
  },
  create: (parent, credentials) =>
    parent.api.send(`create user "${credentials.username}"`, 'POST', openSearchUsersPath(parent), {
      ...credentials,
      'initial-permissions': 'standard',
      options: { indexPattern: '', role: '' },
    }),
  update: (parent, credentials) =>
    parent.api.send(
      `change the password of user "${credentials.username}"`,
      'POST',
      `${openSearchUsersPath(parent)}/reset-password`,
      credentials,
    ),
  remove: (parent, username) =>
    parent.api.delete(`delete user "${username}"`, openSearchUsersPath(parent), { username }),
};
