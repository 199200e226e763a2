import { get, patch } from '../sdk/kube/client.ts';
import { findObject, nameOf, type AnyObject, type KubeObject } from '../sdk/kube/objects.ts';
import { changeMemory, MEMORY_ANNOTATION, readMemory, writeMemory, type Memory } from '../sdk/memory.ts';
import { annotation } from '../sdk/object-options.ts';
import type { ServedKind } from '../sdk/provider.ts';
import { Redactor } from '../sdk/redaction.ts';
import {
  drive,
  type Event,
  type HttpReply,
  type HttpWrite,
  type KubeRead,
  type Read,
  type Script,
  type Write,
} from '../sdk/requests.ts';
import { failed, Postponed, Problem, type Verdict } from '../sdk/verdict.ts';
import type { Level, Runtime, RequestOptions } from './io.ts';
import { safeMessage } from './status/conditions.ts';
import { SLOW, type Share } from './workload.ts';

export const REQUEST_TIME = 7000;
/** For all the requests of a check, which goes on after its hook call has been answered. */
export const CHECK_TIME = 5 * 60_000;
/** A write goes by no older sight of the object than this. */
const SIGHT_MAX_AGE = 7000;
const RECORDING_TIME = 5000;
const RECORDING_TRIES = 3;
const BACKGROUND_REQUEST_TIME = 30_000;

/** One hook request, whichever wire format it came in. */
export interface ReconcileRequest {
  object: AnyObject;
  children: KubeObject[];
  related: KubeObject[];
  /** The calling controller's finalizer. */
  finalizer: string;
  controllerGeneration?: number;
  /** Milliseconds between its periodic calls. */
  period?: number;
  /** Also true for an object that only left the controller's selector. */
  finalizing: boolean;
  /** It comes from `plan`, and no hook. */
  dryRun?: boolean;
  /** See `Snapshot.deleted`. */
  deleted?: readonly KubeObject[];
}

/** Lets a claim stand between a script and its writes. */
export interface Interceptor {
  send(send: (beforeSend?: RequestOptions['beforeSend']) => Promise<HttpReply>): Promise<HttpReply>;
  /** Rides on the script's own writes to memory. */
  amend(memory: Memory): Memory;
}

interface RunOptions {
  interceptor?: Interceptor;
  /** Takes the events that the script emits. */
  onEvent?(this: void, event: Event): void;
}

interface ReconciliationOptions {
  /** Makes it a check of the service, in which each request has a deadline of its own. */
  share?: Share;
  /** No hook waits for it, so only each request has a deadline. */
  perRequestDeadline?: boolean;
  /** Milliseconds to the first deadline. */
  time?: number;
  /** Ends a script at its next request. */
  signal?: AbortSignal;
  /** The check whose work this goes on with, and whose secrets it must keep as well. */
  continues?: Reconciliation;
  /** Is told of the objects that an action is about to wake. */
  onWake?(this: void, objects: readonly KubeObject[]): void;
  /** By a census, as the check began. */
  hasNoDuplicate?: boolean;
}

/** Runs the scripts of one check: it keeps their deadline and their secrets, and follows the object as they change it. */
export class Reconciliation {
  readonly kind: ServedKind;
  readonly request: ReconcileRequest;
  readonly runtime: Runtime;
  readonly now: number;
  readonly #signal: AbortSignal | undefined;
  readonly #perRequestDeadline: boolean;
  readonly #share: Share | undefined;
  readonly #redactor: Redactor;
  readonly redact: Redactor['redact'];
  readonly onWake: ReconciliationOptions['onWake'];
  readonly #hasNoDuplicate: boolean;

  #latest: AnyObject;
  #deadline: number;
  /** Until then, each request moves the deadline. */
  #patientUntil: number;
  #seenAt: number;
  #hasWritten = false;
  #hasWrittenToKubernetes = false;
  #overtaken = false;
  #isSuperseded = false;

