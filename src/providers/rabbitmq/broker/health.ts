import { listSome } from '../../../data/words.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { failed, Problem, type Verdict } from '../../../sdk/verdict.ts';
import { path, read, readList, type Broker } from '../api.ts';
import { label } from '../label.ts';
import { readNodes, readOwnTags } from './nodes.ts';
import { isRunning, type QueueState } from './occupancy.ts';

/** One answer serves all the checks of a few seconds. */
const STATE_MAX_AGE = 5000;

export interface VhostState {
  name: string;
  /** By node. One that is down or cut off is left out, and while a node starts there is none. */
  cluster_state?: Record<string, string>;
}

/** Why a queue that exists cannot be used, if it cannot. */
export function* queueTrouble(
  broker: Broker,
  vhost: string,
  queue: QueueState & { node?: string },
): Reads<Verdict | undefined> {
  const down = (why: string): Verdict =>
    failed('QueueDown', `The ${label('queue', queue.name, vhost)} exists, but cannot be used: ${why}`);
  if (queue.state === 'minority') return down('a majority of its members is not running');
  if (!isRunning(queue)) return down(`the broker reports it as ${queue.state}`);
  if (!queue.node) return undefined;

  // Asked for alone, a queue may be "running" though its node is not, or its vhost.
  const states = (yield* readVhostState(broker, vhost, STATE_MAX_AGE))?.cluster_state;
  if (!states || states[queue.node] === 'running') return undefined;
  return down(states[queue.node] === 'stopped' ? 'its vhost is stopped' : 'its node is not running');
}

export function* vhostTrouble(broker: Broker, vhost: VhostState | undefined): Reads<Verdict | undefined> {
  if (!vhost?.cluster_state) return undefined;
  const { name, cluster_state: states } = vhost;
  const notRunning = (where: string): Verdict =>
    failed(
      'VhostStopped',
      `The ${label('vhost', name)} is not running on ${where}; the broker's log says why`,
    );
  if (Object.keys(states).length === 0) return notRunning('any node');

  const stopped = Object.keys(states).filter((node) => states[node] === 'stopped');
  // It says the same of a node that was stopped as a whole, which the others stand in for.
  const nodes = stopped.length > 0 ? yield* readNodes(broker) : undefined;
  const failing = stopped.filter((one) => !nodes?.some((node) => node.name === one && !node.running));
  return failing.length > 0 ? notRunning(listSome(failing.sort())) : undefined;
}

/** Before RabbitMQ 4.2, the queues, exchanges and bindings of a vhost that is stopped get the 404 of missing ones. */
export function* requireVhostRunning(broker: Broker, vhost: string, maxAge?: number): Reads<void> {
  const trouble = yield* vhostTrouble(broker, yield* readVhostState(broker, vhost, maxAge));
  if (trouble) throw new Problem(trouble);
}

/** Any login may list its vhosts, but only an administrator may ask for one. */
function* readVhostState(broker: Broker, name: string, maxAge?: number): Reads<VhostState | undefined> {
  const [query, reuse] = ['disable_stats=true&columns=name,cluster_state', { maxAge, provesExistence: true }];
  if ((yield* readOwnTags(broker)).includes('administrator')) {
    return yield* read<VhostState>(broker, `${path`vhosts/${name}`}?${query}`, reuse);
  }
  return (yield* readList<VhostState>(broker, `vhosts?${query}`, reuse))?.find((one) => one.name === name);
}
