import { isMonitor, keepsStatistics, ok, type Answer, type Call, type Route } from './api.ts';
import { CLUSTER_NAME, FIRST_NODE, nodeName, type State } from './state.ts';

/** How long a node answers requests before its queues are back. */
const BOOT_TIME = 1000;
/** How long a node that is connected again still answers from its old copy. */
const CATCH_UP_TIME = 600;

export interface Node {
  readonly name: string;
  isRunning: boolean;
  /** When it has, or will have, finished starting. */
  bootedAt: number;
  isCutOff: boolean;
  /** It is short of memory or disk, so the whole cluster takes no messages. */
  hasAlarm?: boolean;
  /** All that it knew when it was cut off, and when it will have learnt the rest. */
  stale?: { copy: State; until: number };
}

const newNode = (name: string): Node => ({ name, isRunning: true, isCutOff: false, bootedAt: -Infinity });

/** The nodes of one broker, and which of them can reach each other. They are numbered from 1. */
export class Nodes {
  readonly all = [newNode(FIRST_NODE)];
  readonly #now: () => number;
  readonly #state: () => State;

  constructor(now: () => number, state: () => State) {
    this.#now = now;
    this.#state = state;
  }

  /** Queues that exist keep the members that they have. */
  growTo(size: number): void {
    while (this.all.length < size) this.all.push(newNode(nodeName(this.all.length + 1)));
  }

  get(number: number): Node {
    const node = this.all[number - 1];
    if (!node) throw new TypeError(`The simulated broker has no node ${number}`);
    return node;
  }

  kill(number: number): void {
    this.get(number).isRunning = false;
    this.#electLeaders();
  }

  /** Starts or restarts a node, which for a moment answers without its queues. */
  start(number: number): void {
    Object.assign(this.get(number), { isRunning: true, bootedAt: this.#now() + BOOT_TIME });
    this.#electLeaders();
  }

  /** Parts a node from its peers. Its clients still reach it. */
  cutOff(number: number): void {
    const node = this.get(number);
    node.stale = { copy: this.staleCopyOf(node) ?? copyOf(this.#state()), until: Infinity };
    node.isCutOff = true;
    this.#electLeaders();
  }

  /** Ends a cut. The node sees its peers at once, and what they did meanwhile a moment later. */
  reconnect(number: number): void {
    const node = this.get(number);
    if (node.isCutOff && node.stale) node.stale.until = this.#now() + CATCH_UP_TIME;
    node.isCutOff = false;
  }

  /** What the node answers from, while that is not what the cluster has agreed on. */
  staleCopyOf({ stale }: Node): State | undefined {
    return stale && this.#now() < stale.until ? stale.copy : undefined;
  }

  /** Every node is up, has finished starting, reaches all others, and knows what they do. */
  heal(): void {
    const now = this.#now();
    for (const node of this.all) {
      node.bootedAt = node.isRunning ? Math.min(node.bootedAt, now) : now;
      node.isRunning = true;
      node.isCutOff = false;
      node.stale = undefined;
    }
  }

  /** The nodes that this one is connected to, itself included. */
  seenFrom(node: Node): Node[] {
    return node.isCutOff ? [node] : this.all.filter((each) => each.isRunning && !each.isCutOff);
  }

  /** The names of those among them that have finished starting. */
  servingFor(node: Node): string[] {
    return this.seenFrom(node)
      .filter(({ bootedAt }) => bootedAt <= this.#now())
      .map(({ name }) => name);
  }

  /** Whether a change of the metadata can be agreed on through this node. */
  hasMajority(node: Node): boolean {
    return this.seenFrom(node).length > this.all.length / 2;
  }

  /** A queue that has lost its leader gets another, if most of its members are left. */
  #electLeaders(): void {
    const connected = this.all.find((node) => node.isRunning && !node.isCutOff);
    const serving = connected ? this.servingFor(connected) : [];
    for (const { queues } of this.#state().vhosts.values()) {
      for (const queue of queues.values()) {
        const online = queue.members.filter((member) => serving.includes(member));
        const [successor] = online;
        if (!successor || online.includes(queue.leader) || online.length <= queue.members.length / 2)
          continue;
        Object.assign(queue, { leader: successor, electedAt: this.#now() });
      }
    }
  }
}

/** A copy of the metadata. Messages are no part of that, so the queues themselves are shared. */
export function copyOf(state: State): State {
  const copy = structuredClone(state);
  for (const [name, vhost] of copy.vhosts) vhost.queues = new Map(state.vhosts.get(name)?.queues);
  return copy;
}

function listNodes({ nodes, node }: Call): unknown {
  const seen = nodes.seenFrom(node);
  return nodes.all.map((each) => ({ name: each.name, type: 'disc', running: seen.includes(each) }));
}

function checkAlarms({ nodes }: Call): Answer {
  if (!nodes.all.some(({ hasAlarm }) => hasAlarm)) return ok({ status: 'ok' });
  return { status: 503, body: { status: 'failed', reason: 'There are alarms in effect in the cluster' } };
}

export const nodeRoutes: Route[] = [
  { path: 'health/checks/alarms', tag: 'management', methods: { GET: checkAlarms } },
  { path: 'nodes', tag: 'monitoring', methods: { GET: (call) => ok(listNodes(call)) } },
  {
    path: 'overview',
    tag: 'management',
    methods: {
      GET: (call) =>
        ok({
          rabbitmq_version: call.version,
          cluster_name: CLUSTER_NAME,
          disable_stats: !keepsStatistics(call),
          ...(isMonitor(call) && { node: call.node.name }),
        }),
    },
  },
];
