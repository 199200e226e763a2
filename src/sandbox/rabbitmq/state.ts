import { createHash, randomBytes } from 'node:crypto';
import type { Json, JsonObject } from '../../data/json.ts';

export const CLUSTER_NAME = 'rabbit@simulated';

export interface Counters {
  ready: number;
  unacknowledged: number;
  consumers: number;
}

export interface Message {
  exchange: string;
  routingKey: string;
  payload: string;
  properties: JsonObject;
  /** How often it has been put back. */
  returns: number;
  enqueuedAt: number;
}

export interface Queue {
  durable: boolean;
  autoDelete: boolean;
  type: string;
  arguments: JsonObject;
  /** The nodes that have a replica. A classic queue has one. */
  members: string[];
  leader: string;
  electedAt: number;
  ready: Message[];
  unacknowledged: number;
  consumers: number;
  /** The shovels and the links of federated queues that consume from it, beside `consumers`. */
  shovels: Consumer[];
  federated: Consumer[];
  declaredAt: number;
  /** The shovel or federation link that declared it and consumes from it, as its connection is named. */
  link?: { connection: string; user?: string; isExclusive: boolean; outlivesIt: boolean };
  /** Every change of the counters, oldest first: statistics answer from the past. */
  history: (Counters & { at: number })[];
}

export interface Consumer {
  connection: string;
  /** What the connection calls itself. */
  client?: string;
  user?: string;
  tag?: string;
}

export interface Exchange {
  type: string;
  durable: boolean;
  autoDelete: boolean;
  internal: boolean;
  arguments: JsonObject;
}

export interface Binding {
  source: string;
  destination: string;
  destination_type: 'queue' | 'exchange';
  routing_key: string;
  arguments: JsonObject;
  properties_key: string;
}

export interface Vhost {
  description: string;
  tags: string[];
  defaultQueueType: string;
  isProtected: boolean;
  /** It failed to start, on every node. */
  isStopped: boolean;
  limits: Map<string, Json>;
  queues: Map<string, Queue>;
  exchanges: Map<string, Exchange>;
  bindings: Binding[];
  /** By user. */
  permissions: Map<string, JsonObject>;
  /** By user, then by exchange. */
  topicPermissions: Map<string, Map<string, JsonObject>>;
  policies: Map<string, JsonObject>;
  operatorPolicies: Map<string, JsonObject>;
  shovels: Map<string, JsonObject>;
  upstreams: Map<string, JsonObject>;
  upstreamSets: Map<string, JsonObject[]>;
}

export interface User {
  passwordHash: string;
  algorithm: string;
  tags: string[];
  limits: Map<string, Json>;
}

export interface State {
  vhosts: Map<string, Vhost>;
  users: Map<string, User>;
  globalParameters: Map<string, Json>;
  /** The broker keeps this by name, so it outlives the vhost. */
  traced: Set<string>;
  /** By host, the one vhost of each other broker that links can reach. */
  otherBrokers: Map<string, Vhost>;
  /** Simulated brokers that its links reach, by host, and those whose links reach it. */
  peers: Map<string, State>;
  callers: State[];
}

export const nodeName = (number: number): string => `rabbit${number}@localhost`;
export const FIRST_NODE = nodeName(1);

export const DEFAULT_ALGORITHM = 'rabbit_password_hashing_sha256';

const BUILT_IN_EXCHANGES = {
  '': 'direct',
  'amq.direct': 'direct',
  'amq.fanout': 'fanout',
  'amq.headers': 'headers',
  'amq.match': 'headers',
  'amq.rabbitmq.trace': 'topic',
  'amq.topic': 'topic',
};

export function blankState(): State {
  const guest: User = {
    passwordHash: hashPassword('guest', DEFAULT_ALGORITHM),
    algorithm: DEFAULT_ALGORITHM,
    tags: ['administrator'],
    limits: new Map(),
  };
  return {
    vhosts: new Map([['/', { ...newVhost('guest'), description: 'Default virtual host' }]]),
    users: new Map([['guest', guest]]),
    globalParameters: new Map<string, Json>([
      ['cluster_tags', []],
      ['internal_cluster_id', `rabbitmq-cluster-id-${randomBytes(16).toString('base64url')}`],
    ]),
    traced: new Set(),
    otherBrokers: new Map(),
    peers: new Map(),
    callers: [],
  };
}

export function newVhost(creator: string): Vhost {
  const exchanges = Object.entries(BUILT_IN_EXCHANGES).map(([name, type]): [string, Exchange] => [
    name,
    { type, durable: true, autoDelete: false, internal: name.endsWith('.trace'), arguments: {} },
  ]);
  return {
    description: '',
    tags: [],
    defaultQueueType: 'classic',
    isProtected: false,
    isStopped: false,
    limits: new Map(),
    queues: new Map(),
    exchanges: new Map(exchanges),
    bindings: [],
    permissions: new Map([[creator, { configure: '.*', write: '.*', read: '.*' }]]),
    topicPermissions: new Map(),
    policies: new Map(),
    operatorPolicies: new Map(),
    shovels: new Map(),
    upstreams: new Map(),
    upstreamSets: new Map(),
  };
}

export function hashPassword(password: string, algorithm: string, salt: Buffer = randomBytes(4)): string {
  const digest = createHash(algorithm.replace('rabbit_password_hashing_', '')).update(salt).update(password);
  return Buffer.concat([salt, digest.digest()]).toString('base64');
}

export function acceptsLogin(user: User | undefined, password: string): user is User {
  if (!user || password === '') return false;
  const salt = Buffer.from(user.passwordHash, 'base64').subarray(0, 4);
  return hashPassword(password, user.algorithm, salt) === user.passwordHash;
}

export const countConsumers = ({ consumers, shovels, federated }: Queue): number =>
  consumers + shovels.length + federated.length;

/** Call after changing what a queue holds or who consumes from it. */
export function recordCounters(queue: Queue, at: number): void {
  const { ready, unacknowledged } = queue;
  queue.history.push({ at, ready: ready.length, unacknowledged, consumers: countConsumers(queue) });
}

/** Each link has a connection of its own, and a queue's other consumers share one. */
export function consumersOf(name: string, { consumers, link, shovels, federated }: Queue): Consumer[] {
  const own = { connection: `client of ${name}`, client: link?.connection, user: link?.user };
  return [...Array.from({ length: consumers }, () => own), ...shovels, ...federated];
}

/** An auto-delete exchange goes with its last binding. */
export function dropBindings(vhost: Vhost, isDropped: (binding: Binding) => boolean): void {
  const sources = new Set(vhost.bindings.filter(isDropped).map(({ source }) => source));
  vhost.bindings = vhost.bindings.filter((binding) => !isDropped(binding));
  for (const source of sources) {
    const isBound = vhost.bindings.some((binding) => binding.source === source);
    if (vhost.exchanges.get(source)?.autoDelete && !isBound) dropExchange(vhost, source);
  }
}

export function dropExchange(vhost: Vhost, name: string): void {
  vhost.exchanges.delete(name);
  for (const [user, byExchange] of vhost.topicPermissions) {
    if (byExchange.delete(name) && byExchange.size === 0) vhost.topicPermissions.delete(user);
  }
  dropBindings(
    vhost,
    (binding) =>
      binding.source === name || (binding.destination_type === 'exchange' && binding.destination === name),
  );
}

export function dropQueue(vhost: Vhost, name: string): void {
  vhost.queues.delete(name);
  dropBindings(vhost, (binding) => binding.destination_type === 'queue' && binding.destination === name);
}
