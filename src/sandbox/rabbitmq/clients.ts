import {
  badRequest,
  isMonitor,
  keepsStatistics,
  listRoutes,
  ok,
  text,
  vhostOf,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import { connect, shovelFailure } from './links.ts';
import { listQueues } from './queue-views.ts';
import type { State, Vhost } from './state.ts';

function listConsumers(vhost: Vhost, vhostName: string, call: Call): unknown[] {
  if (!keepsStatistics(call)) throw badRequest('Stats in management UI are disabled on this node');
  if (!isMonitor(call)) return [];
  return listQueues(vhost, vhostName, call).flatMap(({ name, consumers }) =>
    Array.from({ length: Number(consumers ?? 0) }, () => ({
      queue: { name, vhost: vhostName },
      channel_details: { connection_name: connectionTo(text(name)) },
    })),
  );
}

/** Each queue's consumers share a connection of their own. */
const connectionTo = (queue: string): string => `client of ${queue}`;

/** A login without the tag monitoring is shown only its own, and here it has none. */
function listConnections(call: Call, vhostName: string): Answer {
  const vhost = vhostOf(call, vhostName);
  if (!keepsStatistics(call) || !isMonitor(call)) return ok([]);
  const consuming = [...vhost.queues]
    .filter(([, { consumers }]) => consumers > 0)
    .map(([name, { link }]) => [connectionTo(name), link?.connection]);
  const delivering = shovelsInto(call.state, vhost).map((name) => [
    `destination of ${name}`,
    `Shovel ${name}`,
  ]);
  return ok(
    [...consuming, ...delivering].map(([name, client]) => ({
      name,
      client_properties: { connection_name: client },
    })),
  );
}

function shovelsInto(state: State, vhost: Vhost): string[] {
  return [...state.vhosts.values()]
    .flatMap(({ shovels }) => [...shovels])
    .filter(
      ([, shovel]) => !shovelFailure(state, shovel) && connect(state, shovel['dest-uri'])?.vhost === vhost,
    )
    .map(([name]) => name);
}

export const clientRoutes: Route[] = [
  ...listRoutes('consumers', 'management', listConsumers),
  { path: 'vhosts/*/connections', tag: 'management', methods: { GET: listConnections } },
];
