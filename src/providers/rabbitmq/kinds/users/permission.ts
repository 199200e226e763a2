import Type, { type TObject } from 'typebox';
import { textIn, type JsonObject } from '../../../../data/json.ts';
import { defineResource, GONE } from '../../../../resource/define.ts';
import type { FieldMap } from '../../../../resource/field-map.ts';
import { differences, field } from '../../../../sdk/fields.ts';
import type { AnyKind, Decision } from '../../../../sdk/kind.ts';
import { nameOf } from '../../../../sdk/kube/objects.ts';
import { own } from '../../../../sdk/kube/owner-references.ts';
import { remember, type Reads, type Script } from '../../../../sdk/requests.ts';
import { objectOf, optionalText, text, type Rule } from '../../../../sdk/schema.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import { Problem, ready, waitingFor, type Verdict } from '../../../../sdk/verdict.ts';
import { path, put, read, readList } from '../../api.ts';
import { lacking } from '../../broker/definitions.ts';
import { eraseSeen, leaving } from '../../deletion.ts';
import { label } from '../../label.ts';
import { requireName } from '../../names.ts';
import { neighbours } from '../../neighbours.ts';
import {
  brokerKind,
  type Assessment,
  type BrokerResource,
  type Context,
  type KindFactory,
} from '../../parent.ts';
import { BINDINGS, CHANNEL_KINDS, PERMISSIONS, TOPIC_PERMISSIONS, USERS } from '../../resources.ts';
import { localReference, rabbitmqClusterReference } from '../../schema.ts';
import { spareShovelsOf } from '../links/shovel-logins.ts';
import {
  BY_NAME,
  BY_REFERENCE,
  GRANTEE_RULES,
  granteeOf,
  haveSameGrantee,
  waysToNameGrantee,
  type Spec,
} from './grantee.ts';
import { CHANNEL_USES, rightsInUse, topicUses, type Patterns, type Use } from './lockout.ts';

interface Flavour
  extends
    Pick<AnyKind, 'resource' | 'access'>,
    Pick<BrokerResource<Spec, JsonObject>, 'get' | 'delete' | 'guardDeletion' | 'list'> {
  description: string;
  permissions: TObject;
  rules?: Rule<Spec>[];
  key: string[];
  /** What the user may do while there is no such permission. */
  without: Patterns;
  /** What Hawser's own login needs of it. */
  uses(spec: Spec): Use[];
  /** @param grantee in words: `user "app"`. */
  what(spec: Spec, grantee: string): string;
  at(this: void, spec: Spec): string;
}

// To a flavour, `spec.user` is always the name on the broker, also for a `userReference`.
const permissionAt = ({ vhost, user = '' }: Spec): string => path`permissions/${vhost}/${user}`;
const topicsAt = ({ vhost, user = '' }: Spec): string => path`topic-permissions/${vhost}/${user}`;

export const permission = definePermission({
  resource: PERMISSIONS,
  description: "What a user may do with a vhost's queues and exchanges.",
  permissions: objectOf('Regular expressions for names. One that is absent or empty allows nothing.', {
    configure: optionalText('What the user may declare and delete.'),
    write: optionalText('What the user may publish to, and bind as a destination.'),
    read: optionalText('What the user may consume from, and bind as a source.'),
  }),
  without: {},
  uses: () => CHANNEL_USES,
  key: ['vhost'],
  access: CHANNEL_KINDS.map((resource) => ({ resource, verbs: ['list'] })),
  what: (spec, grantee) => `permission of ${grantee} in ${label('vhost', spec.vhost)}`,
  at: permissionAt,
  get: ({ broker, spec }) => read(broker, permissionAt(spec)),
  *guardDeletion(context) {
    const { broker, spec } = context;
    // Revoking it first would lock Hawser out of the rest of the teardown.
    for (const resource of spec.user === broker.username ? CHANNEL_KINDS : []) {
      const [dependent] = yield* neighbours(context, resource, { 'spec.vhost': spec.vhost });
      const what = `permission of ${label('user', broker.username, spec.vhost)}`;
      if (dependent) return leaving(`the ${what} is needed to manage ${nameOf(dependent)}`);
    }
    const { user = '', vhost } = spec;
    return yield* spareShovelsOf(context, `permission of ${label('user', user, vhost)}`, { user, vhost });
  },
  delete: ({ broker, spec }) => eraseSeen(broker, permissionAt(spec)),
  *list(source) {
    return source.permissions;
  },
});

export const topicPermission = definePermission({
  resource: TOPIC_PERMISSIONS,
  description: 'Which routing keys a user may use on one topic exchange.',
  permissions: objectOf('An exchange, and regular expressions. One that is absent or empty allows nothing.', {
    exchange: text('The topic exchange, which need not exist. Cannot be changed.'),
    write: optionalText('The routing keys that the user may publish with.'),
    read: optionalText('The routing keys that the user may bind with.'),
  }),
  without: { write: '.*', read: '.*' },
  uses: ({ permissions }) => topicUses(permissions.exchange ?? ''),
  key: ['vhost', 'permissions.exchange'],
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
  at: topicsAt,
  *get({ broker, spec }) {
    const { exchange = '' } = spec.permissions;
    // Without an addressable exchange, its deletion would take all the user's topic permissions along.
    requireName('spec.permissions.exchange', exchange);
    return (yield* readList<JsonObject>(broker, topicsAt(spec)))?.find((one) => one.exchange === exchange);
  },
  delete: ({ broker, spec }) => eraseSeen(broker, topicsAt(spec) + path`/${spec.permissions.exchange ?? ''}`),
  *list(source) {
    return source.topic_permissions;
  },
});

