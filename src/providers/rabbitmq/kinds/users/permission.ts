import Type, { type TObject } from 'typebox';
import { field } from '../../../../sdk/fields.ts';
import type { Decision, Snapshot } from '../../../../sdk/kind.ts';
import { get } from '../../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { remember, type Reads } from '../../../../sdk/requests.ts';
import { immutable, optionalText, type Rule } from '../../../../sdk/schema.ts';
import { Problem, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { path, put, read, readList, type Broker } from '../../api.ts';
import { inVhost, label } from '../../broker/prerequisites.ts';
import { converge } from '../../converge.ts';
import { erasing, GONE, leaving, type Removal } from '../../deletion.ts';
import { neighbours } from '../../neighbours.ts';
import { own } from '../../ownership.ts';
import { BINDINGS, CHANNEL_KINDS, PERMISSIONS, TOPIC_PERMISSIONS, USERS } from '../../resources.ts';
import { localReference, rabbitmqClusterReference, type InVhost } from '../../schema.ts';
import {
  defineTopology,
  requireName,
  type Context,
  type KindFactory,
  type Topology,
} from '../../topology.ts';
import { CHANNEL_USES, rightsInUse, topicUses, type Patterns, type Use } from './lockout.ts';
import type { UserObject } from './user.ts';

interface Spec extends InVhost {
  user?: string;
  userReference?: { name: string };
  permissions: Patterns;
}

interface Grantee {
  username: string;
  /** The User that `userReference` names. */
  owner?: UserObject;
}

interface Seen extends Grantee {
  found?: Patterns;
  /** By path, the patterns that would lock Hawser out. */
  forbidden?: Record<string, Verdict>;
}

interface Flavour extends Pick<Topology<Spec, object, Seen>, 'resource' | 'rules' | 'access' | 'identity'> {
  description: string;
  permissions: TObject;
  /** The fields of `permissions`, which the broker knows by the same names. */
  keys: string[];
  /** What the user may do while there is no such permission. */
  without: Patterns;
  /** What Hawser's own login needs of it. */
  uses(spec: Spec): Use[];
  /** @param grantee in words: `user "app"`. */
  what(spec: Spec, grantee: string): string;
  at(spec: Spec, username: string): string;
  read(broker: Broker, at: string, spec: Spec): Reads<Patterns | undefined>;
  revoke(context: Context<Spec>, username: string, what: string, at: string): Reads<Removal>;
}

const RIVAL_MAX_AGE = 5000;

const GRANTEE_RULES: Rule<Spec>[] = [
  {
    cel: "(self.?user.orValue('') != '') != has(self.userReference)",
    message: 'exactly one of user and userReference must be set',
    field: 'user',
    holds: ({ user, userReference }) => Boolean(user) !== Boolean(userReference),
  },
  immutable('vhost'),
  immutable('user', ''),
  immutable('userReference'),
];

export const permission = definePermission({
  resource: PERMISSIONS,
  description: "What a user may do with a vhost's queues and exchanges.",
  permissions: Type.Object(
    {
      configure: optionalText('What the user may declare and delete.'),
      write: optionalText('What the user may publish to, and bind as a destination.'),
      read: optionalText('What the user may consume from, and bind as a source.'),
    },
    { description: 'Regular expressions for names. One that is absent or empty allows nothing.' },
  ),
  keys: ['configure', 'write', 'read'],
  without: {},
  uses: () => CHANNEL_USES,
  identity: ['vhost'],
  access: CHANNEL_KINDS.map((resource) => ({ resource, verbs: ['list'] })),
  what: (spec, grantee) => `permission of ${grantee} in ${label('vhost', spec.vhost)}`,
  at: (spec, username) => path`permissions/${spec.vhost}/${username}`,
  read: (broker, at) => read(broker, at),
  *revoke(context, username, what, at) {
    // Revoking it first would lock Hawser out of the rest of the teardown.
    for (const resource of username === context.broker.username ? CHANNEL_KINDS : []) {
      const [dependent] = yield* neighbours(context, resource, { 'spec.vhost': context.spec.vhost });
      if (dependent) return leaving(`the ${what} is needed to manage ${nameOf(dependent)}`);
    }
    return erasing(context.broker, what, at);
  },
});

export const topicPermission = definePermission({
  resource: TOPIC_PERMISSIONS,
  description: 'Which routing keys a user may use on one topic exchange.',
  permissions: Type.Object(
    {
      exchange: Type.String({ description: 'The topic exchange, which need not exist. Cannot be changed.' }),
      write: optionalText('The routing keys that the user may publish with.'),
      read: optionalText('The routing keys that the user may bind with.'),
    },
    { description: 'An exchange, and regular expressions. One that is absent or empty allows nothing.' },
  ),
  keys: ['exchange', 'write', 'read'],
  without: { write: '.*', read: '.*' },
  // With variables such as `{username}` a pattern is none that JavaScript reads, and is left to the broker.
  uses: ({ permissions }) => topicUses(permissions.exchange ?? ''),
  identity: ['vhost', 'permissions.exchange'],
  access: [{ resource: BINDINGS, verbs: ['list'] }],
  rules: [
    {
      cel: 'self.permissions.exchange == oldSelf.permissions.exchange',
      message: 'exchange cannot be changed',
      field: 'permissions.exchange',
      allowsEdit: (spec, old) => spec.permissions.exchange === old.permissions.exchange,
    },
  ],
  what: ({ vhost, permissions: { exchange = '' } }, grantee) =>
    `topic permission of ${grantee} on ${label('exchange', exchange, vhost)}`,
  at: (spec, username) => path`topic-permissions/${spec.vhost}/${username}`,
  *read(broker, at, { permissions: { exchange = '' } }) {
    // Without an addressable exchange, its deletion would take all the user's topic permissions along.
    requireName('spec.permissions.exchange', exchange);
    return (yield* readList<Patterns>(broker, at))?.find((one) => one.exchange === exchange);
  },
  *revoke({ broker, spec }, _username, what, at) {
    return erasing(broker, what, at + path`/${spec.permissions.exchange ?? ''}`);
  },
});

function definePermission(flavour: Flavour): KindFactory {
  const { resource, description, permissions, keys, identity, rules = [], access = [] } = flavour;
  const patterns = (given: Patterns): Patterns =>
    Object.fromEntries(keys.map((key) => [key, given[key] ?? '']));

  function decide(
    { broker, spec, object, memory, existed }: Context<Spec>,
    { username, owner, found, forbidden = {} }: Seen,
  ): Decision<object> {
    const { grantedTo = username } = memory.facts;
    // After a rename it is missing because of an edit, not through drift.
    const renamed = { ...field('spec.userReference', username, grantedTo), edited: true };
    const convergence = converge({
      what: flavour.what(spec, label('user', username)),
      desired: { permissions: patterns(spec.permissions) },
      observed: found && { permissions: patterns(found) },
      fields: found || renamed.matches ? [] : [renamed],
      forbidden,
      *put(value) {
        // If the reply is lost, this is all that keeps a deletion from leaving the rights behind.
        if (!existed) yield* remember({ facts: { sent: true } });
        yield* put(broker, flavour.at(spec, username), value.permissions);
      },
    });
    const decision = { ...convergence, isTakeover: memory.facts.sent ? false : undefined };
    const [lockout] = Object.values(forbidden);
    if (!found && lockout) return { ...decision, verdict: lockout, actions: [] };
    if (!owner || !found) return decision;
    // Changing the object twice in one call would conflict, so the owner waits for the record.
    const adoption = memory.facts.grantedTo === username ? own(resource, object, owner) : [];
    return {
      ...decision,
      remember: { facts: { grantedTo: username } },
      actions: [...decision.actions, ...adoption],
    };
  }

  return defineTopology({
    resource,
    spec: Type.Unsafe<Spec>(
      Type.Object(
        {
          vhost: Type.String({ description: 'The vhost that it applies in. Cannot be changed.' }),
          user: optionalText('A username on the broker. Give this or `userReference`. Cannot be changed.'),
          userReference: Type.Optional(
            localReference('A User in this namespace, which then owns this object. Cannot be changed.'),
          ),
          permissions,
          rabbitmqClusterReference,
        },
        { description },
      ),
    ),
    rules: [...GRANTEE_RULES, ...rules],
    access: [{ resource: USERS, verbs: ['get'], related: true }, ...access],
    related: ({ metadata, spec }) => [
      {
        resource: USERS,
        namespace: metadata.namespace,
        names: spec.userReference ? [spec.userReference.name] : [],
      },
    ],
    identity,
    describe: ({ spec }) =>
      flavour.what(
        spec,
        spec.userReference ? `User ${spec.userReference.name}` : label('user', spec.user ?? ''),
      ),
    sameTarget: haveSameGrantee,
    needs: (spec, { username }) => [inVhost(spec.vhost), { type: 'user', name: username }],

    *observe(context): Reads<Seen> {
      const { broker, spec, object } = context;
      const grantee = yield* granteeOf(object);
      if (!grantee) {
        const message = `Waiting for User ${object.metadata.namespace}/${spec.userReference?.name}`;
        throw new Problem(waiting('WaitingForDependency', message));
      }
      const found = yield* flavour.read(broker, flavour.at(spec, grantee.username), spec);
      if (grantee.username !== broker.username) return { ...grantee, found };
      const change = { before: patterns(found ?? flavour.without), after: patterns(spec.permissions) };
      return { ...grantee, found, forbidden: yield* rightsInUse(context, flavour.uses(spec), change) };
    },
    decide,

    *remove(context) {
      const { broker, spec, object } = context;
      const grantee = yield* granteeOf(object);
      // A User takes its permissions along, whether it is deleted or retained.
      if (!grantee || grantee.owner?.metadata.deletionTimestamp) return GONE;
      const { username } = grantee;
      const at = flavour.at(spec, username);
      if (!(yield* flavour.read(broker, at, spec))) return GONE;
      return yield* flavour.revoke(context, username, flavour.what(spec, label('user', username)), at);
    },
  });
}

function* granteeOf({ metadata, spec }: KubeObject<Spec>, maxAge?: number): Reads<Grantee | undefined> {
  if (!spec.userReference) return { username: spec.user ?? '' };
  const owner = yield* get<UserObject>(USERS, metadata.namespace, spec.userReference.name, { maxAge });
  const username = owner?.status?.username;
  return username ? { username, owner } : undefined;
}

/** Every permission in the vhost is a candidate, so most are ruled out without a request. */
function* haveSameGrantee({ object }: Snapshot<Spec>, other: KubeObject<Spec>): Reads<boolean> {
  const [mine, theirs] = [object.spec.userReference, other.spec.userReference];
  if (mine && theirs)
    return mine.name === theirs.name && object.metadata.namespace === other.metadata.namespace;
  const username = (yield* granteeOf(object, RIVAL_MAX_AGE))?.username;
  return username !== undefined && username === (yield* granteeOf(other, RIVAL_MAX_AGE))?.username;
}
