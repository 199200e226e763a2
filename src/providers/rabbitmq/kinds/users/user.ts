import Type, { type Static } from 'typebox';
import { sameJson } from '../../../../data/json.ts';
import { converge, GONE } from '../../../../resource/define.ts';
import { field, isHeld, secretField } from '../../../../sdk/fields.ts';
import type { Decision, Loss } from '../../../../sdk/kind.ts';
import { SECRETS, versionOf } from '../../../../sdk/kube/objects.ts';
import { requireKey, requireSecret } from '../../../../sdk/kube/secrets.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { objectOf, optionalInteger, optionalList, optionalObject, text } from '../../../../sdk/schema.ts';
import { Problem, ready, waiting } from '../../../../sdk/verdict.ts';
import { path, put, read } from '../../api.ts';
import { contentsOfUser } from '../../broker/contents.ts';
import { erasing, leaving, type Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import { withLimits } from '../../limits.ts';
import { brokerKind, type Assessment, type Context } from '../../parent.ts';
import { USERS } from '../../resources.ts';
import { localReference, rabbitmqClusterReference } from '../../schema.ts';
import { tagSet, userTagSet } from '../../tags.ts';
import { bufferedMessages } from '../links/guards.ts';
import { buffersBehind, spareShovelsOf } from '../links/shovel-logins.ts';
import {
  generatedName,
  ownership,
  readCredentials,
  readGenerated,
  type Credentials,
  type UserStatus,
} from './credentials.ts';
import { listUsers } from './export.ts';
import { forbiddenFor, PASSWORD, reasonToKeep, requireNoStranger, TAGS, type BrokerUser } from './guards.ts';
import { OWN_PASSWORD_ADVICE } from './lockout.ts';
import { isStoredAs, toStored } from './password.ts';
import { withPasswordSynced } from './password-synced.ts';
import {
  at,
  awaitShovels,
  currentName,
  deletable,
  formerNames,
  retire,
  unshared,
  USERNAME_FIELD,
  type UserObject,
} from './usernames.ts';

const Schema = objectOf('A user of the broker, with imported or generated credentials.', {
  tags: optionalList(
    '`management`, `policymaker`, `monitoring`, `administrator`, or tags of your own.',
    Type.String(),
  ),
  importCredentialsSecret: Type.Optional(
    localReference(
      'A Secret in this namespace with a `username`, and a `password` or a `passwordHash` (salted SHA-512, ' +
        'SHA-256 or MD5). ' +
        'What it does not give is generated once, into the Secret `<name>-user-credentials`.',
    ),
  ),
  limits: optionalObject(
    'A negative limit means none. One that is taken out is removed from the broker; one that was never set here is left as it is.',
    {
      connections: optionalInteger('The most connections.', 'int32'),
      channels: optionalInteger('The most channels, over all connections.', 'int32'),
    },
  ),
  rabbitmqClusterReference,
});
type UserContext = Context<Static<typeof Schema>, UserStatus>;

export const user = brokerKind<typeof Schema, UserStatus>({
  resource: USERS,
  spec: Schema,
  crd: {
    status: Type.Object({
      username: text('The name on the broker; empty until it is known.'),
      credentials: Type.Optional(localReference('The Secret that holds the password in use.')),
    }),
  },
  // `delete` is only for changing a Secret's owners.
  access: [{ resource: SECRETS, verbs: ['create', 'patch', 'delete'] }],
  describe: (_spec, status) => (status?.username ? label('user', status.username) : undefined),
  secrets: (object) => [object.spec.importCredentialsSecret?.name, generatedName(object)],
  // The name is in a Secret, so the spec has no field to select by.
  key: [],
  narrowing: {
    fields: [USERNAME_FIELD],
    *alternatives(snapshot) {
      const name = yield* currentName(snapshot);
      return name === undefined ? [] : [{ [USERNAME_FIELD]: name }];
    },
  },
  *sameTarget(snapshot, other) {
    const theirs = (other as UserObject).status?.username;
    return theirs !== undefined && theirs === (yield* currentName(snapshot));
  },

  *decide(context): Reads<Assessment<UserStatus>> {
    const sources = yield* readCredentials(context, context.broker.scope);
    const { credentials, upkeep, generatedFor } = sources;
    const name = credentials?.username ?? generatedFor;
    const found = name === undefined ? undefined : yield* readUser(context, name);
    if (found) requireNoStranger(context, sources, found);
    const former = formerNames(context, name);
    const doomed = yield* deletable(context, former);
    if (!credentials) {
      return {
        verdict: waiting('GeneratingCredentials', 'Waiting for the generated Secret'),
        actions: upkeep,
      };
    }
    const { username, secret, passedOver } = credentials;
    const decision = declare(context, credentials, found, former.length > 0);
    // Permissions follow status.username, so the old login goes only once the new one is announced there.
    const isAnnounced = found !== undefined && context.object.status?.username === username;
    const busy = yield* awaitShovels(context, doomed);
    const mayRetire = former.length > 0 && ((isAnnounced && !busy) || context.dryRun);
    const note = `Secret ${passedOver} is not used: it differs from the copy in ${secret.metadata.name}, which is. Delete the copy to switch`;
    return {
      ...decision,
      verdict:
        former.length > 0 && !mayRetire
          ? (busy ?? waiting('Renaming', 'The user is being renamed'))
          : ready(undefined, passedOver && note),
      actions: [
        ...(decision.actions ?? []),
        ...upkeep,
        ...(mayRetire ? [retire(context, credentials, former, doomed, busy)] : []),
      ],
      remember: {
        facts: {
          ...decision.remember?.facts,
          usernames: [...former, username],
          passedOver: passedOver ?? null,
        },
      },
      provided: { type: 'user', name: username },
      status: { username, credentials: { name: secret.metadata.name } },
    };
  },

  list: listUsers,

  *finalize(context) {
    const { broker } = context;
    const current = yield* currentName(context);
    const former = yield* unshared(context, formerNames(context, current));
    const removals: Removal[] = [];
    for (const name of current ? [...former, current] : former) {
      const found = yield* read<BrokerUser>(broker, at(name));
      if (!found) continue;
      const why = reasonToKeep(broker, name, found);
      const destroys = context.dryRun && !why ? yield* lossesOf(context, name) : [];
      const hold = why ? undefined : yield* spareShovelsOf(context, label('user', name), { user: name });
      if (hold) return { ...hold, destroys };
      removals.push(why ? leaving(why) : { ...erasing(broker, label('user', name), at(name)), destroys });
    }
    if (removals.length === 0) return GONE;
    return {
      verdict: ready(),
      actions: removals.flatMap(({ actions = [] }) => actions),
      destroys: removals.flatMap(({ destroys = [] }) => destroys),
    };
  },

  *assumeReady({ metadata, spec }) {
    // Only the live object knows a generated name.
    if (!spec.importCredentialsSecret) return undefined;
    const imported = yield* requireSecret(metadata.namespace, spec.importCredentialsSecret.name);
    return { username: requireKey(imported, 'username') };
  },

  *retain(snapshot) {
    const generated = yield* readGenerated(snapshot);
    return { verdict: ready(), actions: generated ? ownership(snapshot, generated) : [] };
  },

  // The schema requires a username, whatever went wrong.
  formatStatus: (status, context) => ({
    username: '',
    ...status,
    conditions: withPasswordSynced(status, context),
  }),
});

function* lossesOf(context: UserContext, name: string): Reads<Loss[]> {
  const messages = yield* bufferedMessages(buffersBehind(context, { user: name }));
  return [...(yield* contentsOfUser(context.broker, name)), ...messages];
}

function* readUser({ broker }: UserContext, username: string): Reads<BrokerUser | undefined> {
  const found = yield* orProblem(read<BrokerUser>(broker, at(username)));
  if (!(found instanceof Problem)) return found;
  const { verdict } = found;
  if (verdict.reason !== 'LoginRefused' || username !== broker.username) throw found;
  const message = `${verdict.message}. Hawser cannot change the password that it logs in with. ${OWN_PASSWORD_ADVICE}`;
  throw new Problem({ ...verdict, message });
}

function declare(
  context: UserContext,
  credentials: Credentials,
  found: BrokerUser | undefined,
  isRenamed: boolean,
): Decision<never> {
  const { broker, spec, randomBytes } = context;
  const { username, password, secret } = credentials;
  const what = label('user', username);
  const isInStep = found !== undefined && isStoredAs(password, found);
  const forbidden = forbiddenFor(context, credentials, found);
  // A login that LDAP or another backend answers for would be hidden by a new user of its name.
  if (!found && forbidden[TAGS]) throw new Problem(forbidden[TAGS]);
  const wanted = tagSet(spec.tags);
  // A manifest that was made from an export may spell a tag as the broker shows it.
  const tags = found && (sameJson(wanted, tagSet(found.tags)) ? wanted : userTagSet(found.tags));
  const fields = [
    field(TAGS, wanted, tags),
    secretField(PASSWORD, versionOf(secret), isInStep),
    // A new name is missing from the broker because of an edit, not through drift.
    ...(isRenamed && !found ? [{ ...field('credentials.username', username, undefined), edited: true }] : []),
  ];
  const decision = converge({
    what,
    fields: fields.map((one) => ({ ...one, forbidden: forbidden[one.path] })),
    exists: found !== undefined,
    // A declare without a password would wipe it.
    write(held) {
      const isKept = found && (isInStep || isHeld(held, PASSWORD));
      const { password_hash, hashing_algorithm } = isKept ? found : toStored(password, randomBytes);
      const sent = tags && isHeld(held, TAGS) ? tags : wanted;
      return put(broker, at(username), { tags: sent.join(','), password_hash, hashing_algorithm });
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
