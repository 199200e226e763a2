import Type, { type Static } from 'typebox';
import { changeConditions, findCondition } from '../../../engine/conditions.ts';
import { field, isHeld, secretField } from '../../../engine/fields.ts';
import type { JsonObject } from '../../../engine/json.ts';
import type { Action, Decision } from '../../../engine/kind.ts';
import { get } from '../../../engine/kube.ts';
import { SECRETS, secretValue, versionOf, type KubeObject } from '../../../engine/objects.ts';
import type { Report } from '../../../engine/report.ts';
import { remember, type Reads, type Script } from '../../../engine/requests.ts';
import { optionalInteger } from '../../../engine/schema.ts';
import { Postponed, ready, waiting } from '../../../engine/verdict.ts';
import { erase, path, put, read } from '../broker/api.ts';
import { label } from '../broker/prerequisites.ts';
import { converge, type Convergence } from '../converge.ts';
import { erasing, GONE, leaving } from '../deletion.ts';
import { withLimits } from '../limits.ts';
import { USERS } from '../resources.ts';
import { localReference, rabbitmqClusterReference } from '../schema.ts';
import { tagSet } from '../tags.ts';
import { defineTopology, neighbours, type Context } from '../topology.ts';
import { generatedName, ownership, readCredentials, readGenerated, rememberedNames } from './credentials.ts';
import type { Credentials, Sources, UserSnapshot, UserSpec, UserStatus } from './credentials.ts';
import { isStoredAs, toStored, type StoredPassword } from './password.ts';

const Schema = Type.Object(
  {
    tags: Type.Optional(
      Type.Array(Type.String(), {
        description: '`management`, `policymaker`, `monitoring`, `administrator`, or tags of your own.',
      }),
    ),
    importCredentialsSecret: Type.Optional(
      localReference(
        'A Secret in this namespace with a `username`, and a `password` or a `passwordHash` (salted SHA-512, ' +
          'unless `hashingAlgorithm` says otherwise). ' +
          'What it does not give is generated once, into the Secret `<name>-user-credentials`.',
      ),
    ),
    limits: Type.Optional(
      Type.Object(
        {
          connections: optionalInteger('The most connections.', 'int32'),
          channels: optionalInteger('The most channels, over all connections.', 'int32'),
        },
        {
          description:
            'A negative limit means none. One that is taken out is removed from the broker; one that was never set here is left as it is.',
        },
      ),
    ),
    rabbitmqClusterReference,
  },
  { description: 'A user of the broker, with imported or generated credentials.' },
);
type UserContext = Context<Static<typeof Schema>, UserStatus>;
export type UserObject = KubeObject<UserSpec, Partial<UserStatus>>;

interface BrokerUser extends StoredPassword {
  tags: string[] | string;
  limits?: JsonObject;
}

interface Seen extends Sources {
  found?: BrokerUser;
}

const PASSWORD = 'credentials.password';

const at = (username: string): string => path`users/${username}`;

export const user = defineTopology<typeof Schema, Seen, UserStatus>({
  resource: USERS,
  spec: Schema,
  crd: {
    status: Type.Object({
      username: Type.String({ description: 'The name on the broker; empty until it is known.' }),
      credentials: Type.Optional(localReference('The Secret that holds the password in use.')),
    }),
  },
  access: [{ resource: SECRETS, verbs: ['create', 'patch'] }],
  secrets: (object) => [object.spec.importCredentialsSecret?.name, generatedName(object)],
  provides: (_spec, { credentials }) => credentials && { type: 'user', name: credentials.username },
  // The name is in a Secret, so there is no field to select by.
  identity: [],
  *sameThing(snapshot, other) {
    const theirs = (other as UserObject).status?.username;
    return theirs !== undefined && theirs === (yield* currentName(snapshot));
  },

  *observe(context) {
    const sources = yield* readCredentials(context);
    const { credentials } = sources;
    return {
      ...sources,
      found: credentials && (yield* read<BrokerUser>(context.broker, at(credentials.username))),
    };
  },

  decide(context, { credentials, upkeep, found }): Decision<UserStatus> {
    if (!credentials) {
      return {
        verdict: waiting('GeneratingCredentials', 'Waiting for the generated Secret'),
        actions: upkeep,
        // Once it is stored again, a copied record would pass for this object's own.
        remember: context.memory.inherited ? { facts: { usernames: null } } : undefined,
      };
    }
    const { username, secret, passedOver } = credentials;
    const former = rememberedNames(context).filter((name) => name !== username);
    const decision = declare(context, credentials, found, former.length > 0);
    // Permissions follow status.username, so the old login goes only once the new one is announced there.
    const mayRetire = found && context.object.status?.username === username && former.length > 0;
    const note = `Secret ${passedOver} is not used: it differs from the copy in ${secret.metadata.name}, which is. Delete the copy to switch`;
    return {
      ...decision,
      verdict:
        former.length > 0 && !mayRetire
          ? waiting('Renaming', 'The user is being renamed')
          : ready(undefined, passedOver && note),
      actions: [...decision.actions, ...upkeep, ...(mayRetire ? [retire(context, credentials, former)] : [])],
      remember: {
        facts: {
          ...decision.remember?.facts,
          usernames: [...former, username],
          passedOver: passedOver ?? null,
        },
      },
      status: { username, credentials: { name: secret.metadata.name } },
    };
  },

  *remove(context) {
    const { broker } = context;
    const current = yield* currentName(context);
    const former = yield* unshared(
      context,
      rememberedNames(context).filter((name) => name !== current),
    );
    const present: string[] = [];
    for (const name of current ? [...former, current] : former) {
      if (yield* read(broker, at(name))) present.push(name);
    }
    if (present.length === 0) return GONE;
    const removals = present.map((name) =>
      name === broker.username
        ? leaving(`${label('user', name)} is the login with which the broker is managed`)
        : erasing(broker, label('user', name), at(name)),
    );
    return { verdict: ready(), actions: removals.flatMap(({ actions = [] }) => actions) };
  },

  *retain(snapshot) {
    const generated = yield* readGenerated(snapshot);
    return { verdict: ready(), actions: generated ? ownership(snapshot, generated) : [] };
  },

  // The schema requires a username, whatever went wrong.
  present: (status, { now }) => ({ username: '', ...status, conditions: withPasswordSynced(status, now) }),
});

