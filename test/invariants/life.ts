import { createHash } from 'node:crypto';
import { canonicalJson, stringifyJson } from '../../src/data/json.ts';
import { NoAnswer } from '../../src/io/http/transport.ts';
import { ManualClock } from '../../src/sandbox/clock.ts';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { KUBERNETES_ORIGIN, TestBed } from '../../src/sandbox/test-bed.ts';
import { findCondition } from '../../src/sdk/kube/conditions.ts';
import { nameOf } from '../../src/sdk/kube/objects.ts';

export const SEED = Number(process.env.SEED ?? 1);
const INTERVAL = 120_000;
/** Long enough for an open create to be tried again, and for what it creates to come up. */
const PATIENCE = 60 * 60_000;

/**
 * One object's life in memory, with every request passing a gate where a schedule can disturb it.
 *
 * A habitat is what a provider adds: `{ provider, secrets, start }`, and optionally `adapt(manifest)` to
 * point an example at the simulator, `alsoNeeds` for example files not named after a kind, `plots` (story.ts) and
 * `guises` (intruder.ts). `secrets` are planted values that must appear nowhere, and `onlyRead` names the kinds
 * that must never write to an upstream. `start(makeBed, clock)` returns:
 * - `bed`, made by `makeBed(options)`;
 * - `outside()`: the upstream's state, equal between two runs that ended alike;
 * - `data()`: the identities of the things that hold data;
 * - `onceOnly()`: how often each call that must not be repeated took effect, by name;
 * - `tamper(object)`: changes by hand what the object describes;
 * - `reports(object)`, if needed: what else of an object must be equal between two runs that ended alike;
 * - `tick()`, if needed: what the rest of the world does as time passes, such as starting workloads.
 */
export class Life {
  /** What happened, for the report of a failure. */
  trace = [];
  violations = [];
  /** Every hook call so far, for replaying. */
  calls = [];
  requests = 0;
  writes = 0;
  /** `(request, deliver, index)`: in place of delivering, while it is set. */
  disturb;
  /** `(index)`: whether that call's response is lost. */
  dropsResponse;
  #isDead = false;
  #draws = 0;

  static async begin(habitat, surroundings) {
    const life = new Life();
    const clock = new ManualClock();
    const makeBed = (options) =>
      new TestBed({
        ...options,
        clock,
        providers: [habitat.provider],
        defaults: { interval: INTERVAL },
        wrapIo: (io) => life.#gated(io),
      });
    life.habitat = habitat;
    life.place = habitat.start(makeBed, clock);
    life.bed = life.place.bed;
    life.#attach();
    await life.bed.apply(...surroundings);
    return life;
  }

  /** The process dies: nothing more that it sends arrives, and the next call meets a new one. */
  kill() {
    this.#isDead = true;
    throw new NoAnswer('broke off the connection');
  }

  /** Lets time pass until `isDone()`, and says whether it came to that. */
  async until(isDone) {
    await this.bed.settle();
    for (let waited = 0, step = 2000; !isDone(); waited += step, step = Math.min(step * 2, INTERVAL)) {
      if (waited > PATIENCE) return false;
      await this.pass(step);
    }
    return true;
  }

  async pass(milliseconds = INTERVAL) {
    await this.place.tick?.();
    await this.bed.advance(milliseconds);
  }

  /** Whether a whole interval comes in which nothing at all is written. */
  async comesToRest() {
    for (let round = 0; round < 12; round++) {
      const before = [this.writes, this.bed.cluster.version].join();
      await this.pass();
      if ([this.writes, this.bed.cluster.version].join() === before) return true;
    }
    return false;
  }

  /** Notes the requests from now on. A check that waits makes the same ones again, and those count once. */
  noteRequests() {
    const [seen, requests] = [new Set(), []];
    this.disturb = (request, deliver, index) => {
      const { uid, resourceVersion } = this.calls.at(-1).object.metadata;
      const key = [uid, resourceVersion, this.writes, request.label].join();
      if (!seen.has(key)) requests.push({ ...request, index });
      seen.add(key);
      return deliver();
    };
    return requests;
  }

  /** `gone`, `ready`, `stalled` or `busy`, for the spec as it is now. */
  stateOf(ref) {
    const object = this.bed.cluster.find(ref);
    if (!object) return 'gone';
    const isForeign = this.bed.kinds.find(({ resource }) => resource.kind === ref.kind)?.crd === 'foreign';
    const status = isForeign
      ? JSON.parse(object.metadata.annotations?.['state.hawser.dev/drift'] ?? '{}')
      : object.status;
    if (findCondition(status, 'Stalled')) return 'stalled';
    const readiness = findCondition(status, 'Ready');
    if (isForeign) return readiness?.status === 'False' ? 'busy' : 'ready';
    return readiness?.status === 'True' && status.observedGeneration === object.metadata.generation
      ? 'ready'
      : 'busy';
  }

