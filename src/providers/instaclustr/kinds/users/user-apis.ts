import Type from 'typebox';
import type { Static, TObject } from 'typebox';
import type { Login, Reads, Script } from '../../../../sdk/requests.ts';
import { optionalFlag, text } from '../../../../sdk/schema.ts';
import { listed, path, unreadable } from '../../api.ts';
import { objectReference } from '../../schema.ts';
import { KAFKA, OPENSEARCH, type Application } from '../clusters/applications.ts';
import type { ParentCluster } from '../members/parent-cluster.ts';

const secretRef = Type.Object(objectReference, {
  description:
    'A Secret with the keys `username` and `password`. In another namespace, it needs `hawser.dev/allowed-namespaces`.',
});

const KafkaUserSpec = Type.Object(
  {
    secretRef,
    initialPermissions: text(
      '`standard`, `read-only` or `none`. Granted when the user is created, and not changed afterwards.',
    ),
    authMechanism: text('`SASL` or `MTLS`.'),
    saslScramMechanism: text('`SCRAM-SHA-256` or `SCRAM-SHA-512`.'),
    overrideExistingUser: optionalFlag('Replaces a user of this name that the cluster already has.'),
  },
  { description: 'A user of each Kafka cluster that lists it in `userRefs`.' },
);

const OpenSearchUserSpec = Type.Object(
  { secretRef },
  { description: 'A user of each OpenSearch cluster that lists it in `userRefs`.' },
);

export type UserSpec = Static<typeof OpenSearchUserSpec> & Partial<Static<typeof KafkaUserSpec>>;

/** How one application keeps its users. */
export interface UserApi {
  app: Application;
  spec: TObject;
  /** The replaced operator's word in `status.clustersEvents`. */
  created: string;
  /** The replaced operator dropped the last byte of the name and of the password, whatever it was. */
  wasClipped: boolean;
  fault(credentials: Login): string | undefined;
  list(host: ParentCluster, maxAge?: number): Reads<string[]>;
  create(host: ParentCluster, credentials: Login, spec: UserSpec): Script<unknown>;
  update(host: ParentCluster, credentials: Login, spec: UserSpec): Script<unknown>;
  remove(host: ParentCluster, username: string): Script<void>;
}

const KAFKA_USERS_PATH = '/resources/applications/kafka/users/v3/';
const kafkaUserPath = ({ id }: ParentCluster, username: string): string =>
  KAFKA_USERS_PATH + path`${`${id}_${username}`}`;

function kafkaUser({ id }: ParentCluster, credentials: Login, spec: UserSpec): object {
  const { authMechanism, saslScramMechanism, overrideExistingUser = false } = spec;
  return { clusterId: id, ...credentials, authMechanism, saslScramMechanism, overrideExistingUser };
}

export const KAFKA_DIRECTORY: UserApi = {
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
  create: (host, credentials, spec) =>
    host.api.send(`create user "${credentials.username}"`, 'POST', KAFKA_USERS_PATH, {
      ...kafkaUser(host, credentials, spec),
      initialPermissions: spec.initialPermissions,
    }),
  update: (host, credentials, spec) =>
    host.api.send(
      `update user "${credentials.username}"`,
      'PUT',
      kafkaUserPath(host, credentials.username),
      kafkaUser(host, credentials, spec),
    ),
  remove: (host, username) => host.api.delete(`delete user "${username}"`, kafkaUserPath(host, username)),
};

const openSearchUsersPath = ({ id }: ParentCluster): string => path`/provisioning/v1/${id}/opensearch/users`;

export const OPENSEARCH_DIRECTORY: UserApi = {
  app: OPENSEARCH,
  spec: OpenSearchUserSpec,
  created: 'Created',
  wasClipped: false,
  fault: ({ username, password }) =>
    username.length > 255 || password.length < 8
      ? 'the username can have 255 characters, and the password needs 8'
      : undefined,
  *list(host, maxAge) {
    const purpose = `list the users of cluster ${host.id}`;
    const body = yield* host.api.read(purpose, openSearchUsersPath(host), maxAge);
    if (!Array.isArray(body) || !body.every((name) => typeof name === 'string')) throw unreadable(purpose);
    return body;
  },
  create: (host, credentials) =>
    host.api.send(`create user "${credentials.username}"`, 'POST', openSearchUsersPath(host), {
      ...credentials,
      'initial-permissions': 'standard',
      options: { indexPattern: '', role: '' },
    }),
  update: (host, credentials) =>
    host.api.send(
      `change the password of user "${credentials.username}"`,
      'POST',
      `${openSearchUsersPath(host)}/reset-password`,
      credentials,
    ),
  remove: (host, username) =>
    host.api.delete(`delete user "${username}"`, openSearchUsersPath(host), { username }),
};
