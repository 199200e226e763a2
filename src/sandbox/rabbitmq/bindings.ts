import { createHash } from 'node:crypto';
import { canonicalJson, type JsonObject } from '../../data/json.ts';
import {
  argumentsOf,
  found,
  listRoutes,
  NO_CONTENT,
  notAuthorised,
  ok,
  Refusal,
  requireAccess,
  text,
  vhostOf,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import { dropBindings, type Binding, type Vhost } from './state.ts';

function propertiesKey(routingKey: string, table: JsonObject): string {
  const key = encodeURIComponent(routingKey)
    .replaceAll(/[~*!'()]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%20', '+');
  if (Object.keys(table).length === 0) return key || '~';
  return `${key}~${createHash('sha256').update(canonicalJson(table)).digest('base64url').slice(0, 6)}`;
}

/** RabbitMQ 4.2 stores a binding with arguments and a `~` in its key, then crashes whenever it shows it. */
function view(vhost: string, binding: Binding): unknown {
  if (binding.routing_key.includes('~') && Object.keys(binding.arguments).length > 0) {
    throw new Refusal(500, 'Internal Server Error', 'badarg');
  }
  return { ...binding, vhost };
}

function implicitBindings({ queues }: Vhost): Binding[] {
  return [...queues.keys()].map((name) => ({
    source: '',
    destination: name,
    destination_type: 'queue',
    routing_key: name,
    arguments: {},
    properties_key: propertiesKey(name, {}),
  }));
}

function pairRoutes(type: Binding['destination_type']): Route[] {
  const between = (vhost: Vhost | undefined, source: string, destination: string): Binding[] =>
    (vhost?.bindings ?? []).filter(
      (binding) =>
        binding.source === source && binding.destination_type === type && binding.destination === destination,
    );

  function open(call: Call, vhostName: string, source: string, destination: string): Vhost {
    const vhost = vhostOf(call, vhostName);
    if (source === 'amq.default') throw notAuthorised('Access refused.');
    requireAccess(call, vhost, 'read', source);
    requireAccess(call, vhost, 'write', destination);
    return vhost;
  }

  function bind(call: Call, vhostName: string, source: string, destination: string): Answer {
    const vhost = open(call, vhostName, source, destination);
    const missing = (what: string, name: string): Refusal =>
      new Refusal(404, 'not_found', `no ${what} '${name}' in vhost '${vhostName}'`);
    if (!vhost.exchanges.has(source)) throw missing('exchange', source);
    if (!(type === 'queue' ? vhost.queues : vhost.exchanges).has(destination))
      throw missing(type, destination);
    const routingKey = text(call.body.routing_key);
    const table = argumentsOf(call);
    const binding: Binding = {
      source,
      destination,
      destination_type: type,
      routing_key: routingKey,
      arguments: table,
      properties_key: propertiesKey(routingKey, table),
    };
    const keys = between(vhost, source, destination).map((other) => other.properties_key);
    if (!keys.includes(binding.properties_key)) vhost.bindings.push(binding);
    view(vhostName, binding);
    return { status: 201 };
  }

  function unbind(call: Call, vhostName: string, source: string, destination: string, key: string): Answer {
    const vhost = open(call, vhostName, source, destination);
    const doomed = found(
      between(vhost, source, destination).find((binding) => binding.properties_key === key),
    );
    dropBindings(vhost, (binding) => binding === doomed);
    return NO_CONTENT;
  }

  function list(call: Call, vhostName: string, source: string, destination: string): Answer {
    const vhost = call.state.vhosts.has(vhostName) ? vhostOf(call, vhostName) : undefined;
    return ok(between(vhost, source, destination).map((binding) => view(vhostName, binding)));
  }

  const path = `bindings/*/e/*/${type.charAt(0)}/*`;
  return [
    { path, tag: 'management', methods: { GET: list, POST: bind } },
    { path: `${path}/*`, tag: 'management', methods: { DELETE: unbind } },
  ];
}

export const bindingRoutes: Route[] = [
  ...listRoutes('bindings', 'management', (vhost, name) =>
    [...implicitBindings(vhost), ...vhost.bindings].map((binding) => view(name, binding)),
  ),
  {
    path: 'queues/*/*/bindings',
    tag: 'management',
    methods: {
      GET(call, vhostName, name) {
        const vhost = vhostOf(call, vhostName);
        const all = [...implicitBindings(vhost), ...vhost.bindings];
        const own = all.filter((one) => one.destination_type === 'queue' && one.destination === name);
        return ok(own.map((binding) => view(vhostName, binding)));
      },
    },
  },
  {
    path: 'exchanges/*/*/bindings/source',
    tag: 'management',
    methods: {
      GET(call, vhostName, name) {
        const own = vhostOf(call, vhostName).bindings.filter(({ source }) => source === name);
        return ok(own.map((binding) => view(vhostName, binding)));
      },
    },
  },
  ...pairRoutes('queue'),
  ...pairRoutes('exchange'),
];
