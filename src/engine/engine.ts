import { sameJson } from '../data/json.ts';
import type { Related } from '../sdk/kind.ts';
import { isInstalled } from '../sdk/kube/client.ts';
import type { AnyObject } from '../sdk/kube/objects.ts';
import { readControls, type Controls } from '../sdk/object-options.ts';
import type { ServedKind } from '../sdk/provider.ts';
import { checkSpec } from '../sdk/validation.ts';
import { Postponed, Problem, waiting } from '../sdk/verdict.ts';
import { BackgroundRuns } from './background.ts';
import { dropOldFinalizers, finalize } from './finalize.ts';
import type { Runtime } from './io.ts';
import { LateAnswers } from './late-responses.ts';
import type { Outcome } from './outcome.ts';
import { Pass, type Call } from './reconciliation.ts';
import { emit } from './status/events.ts';
import { Rests } from './status/poll-schedule.ts';
import { answer, isCurrent, standStill, type Answer } from './status/response.ts';
import { sync } from './sync.ts';
import { Workload } from './workload.ts';

const RETRY_SOON = 1000;

/** The one loop that serves every kind: snapshot, observe, decide, act, answer. */
export class Engine {
  readonly #runtime: Runtime;
  readonly #rests = new Rests();
  readonly #background = new BackgroundRuns();
  readonly #unfinished = new Map<Pass, Promise<unknown>>();
  readonly #workload: Workload;
  readonly #late: LateAnswers;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#workload = new Workload(() => runtime.world.now());
    this.#late = new LateAnswers(() => runtime.world.now());
  }

  /** Answers a sync or finalize call, in time and without throwing, whatever the upstream does. */
  async reconcile(kind: ServedKind, call: Call): Promise<Answer> {
    const bystander = (): Pass => new Pass(kind, call, this.#runtime);
    const resting = call.finalizing ? 0 : this.#rests.remaining(call, this.#runtime.world.now());
    const wait = this.#late.pending(call) ?? resting;
    const late = this.#late.collect(call);
    if (!late && wait > 0) return standStill(bystander(), wait);
    try {
      // `retain` may have been set while the answer lay here.
      if (late?.finalized) await bystander().confirmUnmoved();
      return late ?? (await this.#check(kind, call));
    } catch (error) {
      if (!(error instanceof Postponed || error instanceof Problem)) throw error;
      const pass = bystander();
      pass.log('debug', `Postponed: ${error.message}`);
      return standStill(pass, error instanceof Postponed ? error.retryAfter : RETRY_SOON);
    }
  }

  /** Answers a customize call. */
  async related(kind: ServedKind, object: AnyObject): Promise<Related[]> {
    // A rule for a CRD that has since been removed would fail every call, and so block the deletion.
    if (object.metadata.deletionTimestamp || !kind.related) return [];
    const { spec, wellTyped } = checkSpec(kind, object.spec);
    if (!wellTyped) return [];

    const pass = new Pass(
      kind,
      { object, children: [], related: [], finalizer: '', finalizing: false },
      this.#runtime,
    );
    const rules: Related[] = [];
    try {
      for (const rule of kind.related({ ...object, spec })) {
        // To Metacontroller, no names means all of them.
        if ('names' in rule && !rule.names.some(Boolean)) continue;
        // What is not related is read from the API instead, so doubt costs only promptness.
        if (rule.resource.optional && !(await pass.run(isInstalled(rule.resource)).catch(() => false)))
          continue;
        rules.push(rule);
      }
    } catch (error) {
      pass.verdictFor(error);
    }
    return rules;
  }

  /** Resolves when no call is at work any more, those that outlived their hook included. */
  async idle(): Promise<void> {
    while (this.#unfinished.size > 0) await Promise.allSettled(this.#unfinished.values());
    await this.#background.idle();
  }

  /** For shutdown: ends what runs in the background, which could take minutes, and waits for the rest. */
  stop(): Promise<void> {
    this.#background.stop();
    for (const pass of this.#unfinished.keys()) pass.hurry();
    return this.idle();
  }

  async #check(kind: ServedKind, call: Call): Promise<Answer> {
    const share = this.#workload.admit(call.object);
    const pass = new Pass(kind, call, this.#runtime, { launcher: this.#background, share });
    const work = this.#work(pass).finally(() => this.#unfinished.delete(pass));
    this.#unfinished.set(pass, work);
    if (await share.waitFor(work)) return work;
    this.#late.expect(pass, work);
    return standStill(pass, RETRY_SOON);
  }

  async #work(pass: Pass): Promise<Answer> {
    try {
      const outcome = await outcomeOf(pass);
      const result = await answer(pass, outcome);
      logCheck(pass, outcome);
      if (mayRest(pass, outcome, result)) this.#rests.begin(pass.call, pass.now, result.resyncAfter ?? 0);
      return result;
    } catch (error) {
      if (error instanceof Postponed) {
        pass.log('debug', `Postponed: ${error.message}`);
        return standStill(pass, error.retryAfter);
      }
      pass.log('warn', `Could not report: ${pass.verdictFor(error).message}`);
      return standStill(pass, 10 * RETRY_SOON);
    } finally {
      const distinct = new Map(pass.events.map((event) => [`${event.reason} ${event.message}`, event]));
      await Promise.all([...distinct.values()].map((event) => emit(pass, event)));
    }
  }
}

async function outcomeOf(pass: Pass): Promise<Outcome> {
  const { kind, call, runtime } = pass;
  const { deletionTimestamp, finalizers } = call.object.metadata;
  let controls: Controls | undefined;
  try {
    if (kind.ignores?.(call.object)) return { finalized: call.finalizing };
    if (deletionTimestamp) return await finalize(pass);
    // The object has only left this controller's selector, perhaps for another shard.
    if (call.finalizing) return { finalized: true };
    if (!kind.finalize || finalizers?.includes(call.finalizer)) await dropOldFinalizers(pass);

    controls = readControls(call.object, kind, runtime.defaults);
    if (!controls.paused) return { ...(await sync(pass, controls)), controls };
    if (kind.crd === 'foreign' || isCurrent(call.object.status ?? {}, pass)) return { controls };
    return {
      controls,
      verdict: waiting('Paused', 'The spec is not applied while the object is paused', Infinity),
    };
  } catch (error) {
    return { controls, verdict: pass.verdictFor(error) };
  }
}

function logCheck(pass: Pass, { verdict, comparison }: Outcome): void {
  if (verdict) pass.log('debug', 'Checked', { outcome: verdict.reason, drifted: comparison?.drift.length });
}

function mayRest({ kind, call, runtime }: Pass, { verdict, controls }: Outcome, { status }: Answer): boolean {
  const isRationed = kind.rationsChecks || (controls?.interval ?? 0) > runtime.defaults.interval;
  return (
    isRationed && verdict?.state === 'ready' && (status === null || sameJson(status, call.object.status))
  );
}