function declare(
  context: UserContext,
  credentials: Credentials,
  found: BrokerUser | undefined,
  isRenamed: boolean,
): Convergence {
  const { broker, spec, randomBytes } = context;
  const { username, password, secret } = credentials;
  const what = label('user', username);
  const isInStep = found !== undefined && isStoredAs(password, found);
  const decision = converge({
    what,
    desired: { tags: tagSet(spec.tags) },
    observed: found && { tags: tagSet(found.tags) },
    fields: [
      secretField(PASSWORD, versionOf(secret), isInStep),
      // A new name is missing from the broker because of an edit, not through drift.
      ...(isRenamed && !found
        ? [{ ...field('credentials.username', username, undefined), edited: true }]
        : []),
    ],
    // A declare without a password would wipe it.
    put({ tags }, held) {
      const isKept = found && (isInStep || isHeld(held, PASSWORD));
      const { password_hash, hashing_algorithm } = isKept ? found : toStored(password, randomBytes);
      return put(broker, at(username), { tags: tags.join(','), password_hash, hashing_algorithm });
    },
  });
  const desired = { connections: spec.limits?.connections, channels: spec.limits?.channels };
  return withLimits(context, decision, {
    what,
    at: path`user-limits/${username}`,
    desired,
    observed: found?.limits,
  });
}

function retire(
  context: UserContext,
  { username, namedIn }: Credentials,
  former: string[],
): Action<UserStatus> {
  const { broker } = context;
  return {
    summary: `delete ${former.map((name) => label('user', name)).join(' and ')}, now named ${JSON.stringify(username)}`,
    event: 'Renamed',
    *run(): Script<void> {
      // With a Secret from before the rename, the new name would be taken for the former one.
      const live = yield* get(SECRETS, namedIn.metadata.namespace, namedIn.metadata.name, { live: true });
      if (!live || secretValue(live, 'username') !== username) throw new Postponed('the Secret has moved');
      for (const name of yield* unshared(context, former)) {
        if (name !== broker.username) yield* erase(broker, at(name));
      }
      yield* remember({ facts: { usernames: [username] } });
    },
  };
}

/** Those of the names that no other User has. */
function* unshared(context: UserContext, names: string[]): Reads<string[]> {
  if (names.length === 0) return [];
  const others = (yield* neighbours<UserObject>(context, USERS, {})).filter(
    ({ metadata }) => metadata.uid !== context.object.metadata.uid,
  );
  return names.filter((name) => !others.some(({ status }) => status?.username === name));
}

/** For an object being deleted, the name last used: its Secret may be gone, or name a user it never made. */
function* currentName(snapshot: UserSnapshot): Reads<string | undefined> {
  const { metadata, status } = snapshot.object;
  if (!metadata.deletionTimestamp) return (yield* readCredentials(snapshot)).credentials?.username;
  const known = rememberedNames(snapshot).at(-1) ?? status?.username;
  if (known || !snapshot.existed) return known || undefined;
  // The oldest operators recorded no username.
  const generated = yield* readGenerated(snapshot);
  return generated && secretValue(generated, 'username');
}

function withPasswordSynced(status: Report, now: number): Report['conditions'] {
  const type = 'PasswordSynced';
  if (status.drift?.some((one) => one.path === PASSWORD)) {
    return changeConditions(status.conditions, [{ type, status: 'False', reason: 'PasswordDiffers' }], now);
  }
  if (findCondition(status, 'Ready')?.status !== 'True') return status.conditions;
  return changeConditions(
    status.conditions,
    [{ type, status: 'True', reason: 'SuccessfulPasswordSync' }],
    now,
  );
}