  /** What must be the same at the end of two runs. */
  outcome(ref) {
    const objects = this.bed.cluster
      .list()
      .filter(({ kind }) => !['Event', 'Lease', 'Namespace'].includes(kind));
    const kinds = objects.map(({ kind }) => kind).sort();
    const reports = this.place.reports?.(this.bed.cluster.find(ref));
    return canonicalJson({ state: this.stateOf(ref), outside: this.place.outside(), kinds, reports });
  }

  edit(ref, patch) {
    const { spec } = mergePatch({ spec: this.bed.cluster.get(ref).spec }, { spec: patch });
    this.bed.cluster.apply({ ...ref, spec });
  }

  annotate(ref, key, value) {
    this.bed.cluster.patch(ref, { metadata: { annotations: { [`hawser.dev/${key}`]: value } } });
  }

  /** The invariants that need no other run to compare with. */
  faults() {
    const { cluster, logs } = this.bed;
    const visible = cluster
      .list()
      .map(({ kind, metadata, status, message }) => kind !== 'Secret' && [metadata, status, message]);
    const said = stringifyJson([logs, visible]);
    const spellings = this.habitat.secrets.flatMap((secret) => [
      secret,
      btoa(secret),
      encodeURIComponent(secret),
    ]);
    return [
      ...this.violations,
      ...spellings
        .filter((spelling) => said.includes(spelling))
        .map((spelling) => `the secret ${spelling} was shown`),
      ...logs.filter(({ level }) => level === 'error').map((entry) => `an internal error: ${entry.stack}`),
    ];
  }

  #attach() {
    const { bed } = this;
    const { driver } = bed;
    const [send, commit] = [driver.send.bind(driver), driver.commit.bind(driver)];
    const lost = new WeakSet();
    bed.intercept = (request, deliver) => {
      const isUpstream = request.origin !== KUBERNETES_ORIGIN;
      const isWrite = request.method !== 'GET' && !request.path.includes('dryRun');
      return this.#gate(
        { ...request, isUpstream, isWrite, label: `${request.method} ${request.path}` },
        deliver,
      );
    };
    driver.send = async (call) => {
      const index = this.calls.push(call) - 1;
      this.trace.push(`call for ${nameOf(call.object)} at version ${call.object.metadata.resourceVersion}`);
      const response = await send(call);
      if (!this.#isDead && !this.dropsResponse?.(index)) return response;
      if (this.#isDead) await this.#restart();
      const retry = { resyncAfterSeconds: 1 };
      lost.add(retry);
      return retry;
    };
    driver.commit = (call, response) => {
      if (lost.has(response)) return;
      if (call.kind.crd !== 'foreign') this.violations.push(...contradictions(response.status));
      commit(call, response);
    };
  }

  async #restart() {
    // What the dead process left running in the background must find the gate shut.
    for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
    this.#isDead = false;
    this.bed.driver.post = this.bed.replica();
  }

  #gated(io) {
    const perform = (request, terms) =>
      request.type === 'helm'
        ? this.#gate({ isProgram: true, isWrite: true, label: `helm ${request.command}` }, () =>
            io.perform(request, terms),
          ).catch((error) => {
            throw error instanceof NoAnswer ? error.at('Helm') : error;
          })
        : io.perform(request, terms);
    // Jitter decides which object is called first, and a schedule names its request by number.
    const randomBytes = (outputLength) =>
      createHash('shake256', { outputLength })
        .update(`${SEED} ${this.#draws++}`)
        .digest();
    return { ...io, perform, randomBytes, random: () => randomBytes(1).readUint8() / 255 };
  }

  async #gate(request, deliver) {
    if (this.#isDead) throw new NoAnswer('broke off the connection');
    const index = this.requests++;
    if (request.isWrite) this.writes++;
    const { kind } = this.calls.at(-1)?.object ?? {};
    if (request.isWrite && request.isUpstream && this.habitat.onlyRead?.includes(kind))
      this.violations.push(`a ${kind} sent ${request.label}`);
    this.trace.push(`  ${index}: ${request.label}`);
    return this.disturb ? this.disturb(request, deliver, index) : deliver();
  }
}

function contradictions(status) {
  if (!status?.conditions) return [];
  const holds = (type) => findCondition(status, type)?.status === 'True';
  const types = status.conditions.map(({ type }) => type);
  const rules = {
    'each condition stands once': new Set(types).size === types.length,
    'exactly one of Ready, Reconciling and Stalled holds':
      ['Ready', 'Reconciling', 'Stalled'].filter(holds).length === 1,
    'Drifted holds just when drift is listed': holds('Drifted') === Boolean(status.drift),
  };
  return Object.keys(rules)
    .filter((rule) => !rules[rule])
    .map((rule) => `not so: ${rule}: ${stringifyJson(status.conditions)}`);
}
