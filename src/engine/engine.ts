import { sameJson } from '../data/json.ts';
import type { Related } from '../sdk/kind.ts';
import { isInstalled } from '../sdk/kube/client.ts';
import type { AnyObject, KubeObject } from '../sdk/kube/objects.ts';
import { readObjectOptions, type ObjectOptions } from '../sdk/object-options.ts';
import type { ServedKind } from '../sdk/provider.ts';
import { checkSpec } from '../sdk/validation.ts';
import { Postponed, Problem, waiting } from '../sdk/verdict.ts';
import { BackgroundRuns } from './background.ts';
import { Censuses } from './census.ts';
import { ignoresStatusChanges } from './controller.ts';
import { dropOldFinalizers, finalize } from './finalize.ts';
import type { Runtime } from './io.ts';
import { LateResponses } from './late-responses.ts';
import { interrupted, type Outcome } from './outcome.ts';
import { OverdueWakes, requestFor } from './overdue-wakes.ts';
import { Reconciliation, type ReconcileRequest } from './reconciliation.ts';
import { emit, type Notice } from './status/events.ts';
import { PollSchedule } from './status/poll-schedule.ts';
import { respond, isCurrent, unchangedResponse, type ReconcileResponse } from './status/response.ts';
import { followUp } from './status/schedule.ts';
import { statusStoreOf } from './status/store.ts';
import { sync } from './sync.ts';
import { Workload } from './workload.ts';

const RETRY_SOON = 1000;
/** What a hook call has to spare, beside the time of a check. */
const READ_AHEAD_TIME = 1000;

