import { textIn, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { objectName } from '../../../../sdk/importer.ts';
import { label } from '../../broker/prerequisites.ts';
import { algorithmOf, ALGORITHMS, isStoredAs } from '../../kinds/users/password.ts';
import { PERMISSIONS, TOPIC_PERMISSIONS, USERS } from '../../resources.ts';
import { userTagSet } from '../../tags.ts';
import { table, type Definitions } from '../definitions.ts';
import { lacking, leftOut, tagsOf, type Draft, type Drafted } from './draft.ts';

/** As the cluster operator names the user that it generates. */
export const isClustersOwn = (username: string): boolean => /^default_user_[\w-]{19}$/.test(username);

/** @param manager the login that the import was made with. */
export function draftUsers(definitions: Definitions, manager: string | undefined): Drafted {
  const grants = [
    ...definitions.permissions.map(permission),
    ...definitions.topic_permissions.map(topicPermission),
  ];
  const users = definitions.users.map((entry) => {
    const draft = user(entry);
    return { entry, draft, objection: whoseItIs(entry, manager) ?? draft.objection };
  });
  const omitted = users.filter(({ objection }) => objection);
  const omittedNames = new Set(omitted.map(({ entry }) => entry.name));
  return {
    drafts: [
      ...users.filter(({ objection }) => !objection).map(({ draft }) => draft),
      ...grants.filter(({ spec }) => !omittedNames.has(spec.user)),
    ],
    notes: omitted.flatMap(({ entry, draft, objection = '' }) => {
      const own = grants.filter(({ spec }) => spec.user === entry.name);
      if (isStockGuest(entry, own)) return [];
      return [leftOut(`${draft.what}${own.length > 0 ? ', with its permissions' : ''}`, objection)];
    }),
  };
}

/** Why a user is not a manifest's to manage. */
function whoseItIs(entry: JsonObject, manager: string | undefined): string | undefined {
  const name = textIn(entry.name);
  if (name === manager) return 'it is the login of this import, which a mistake in a manifest could lock out';
  if (name === 'guest' || isClustersOwn(name)) return "it is the broker's default user";
  if (name === 'monitoring-AWS-OWNED-DO-NOT-DELETE') return 'Amazon MQ manages it';
  if (tagsOf(entry)?.includes('protected')) return 'the broker lets nobody change a user tagged protected';
  return undefined;
}

/** Nobody has configured it: a blank broker has the same. */
function isStockGuest(entry: JsonObject, grants: Draft[]): boolean {
  const stored = {
    password_hash: textIn(entry.password_hash),
    hashing_algorithm: textIn(entry.hashing_algorithm),
  };
  return (
    entry.name === 'guest' &&
    isStoredAs({ clear: 'guest' }, stored) &&
    tagsOf(entry)?.join() === 'administrator' &&
    !unlessEmpty(table(entry.limits)) &&
    grants.every(({ spec }) => Object.values(table(spec.permissions)).every((pattern) => pattern === '.*'))
  );
}

function user(entry: JsonObject): Draft {
  const username = textIn(entry.name);
  const name = objectName(username);
  const limits = table(entry.limits);
  const { data, ...reservations } = passwordOf(entry);
  // The broker still reads the flag that came before tags.
  const isFlagged =
    entry.tags === undefined && (entry.administrator === true || entry.administrator === 'true');
  return {
    resource: USERS,
    name,
    what: label('user', username),
    spec: {
      tags: isFlagged ? ['administrator'] : unlessEmpty(userTagSet([entry.tags].flat().map(textIn))),
      importCredentialsSecret: { name: `${name}-login` },
      limits: unlessEmpty({ connections: limits['max-connections'], channels: limits['max-channels'] }),
    },
    secret: { name: `${name}-login`, data: { username, ...data } },
    ...reservations,
  };
}

interface Password extends Pick<Draft, 'objection' | 'onlyReported'> {
  data?: Record<string, string>;
}

function passwordOf({ password, password_hash: hash, hashing_algorithm: stated }: JsonObject): Password {
  const none = { passwordHash: '' };
  if (password === undefined && hash === undefined) {
    // That is also how an export looks from which the hashes were removed.
    return { data: none, onlyReported: 'the export gives it no password, and the broker may have one' };
  }
  if (password !== undefined && hash !== undefined) {
    return { objection: 'it has both password and password_hash, so the broker would refuse it' };
  }
  const given = password ?? hash;
  if (typeof given !== 'string') return { objection: 'its password is not text' };
  if (given === '') return { data: none };
  if (password !== undefined) return { data: { password: given } };

  // With none stated, the broker goes by its configuration or by the export's age. If the login works,
  // that is the algorithm that makes hashes of this length.
  const algorithm = algorithmOf(given);
  if (typeof stated === 'string' && !ALGORITHMS.includes(stated)) {
    return { objection: `a User cannot have a hash made by ${JSON.stringify(stated)}` };
  }
  if (!algorithm || algorithm !== (stated ?? algorithm)) {
    return {
      objection: 'no password can match its password_hash, which is not as long as its algorithm makes them',
    };
  }
  return { data: { passwordHash: given, hashingAlgorithm: algorithm } };
}

function permission(entry: JsonObject): Draft {
  const { user, vhost, configure, write, read } = entry;
  return {
    resource: PERMISSIONS,
    name: objectName(textIn(user), textIn(vhost)),
    what: `permission of ${label('user', textIn(user), textIn(vhost))}`,
    spec: { vhost, user, permissions: { configure, write, read } },
    ends: [label('user', textIn(user))],
    objection: lacking(entry, 'configure', 'write', 'read'),
  };
}

function topicPermission(entry: JsonObject): Draft {
  const { user, vhost, exchange, write, read } = entry;
  return {
    resource: TOPIC_PERMISSIONS,
    name: objectName(...[user, vhost, exchange].map(textIn)),
    what: `topic permission of ${label('user', textIn(user))} for ${label('exchange', textIn(exchange), textIn(vhost))}`,
    spec: { vhost, user, permissions: { exchange, write, read } },
    ends: [label('user', textIn(user))],
    objection: lacking(entry, 'exchange', 'write', 'read'),
  };
}
