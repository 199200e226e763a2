import { isObject, type Json, type JsonObject } from '../../data/json.ts';
import type { Node, Nodes } from './nodes.ts';
import type { State, User, Vhost } from './state.ts';

export interface Call {
  state: State;
  now: number;
  version: string;
  hasCollector: boolean;
  nodes: Nodes;
  /** The one that answers. */
  node: Node;
  method: string;
  username: string;
  user: User;
  query: URLSearchParams;
  body: JsonObject;
}

export interface Answer {
  status: number;
  body?: unknown;
}

/** Takes the path's `*` segments, decoded. */
type Handler = (call: Call, ...segments: string[]) => Answer;

export interface Route {
  path: string;
  /** The least tag that may call it. */
  tag: 'management' | 'policymaker' | 'monitoring' | 'administrator';
  /** The broker's handler names no type of reply, so its web server offers HTML alone. */
  offersHtml?: boolean;
  /** It moves messages and changes no metadata, so it needs no majority of the nodes. */
  movesMessages?: boolean;
  methods: Partial<Record<string, Handler>>;
}

export class Refusal extends Error {
  readonly answer: Answer;

  constructor(status: number, error: string, reason: Json) {
    super(error);
    this.answer = { status, body: { error, reason } };
  }
}

export const notFound = (): Refusal => new Refusal(404, 'Object Not Found', 'Not Found');
export const badRequest = (reason: Json): Refusal => new Refusal(400, 'bad_request', reason);
export const invalid = (reason: string): Refusal => badRequest(`Validation failed\n\n${reason}\n`);
export const notAuthorised = (reason: string): Refusal => new Refusal(401, 'not_authorised', reason);

export const NO_CONTENT: Answer = { status: 204 };
export const ok = (body: unknown): Answer => ({ status: 200, body });

export const isBefore = ({ version }: Pick<Call, 'version'>, other: string): boolean =>
  version.localeCompare(other, 'en', { numeric: true }) < 0;

export const isMonitor = ({ user }: Call): boolean =>
  user.tags.includes('monitoring') || user.tags.includes('administrator');

export const keepsStatistics = ({ hasCollector, query }: Call): boolean =>
  hasCollector && query.get('disable_stats') !== 'true';

export function found<T>(value: T | undefined): T {
  if (value === undefined) throw notFound();
  return value;
}

export function store<T>(map: Map<string, T>, key: string, value: T): Answer {
  const status = map.has(key) ? 204 : 201;
  map.set(key, value);
  return { status };
}

export function remove(map: Map<string, unknown>, key: string): Answer {
  if (!map.delete(key)) throw notFound();
  return NO_CONTENT;
}

export function vhostOf(call: Call, name: string): Vhost {
  const vhost = call.state.vhosts.get(name);
  if (!vhost) {
    const isDeclare = call.method === 'PUT' || call.method === 'POST';
    throw isDeclare ? new Refusal(404, 'not_found', 'vhost_not_found') : notFound();
  }
  if (!call.user.tags.includes('administrator') && !vhost.permissions.has(call.username)) {
    if (!isBefore(call, '4.2.9')) throw new Refusal(404, 'not_found', 'Not Found');
    throw notAuthorised('User not authorised to access virtual host');
  }
  return vhost;
}

/** Queues, exchanges and bindings are written over a channel, where a tag counts for nothing. */
export function requireAccess(
  call: Call,
  vhost: Vhost,
  access: 'configure' | 'write' | 'read',
  resource: string,
): void {
  const pattern = text(vhost.permissions.get(call.username)?.[access]);
  if (pattern === '' || !new RegExp(pattern).test(resource)) throw notAuthorised('Access refused.');
}

export function requireKeys(body: JsonObject, ...keys: string[]): void {
  const missing = keys.filter((key) => body[key] === undefined).map((key) => `{key_missing,${key}}`);
  if (missing.length > 0) throw badRequest(`[${missing.join(',')}]`);
}

export function isRegExp(pattern: Json | undefined): boolean {
  try {
    return typeof pattern === 'string' && Boolean(new RegExp(pattern));
  } catch {
    return false;
  }
}

export const text = (value: Json | undefined, fallback = ''): string =>
  typeof value === 'string' ? value : fallback;

export function tagsOf(value: Json | undefined): string[] {
  const tags = Array.isArray(value) ? value.map((tag) => text(tag)) : text(value).split(',');
  return tags.map((tag) => tag.trim()).filter(Boolean);
}

export function argumentsOf({ body }: Call): JsonObject {
  const table = isObject(body.arguments) ? body.arguments : {};
  if (Object.values(table).includes(null)) throw badRequest('null_not_allowed');
  return table;
}

/** The name that a queue or exchange is really given. */
export function declaredName(name: string): string {
  if (Buffer.byteLength(name) > 255) throw badRequest('the name is longer than 255 bytes');
  return name.replaceAll(/[\r\n]/g, '');
}

/** The two list routes of something that lives in a vhost. */
export function listRoutes(
  path: string,
  tag: Route['tag'],
  list: (vhost: Vhost, name: string, call: Call) => unknown[],
): Route[] {
  const everywhere: Handler = (call) =>
    ok(
      [...call.state.vhosts]
        .filter(
          ([, vhost]) => call.user.tags.includes('administrator') || vhost.permissions.has(call.username),
        )
        .flatMap(([name, vhost]) => list(vhost, name, call)),
    );
  return [
    { path, tag, methods: { GET: everywhere } },
    { path: `${path}/*`, tag, methods: { GET: (call, name) => ok(list(vhostOf(call, name), name, call)) } },
  ];
}