/** The one loop that serves every kind: snapshot, decide, act, respond. */
export class Engine {
  readonly #runtime: Runtime;
  readonly #polls = new PollSchedule();
  readonly #wakes = new OverdueWakes();
  /** The uids of the woken objects that are being checked ahead of their calls. */
  readonly #ahead = new Set<string>();
  readonly #background = new BackgroundRuns();
  readonly #unfinished = new Map<Reconciliation, Promise<unknown>>();
  readonly #workload: Workload;
  readonly #late: LateResponses;
  readonly #censuses: Censuses;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#censuses = new Censuses(runtime);
    this.#workload = new Workload(() => runtime.io.now());
    this.#late = new LateResponses(() => runtime.io.now());
  }

  /** Answers a sync or finalize call, in time and without throwing, whatever the upstream does. */
  async reconcile(kind: ServedKind, request: ReconcileRequest): Promise<ReconcileResponse> {
    if (this.#ahead.has(request.object.metadata.uid))
      return unchangedResponse(new Reconciliation(kind, request, this.#runtime), RETRY_SOON);
    // A composite's call has its children in it, and so cannot be made up.
    const overdue =
      !kind.children?.length && this.#wakes.take(kind.resource, request, this.#runtime.io.now());
    const answer = this.#answer(kind, request);
    if (overdue) await Promise.allSettled([answer, this.#checkAhead(kind, overdue, request)]);
    return answer;
  }

  /** Answers a customize call. */
  async related(kind: ServedKind, object: AnyObject): Promise<Related[]> {
    // A rule for a CRD that has since been removed would fail every call, and so block the deletion.
    if (object.metadata.deletionTimestamp || !kind.related) return [];
    const { spec, wellTyped } = checkSpec(kind, object.spec);
    if (!wellTyped) return [];

    const request = { object, children: [], related: [], finalizer: '', finalizing: false };
    const check = new Reconciliation(kind, request, this.#runtime);
    const rules: Related[] = [];
    try {
      for (const rule of kind.related({ ...object, spec })) {
        // To Metacontroller, no names means all of them.
        if ('names' in rule && !rule.names.some(Boolean)) continue;
        // What is not related is read from the API instead, so doubt costs only promptness.
        if (rule.resource.optional && !(await check.run(isInstalled(rule.resource)).catch(() => false)))
          continue;
        rules.push(rule);
      }
    } catch (error) {
      check.verdictFor(error);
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
    for (const check of this.#unfinished.keys()) check.hurry();
    return this.idle();
  }

  async #answer(kind: ServedKind, request: ReconcileRequest): Promise<ReconcileResponse> {
    const bystander = (): Reconciliation => new Reconciliation(kind, request, this.#runtime);
    const untilDue = request.finalizing ? 0 : this.#polls.remaining(request, this.#runtime.io.now());
    const wait = this.#late.pending(request) ?? untilDue;
    const late = this.#late.collect(request);
    if (!late && wait > 0) return unchangedResponse(bystander(), wait);
    try {
      // `retain` may have been set while the response lay here.
      if (late?.finalized) await bystander().confirmUnmoved();
      return late ?? (await this.#start(kind, request));
    } catch (error) {
      if (!(error instanceof Postponed || error instanceof Problem)) throw error;
      return postpone(bystander(), error instanceof Postponed ? error : new Postponed(error.message));
    }
  }

  /** Makes the check, whose status then comes with the object's own call. So does any failure, again. */
  async #checkAhead(kind: ServedKind, woken: KubeObject, like: ReconcileRequest): Promise<void> {
    const { uid } = woken.metadata;
    const reader = new Reconciliation(kind, like, this.#runtime, { time: READ_AHEAD_TIME });
    this.#ahead.add(uid);
    try {
      const request = await reader.run(requestFor(kind.resource, woken, like));
      if (request) await this.#answer(kind, request);
    } finally {
      this.#ahead.delete(uid);
    }
  }

  async #start(kind: ServedKind, request: ReconcileRequest): Promise<ReconcileResponse> {
    const { hasNoDuplicate, keepsNobodyWaiting } = this.#censuses.consult(kind, request.object);
    const share = this.#workload.admit(request.object, keepsNobodyWaiting);
    const onWake = (objects: readonly KubeObject[]): void =>
      this.#wakes.expect(objects, this.#runtime.io.now());
    const check = new Reconciliation(kind, request, this.#runtime, { share, onWake, hasNoDuplicate });
    const work = outcomeOf(check, this.#background)
      .then((outcome) => this.#commit(check, outcome))
      .finally(() => this.#unfinished.delete(check));
    this.#unfinished.set(check, work);
    if (await share.waitFor(work)) return work;
    this.#late.expect(check, work);
    return unchangedResponse(check, RETRY_SOON);
  }

  /** Makes the writes that report an outcome: annotations, metrics, events and the next poll. */
  async #commit(check: Reconciliation, outcome: Outcome): Promise<ReconcileResponse> {
    const { kind, request, runtime, now } = check;
    const { verdict, comparison, postponed } = outcome;
    const post = (events: readonly Notice[]): Promise<unknown> =>
      Promise.all(events.map((event) => emit(check, event)));
    try {
      if (postponed) return postpone(check, postponed);
      if (comparison?.hasCorrected) runtime.countDrift(kind, 'corrected');
      const { interval } = outcome.objectOptions ?? runtime.defaults;
      const { response, annotations, events, hasNewDrift } = respond(check, outcome, {
        interval,
        period: request.period,
        chance: runtime.io.random(),
      });
      if (annotations) await check.patchMetadata({ annotations });
      if (hasNewDrift) runtime.countDrift(kind, 'reported');
      await post(events);
      if (verdict)
        check.log('debug', 'Checked', { outcome: verdict.reason, drifted: comparison?.drift.length });

      if (response.status !== null && !sameJson(response.status, request.object.status)) {
        if (!ignoresStatusChanges(kind) || response.resyncAfter === undefined) return response;
        return { ...response, resyncAfter: Math.min(response.resyncAfter, followUp(check)) };
      }
      if (verdict?.state === 'ready' && request.period !== interval)
        this.#polls.begin(request, now, response.resyncAfter ?? 0);
      return response;
    } catch (error) {
      if (error instanceof Postponed) return postpone(check, error);
      check.log('warn', `Could not report: ${check.verdictFor(error).message}`);
      return unchangedResponse(check, 10 * RETRY_SOON);
    } finally {
      const distinct = new Map(outcome.events?.map((event) => [`${event.reason} ${event.message}`, event]));
      await post([...distinct.values()]);
    }
  }
}

async function outcomeOf(check: Reconciliation, background: BackgroundRuns): Promise<Outcome> {
  const { kind, request, runtime } = check;
  const { object, finalizer, finalizing } = request;
  let objectOptions: ObjectOptions | undefined;
  try {
    if (kind.ignores?.(object)) return { finalized: finalizing };
    if (object.metadata.deletionTimestamp) return await finalize(check, background);
    // The object has only left this controller's selector, perhaps for another shard.
    if (finalizing) return { finalized: true };
    if (!kind.finalize || object.metadata.finalizers?.includes(finalizer)) await dropOldFinalizers(check);

    objectOptions = readObjectOptions(object, kind, runtime.defaults);
    if (!objectOptions.paused) return { ...(await sync(check, background, objectOptions)), objectOptions };
    if (!statusStoreOf(kind).ownsObject || isCurrent(object.status ?? {}, check)) return { objectOptions };
    const verdict = waiting('Paused', 'The spec is not applied while the object is paused', Infinity);
    return { objectOptions, verdict };
  } catch (error) {
    return { ...interrupted(check, error), objectOptions };
  }
}

function postpone(check: Reconciliation, { message, retryAfter }: Postponed): ReconcileResponse {
  check.log('debug', `Postponed: ${message}`);
  return unchangedResponse(check, retryAfter);
}
