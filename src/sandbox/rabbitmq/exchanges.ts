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
import { enqueue, messageOf, route } from './routing.ts';
import { dropExchange, type Exchange, type Vhost } from './state.ts';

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
  if (!['direct', 'fanout', 'topic', 'headers', 'x-local-random'].includes(wanted.type)) {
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

function publish(call: Call, vhostName: string, exchange: string): Answer {
  const vhost = vhostOf(call, vhostName);
  requireAccess(call, vhost, 'write', exchange);
  const name = exchange === 'amq.default' ? '' : exchange;
  found(vhost.exchanges.get(name));
  const { routing_key: key, payload, properties } = call.body;
  const message = messageOf(name, text(key), text(payload), properties);
  const taken = route(vhost, message).map(
    (queue) =>
      isUsable(call, vhost, found(vhost.queues.get(queue))) && enqueue(vhost, queue, message, call.now),
  );
  return ok({ routed: taken.length > 0 && taken.every(Boolean) });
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