  constructor(
    kind: ServedKind,
    request: ReconcileRequest,
    runtime: Runtime,
    options: ReconciliationOptions = {},
  ) {
    this.#redactor = options.continues ? options.continues.#redactor : new Redactor();
    this.redact = this.#redactor.redact;
    this.onWake = options.onWake;
    this.#hasNoDuplicate = options.hasNoDuplicate ?? false;
    this.#signal = options.signal;
    this.#perRequestDeadline = options.perRequestDeadline ?? false;
    this.kind = kind;
    this.request = request;
    this.runtime = runtime;
    this.now = runtime.io.now();
    this.#deadline = this.now + (options.time ?? REQUEST_TIME);
    this.#share = options.share;
    this.#patientUntil = options.share ? this.now + CHECK_TIME : 0;
    this.#seenAt = this.now;
    this.#latest = request.object;
    // Masking a stranger's Secret that was only named, and never read, would confirm a guess at its value.
    for (const object of [...request.children, ...request.related]) {
      if (object.metadata.namespace === request.object.metadata.namespace) this.#redactor.noteObject(object);
    }
  }

  /** The newest version of the object that this check knows of. */
  get latest(): AnyObject {
    return this.#latest;
  }

  /** What a census said holds only while the check is young. */
  get hasNoDuplicate(): boolean {
    return this.#hasNoDuplicate && this.runtime.io.now() - this.now < SLOW;
  }

  get hasWrittenToKubernetes(): boolean {
    return this.#hasWrittenToKubernetes;
  }

