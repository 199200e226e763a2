import {
  isObject,
  parseJson,
  stringifyJson,
  tryParseJson,
  type Json,
  type JsonObject,
} from '../../data/json.ts';
import { NoAnswer, TIMED_OUT } from '../../io/http/transport.ts';
import {
  basicCredentials,
  jsonReply,
  type SimulatedReply,
  type SimulatedRequest,
  type Simulator,
} from '../simulator.ts';
import { badRequest, isBefore, notAuthorised, notFound, Refusal, type Answer, type Route } from './api.ts';
import { bindingRoutes } from './bindings.ts';
import { clientRoutes } from './clients.ts';
import { definitionsRoutes } from './definitions.ts';
import { exchangeRoutes } from './exchanges.ts';
import { keepLinkQueues, linkRoutes } from './links.ts';
import { copyOf, nodeRoutes, Nodes, type Node } from './nodes.ts';
import { linkParameterRoutes, parameterRoutes } from './parameters.ts';
import { permissionRoutes } from './permissions.ts';
import { policyRoutes } from './policies.ts';
import { expireQueues, queueRoutes } from './queues.ts';
import { runShovels } from './shovels.ts';
import {
  acceptsLogin,
  blankState,
  newVhost,
  recordCounters,
  type Message,
  type Queue,
  type User,
} from './state.ts';
import { userRoutes } from './users.ts';
import { vhostRoutes } from './vhosts.ts';

const CORE_ROUTES = [
  ...nodeRoutes,
  ...vhostRoutes,
  ...queueRoutes,
  ...clientRoutes,
  ...exchangeRoutes,
  ...bindingRoutes,
  ...userRoutes,
  ...permissionRoutes,
  ...policyRoutes,
  ...parameterRoutes,
];
const DEFINITIONS = definitionsRoutes([...linkParameterRoutes, ...linkRoutes, ...CORE_ROUTES]);

const LACKS_TAG: Record<Route['tag'], string> = {
  management: 'Not management user',
  policymaker: 'User not authorised to access object',
  monitoring: 'Not monitor user',
  administrator: 'Not administrator user',
};

const NOT_ACCEPTABLE: Answer = { status: 406 };
/** What a write gets from a node without a majority, after 30 s. */
const NOT_AGREED = badRequest('timeout').answer;
const GUEST = `Basic ${Buffer.from('guest:guest').toString('base64')}`;

/** RabbitMQ 4.2's management API, starting with the vhost `/` and the administrator guest/guest. */
export class SimulatedBroker implements Simulator {
  /** The requests other than GET that reached `handle`, refused ones too. */
  readonly writes: SimulatedRequest[] = [];
  /** While true, every connection breaks. */
  isDown = false;
  /** Whether the shovel and federation plugins are enabled. */
  hasLinkPlugins = true;
  /** Whether their management plugins, which report on the links, are too. */
  hasLinkReports = true;
  /** Whether the metrics collector is on. Without it there are no statistics. */
  hasCollector = true;
  /** Changes only how it refuses, and what it shows of a stopped vhost. */
  version = '4.2.5';
  /** The messages that a shovel moves in a second. */
  shovelRate = Infinity;
  /** While true, a shovel dies on its first message, as it does on one that is too large to publish. */
  shovelsFail = false;
  /** One at first. */
  readonly nodes: Nodes;
  /** The number of the node that the broker's address leads to. */
  answering = 1;
  readonly #now: () => number;
  #state = blankState();

