import { parseJson, stringifyJson } from '../data/json.ts';
import { hookPath, HOOKS, ignoresStatusChanges } from '../engine/controller.ts';
import { Engine } from '../engine/engine.ts';
import type { Log, Runtime, Io } from '../engine/io.ts';
import { runScript } from '../engine/run-script.ts';
import { versionsIn } from '../engine/status/poll-schedule.ts';
import { FOLLOW_UP, resyncPeriod } from '../engine/status/schedule.ts';
import { NoAnswer, type Incoming, type Outgoing } from '../io/http/transport.ts';
import { createIo } from '../io/io.ts';
import { nameOf, type AnyObject, type Manifest } from '../sdk/kube/objects.ts';
import type { Defaults } from '../sdk/object-options.ts';
import { kindsOf, type Provider, type ServedKind, type Settings } from '../sdk/provider.ts';
import type { Script } from '../sdk/requests.ts';
import { defaultDeletionPolicy, readSettings, type SettingValue } from '../sdk/settings.ts';
import { handleHook } from '../server/wire.ts';
import { SimulatedHelm } from './armada/helm.ts';
import { ManualClock } from './clock.ts';
import { HookDriver, type HookCall, type HookResponse, type Post } from './driver.ts';
import { SimulatedApi } from './kubernetes/api.ts';
import { SimulatedCluster, type Ref } from './kubernetes/cluster.ts';
import type { Simulator } from './simulator.ts';

export const KUBERNETES_ORIGIN = 'https://kubernetes';
const MAX_ROUNDS = 100;

export interface TestBedOptions {
  providers: readonly Provider[];
  /** By origin, such as `http://broker:15672`. Any other refuses the connection. */
  upstreams?: Record<string, Simulator>;
  /** By flag name. */
  settings?: Record<string, SettingValue>;
  env?: Record<string, string>;
  defaults?: Partial<Defaults>;
  clock?: ManualClock;
  /** Stands between the engine and the simulators, for requests that are not HTTP. */
  wrapIo?(io: Io): Io;
}

/**
 * Hawser with all around it in memory: the real engine, wire formats and clients, and a simulated
 * cluster, Metacontroller, Helm, network and clock.
 */
export class TestBed {
  readonly clock: ManualClock;
  readonly kinds: ServedKind[];
  readonly cluster: SimulatedCluster;
  readonly api: SimulatedApi;
  readonly helm: SimulatedHelm;
  readonly driver: HookDriver;
  readonly upstreams: Record<string, Simulator>;
  readonly logs: { level: keyof Log; message: string }[] = [];
  /** `Queue corrected`, for each count of the drift metric. */
  readonly driftCounts: string[] = [];
  /** Sees every request, those to Kubernetes included. Throw `NoAnswer` before or after `deliver` to lose one. */
  intercept: (request: Outgoing, deliver: () => Promise<Incoming>) => Promise<Incoming> = (_, deliver) =>
    deliver();
  runtime: Runtime;

  readonly #options: TestBedOptions;
  readonly settings: Settings;
  /** By uid: what the last call saw, and when the next is due. */
  readonly #calls = new Map<string, { versions: string; due: number }>();
  #settledAt = -1;

  constructor(options: TestBedOptions) {
    const { providers, settings, env } = options;
    this.#options = options;
    this.clock = options.clock ?? new ManualClock();
    const declared = providers.flatMap((provider) => provider.settings);
    this.settings = readSettings(declared, { namespace: 'hawser-system', ...settings }, env);
    this.kinds = kindsOf(providers, this.settings);
    this.cluster = new SimulatedCluster(this.clock.now, this.kinds);
    this.api = new SimulatedApi(this.cluster);
    this.helm = new SimulatedHelm(this.cluster, this.clock.now);
    this.upstreams = { ...options.upstreams, [KUBERNETES_ORIGIN]: this.api };
    this.runtime = this.#newRuntime();
    this.driver = new HookDriver(
      this.cluster,
      this.kinds,
      this.runtime.defaults.interval,
      this.replica(this.runtime),
    );
  }

