import { isObject, type Json, type JsonObject } from '../../engine/json.ts';
import { listRoutes, Refusal, text, type Route } from './api.ts';
import { declareQueue } from './queues.ts';
import { acceptsLogin, recordCounters, type Queue, type State, type Vhost } from './state.ts';

const AMQP_URI = /^amqps?:\/\/(?:([^:@/]*):([^@/]*)@)?[^/?\s]*(?:\/([^/?\s]*))?(?:\?\S*)?$/;

/** Whatever host a URI names, it leads to this broker: the login and the vhost decide whether it opens. */
function connect(state: State, uris: Json | undefined): { vhostName: string; vhost: Vhost } | undefined {
  const match = AMQP_URI.exec(text([uris].flat()[0]));
  if (!match) return undefined;
  const [, username, password = '', path = '%2F'] = match;
  const vhostName = decodeURIComponent(path);
  const vhost = state.vhosts.get(vhostName);
  if (!vhost) return undefined;
  if (username === undefined) return { vhostName, vhost };
  const user = decodeURIComponent(username);
  const isLetIn =
    acceptsLogin(state.users.get(user), decodeURIComponent(password)) && vhost.permissions.has(user);
  return isLetIn ? { vhostName, vhost } : undefined;
}

function shovelFailure(state: State, shovel: JsonObject): string | undefined {
  if (!connect(state, shovel['src-uri'])) return '"failed to connect to source"';
  if (!connect(state, shovel['dest-uri'])) return '"failed to connect to destination"';
  return undefined;
}

/** A shovel declares a queue that is missing. */
function shovelQueue(state: State, shovel: JsonObject, end: 'src' | 'dest', now: number): Queue | undefined {
  const connection = connect(state, shovel[`${end}-uri`]);
  const name = text(shovel[`${end}-queue`]);
  if (!connection || name === '') return undefined;
  const { vhost, vhostName } = connection;
  const table = shovel[`${end}-queue-args`];
  const wanted = { durable: true, autoDelete: false, arguments: isObject(table) ? table : {} };
  try {
    if (!vhost.queues.has(name)) declareQueue(vhost, { vhostName, name, now }, wanted);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
  return vhost.queues.get(name);
}

/** Only shovels from a queue to a queue move anything here. */
export function runShovels(state: State, now: number): void {
  for (const { shovels } of state.vhosts.values()) {
    for (const [name, shovel] of shovels) {
      if (shovelFailure(state, shovel)) continue;
      const source = shovelQueue(state, shovel, 'src', now);
      const destination = shovelQueue(state, shovel, 'dest', now);
      if (!source || !destination) continue;
      const after = shovel['src-delete-after'] ?? shovel['delete-after'];
      if (typeof after === 'number' && source.ready.length < after) continue;
      const moved = source.ready.splice(0, typeof after === 'number' ? after : Infinity);
      destination.ready.push(...moved);
      if (moved.length > 0) for (const queue of [source, destination]) recordCounters(queue, now);
      if (after !== undefined && after !== 'never') shovels.delete(name);
    }
  }
}

/** An upstream has a link for each exchange that a policy federates with it, and otherwise none. */
function federatedExchanges(vhost: Vhost, upstream: string): string[] {
  const patterns = [...vhost.policies.values()]
    .filter(({ 'apply-to': target }) => target === 'all' || target === 'exchanges')
    .filter(
      ({ definition }) =>
        isObject(definition) &&
        (definition['federation-upstream'] === upstream || definition['federation-upstream-set'] === 'all'),
    )
    .map(({ pattern }) => new RegExp(text(pattern)));
  return [...vhost.exchanges.keys()].filter((name) => name && patterns.some((pattern) => pattern.test(name)));
}

export const linkRoutes: Route[] = [
  ...listRoutes('shovels', 'monitoring', ({ shovels, permissions }, vhost, { state, username }) =>
    // Not even an administrator is shown the shovels of a vhost in which it has no permission.
    (permissions.has(username) ? [...shovels] : []).map(([name, shovel]) => {
      const reason = shovelFailure(state, shovel);
      return { name, vhost, type: 'dynamic', state: reason ? 'terminated' : 'running', reason };
    }),
  ),
  ...listRoutes('federation-links', 'monitoring', (held, vhost, { state }) =>
    [...held.upstreams].flatMap(([upstream, { uri }]) => {
      const health = connect(state, uri)
        ? { status: 'running' }
        : { status: 'error', error: '{auth_failure,"ACCESS_REFUSED - Login was refused"}' };
      return federatedExchanges(held, upstream).map((exchange) => ({
        vhost,
        upstream,
        type: 'exchange',
        exchange,
        ...health,
      }));
    }),
  ),
];