  constructor({ now = Date.now }: { now?: () => number } = {}) {
    this.#now = now;
    this.nodes = new Nodes(now, () => this.#state);
  }

  handle(request: SimulatedRequest): SimulatedReply {
    const node = this.nodes.get(this.answering);
    if (this.isDown || !node.isRunning) throw new Error('The simulated broker is down');
    if (request.method !== 'GET') this.writes.push(request);
    const answer = this.#answer(request, node);
    if (answer === NOT_AGREED) throw new NoAnswer(TIMED_OUT, { timedOut: true });
    const { status, body } = answer;
    return body === undefined ? { status } : jsonReply(status, body);
  }

  /**
   * What a person does by hand: a call as guest to a path below `/api/`, left out of `writes`.
   * @param via the number of the node to ask; by default the first that is up and not cut off.
   */
  api(
    method: string,
    path: string,
    body?: unknown,
    via?: number,
  ): { status: number; body: Json | undefined } {
    const request = {
      method,
      path: `/api/${path}`,
      headers: { authorization: GUEST },
      body: body === undefined ? '' : stringifyJson(body),
    };
    const connected = this.nodes.all.findIndex((node) => node.isRunning && !node.isCutOff) + 1;
    const answer = this.#answer(request, this.nodes.get(via ?? connected));
    return {
      status: answer.status,
      body: answer.body === undefined ? undefined : parseJson(stringifyJson(answer.body)),
    };
  }

  /** What only an AMQP client can do to a queue: consume from it, and hold messages unacknowledged. */
  attach(vhost: string, name: string, clients: Partial<Pick<Queue, 'consumers' | 'unacknowledged'>>): void {
    const queue = this.#state.vhosts.get(vhost)?.queues.get(name);
    if (!queue) throw new Error(`There is no queue ${name} in the vhost ${vhost}`);
    recordCounters(Object.assign(queue, clients), this.#now());
  }

  /** The messages that each queue really holds, by `vhost/name`, whatever the API says of it. */
  depths(): Record<string, number> {
    return Object.fromEntries(
      [...this.#state.vhosts].flatMap(([vhost, { queues }]) =>
        [...queues].map(([name, queue]) => [`${vhost}/${name}`, queue.ready.length + queue.unacknowledged]),
      ),
    );
  }

  /** The messages that a queue really holds, without the delivery that a look through the API would cost. */
  messages(vhost: string, name: string): readonly Message[] {
    return this.#state.vhosts.get(vhost)?.queues.get(name)?.ready ?? [];
  }

  /** Lets links connect to this host, where the API shows nothing. Gives the function that takes it down. */
  addOtherBroker(host: string): () => void {
    this.#state.otherBrokers.set(host, newVhost('guest'));
    return () => void this.#state.otherBrokers.delete(host);
  }

  /** Lets its shovels deliver to another simulated broker at this host. */
  linkTo(host: string, other: SimulatedBroker): void {
    this.#state.peers.set(host, other.#state);
    other.#state.callers.push(this.#state);
  }

  /** As if the vhost had failed to start on every node. Gives the function that starts it. */
  stopVhost(name: string): () => void {
    const vhost = this.#state.vhosts.get(name);
    if (!vhost) throw new Error(`There is no vhost ${name}`);
    vhost.isStopped = true;
    return () => void (vhost.isStopped = false);
  }

  /** As if the broker had come back with an empty disk. */
  wipe(): void {
    this.#state = blankState();
  }

  #answer(request: SimulatedRequest, node: Node): Answer {
    expireQueues(this.#state, this.#now());
    try {
      return this.#dispatch(request, node);
    } catch (error) {
      if (error instanceof Refusal) return isBefore(this, '4.2') ? escaped(error.answer) : error.answer;
      throw error;
    } finally {
      keepLinkQueues(this.#state, this.#now());
      runShovels({
        state: this.#state,
        nodes: this.nodes,
        now: this.#now(),
        rate: this.shovelRate,
        fails: this.shovelsFail,
      });
    }
  }

  #dispatch(request: SimulatedRequest, node: Node): Answer {
    // `URL` resolves `.` and `..` segments, percent-encoded or not, just as the broker does.
    const { pathname, searchParams: query } = new URL(`http://broker${request.path}`);
    const [, prefix, ...segments] = pathname.replace(/\/$/, '').split('/').map(decodeURIComponent);
    const links = [...linkParameterRoutes, ...(this.hasLinkReports ? linkRoutes : [])];
    const routes = [...(this.hasLinkPlugins ? links : []), ...CORE_ROUTES, ...DEFINITIONS];
    const route = routes.find(({ path }) => matches(path, segments));
    if (prefix !== 'api' || !route) return noSuchFile(pathname, request);
    const handler = route.methods[request.method];
    if (!handler) return { status: 405 };

    const { username = '', password = '' } = basicCredentials(request) ?? {};
    const known = this.nodes.staleCopyOf(node) ?? this.#state;
    const user = known.users.get(username);
    if (!acceptsLogin(user, password)) throw new Refusal(401, 'not_authorized', 'Not_Authorized');
    requireTag(user, route.tag);
    if (route.offersHtml && !acceptsHtml(request)) return NOT_ACCEPTABLE;

    const { method } = request;
    const call = {
      state: known,
      now: this.#now(),
      version: this.version,
      hasCollector: this.hasCollector,
      nodes: this.nodes,
      node,
      method,
      username,
      user,
      query,
      body: bodyOf(request),
    };
    const pattern = route.path.split('/');
    const names = segments.filter((_, index) => pattern[index] === '*');
    const hasMajority = this.nodes.hasMajority(node);
    if (method !== 'GET' && !route.movesMessages && (known !== this.#state || !hasMajority)) {
      // The node first refuses what it can by its own knowledge, and only then turns to the others.
      handler({ ...call, state: copyOf(known) }, ...names);
      if (!hasMajority) return NOT_AGREED;
      call.state = this.#state;
    }
    const answer = handler(call, ...names);
    return { ...answer, body: selectColumns(answer.body, query.get('columns')?.split(',')) };
  }
}

function escaped({ status, body }: Answer): Answer {
  if (!isObject(body) || typeof body.reason !== 'string') return { status, body };
  const reason = body.reason.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return { status, body: { ...body, reason } };
}

function matches(path: string, segments: string[]): boolean {
  const pattern = path.split('/');
  return (
    pattern.length === segments.length && pattern.every((part, at) => part === '*' || part === segments[at])
  );
}

/** What no route takes is looked for among the files of the broker's web interface. */
function noSuchFile(pathname: string, request: SimulatedRequest): Answer {
  if (/%2F|%5C/i.test(pathname)) return { status: 400 };
  return acceptsHtml(request) ? notFound().answer : NOT_ACCEPTABLE;
}

function acceptsHtml({ headers: { accept = '*/*' } }: SimulatedRequest): boolean {
  return /\*\/\*|text\/(\*|html)/.test(accept);
}

function requireTag({ tags }: User, needed: Route['tag']): void {
  if (!tags.some((tag) => Object.hasOwn(LACKS_TAG, tag))) throw notAuthorised(LACKS_TAG.management);
  if (needed === 'management' || tags.includes(needed) || tags.includes('administrator')) return;
  throw notAuthorised(LACKS_TAG[needed]);
}

function bodyOf({ body }: SimulatedRequest): JsonObject {
  const parsed = tryParseJson(body || '{}');
  if (isObject(parsed)) return parsed;
  throw badRequest('not_json');
}

function selectColumns(body: unknown, columns: string[] | undefined): unknown {
  if (!columns) return body;
  if (Array.isArray(body)) return body.map((item) => selectColumns(item, columns));
  if (!isObject(body)) return body;
  const selected = Object.entries(body).filter(([key]) => columns.includes(key));
  // Erlang cannot tell an empty table from an empty list.
  return selected.length > 0 ? Object.fromEntries(selected) : [];
}
