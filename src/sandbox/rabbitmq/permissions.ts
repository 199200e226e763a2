import type { JsonObject } from '../../data/json.ts';
import {
  badRequest,
  found,
  isRegExp,
  NO_CONTENT,
  ok,
  remove,
  requireKeys,
  store,
  text,
  vhostOf,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import type { Vhost } from './state.ts';

function grantingVhost({ state }: Call, name: string, user: string): Vhost {
  const vhost = state.vhosts.get(name);
  if (!vhost || !state.users.has(user)) throw badRequest('vhost_or_user_not_found');
  return vhost;
}

function patterns({ body }: Call, ...keys: string[]): JsonObject {
  requireKeys(body, ...keys);
  const bad = keys.find((key) => !isRegExp(body[key]));
  // Erlang's strings come out as lists of character codes.
  if (bad) throw badRequest(['invalid_regexp', [...Buffer.from(text(body[bad]))]]);
  return Object.fromEntries(keys.map((key) => [key, body[key]]));
}

function permissions({ state }: Call): JsonObject[] {
  return [...state.vhosts].flatMap(([vhost, { permissions }]) =>
    [...permissions].map(([user, granted]) => ({ user, vhost, ...granted })),
  );
}

function topicPermissions({ state }: Call): JsonObject[] {
  return [...state.vhosts].flatMap(([vhost, { topicPermissions }]) =>
    [...topicPermissions].flatMap(([user, byExchange]) =>
      [...byExchange].map(([exchange, granted]) => ({ user, vhost, exchange, ...granted })),
    ),
  );
}

function listRoutes(path: string, list: (call: Call) => JsonObject[]): Route[] {
  function ofUser(call: Call, user: string): Answer {
    found(call.state.users.get(user));
    return ok(list(call).filter((entry) => entry.user === user));
  }
  return [
    { path, tag: 'administrator', methods: { GET: (call) => ok(list(call)) } },
    { path: `users/*/${path}`, tag: 'administrator', methods: { GET: ofUser } },
  ];
}

function grantTopic(call: Call, vhostName: string, user: string): Answer {
  const vhost = grantingVhost(call, vhostName, user);
  requireKeys(call.body, 'exchange');
  const byExchange = vhost.topicPermissions.get(user) ?? new Map<string, JsonObject>();
  byExchange.set(text(call.body.exchange), patterns(call, 'write', 'read'));
  return store(vhost.topicPermissions, user, byExchange);
}

function revokeTopic(call: Call, vhostName: string, user: string, exchange: string): Answer {
  const { topicPermissions } = vhostOf(call, vhostName);
  const byExchange = found(topicPermissions.get(user));
  byExchange.delete(exchange);
  if (byExchange.size === 0) topicPermissions.delete(user);
  return NO_CONTENT;
}

export const permissionRoutes: Route[] = [
  ...listRoutes('permissions', permissions),
  ...listRoutes('topic-permissions', topicPermissions),
  {
    path: 'permissions/*/*',
    tag: 'administrator',
    methods: {
      GET: (call, vhost, user) => ok({ user, vhost, ...found(vhostOf(call, vhost).permissions.get(user)) }),
      PUT: (call, vhost, user) =>
        store(
          grantingVhost(call, vhost, user).permissions,
          user,
          patterns(call, 'configure', 'write', 'read'),
        ),
      DELETE: (call, vhost, user) => remove(vhostOf(call, vhost).permissions, user),
    },
  },
  {
    path: 'topic-permissions/*/*',
    tag: 'administrator',
    methods: {
      GET(call, vhost, user) {
        found(vhostOf(call, vhost).topicPermissions.get(user));
        return ok(topicPermissions(call).filter((entry) => entry.user === user && entry.vhost === vhost));
      },
      PUT: grantTopic,
      DELETE: (call, vhost, user) => remove(vhostOf(call, vhost).topicPermissions, user),
    },
  },
  { path: 'topic-permissions/*/*/*', tag: 'administrator', methods: { DELETE: revokeTopic } },
];
