import { answer, isCurrent, standStill } from './answer.ts';
import type { Answer } from './answer.ts';
import { BackgroundRuns } from './background.ts';
import { readControls } from './controls.ts';
import type { Controls } from './controls.ts';
import { dropOldFinalizers, finalize } from './deletion.ts';
import { emit } from './events.ts';
import { sameJson } from './json.ts';
import type { Related } from './kind.ts';
import { isInstalled } from './kube.ts';
import type { AnyObject } from './objects.ts';
import type { Outcome } from './outcome.ts';
import { Pass } from './pass.ts';
import type { Call } from './pass.ts';
import type { ServedKind } from './provider.ts';
import { Rests } from './rests.ts';
import { sync } from './sync.ts';
import { checkSpec } from './validation.ts';
import { Postponed, waiting } from './verdict.ts';
import type { Runtime } from './world.ts';

/** Metacontroller gives up after ten seconds. */
const HOOK_TIME = 8000;
const RETRY_SOON = 1000;

/** The one loop that serves every kind: snapshot, observe, decide, act, answer. */
export class Engine {
  readonly #runtime: Runtime;
  readonly #rests = new Rests();
  readonly #background = new BackgroundRuns();
  readonly #unfinished = new Set<Promise<unknown>>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** Answers a sync or finalize call, in time and without throwing, whatever the upstream does. */
  async reconcile(kind: ServedKind, call: Call): Promise<Answer> {
    const pass = new Pass(kind, call, this.#runtime, { launcher: this.#background });
    const remaining = call.finalizing ? 0 : this.#rests.remaining(call, pass.now);
    if (remaining > 0) return standStill(pass, remaining);

    const work = this.#work(pass).finally(() => this.#unfinished.delete(work));
    this.#unfinished.add(work);
    let timer: NodeJS.Timeout | undefined;
    // A claimed call is worth waiting for after the hook has had to answer.
    const overdue = new Promise<undefined>((resolve) => (timer = setTimeout(resolve, HOOK_TIME, undefined)));
    return (
      (await Promise.race([work, overdue]).finally(() => clearTimeout(timer))) ?? standStill(pass, RETRY_SOON)
    );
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
    while (this.#unfinished.size > 0) await Promise.allSettled(this.#unfinished);
    await this.#background.idle();
  }

  /** For shutdown: ends what runs in the background, which could take minutes, and waits for the rest. */
  stop(): Promise<void> {
    this.#background.stop();
    return this.idle();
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
      await Promise.all(pass.events.map((event) => emit(pass, event)));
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