function definePermission(flavour: Flavour): KindFactory {
  const { resource, description, permissions, key, rules = [], access } = flavour;
  const names = Object.keys(permissions.properties);
  const fields = names.map((name): FieldMap => ({
    spec: `permissions.${name}`,
    api: name,
    update: true,
    default: name === 'exchange' ? undefined : '',
  }));

  function* grant({ broker, spec, existed }: Context<Spec>, body: JsonObject): Script<void> {
    // If the reply is lost, this is all that keeps a deletion from leaving the rights behind.
    if (!existed) yield* remember({ facts: { sent: true } });
    yield* put(broker, flavour.at(spec), body);
  }
  const grants = defineResource({
    ...flavour,
    fields,
    describe: (spec) => flavour.what(spec, label('user', spec.user ?? '')),
    create: grant,
    update: { update: grant },
    identify(entry) {
      const [user, vhost] = [textIn(entry.user), textIn(entry.vhost)];
      return {
        name: objectName(user, vhost, ...(names.includes('exchange') ? [textIn(entry.exchange)] : [])),
        spec: { vhost, user, permissions: {} },
        owner: { what: label('user', user), as: 'permissions' },
        unfit: lacking(entry, ...names),
      };
    },
  });

  /** By path, the patterns that would lock Hawser out. */
  function lockouts(
    context: Context<Spec>,
    { missing, fields: compared = [] }: Decision<object>,
  ): Reads<Record<string, Verdict>> {
    const side = (which: 'desired' | 'observed'): Patterns =>
      Object.fromEntries(
        names.map((name) => [name, textIn(compared.find(({ path }) => path.endsWith(name))?.[which])]),
      );
    const before = { ...side('observed'), ...(missing && flavour.without) };
    return rightsInUse(context, flavour.uses(context.spec), { before, after: side('desired') });
  }

  function* decide(context: Context<Spec>): Reads<Assessment> {
    const { broker, spec, object, memory } = context;
    const grantee = yield* granteeOf(object);
    if (!grantee) {
      throw new Problem(waitingFor(`User ${object.metadata.namespace}/${spec.userReference?.name}`));
    }
    const { username, owner } = grantee;
    const granting = yield* grants.decide({ ...context, spec: { ...spec, user: username } });
    const forbidden = username === broker.username ? yield* lockouts(context, granting) : {};
    const { grantedTo = username } = memory.facts;
    // After a rename it is missing because of an edit, not through drift.
    const renamed = { ...field('spec.userReference', username, grantedTo), edited: true };
    const decision: Assessment = {
      ...granting,
      fields: [...(granting.fields ?? []), ...(granting.missing ? differences([renamed]) : [])].map(
        (one) => ({ ...one, forbidden: forbidden[one.path] }),
      ),
      needs: [{ type: 'user', name: username }],
      isTakeover: memory.facts.sent ? false : undefined,
    };
    const [lockout] = Object.values(forbidden);
    if (granting.missing && lockout) return { ...decision, verdict: lockout, actions: [] };
    if (!owner || granting.missing) return decision;
    // Changing the object twice in one call would conflict, so the owner waits for the record.
    const adoption = memory.facts.grantedTo === username ? own(resource, object, owner) : [];
    return {
      ...decision,
      remember: { facts: { grantedTo: username } },
      actions: [...(decision.actions ?? []), ...adoption],
    };
  }

  return brokerKind({
    resource,
    spec: Type.Unsafe<Spec>(
      objectOf(description, {
        vhost: text('The vhost that it applies in. Cannot be changed.'),
        user: optionalText('A username on the broker. Give this or `userReference`. Cannot be changed.'),
        userReference: Type.Optional(
          localReference('A User in this namespace, which then owns this object. Cannot be changed.'),
        ),
        permissions,
        rabbitmqClusterReference,
      }),
    ),
    rules: [...GRANTEE_RULES, ...rules],
    // `delete` is only for making the User its owner.
    access: [{ resource: USERS, verbs: ['get'], related: true }, { resource, verbs: ['delete'] }, ...access],
    related: ({ metadata, spec }) => [
      {
        resource: USERS,
        namespace: metadata.namespace,
        names: spec.userReference ? [spec.userReference.name] : [],
      },
    ],
    key,
    describe: (spec) =>
      flavour.what(
        spec,
        spec.userReference ? `User ${spec.userReference.name}` : label('user', spec.user ?? ''),
      ),
    narrowing: { fields: [BY_NAME, BY_REFERENCE], alternatives: waysToNameGrantee },
    sameTarget: haveSameGrantee,
    decide,
    list: grants.list,
    *assumeReady(object) {
      return (yield* granteeOf(object)) && {};
    },
    *finalize(context) {
      const grantee = yield* granteeOf(context.object);
      // A User takes its permissions along, whether it is deleted or retained.
      if (!grantee || grantee.owner?.metadata.deletionTimestamp)
        return context.dryRun ? { verdict: ready(undefined, "It shares its User's fate") } : GONE;
      return yield* grants.finalize({ ...context, spec: { ...context.spec, user: grantee.username } });
    },
  });
}