  /** As it is stored on that version. Throws a `Problem` if it cannot be read. */
  get memory(): Memory {
    return readMemory(this.#latest, this.kind.facts);
  }

  run<T>(script: Script<T>, options: RunOptions = {}): Promise<T> {
    return drive(script, (request) => this.#perform(request, options));
  }

  /** Stops the check unless the object is still as the snapshot has it: `retain` may just have been set. */
  async confirmUnmoved(): Promise<void> {
    const known = this.#latest.metadata.resourceVersion;
    const live = await this.#readAgain();
    if (live) this.#latest = live;
    if (!live || live.metadata.resourceVersion !== known) throw new Postponed('the object has moved');
    this.#seenAt = this.runtime.io.now();
  }

  /** Stops the check if a record had to be stored over someone's edit, which it has not judged. */
  confirmNotOvertaken(): void {
    if (this.#overtaken) throw new Postponed('the object has moved');
  }

  async patchMetadata(metadata: object): Promise<void> {
    this.#latest = await this.run(patch(this.kind.resource, this.#latest, { metadata }));
    this.#seenAt = this.runtime.io.now();
  }

  /**
   * An intent is stored only on an unmoved object. The record of something already done upstream must
   * not be lost to a hiccup or an unrelated edit, so it is tried again. After an edit nothing more is sent.
   */
  async store(memory: Memory): Promise<void> {
    const storedOn = ({ metadata }: AnyObject): string | undefined =>
      metadata.annotations?.[MEMORY_ANNOTATION];
    const [before, text] = [storedOn(this.#latest), writeMemory(memory, this.#latest)];
    if (text === before) return;
    if (this.#hasWritten) this.allow(RECORDING_TIME);
    for (let tries = 1; storedOn(this.#latest) !== text; tries++) {
      try {
        await this.patchMetadata({ annotations: { [MEMORY_ANNOTATION]: text ?? null } });
        break;
      } catch (error) {
        const live = this.#hasWritten && tries < RECORDING_TRIES ? await this.#readAgain() : undefined;
        // Another call's record is newer than anything that this one knows, now or on a later try.
        if (!live || ![before, text].includes(storedOn(live))) throw error;
        this.#overtaken ||= live.metadata.resourceVersion !== this.#latest.metadata.resourceVersion;
        this.#latest = live;
      }
    }
  }

  /** Moves the deadline so that this much time is left. The hook answers on time regardless. */
  allow(time: number): void {
    this.#deadline = Math.max(this.#deadline, this.runtime.io.now() + time);
  }

  /** The object was edited or deleted. Unless there is a write to follow up, no upstream is asked again. */
  supersede(): void {
    this.#isSuperseded = true;
  }

  /** For shutdown: the deadline stays where it is, but for a claimed call and its record. */
  hurry(): void {
    this.#patientUntil = 0;
  }

  /** A fault of Hawser's own goes to the log, and fails this object alone. */
  verdictFor(error: unknown): Verdict {
    if (error instanceof Postponed) throw error;
    if (error instanceof Problem) return error.verdict;
    const stack = this.redact(error instanceof Error ? (error.stack ?? error.message) : String(error));
    this.log('error', 'internal error', { stack });
    return failed('InternalError', 'Hawser ran into a fault of its own; its log has the details');
  }

  log(level: Level, message: string, details: object = {}): void {
    // Redacting a line that nobody sees would be a twentieth of an idle check.
    if (this.runtime.log.isLevelEnabled?.(level) === false) return;
    this.runtime.log[level](
      { object: nameOf(this.request.object), ...details },
      safeMessage(message, this.redact),
    );
  }

  /** Undefined when the object is gone, or replaced by another of its name. */
  async #readAgain(): Promise<AnyObject | undefined> {
    const { namespace, name, uid } = this.#latest.metadata;
    const live = await this.run(get<AnyObject>(this.kind.resource, namespace, name, { live: true }));
    return live?.metadata.uid === uid ? live : undefined;
  }

  async #perform(request: Read | Write, { interceptor, onEvent }: RunOptions): Promise<unknown> {
    this.#signal?.throwIfAborted();
    if (this.#isSuperseded && !this.#hasWritten && 'url' in request)
      throw new Postponed('the object has moved');
    if (this.#perRequestDeadline) this.allow(BACKGROUND_REQUEST_TIME);
    if (this.runtime.io.now() < this.#patientUntil) this.allow(REQUEST_TIME);
    if ('url' in request) this.#share?.approach(request.base ?? request.url.split('/', 3).join('/'));
    this.#redactor.noteRequest(request);
    switch (request.type) {
      case 'mark-secret':
        return undefined;
      case 'emit-event':
        return onEvent?.(request.event);
      case 'remember': {
        const memory = changeMemory(this.memory, request.change);
        return this.store(interceptor?.amend(memory) ?? memory);
      }
      case 'concurrently': {
        const runs = request.scripts.map((script) => this.run(script, { interceptor, onEvent }));
        // Nothing of a check may go on after it has ended.
        await Promise.allSettled(runs);
        return Promise.all(runs);
      }
      case 'kube-read':
        return this.#readKubernetes(request);
      case 'http-read':
        return this.#redactor.screen(
          (await this.runtime.io.perform(request, this.#requestOptions())) as HttpReply,
        );
      case 'http-write':
        return interceptor?.send((beforeSend) => this.#send(request, beforeSend)) ?? this.#send(request);
      default:
        this.#hasWrittenToKubernetes ||= request.type === 'kube-write';
        if (request.type === 'kube-write' && request.method === 'DELETE') await this.#confirmSeenLately();
        return this.runtime.io.perform(request, this.#requestOptions());
    }
  }

  async #readKubernetes(request: KubeRead): Promise<HttpReply> {
    const { resource, namespace, name, live, as } = request;
    const { children, related } = this.request;
    const atHand = name && !live && !as && findObject([...children, ...related], resource, namespace, name);
    const reply = atHand
      ? { status: 200, headers: {}, body: atHand as unknown as HttpReply['body'] }
      : ((await this.runtime.io.perform(request, this.#requestOptions())) as HttpReply);
    this.#redactor.noteReply(request, reply);
    return reply;
  }

  async #send(request: HttpWrite, beforeSend?: RequestOptions['beforeSend']): Promise<HttpReply> {
    this.confirmNotOvertaken();
    await this.#confirmSeenLately();
    // A claim is an intent, even after an earlier write of this check.
    this.#hasWritten = false;
    try {
      const reply = await this.runtime.io.perform(request, { ...this.#requestOptions(), beforeSend });
      return this.#redactor.screen(reply as HttpReply);
    } finally {
      this.#hasWritten = true;
    }
  }

  async #confirmSeenLately(): Promise<void> {
    if (!this.#share || this.runtime.io.now() - this.#seenAt <= SIGHT_MAX_AGE) return;
    await this.confirmUnmoved();
    this.allow(REQUEST_TIME);
  }

  #requestOptions(): RequestOptions {
    const { object } = this.request;
    const requested = annotation(object, 'reconcile-requested-at');
    const fresh = requested !== undefined && requested !== object.status?.lastHandledReconcileAt;
    // A plan has room for any reply, and refuses those that the service would.
    const hold = this.#share?.hold ?? ((): void => {});
    return { provider: this.kind.provider, deadline: this.#deadline, fresh, hold, signal: this.#signal };
  }
}
