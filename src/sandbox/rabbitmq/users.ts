import {
  badRequest,
  found,
  NO_CONTENT,
  ok,
  remove,
  store,
  tagsOf,
  text,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import { DEFAULT_ALGORITHM, hashPassword, type User } from './state.ts';
import { setLimit } from './vhosts.ts';

function view(name: string, user: User): unknown {
  return {
    name,
    password_hash: user.passwordHash,
    hashing_algorithm: user.algorithm,
    // The broker makes a tag's atom from its bytes, one character each.
    tags: user.tags.map((tag) => Buffer.from(tag).toString('latin1')),
    limits: Object.fromEntries(user.limits),
  };
}

function requireUnprotected(user: User | undefined): void {
  if (user?.tags.includes('protected'))
    throw badRequest('Protected users cannot be modified via the HTTP API');
}

function declare({ state, body }: Call, name: string): Answer {
  if (body.tags === undefined) throw badRequest('tags_not_present');
  const existing = state.users.get(name);
  requireUnprotected(existing);
  const given = body.password_hash;
  if (typeof given === 'string' && !/^[A-Za-z0-9+/]*={0,2}$/.test(given))
    throw badRequest(['not_base64', given]);
  const algorithm = given === undefined ? DEFAULT_ALGORITHM : text(body.hashing_algorithm, DEFAULT_ALGORITHM);
  const wipesPassword = existing !== undefined && body.password === undefined;
  return store(state.users, name, {
    passwordHash: text(given, wipesPassword ? '' : hashPassword(text(body.password), algorithm)),
    algorithm,
    tags: tagsOf(body.tags),
    limits: existing?.limits ?? new Map(),
  });
}

function destroy({ state }: Call, name: string): Answer {
  requireUnprotected(state.users.get(name));
  for (const vhost of state.vhosts.values()) {
    vhost.permissions.delete(name);
    vhost.topicPermissions.delete(name);
  }
  return remove(state.users, name);
}

function listLimits({ state }: Call, user: string): Answer {
  const { limits } = found(state.users.get(user));
  return ok(limits.size > 0 ? [{ user, value: Object.fromEntries(limits) }] : []);
}

export const userRoutes: Route[] = [
  {
    path: 'whoami',
    tag: 'management',
    methods: { GET: ({ username, user }) => ok({ name: username, tags: user.tags }) },
  },
  {
    path: 'users',
    tag: 'administrator',
    methods: { GET: ({ state }) => ok([...state.users].map(([name, user]) => view(name, user))) },
  },
  {
    path: 'users/*',
    tag: 'administrator',
    methods: {
      GET: ({ state }, name) => ok(view(name, found(state.users.get(name)))),
      PUT: declare,
      DELETE: destroy,
    },
  },
  { path: 'user-limits/*', tag: 'administrator', methods: { GET: listLimits } },
  {
    path: 'user-limits/*/*',
    tag: 'administrator',
    offersHtml: true,
    methods: {
      PUT({ state, body }, name, limit) {
        const user = state.users.get(name);
        if (!user) throw badRequest(['no_such_user', name]);
        return setLimit(user.limits, ['max-connections', 'max-channels'], limit, body.value);
      },
      DELETE({ state }, name, limit) {
        found(state.users.get(name)).limits.delete(limit);
        return NO_CONTENT;
      },
    },
  },
];
