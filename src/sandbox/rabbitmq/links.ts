import { createHash } from 'node:crypto';
import { isObject, type Json, type JsonObject } from '../../data/json.ts';
import { listRoutes, Refusal, text, type Route } from './api.ts';
import { declareQueue } from './queues.ts';
import { effectivePolicy } from './routing.ts';
import {
  acceptsLogin,
  CLUSTER_NAME,
  dropQueue,
  recordCounters,
  type Consumer,
  type Queue,
  type State,
  type Vhost,
} from './state.ts';

const AMQP_URI = /^amqps?:\/\/(?:([^:@/]*):([^@/]*)@)?([^/?\s]*)(?:\/([^/?\s]*))?(?:\?\S*)?$/;

/** Any host but another broker's leads to this one, where the login and the vhost decide whether a URI opens. */
export function connect(
  state: State,
  uris: Json | undefined,
  defaultVhost = '/',
): { vhostName: string; vhost: Vhost; user?: string } | undefined {
  const match = AMQP_URI.exec(text([uris].flat()[0]));
  if (!match) return undefined;
  const [, username, password = '', host = '', path] = match;
  const vhostName = path === undefined ? defaultVhost : decodeURIComponent(path);
  const peer = state.peers.get(host);
  if (peer) return connect(peer, uris, defaultVhost);
  const other = state.otherBrokers.get(host);
  if (other) return { vhostName, vhost: other };
  const vhost = state.vhosts.get(vhostName);
  if (!vhost) return undefined;
  if (username === undefined) return { vhostName, vhost };
  const user = decodeURIComponent(username);
  const isLetIn =
    acceptsLogin(state.users.get(user), decodeURIComponent(password)) && vhost.permissions.has(user);
  return isLetIn ? { vhostName, vhost, user } : undefined;
}

export function shovelFailure(state: State, shovel: JsonObject): string | undefined {
  if (!connect(state, shovel['src-uri'])) return '"failed to connect to source"';
  if (!connect(state, shovel['dest-uri'])) return '"failed to connect to destination"';
  return undefined;
}

