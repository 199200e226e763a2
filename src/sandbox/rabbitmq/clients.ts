import {
  badRequest,
  isMonitor,
  keepsStatistics,
  listRoutes,
  ok,
  vhostOf,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import { connect, shovelFailure } from './links.ts';
import { consumerDetails, listQueues } from './queue-views.ts';
import { consumersOf, type State, type Vhost } from './state.ts';

function listConsumers(vhost: Vhost, vhostName: string, call: Call): unknown[] {
  if (!keepsStatistics(call)) throw badRequest('Stats in management UI are disabled on this node');
  if (!isMonitor(call)) return [];
  return listQueues(vhost, vhostName, call).flatMap((queue) => consumerDetails(vhost, vhostName, queue));
}

/** A login without the tag monitoring is shown only its own, and here it has none. */
function listConnections(call: Call, vhostName: string): Answer {
  const vhost = vhostOf(call, vhostName);
  if (!keepsStatistics(call) || !isMonitor(call)) return ok([]);
  // A shovel's connection to its source queue is not listed here.
  const consuming = new Map(
    [...vhost.queues]
      .flatMap(([name, queue]) => consumersOf(name, { ...queue, shovels: [] }))
      .map((one) => [one.connection, one.client]),
  );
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