  /** Another instance of the service, sharing nothing but the outside. Assign it to `driver.post` to restart. */
  replica(runtime = this.#newRuntime()): Post {
    const engine = new Engine(runtime);
    const overTheWire = (value: unknown): unknown => parseJson(stringifyJson(value));
    // A kind may hold a cache.
    const kinds = runtime === this.runtime ? this.kinds : kindsOf(this.#options.providers, this.settings);
    const routes = new Map(
      kinds.flatMap((kind) => HOOKS.map((hook) => [hookPath(kind, hook), { kind, hook }])),
    );
    return async (path, body) => {
      const route = routes.get(path);
      if (!route) throw new Error(`No route ${path}`);
      return overTheWire(await handleHook(engine, route.kind, route.hook, overTheWire(body)));
    };
  }

  /** Applies, and lets the calls that this sets off run. */
  async apply(...manifests: Manifest[]): Promise<void> {
    for (const manifest of manifests) this.cluster.apply(manifest);
    await this.settle();
  }

  async delete(...refs: Ref[]): Promise<void> {
    for (const ref of refs) this.cluster.delete(ref);
    await this.settle();
  }

  /** Runs a script that belongs to no object, such as an importer. */
  run<T>(script: Script<T>): Promise<T> {
    return runScript(script, this.runtime.io);
  }

  /** One hook call for one object, due or not. */
  async sync(ref: Ref): Promise<HookResponse> {
    return this.#call(await this.driver.prepare(ref));
  }

  /** Metacontroller's periodic call for one object, which is a check only if one is due. */
  async resync(ref: Ref): Promise<HookResponse> {
    return this.#call({ ...(await this.driver.prepare(ref)), isRoutine: true });
  }

  /** Makes every call that a change or a timer has made due, until none is. No time passes. */
  async settle(): Promise<void> {
    const now = this.clock.now();
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const before = this.cluster.version;
      const called: string[] = [];
      for (const parent of this.#parents()) {
        const last = this.#calls.get(parent.metadata.uid);
        const isResting = last !== undefined && last.due > now;
        if ((isResting && before === this.#settledAt) || !this.cluster.find(parent)) continue;
        const call = await this.driver.prepare(parent);
        if (isResting && last.versions === watched(call)) continue;
        await this.#call({ ...call, isRoutine: true });
        called.push(nameOf(parent));
      }
      if (this.cluster.version === before) {
        this.#settledAt = before;
        return;
      }
      if (round === MAX_ROUNDS - 1) throw new Error(`These never come to rest: ${called.join(', ')}`);
    }
  }

  /** Lets time pass, one interval by default, making each call as it falls due. */
  async advance(milliseconds = this.runtime.defaults.interval): Promise<void> {
    const end = this.clock.now() + milliseconds;
    await this.settle();
    while (this.clock.now() < end) {
      const dues = this.#parents().map(({ metadata }) => this.#calls.get(metadata.uid)?.due ?? end);
      this.clock.advance(Math.min(end, ...dues) - this.clock.now());
      await this.settle();
    }
  }

  #parents(): AnyObject[] {
    return this.kinds.flatMap(({ resource }) => this.cluster.list(resource));
  }

  async #call(call: HookCall): Promise<HookResponse> {
    const response = await this.driver.send(call);
    const wait = Math.min(
      (response.resyncAfterSeconds || Infinity) * 1000,
      resyncPeriod(call.kind, this.runtime.defaults.interval),
    );
    // It stands in for a watch, and those take no time here.
    const isFollowUp = ignoresStatusChanges(call.kind) && wait === FOLLOW_UP;
    const due = this.clock.now() + (isFollowUp ? 0 : wait);
    this.#calls.set(call.object.metadata.uid, { versions: watched(call), due });
    this.driver.commit(call, response);
    return response;
  }

  #newRuntime(): Runtime {
    const transport = (request: Outgoing): Promise<Incoming> =>
      this.intercept(request, () => this.#deliver(request));
    const io = createIo({
      clock: this.clock,
      helm: this.helm,
      transport,
      apiServer: (request) => transport({ ...request, origin: KUBERNETES_ORIGIN }),
    });
    const at = (level: keyof Log) => (details: object, message: string) =>
      void this.logs.push({ level, message, ...details });
    return {
      io: this.#options.wrapIo?.(io) ?? io,
      defaults: {
        interval: 60_000,
        deletionPolicy: defaultDeletionPolicy(this.settings),
        ...this.#options.defaults,
      },
      log: { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') },
      countDrift: ({ resource }, outcome) => void this.driftCounts.push(`${resource.kind} ${outcome}`),
    };
  }

  async #deliver({ origin, method, path, headers, body = '' }: Outgoing): Promise<Incoming> {
    const simulator = this.upstreams[origin];
    if (!simulator) throw new NoAnswer('refused the connection', { sent: false });
    try {
      const reply = await simulator.handle({
        method,
        path,
        body,
        headers: { ...headers, host: new URL(origin).host },
      });
      return { status: reply.status, headers: reply.headers ?? {}, body: reply.body ?? '' };
    } catch (error) {
      // A slip in a simulator must not pass for a network fault.
      if (error instanceof NoAnswer || error instanceof TypeError) throw error;
      throw new NoAnswer('broke off the connection');
    }
  }
}

/** All that brings a call when it changes. */
function watched(call: HookCall): string {
  const { generation, labels, annotations, deletionTimestamp } = call.object.metadata;
  if (!ignoresStatusChanges(call.kind) || deletionTimestamp) return versionsIn(call);
  const related = call.related.map(({ metadata }) => metadata.resourceVersion);
  return stringifyJson([generation, labels, annotations, related]);
}
