import { LRUCache } from 'lru-cache';
import { selectableValue } from '../sdk/kube/client.ts';
import { isTrue } from '../sdk/kube/conditions.ts';
import { crdName, type AnyObject } from '../sdk/kube/objects.ts';
import { listToWatch, watchBriefly } from '../sdk/kube/watch.ts';
import type { ServedKind } from '../sdk/provider.ts';
import type { Reads } from '../sdk/requests.ts';
import type { Runtime } from './io.ts';
import { runScript } from './run-script.ts';

/** So many searches for duplicates cost the API server about as much as one list of the whole kind. */
export const CROWD = 200;
/** Since the last finished watch began. Each takes a second, and the next begins with the next deletion. */
export const MAX_SILENCE = 3000;
/** For an edit that the status does not show as waiting, such as an annotation's, to have had its call. */
export const EDIT_TIME = 15_000;
/** The time in which a crowd must gather, and for which a census is kept unused or after a failure. */
export const LIFETIME = 60_000;

const KEPT = [
  ...['uid', 'namespace', 'generation', 'resourceVersion', 'deletionTimestamp'].map(
    (key) => `metadata.${key}`,
  ),
  'status.observedGeneration',
  'status.conditions',
];

/** What a census tells about one deletion. Where it is not sure, both are false. */
export interface Company {
  /** No other object names the same external resource, so a search would find nothing. */
  hasNoDuplicate: boolean;
  /** Only deletions of its own namespace wait for a call, so turning it away would help nobody. */
  keepsNobodyWaiting: boolean;
}

const UNSURE: Company = { hasNoDuplicate: false, keepsNobodyWaiting: false };

/**
 * A hook call shows one object, so each deletion of a crowd would search its whole kind for duplicates, and make
 * way for objects that may not exist. While a crowd lasts, a census lists the kind once and watches it instead.
 */
export class Censuses {
  readonly #runtime: Runtime;
  readonly #byKind: LRUCache<ServedKind, Census>;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#byKind = new LRUCache({
      ttl: LIFETIME,
      ttlAutopurge: true,
      ttlResolution: 0,
      perf: runtime.io,
    });
  }

  /** For every call that may begin a check. It never waits. */
  consult(kind: ServedKind, object: AnyObject): Company {
    if (!kind.identity?.allowsCensus) return UNSURE;
    const now = this.#runtime.io.now();
    let census = this.#byKind.get(kind);
    if (!object.metadata.deletionTimestamp) {
      census?.notice(object, now);
      return UNSURE;
    }
    if (!census) this.#byKind.set(kind, (census = new Census(kind)));
    if (++census.deletions >= CROWD && census.state === 'idle') void this.#follow(kind, census);
    return census.companyOf(object, now);
  }

  async #follow(kind: ServedKind, census: Census): Promise<void> {
    const { io, log } = this.#runtime;
    census.state = 'reading';
    try {
      await runScript(census.catchUp(io.now()), io);
      census.state = 'idle';
      this.#byKind.set(kind, census);
    } catch (error) {
      census.state = 'failed';
      const details = { resource: crdName(kind.resource), cause: (error as Error).message };
      log.warn(details, 'A crowd of deletions will take longer, since its kind cannot be watched');
    }
  }
}

interface Entry {
  generation: number;
  /** The values of the identity's fields. */
  names: string;
  /** The namespace, if it is being deleted. */
  deletedIn: string | undefined;
  isSettled: boolean;
}

class Census {
  deletions = 0;
  state: 'idle' | 'reading' | 'failed' = 'idle';
  readonly #kind: ServedKind;
  readonly #fields: string[];
  readonly #byUid = new Map<string, Entry>();
  readonly #byNames = new Tally<string>();
  /** The objects that wait for a call, by `deletedIn`. */
  readonly #waiting = new Tally<string | undefined>();
  #version: string | undefined;
  #heardAt = -Infinity;
  #editedAt = -Infinity;
  #surprisedAt = -Infinity;

  constructor(kind: ServedKind) {
    this.#kind = kind;
    this.#fields = kind.identity?.fields ?? [];
  }

  /** A live object may take up a resource before the watch has told of it. */
  notice(object: AnyObject, now: number): void {
    if (!this.#entryOf(object)) this.#surprisedAt = now;
  }

  companyOf(object: AnyObject, now: number): Company {
    const entry = this.#entryOf(object);
    if (!entry || now - this.#heardAt >= MAX_SILENCE) return UNSURE;
    return {
      hasNoDuplicate: this.#byNames.get(entry.names) === 1 && this.#surprisedAt < this.#heardAt,
      keepsNobodyWaiting: this.#waiting.size === 1 && now - this.#editedAt >= EDIT_TIME,
    };
  }

  *catchUp(now: number): Reads<void> {
    const [{ resource }, keep] = [this.#kind, [...KEPT, ...this.#fields]];
    if (this.#version === undefined) {
      // A list of many pages is old by the time it ends, so nothing is told before the first watch.
      const { items, version } = yield* listToWatch(resource, keep);
      for (const object of items) this.#add(object);
      this.#version = version;
      return;
    }
    for (const { type, object } of yield* watchBriefly(resource, keep, this.#version)) {
      this.#remove(object);
      if (type !== 'DELETED') this.#add(object);
      if (type !== 'DELETED' && !object.metadata.deletionTimestamp) this.#editedAt = now;
      this.#version = object.metadata.resourceVersion;
    }
    this.#heardAt = now;
  }

  /** Undefined until the census has this generation. A deletion takes one too, so it then has all before that. */
  #entryOf({ metadata: { uid, generation = 0 } }: AnyObject): Entry | undefined {
    const entry = this.#byUid.get(uid);
    return entry && entry.generation >= generation ? entry : undefined;
  }

  #add(object: AnyObject): void {
    const { uid, namespace, generation = 0, deletionTimestamp } = object.metadata;
    const { status } = object;
    const entry = {
      generation,
      names: JSON.stringify(this.#fields.map((path) => selectableValue(object, path))),
      deletedIn: deletionTimestamp ? namespace : undefined,
      isSettled:
        !deletionTimestamp && status?.observedGeneration === generation && !isTrue(status, 'Reconciling'),
    };
    this.#byUid.set(uid, entry);
    this.#count(entry, 1);
  }

  #remove({ metadata: { uid } }: AnyObject): void {
    const entry = this.#byUid.get(uid);
    if (entry) this.#count(entry, -1);
    this.#byUid.delete(uid);
  }

  #count({ names, deletedIn, isSettled }: Entry, change: number): void {
    this.#byNames.add(names, change);
    if (!isSettled) this.#waiting.add(deletedIn, change);
  }
}

/** Keeps no key whose count is zero. */
class Tally<Key> extends Map<Key, number> {
  add(key: Key, change: number): void {
    const count = (this.get(key) ?? 0) + change;
    if (count === 0) this.delete(key);
    else this.set(key, count);
  }
}
