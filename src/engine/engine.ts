import { sameJson } from '../data/json.ts';
import type { Related } from '../sdk/kind.ts';
import { isInstalled } from '../sdk/kube/client.ts';
import type { AnyObject } from '../sdk/kube/objects.ts';
import { readObjectOptions, type ObjectOptions } from '../sdk/object-options.ts';
import type { ServedKind } from '../sdk/provider.ts';
import { checkSpec } from '../sdk/validation.ts';
import { Postponed, Problem, waiting } from '../sdk/verdict.ts';
import { BackgroundRuns } from './background.ts';
import { dropOldFinalizers, finalize } from './finalize.ts';
import type { Runtime } from './io.ts';
import { LateResponses } from './late-responses.ts';
import type { Outcome } from './outcome.ts';
import { Reconciliation, type ReconcileRequest } from './reconciliation.ts';
import { emit } from './status/events.ts';
import { PollSchedule } from './status/poll-schedule.ts';
import { respond, isCurrent, unchangedResponse, type ReconcileResponse } from './status/response.ts';
import { sync } from './sync.ts';
import { Workload } from './workload.ts';

const RETRY_SOON = 1000;

/** The one loop that serves every kind: snapshot, observe, decide, act, answer. */
export class Engine {
  readonly #runtime: Runtime;
  readonly #polls = new PollSchedule();
  readonly #background = new BackgroundRuns();
  readonly #unfinished = new Map<Reconciliation, Promise<unknown>>();
  readonly #workload: Workload;
  readonly #late: LateResponses;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#workload = new Workload(() => runtime.io.now());
    this.#late = new LateResponses(() => runtime.io.now());
  }

  /** Answers a sync or finalize call, in time and without throwing, whatever the upstream does. */
  async reconcile(kind: ServedKind, call: ReconcileRequest): Promise<ReconcileResponse> {
    const bystander = (): Reconciliation => new Reconciliation(kind, call, this.#runtime);
    const resting = call.finalizing ? 0 : this.#polls.remaining(call, this.#runtime.io.now());
    const wait = this.#late.pending(call) ?? resting;
    const late = this.#late.collect(call);
    if (!late && wait > 0) return unchangedResponse(bystander(), wait);
    try {
      // `retain` may have been set while the answer lay here.
      if (late?.finalized) await bystander().confirmUnmoved();
      return late ?? (await this.#check(kind, call));
    } catch (error) {
      if (!(error instanceof Postponed || error instanceof Problem)) throw error;
      const reconciliation = bystander();
      reconciliation.log('debug', `Postponed: ${error.message}`);
      return unchangedResponse(reconciliation, error instanceof Postponed ? error.retryAfter : RETRY_SOON);
    }
  }

  /** Answers a customize call. */
  async related(kind: ServedKind, object: AnyObject): Promise<Related[]> {
    // A rule for a CRD that has since been removed would fail every call, and so block the deletion.
    if (object.metadata.deletionTimestamp || !kind.related) return [];
    const { spec, wellTyped } = checkSpec(kind, object.spec);
    if (!wellTyped) return [];

    const reconciliation = new Reconciliation(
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
        if (
          rule.resource.optional &&
          !(await reconciliation.run(isInstalled(rule.resource)).catch(() => false))
        )
          continue;
        rules.push(rule);
      }
    } catch (error) {
      reconciliation.verdictFor(error);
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
    for (const reconciliation of this.#unfinished.keys()) reconciliation.hurry();
    return this.idle();
  }

  async #check(kind: ServedKind, call: ReconcileRequest): Promise<ReconcileResponse> {
    const share = this.#workload.admit(call.object);
    const reconciliation = new Reconciliation(kind, call, this.#runtime, {
      launcher: this.#background,
      share,
    });
    const work = this.#work(reconciliation).finally(() => this.#unfinished.delete(reconciliation));
    this.#unfinished.set(reconciliation, work);
    if (await share.waitFor(work)) return work;
    this.#late.expect(reconciliation, work);
    return unchangedResponse(reconciliation, RETRY_SOON);
  }

  async #work(reconciliation: Reconciliation): Promise<ReconcileResponse> {
    try {
      const outcome = await outcomeOf(reconciliation);
      const result = await respond(reconciliation, outcome);
      logCheck(reconciliation, outcome);
      if (maySkipPolls(reconciliation, outcome, result))
        this.#polls.begin(reconciliation.call, reconciliation.now, result.resyncAfter ?? 0);
      return result;
    } catch (error) {
      if (error instanceof Postponed) {
        reconciliation.log('debug', `Postponed: ${error.message}`);
        return unchangedResponse(reconciliation, error.retryAfter);
      }
      reconciliation.log('warn', `Could not report: ${reconciliation.verdictFor(error).message}`);
      return unchangedResponse(reconciliation, 10 * RETRY_SOON);
    } finally {
      const distinct = new Map(
        reconciliation.events.map((event) => [`${event.reason} ${event.message}`, event]),
      );
      await Promise.all([...distinct.values()].map((event) => emit(reconciliation, event)));
    }
  }
}

async function outcomeOf(reconciliation: Reconciliation): Promise<Outcome> {
  const { kind, call, runtime } = reconciliation;
  const { deletionTimestamp, finalizers } = call.object.metadata;
  let objectOptions: ObjectOptions | undefined;
  try {
    if (kind.ignores?.(call.object)) return { finalized: call.finalizing };
    if (deletionTimestamp) return await finalize(reconciliation);
    // The object has only left this controller's selector, perhaps for another shard.
    if (call.finalizing) return { finalized: true };
    if (!kind.finalize || finalizers?.includes(call.finalizer)) await dropOldFinalizers(reconciliation);

    objectOptions = readObjectOptions(call.object, kind, runtime.defaults);
    if (!objectOptions.paused) return { ...(await sync(reconciliation, objectOptions)), objectOptions };
    if (kind.crd === 'foreign' || isCurrent(call.object.status ?? {}, reconciliation))
      return { objectOptions };
    return {
      objectOptions,
      verdict: waiting('Paused', 'The spec is not applied while the object is paused', Infinity),
    };
  } catch (error) {
    return { objectOptions, verdict: reconciliation.verdictFor(error) };
  }
}

function logCheck(reconciliation: Reconciliation, { verdict, comparison }: Outcome): void {
  if (verdict)
    reconciliation.log('debug', 'Checked', { outcome: verdict.reason, drifted: comparison?.drift.length });
}

function maySkipPolls(
  { kind, call, runtime }: Reconciliation,
  { verdict, objectOptions }: Outcome,
  { status }: ReconcileResponse,
): boolean {
  const isRationed = kind.skipsEarlyPolls || (objectOptions?.interval ?? 0) > runtime.defaults.interval;
  return (
    isRationed && verdict?.state === 'ready' && (status === null || sameJson(status, call.object.status))
  );
}
