import { isInteger, type Json } from '../../data/json.ts';
import {
  badRequest,
  found,
  isBefore,
  isMonitor,
  listRoutes,
  NO_CONTENT,
  ok,
  Refusal,
  remove,
  store,
  tagsOf,
  text,
  vhostOf,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import { restartLinks } from './links.ts';
import { newVhost } from './state.ts';

function view({ state, nodes, node }: Call, name: string): unknown {
  const vhost = found(state.vhosts.get(name));
  const states = nodes.servingFor(node).map((each) => [each, vhost.isStopped ? 'stopped' : 'running']);
  const metadata = {
    description: vhost.description,
    tags: vhost.tags,
    default_queue_type: vhost.defaultQueueType,
    ...(vhost.isProtected && { protected_from_deletion: true }),
  };
  return {
    name,
    ...metadata,
    metadata,
    protected_from_deletion: vhost.isProtected,
    tracing: state.traced.has(name),
    // Erlang cannot tell an empty object from an empty list.
    cluster_state: states.length > 0 ? Object.fromEntries(states) : [],
  };
}

function list(call: Call): Answer {
  const shown = [...call.state.vhosts].filter(
    ([, { permissions }]) => isMonitor(call) || permissions.has(call.username),
  );
  return ok(shown.map(([name]) => view(call, name)));
}

function declare({ state, body, username }: Call, name: string): Answer {
  const vhost = state.vhosts.get(name) ?? newVhost(username);
  vhost.description = text(body.description);
  vhost.tags = tagsOf(body.tags);
  vhost.defaultQueueType = text(body.default_queue_type, 'classic');
  if (body.tracing === true) state.traced.add(name);
  if (body.tracing === false) state.traced.delete(name);
  return store(state.vhosts, name, vhost);
}

function destroy({ state }: Call, name: string): Answer {
  if (state.vhosts.get(name)?.isProtected) {
    const reason = `Refusing to delete virtual host '${name}' because it is protected from deletion`;
    throw new Refusal(412, 'precondition_failed', reason);
  }
  if (state.vhosts.get(name)?.upstreamSets.size) restartLinks(state);
  return remove(state.vhosts, name);
}

function protect(call: Call, name: string): Answer {
  const { state, method } = call;
  if (isBefore(call, '4.0')) return { status: 405 };
  found(state.vhosts.get(name)).isProtected = method === 'POST';
  return NO_CONTENT;
}

export function setLimit(
  limits: Map<string, Json>,
  known: string[],
  name: string,
  value: Json = null,
): Answer {
  if (!known.includes(name) || !isInteger(value)) throw badRequest(`Unrecognised terms in limits: ${name}`);
  limits.set(name, value);
  return NO_CONTENT;
}

export const vhostRoutes: Route[] = [
  { path: 'vhosts', tag: 'management', methods: { GET: list } },
  {
    path: 'vhosts/*',
    tag: 'administrator',
    methods: { GET: (call, name) => ok(view(call, name)), PUT: declare, DELETE: destroy },
  },
  { path: 'vhosts/*/deletion/protection', tag: 'administrator', methods: { POST: protect, DELETE: protect } },
  ...listRoutes('vhost-limits', 'management', ({ limits }, vhost) =>
    limits.size > 0 ? [{ vhost, value: Object.fromEntries(limits) }] : [],
  ),
  {
    path: 'vhost-limits/*/*',
    tag: 'administrator',
    offersHtml: true,
    methods: {
      PUT: (call, vhost, limit) =>
        setLimit(vhostOf(call, vhost).limits, ['max-connections', 'max-queues'], limit, call.body.value),
      DELETE(call, vhost, limit) {
        vhostOf(call, vhost).limits.delete(limit);
        return NO_CONTENT;
      },
    },
  },
];
