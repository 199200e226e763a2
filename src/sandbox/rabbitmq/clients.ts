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
import { consumersOf, type Consumer, type State, type Vhost } from './state.ts';

function listConsumers(vhost: Vhost, vhostName: string, call: Call): unknown[] {
  if (!keepsStatistics(call)) throw badRequest('Stats in management UI are disabled on this node');
  if (!isMonitor(call)) return [];
  return listQueues(vhost, vhostName, call).flatMap((queue) => consumerDetails(vhost, vhostName, queue));
}

/** A login without the tag monitoring is shown only its own, and here it has none. */
function listConnections(call: Call, vhostName: string): Answer {
  const vhost = vhostOf(call, vhostName);
  if (!keepsStatistics(call) || !isMonitor(call)) return ok([]);
  const consuming = [...vhost.queues].flatMap((entry) => consumersOf(...entry));
  const delivering = [call.state, ...call.state.callers].flatMap((state) => shovelsInto(state, vhost));
  const all = new Map([...consuming, ...delivering].map((one) => [one.connection, one]));
  return ok(
    [...all].map(([name, { user, client }]) => ({
      name,
      user,
      client_properties: { connection_name: client },
    })),
  );
}

function shovelsInto(state: State, vhost: Vhost): Consumer[] {
  return [...state.vhosts.values()]
    .flatMap(({ shovels }) => [...shovels])
    .flatMap(([name, shovel]) => {
      const end = connect(state, shovel['dest-uri']);
      if (shovelFailure(state, shovel) || end?.vhost !== vhost) return [];
      return { connection: `destination of ${name}`, client: `Shovel ${name}`, user: end.user };
    });
}

export const clientRoutes: Route[] = [
  ...listRoutes('consumers', 'management', listConsumers),
  { path: 'vhosts/*/connections', tag: 'management', methods: { GET: listConnections } },
];
