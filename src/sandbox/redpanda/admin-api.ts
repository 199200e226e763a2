import { sameJson, type Json } from '../../data/json.ts';
import { basicCredentials, jsonReply, type SimulatedReply, type SimulatedRequest } from '../simulator.ts';
import type { Broker, RedpandaSimulator } from './cluster.ts';
import { describeProperty, type Property } from './properties.ts';
import type { Change, Settings } from './settings.ts';
import { validate } from './validate.ts';
import { asGiven, isMapping, parseBody, printValue } from './values.ts';

interface Call {
  cluster: RedpandaSimulator;
  broker: Broker;
  /** This node's view, which may be behind. */
  settings: Settings;
  request: SimulatedRequest;
  query: URLSearchParams;
  caller: string | undefined;
}

const SCHEMA = 'GET /v1/cluster_config/schema';

const ROUTES: Record<string, (call: Call) => SimulatedReply> = {
  [SCHEMA]: ({ cluster }) =>
    jsonReply(200, {
      properties: Object.fromEntries(visible(cluster).map((each) => [each.name, describeProperty(each)])),
    }),
  'GET /v1/cluster_config': readConfig,
  'GET /v1/config': (call) => readConfig({ ...call, query: new URLSearchParams() }),
  'GET /v1/cluster_config/status': ({ cluster, broker }) => jsonReply(200, cluster.statusSeenBy(broker)),
  'GET /v1/node_config': ({ broker }) => jsonReply(200, { node_id: broker.id }),
  'GET /v1/partitions/redpanda/controller/0': ({ cluster }) =>
    jsonReply(200, { ns: 'redpanda', topic: 'controller', partition_id: 0, leader_id: cluster.leaderId }),
  'PUT /v1/cluster_config': writeConfig,
};

export function answer(
  cluster: RedpandaSimulator,
  broker: Broker,
  request: SimulatedRequest,
): SimulatedReply {
  const { pathname, searchParams: query } = new URL(request.path, 'http://broker');
  const key = `${request.method} ${pathname}`;
  const route = ROUTES[key];
  if (!route) return failure(404, 'Not found');

  const settings = cluster.seenBy(broker);
  const { authorization } = request.headers;
  // A header is judged even where none is required.
  if (authorization && !(authorization.startsWith('Basic ') && settings.takesBasic())) {
    return failure(400, 'Unsupported Authorization method');
  }
  const given = basicCredentials(request);
  if (authorization && !given?.password) return failure(400, 'Malformed Authorization header');
  const caller = given && cluster.users.get(given.username) === given.password ? given.username : undefined;
  if (settings.get('admin_api_require_auth')) {
    if (given && caller === undefined) return failure(401, 'Unauthorized');
    const isSuperuser = caller !== undefined && settings.superusers().includes(caller);
    if (key !== SCHEMA && !isSuperuser) return failure(403, 'Forbidden (superuser role required)');
  }
  return route({ cluster, broker, settings, request, query, caller });
}

const failure = (code: number, message: string): SimulatedReply => jsonReply(code, { message, code });

const visible = (cluster: RedpandaSimulator): Property[] =>
  cluster.properties.filter((each) => !each.deprecated);

function readConfig({ cluster, settings, query }: Call): SimulatedReply {
  const print = (each: Property): Json => printValue(each, settings.get(each.name), cluster.signedDurations);
  const key = query.get('key');
  if (key !== null) {
    const property = cluster.byName.get(key);
    if (!property || property.deprecated) return failure(400, `Unknown property {${key}}`);
    return jsonReply(200, { [key]: print(property) });
  }
  const withDefaults = !['0', 'false', 'False'].includes(query.get('include_defaults') ?? '');
  const shown = visible(cluster).filter(
    (each) => withDefaults || !sameJson(settings.get(each.name), each.default),
  );
  return jsonReply(200, Object.fromEntries(shown.map((each) => [each.name, print(each)])));
}

function writeConfig(call: Call): SimulatedReply {
  const { cluster, settings, query, caller } = call;
  const change = parseChange(call.request.body);
  if (!change) return failure(400, 'JSON request body does not conform to schema');

  const isSet = (flag: string): boolean => /^(true|1)$/i.test(query.get(flag) ?? '');
  if (!isSet('force')) {
    const { byName: properties, licensed, removesUnknown } = cluster;
    const problems = validate(change, { properties, current: settings, caller, licensed, removesUnknown });
    if (Object.keys(problems).length > 0) return jsonReply(400, problems);
  }
  const changesNoValue = isSet('force')
    ? Object.keys(change.upsert).length === 0
    : settings.after(change).sameValues(settings);
  if (isSet('dry_run') || (change.remove.length === 0 && changesNoValue)) {
    return jsonReply(200, { config_version: settings.version });
  }
  return commit(call, change);
}

function parseChange(text: string): Change | undefined {
  let body: unknown;
  try {
    body = parseBody(text);
  } catch {
    return undefined;
  }
  if (!isMapping(body) || Object.keys(body).length !== 2) return undefined;
  const { upsert, remove } = body;
  if (!isMapping(upsert) || !Array.isArray(remove)) return undefined;
  if (!remove.every((name) => typeof name === 'string')) return undefined;
  return { upsert: asGiven(upsert) as Change['upsert'], remove };
}

/** A follower forwards the change itself, so it redirects only when leadership moves meanwhile. */
function commit(call: Call, change: Change): SimulatedReply {
  const { cluster } = call;
  if (cluster.leaderId === -1) return failure(503, 'Leader not available');
  const fault = cluster.writeFaults.shift();
  if (fault === 'throttled') return failure(429, 'Too many requests');
  if (fault === 'lost') return jsonReply(200, { config_version: cluster.version + 1 });
  if (typeof fault === 'object') {
    cluster.leaderId = fault.leaderMovesTo;
    return redirect(call, cluster.broker(fault.leaderMovesTo));
  }
  if (fault !== 'timeout-before-commit') cluster.commit(change);
  return fault ? failure(504, 'Timeout') : jsonReply(200, { config_version: cluster.version });
}

function redirect({ cluster, request, query }: Call, leader: Broker): SimulatedReply {
  const count = Number(query.get('redirect') ?? 0) + 1;
  query.set('redirect', String(count));
  const port = /:\d+$/.exec(request.headers.host ?? '')?.[0] ?? '';
  const location = `${cluster.scheme}://${leader.host}${port}/v1/cluster_config?${query.toString()}`;
  return { status: 307, headers: { location, ...(count % 2 === 0 && { 'retry-after': '1' }) } };
}
