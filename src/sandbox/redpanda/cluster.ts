import type { Json, JsonObject } from '../../data/json.ts';
import type { SimulatedReply, SimulatedRequest, Simulator } from '../simulator.ts';
import { answer } from './admin-api.ts';
import { indexProperties, PROPERTIES, type Property } from './properties.ts';
import { Settings, type Change } from './settings.ts';
import { asGiven } from './values.ts';

interface RedpandaOptions {
  now?: () => number;
  /** One node for each, with ids from 0. The first leads. */
  hosts?: string[];
  properties?: Property[];
  /** The bootstrap configuration. */
  values?: JsonObject;
  /** SCRAM users and their passwords. */
  users?: Record<string, string>;
}

export interface Broker {
  readonly id: number;
  readonly host: string;
  /** How long after a commit this node applies it, and hears of the others' progress. */
  lag: number;
  /** Its connections break. */
  down: boolean;
  /** The version that it last started with. */
  startedAt: number;
}

/** What can befall a write once it has passed validation. A `lost` one is answered as if it had been applied. */
type WriteFault =
  | 'throttled'
  | 'lost'
  | 'timeout-before-commit'
  | 'timeout-after-commit'
  | { leaderMovesTo: number };

/** The configuration endpoints of a Redpanda cluster's Admin API. */
export class RedpandaSimulator implements Simulator {
  readonly properties: Property[];
  readonly byName: ReadonlyMap<string, Property>;
  readonly brokers: Broker[];
  readonly users: Map<string, string>;
  /** -1 while there is none. */
  leaderId = 0;
  /** Of the listener, for the `Location` of a redirect. */
  scheme: 'http' | 'https' = 'http';
  licensed = true;
  /** Since April 2026 an unknown name may be removed. */
  removesUnknown = false;
  /** Up to v24.3 a duration of -1 is printed as unsigned. Later releases may do either. */
  signedDurations = false;
  /** Each of the next writes meets one. */
  readonly writeFaults: WriteFault[] = [];
  /** Told of every request that reaches a live node. */
  onRequest: (request: SimulatedRequest, broker: Broker) => void = () => {};

  readonly #now: () => number;
  readonly #log: { at: number; settings: Settings }[] = [];
  readonly #empty: Settings;
  readonly #staleRows: JsonObject[] = [];

  constructor({ now = Date.now, hosts, properties = PROPERTIES, values, users = {} }: RedpandaOptions = {}) {
    this.#now = now;
    this.properties = properties;
    this.byName = indexProperties(properties);
    this.users = new Map(Object.entries(users));
    this.brokers = (hosts ?? ['redpanda-0', 'redpanda-1', 'redpanda-2']).map((host, id) => ({
      id,
      host,
      lag: 0,
      down: false,
      startedAt: 1,
    }));
    this.#empty = new Settings(this.byName);
    // Each cluster has an id of its own, which is the same from one run to the next.
    const bootstrap = { cluster_id: `cluster-of-${this.broker(0).host}`, ...values };
    this.#log.push({ at: -Infinity, settings: this.#empty.after(changeOf(bootstrap, [])) });
  }

  /** Answers as the node that the `Host` header names, or else as the first. */
  handle(request: SimulatedRequest): SimulatedReply {
    const host = bare(request.headers.host?.replace(/:\d+$/, '') ?? '');
    return this.node(this.brokers.find((broker) => bare(broker.host) === host)?.id ?? 0).handle(request);
  }

  /** One node, for a port of its own. */
  node(id: number): { handle(request: SimulatedRequest): SimulatedReply } {
    return {
      handle: (request) => {
        const broker = this.broker(id);
        if (broker.down) throw new Error(`Node ${id} is down`);
        this.onRequest(request, broker);
        return answer(this, broker, request);
      },
    };
  }

  broker(id: number): Broker {
    const broker = this.brokers.find((each) => each.id === id);
    if (!broker) throw new Error(`There is no node ${id}`);
    return broker;
  }

  get committed(): Settings {
    return this.#settingsAt(Infinity);
  }

  get version(): number {
    return this.committed.version;
  }

  /** The committed value, unmasked. */
  value(name: string): Json {
    const value = this.committed.get(name);
    return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  }

  /** Someone else's write, forced. */
  set(upsert: JsonObject, remove: string[] = []): void {
    this.commit(changeOf(upsert, remove));
  }

  commit(change: Change): number {
    this.#log.push({ at: this.#now(), settings: this.committed.after(change) });
    return this.version;
  }

  restart(id: number): void {
    this.broker(id).startedAt = this.version;
  }

  /** As before 2023: the node goes, and its last row stays in the status for good. */
  decommission(id: number): void {
    const broker = this.broker(id);
    this.#staleRows.push(this.#row(broker, 0));
    this.brokers.splice(this.brokers.indexOf(broker), 1);
  }

  seenBy(broker: Broker): Settings {
    return this.#settingsAt(this.#now() - broker.lag);
  }

  statusSeenBy(observer: Broker): JsonObject[] {
    return [...this.brokers.map((broker) => this.#row(broker, observer.lag)), ...this.#staleRows];
  }

  #row(broker: Broker, age: number): JsonObject {
    const settings = this.#settingsAt(this.#now() - Math.max(broker.lag, age));
    return {
      node_id: broker.id,
      restart: settings.restartAsked > broker.startedAt,
      config_version: settings.version,
      invalid: [...settings.invalid],
      unknown: [...settings.unknown],
    };
  }

  #settingsAt(time: number): Settings {
    return this.#log.findLast(({ at }) => at <= time)?.settings ?? this.#empty;
  }
}

const bare = (host: string): string => host.replace(/\.$/, '');

function changeOf(upsert: JsonObject, remove: string[]): Change {
  return { upsert: asGiven(upsert) as Change['upsert'], remove };
}
