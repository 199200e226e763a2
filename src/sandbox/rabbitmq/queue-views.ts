import type { JsonObject } from '../../data/json.ts';
import { found, isBefore, keepsStatistics, notFound, ok, text, type Answer, type Call } from './api.ts';
import { effectivePolicy, policyNameOf } from './routing.ts';
import { consumersOf, type Counters, type Queue, type Vhost } from './state.ts';

// The broker describes a queue in three ways, and in each a list may contradict the read of one queue:
// with statistics, without them, and with the totals that the queue itself gives.

/** How far the statistics trail the truth. */
const STATISTICS_LAG = 5000;

const NO_MESSAGES: Counters = { ready: 0, unacknowledged: 0, consumers: 0 };

/** A queue as the node that was asked finds it. */
interface Sighting {
  queue: Queue;
  declaration: JsonObject;
  policy: JsonObject;
  online: string[];
  reachesLeader: boolean;
  /** Its vhost failed to start, which a stream does not notice. */
  isStopped: boolean;
}

function sight(
  call: Pick<Call, 'nodes' | 'node'>,
  vhost: Vhost,
  vhostName: string,
  name: string,
  queue: Queue,
): Sighting {
  const serving = call.nodes.servingFor(call.node);
  return {
    queue,
    declaration: {
      name,
      vhost: vhostName,
      type: queue.type,
      durable: queue.durable,
      auto_delete: queue.autoDelete,
      exclusive: queue.link?.isExclusive ?? false,
      arguments: { ...queue.arguments, 'x-queue-type': queue.type },
      policy: policyNameOf(vhost, name, queue),
    },
    policy: effectivePolicy(vhost, name, queue),
    online: queue.members.filter((member) => serving.includes(member)),
    reachesLeader: serving.includes(queue.leader),
    isStopped: vhost.isStopped && queue.type !== 'stream',
  };
}

function stateOf({ queue, online, isStopped }: Pick<Sighting, 'queue' | 'online' | 'isStopped'>): string {
  if (online.length === 0) return 'down';
  if (queue.type === 'classic' && isStopped) return 'stopped';
  return online.length > queue.members.length / 2 ? 'running' : 'minority';
}

/** Whether a client of the node that was asked can publish to it and consume from it. */
export function isUsable(call: Pick<Call, 'nodes' | 'node'>, vhost: Vhost, queue: Queue): boolean {
  const seen = sight(call, vhost, '', '', queue);
  return seen.reachesLeader && !seen.isStopped && stateOf(seen) === 'running';
}

/** Before 4.2 the broker looks in a table that a vhost fills as it starts. */
export const isForgotten = (call: Call, vhost: Vhost, queue?: Queue): boolean =>
  vhost.isStopped && isBefore(call, '4.2') && queue?.type !== 'stream';

const wantsTotals = (call: Call): boolean =>
  !keepsStatistics(call) && call.query.get('enable_queue_totals') === 'true';

const lagging = ({ now }: Call, queue: Queue): Counters | undefined =>
  queue.history.findLast(({ at }) => at <= now - STATISTICS_LAG);

function messagesOf({ ready, unacknowledged }: Counters = NO_MESSAGES): JsonObject {
  return { messages: ready + unacknowledged, messages_ready: ready, messages_unacknowledged: unacknowledged };
}

function statistics(call: Call, { queue, reachesLeader, isStopped }: Sighting): JsonObject {
  const bootedAt = call.nodes.all.find(({ name }) => name === queue.leader)?.bootedAt ?? 0;
  const isFresh = call.now - Math.max(bootedAt, queue.electedAt) < STATISTICS_LAG;
  const counters = lagging(call, queue);
  if (!keepsStatistics(call) || !reachesLeader || isStopped || isFresh || !counters) return {};
  const bytes = queue.ready.reduce((sum, { payload }) => sum + Buffer.byteLength(payload), 0);
  return { ...messagesOf(counters), message_bytes: bytes, consumers: counters.consumers };
}

function described(call: Call, seen: Sighting): JsonObject {
  const { queue, declaration, policy, online } = seen;
  const counted = statistics(call, seen);
  // Before 4.2 it is one of the statistics.
  const showsPolicy = !isBefore(call, '4.2') || 'messages' in counted;
  return {
    ...declaration,
    ...(showsPolicy && { effective_policy_definition: policy }),
    state: stateOf(seen),
    node: queue.leader,
    ...(queue.type !== 'classic' && { members: queue.members, online }),
    ...counted,
  };
}

function withTotals(call: Call, seen: Sighting): JsonObject {
  const { queue, declaration, online } = seen;
  const plain = described(call, seen);
  if (queue.type === 'stream') return { ...declaration, state: 'running', online };
  if (queue.type === 'classic') {
    if (!seen.isStopped)
      return { ...plain, state: 'running', online: null, ...messagesOf(queue.history.at(-1)) };
    if (isBefore(call, '4.2')) return { ...plain, state: 'down' };
    return { ...declaration, type: 'rabbit_classic_queue', state: 'stopped', online: null };
  }
  if (seen.isStopped && isBefore(call, '4.2')) return plain;
  if (seen.isStopped) return { ...plain, state: 'down', online: [], ...messagesOf() };
  if (!seen.reachesLeader) return { ...plain, state: 'down', ...messagesOf() };
  return { ...plain, ...messagesOf(lagging(call, queue)) };
}

/** As many as its statistics count. One that has left since then is a client like any other. */
export function consumerDetails(vhost: Vhost, vhostName: string, shown: JsonObject): JsonObject[] {
  const name = text(shown.name);
  const present = consumersOf(name, found(vhost.queues.get(name)));
  return Array.from({ length: Number(shown.consumers ?? 0) }, (_, at) => ({
    queue: { name, vhost: vhostName },
    consumer_tag: present[at]?.tag ?? `amq.ctag-${at}`,
    channel_details: { connection_name: present[at]?.connection ?? `client of ${name}` },
  }));
}

export function showQueue(call: Call, vhost: Vhost, vhostName: string, name: string): Answer {
  const queue = found(vhost.queues.get(name));
  if (isForgotten(call, vhost, queue)) throw notFound();
  const seen = sight(call, vhost, vhostName, name, queue);
  const isLeader = queue.leader === call.node.name;
  if (!wantsTotals(call)) {
    // Only a list notices that the node of a classic queue is gone.
    const isOverlooked = queue.type === 'classic' && !seen.reachesLeader;
    const shown = described(call, seen);
    const details = 'consumers' in shown && { consumer_details: consumerDetails(vhost, vhostName, shown) };
    return ok({ ...shown, ...details, ...(isOverlooked && { state: 'running' }) });
  }
  if (queue.type === 'classic' && !seen.reachesLeader && !isLeader) return { status: 500 };
  // A quorum queue's totals come from a table that only its leader's node has.
  return ok({ ...withTotals(call, seen), ...(queue.type === 'quorum' && !isLeader && messagesOf()) });
}

export function listQueues(vhost: Vhost, vhostName: string, call: Call): JsonObject[] {
  const all = [...vhost.queues].map(([name, queue]) => sight(call, vhost, vhostName, name, queue));
  if (!wantsTotals(call)) {
    return all.filter(({ queue }) => !isForgotten(call, vhost, queue)).map((seen) => described(call, seen));
  }
  if (call.node.bootedAt > call.now) {
    // This answer takes as long as the rest of the start, so whatever is asked next finds all in order.
    call.node.bootedAt = call.now;
    return [];
  }
  // Each node that can be reached is asked for the queues that it leads.
  return all.filter(({ reachesLeader }) => reachesLeader).map((seen) => withTotals(call, seen));
}
