import {
  argumentsOf,
  badRequest,
  declaredName,
  found,
  listRoutes,
  NO_CONTENT,
  notAuthorised,
  ok,
  requireAccess,
  store,
  text,
  vhostOf,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import { isForgotten, isUsable } from './queue-views.ts';
import { requireEquivalent } from './queues.ts';
import { dropExchange, recordCounters, type Exchange, type Vhost } from './state.ts';

function view({ state }: Call, vhost: string, name: string, { autoDelete, ...exchange }: Exchange): unknown {
  const [policy] = [...(state.vhosts.get(vhost)?.policies ?? [])]
    .filter(
      ([, one]) =>
        ['all', 'exchanges'].includes(text(one['apply-to'])) && new RegExp(text(one.pattern)).test(name),
    )
    .sort(([, a], [, b]) => Number(b.priority) - Number(a.priority));
  return { name, vhost, ...exchange, auto_delete: autoDelete, policy: policy?.[0] };
}

const find = (call: Call, vhost: Vhost, name: string): Exchange =>
  found(isForgotten(call, vhost) ? undefined : vhost.exchanges.get(name));

function declare(call: Call, vhostName: string, given: string): Answer {
  const vhost = vhostOf(call, vhostName);
  const name = declaredName(given);
  requireAccess(call, vhost, 'configure', name);
  const wanted: Exchange = {
    type: text(call.body.type, 'direct'),
    durable: call.body.durable === true,
    autoDelete: call.body.auto_delete === true,
    internal: call.body.internal === true,
    arguments: argumentsOf(call),
  };
  if (!['direct', 'fanout', 'topic', 'headers'].includes(wanted.type)) {
    throw badRequest(`invalid exchange type '${wanted.type}'`);
  }
  const existing = vhost.exchanges.get(name);
  if (!existing) {
    if (name.startsWith('amq.')) throw notAuthorised('Access refused.');
    return store(vhost.exchanges, name, wanted);
  }
  requireEquivalent(`exchange '${name}' in vhost '${vhostName}'`, [
    ['type', wanted.type, existing.type],
    ['durable', wanted.durable, existing.durable],
    ['auto_delete', wanted.autoDelete, existing.autoDelete],
    ['internal', wanted.internal, existing.internal],
    ['alternate-exchange', wanted.arguments['alternate-exchange'], existing.arguments['alternate-exchange']],
  ]);
  return NO_CONTENT;
}

function destroy(call: Call, vhostName: string, name: string): Answer {
  const vhost = vhostOf(call, vhostName);
  find(call, vhost, name);
  requireAccess(call, vhost, 'configure', name);
  if (name.startsWith('amq.')) throw notAuthorised('Access refused.');
  dropExchange(vhost, name);
  return NO_CONTENT;
}

/** Routes one hop, by equal key or fanout: enough to put a message where a test wants it. */
function destinations(vhost: Vhost, exchange: string, key: string): string[] {
  if (exchange === 'amq.default') return [key];
  const isFanout = found(vhost.exchanges.get(exchange)).type === 'fanout';
  return vhost.bindings
    .filter((binding) => binding.source === exchange && binding.destination_type === 'queue')
    .filter((binding) => isFanout || binding.routing_key === key)
    .map((binding) => binding.destination);
}

function publish(call: Call, vhostName: string, exchange: string): Answer {
  const vhost = vhostOf(call, vhostName);
  requireAccess(call, vhost, 'write', exchange);
  const names = new Set(destinations(vhost, exchange, text(call.body.routing_key)));
  const queues = [...names]
    .flatMap((name) => vhost.queues.get(name) ?? [])
    .filter((queue) => isUsable(call, vhost, queue));
  for (const queue of queues) {
    queue.ready.push(text(call.body.payload));
    recordCounters(queue, call.now);
  }
  return ok({ routed: queues.length > 0 });
}

export const exchangeRoutes: Route[] = [
  ...listRoutes('exchanges', 'management', ({ exchanges }, vhost, call) =>
    [...exchanges].map(([name, exchange]) => view(call, vhost, name, exchange)),
  ),
  {
    path: 'exchanges/*/*',
    tag: 'management',
    methods: {
      GET: (call, vhost, name) => ok(view(call, vhost, name, find(call, vhostOf(call, vhost), name))),
      PUT: declare,
      DELETE: destroy,
    },
  },
  { path: 'exchanges/*/*/publish', tag: 'management', movesMessages: true, methods: { POST: publish } },
];