export function declareUnlessRefused(...[vhost, place, wanted]: Parameters<typeof declareQueue>): void {
  try {
    if (!vhost.queues.has(place.name)) declareQueue(vhost, place, wanted);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
}

function federatesWith(vhost: Vhost, upstream: string, definition: Json | undefined): boolean {
  if (!isObject(definition)) return false;
  const set = text(definition['federation-upstream-set']);
  const isMember = (vhost.upstreamSets.get(set) ?? []).some((member) => member.upstream === upstream);
  return definition['federation-upstream'] === upstream || set === 'all' || isMember;
}

/** An upstream has a link for each exchange that a policy federates with it, and otherwise none. */
function federatedExchanges(vhost: Vhost, upstream: string): string[] {
  const patterns = [...vhost.policies.values()]
    .filter(({ 'apply-to': target }) => target === 'all' || target === 'exchanges')
    .filter(({ definition }) => federatesWith(vhost, upstream, definition))
    .map(({ pattern }) => new RegExp(text(pattern)));
  return [...vhost.exchanges.keys()].filter((name) => name && patterns.some((pattern) => pattern.test(name)));
}

interface LinkQueue {
  vhost: Vhost;
  vhostName: string;
  name: string;
  arguments: JsonObject;
  link: NonNullable<Queue['link']>;
}

/** Nothing is routed to these queues here. Each is declared as its link starts, and destroyed as it stops. */
export function keepLinkQueues(state: State, now: number): void {
  const wanted = [...state.vhosts].flatMap(([name, held]) => [
    ...shovelQueues(state, name, held),
    ...federationQueues(state, name, held),
  ]);
  for (const vhost of state.vhosts.values()) {
    for (const [name, queue] of vhost.queues) {
      if (!queue.link || wanted.some((one) => one.vhost === vhost && one.name === name)) continue;
      if (!queue.link.outlivesIt) dropQueue(vhost, name);
      else recordCounters(Object.assign(queue, { link: undefined, consumers: 0 }), now);
    }
  }
  for (const { vhost, vhostName, name, link, ...declaration } of wanted) {
    const properties = { ...declaration, durable: !link.isExclusive, autoDelete: false };
    declareUnlessRefused(vhost, { vhostName, name, now }, properties);
    const queue = vhost.queues.get(name);
    if (queue && !queue.link) recordCounters(Object.assign(queue, { consumers: 1 }), now);
    if (queue) queue.link = link;
  }
  const federated = [...state.vhosts].flatMap(([name, held]) => queueLinks(state, name, held));
  seat(state, 'federated', federated, now);
}

/** Gives each queue its consumers of one sort. */
export function seat(
  state: State,
  sort: 'shovels' | 'federated',
  all: [Queue, Consumer][],
  now: number,
): void {
  for (const queue of [...state.vhosts.values()].flatMap(({ queues }) => [...queues.values()])) {
    const before = queue[sort].length;
    queue[sort] = all.filter(([source]) => source === queue).map(([, consumer]) => consumer);
    if (queue[sort].length !== before) recordCounters(queue, now);
  }
}

/** A federated queue's link consumes upstream only while the queue has consumers and no messages. It moves nothing here. */
function queueLinks(state: State, vhostName: string, held: Vhost): [Queue, Consumer][] {
  return [...held.upstreams].flatMap(([upstream, value]) =>
    [...held.queues].flatMap(([name, queue]): [Queue, Consumer][] => {
      if (queue.consumers === 0 || queue.ready.length > 0) return [];
      const source = connect(state, value.uri, vhostName)?.vhost.queues.get(text(value.queue, name));
      if (!source || !federatesWith(held, upstream, effectivePolicy(held, name, queue))) return [];
      const connection = `link from ${upstream} to ${vhostName}/${name}`;
      const tag = text(value['consumer-tag'], `federation-link-${upstream}`);
      return [[source, { connection, client: connectionOf(upstream), tag }]];
    }),
  );
}

/** A federation link deletes its queue as it stops. Without a name, this restarts those of every upstream. */
export function restartLinks({ vhosts }: State, upstream?: string): void {
  for (const vhost of vhosts.values()) {
    for (const [name, { link }] of vhost.queues) {
      const isMeant = upstream === undefined || link?.connection === connectionOf(upstream);
      if (link && isMeant && !link.isExclusive && !link.outlivesIt) dropQueue(vhost, name);
    }
  }
}

const connectionOf = (upstream: string): string => `Federation link (upstream: ${upstream})`;

function shovelQueues(state: State, vhostName: string, { shovels }: Vhost): LinkQueue[] {
  return [...shovels].flatMap(([name, shovel]) => {
    const source = connect(state, shovel['src-uri']);
    if (!source || shovel['src-exchange'] === undefined || shovelFailure(state, shovel)) return [];
    const unique = createHash('md5').update(`${vhostName}/${name}`).digest('base64url');
    const link = { connection: `Shovel ${name}`, user: source.user, isExclusive: true, outlivesIt: false };
    return [{ ...source, name: `amq.gen-${unique}`, arguments: {}, link }];
  });
}

function federationQueues(state: State, vhostName: string, held: Vhost): LinkQueue[] {
  return [...held.upstreams].flatMap(([upstream, value]) => {
    const source = connect(state, value.uri, vhostName);
    if (!source) return [];
    const outlivesIt = value['resource-cleanup-mode'] === 'never';
    const link = { connection: connectionOf(upstream), isExclusive: false, outlivesIt };
    const table = { 'x-internal-purpose': 'federation', 'x-queue-type': value['queue-type'] ?? 'classic' };
    return federatedExchanges(held, upstream).map((exchange) => {
      const from = text(value.exchange, exchange);
      const isLocal = source.vhostName === vhostName;
      const to = [
        CLUSTER_NAME,
        ...(isLocal ? [] : [vhostName]),
        ...(isLocal && from === exchange ? [] : [exchange]),
      ];
      return { ...source, name: `federation: ${from} -> ${to.join(':')}`, arguments: table, link };
    });
  });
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
    [...held.upstreams].flatMap(([upstream, { uri, exchange: from }]) => {
      const health = connect(state, uri, vhost)
        ? { status: 'running' }
        : { status: 'error', error: '{auth_failure,"ACCESS_REFUSED - Login was refused"}' };
      return federatedExchanges(held, upstream).map((exchange) => ({
        vhost,
        upstream,
        type: 'exchange',
        exchange,
        upstream_exchange: from ?? exchange,
        uri: text([uri].flat()[0]).replace(/\/\/[^/]*@/, '//'),
        ...health,
      }));
    }),
  ),
];
