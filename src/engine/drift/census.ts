import { LRUCache } from 'lru-cache';
import { stringifyJson } from '../../data/json.ts';
import { groupBy } from '../../data/lists.ts';
import { selectableValue } from '../../sdk/kube/client.ts';
import { crdName, type KubeObject } from '../../sdk/kube/objects.ts';
import { listToWatch, watchBriefly, type WatchEvent } from '../../sdk/kube/watch.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import type { Runtime } from '../io.ts';
import { runScript } from '../run-script.ts';

/** So many searches cost the API server as much as one list of the whole kind, however large that is. */
export const CROWD = 300;
/** Since the last finished watch began. Each takes a second, and the next begins at once. */
export const MAX_SILENCE = 2500;
/** One that has failed is not tried again sooner. */
const LIFETIME = 60_000;
const KEPT = ['uid', 'generation', 'deletionTimestamp'].map((key) => `metadata.${key}`);

type Metadata = KubeObject['metadata'];

/**
 * The API server searches a whole kind for each object's duplicates, so a crowd of deletions would take quadratic
 * time. A census lists the kind once, and holds for as long as a watch shows nothing but deletions. It only ever
 * spares a search that would find nothing.
 */
export class Censuses {
  readonly #runtime: Runtime;
  readonly #byKind: LRUCache<string, Census>;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#byKind = new LRUCache({
      max: 64,
      ttl: LIFETIME,
      ttlResolution: 0,
      perf: runtime.io,
      memoMethod: () => new Census(),
    });
  }

  /** For each live object that is checked, so that none takes up a resource before the watch has told of it. */
  notice(kind: ServedKind, { metadata }: KubeObject): void {
    const census = this.#byKind.peek(crdName(kind.resource));
    if (census?.isListed && !census.knows(metadata)) census.hasEnded = true;
  }

  /** Whether this object, which is being deleted, is known to have no duplicate. It never waits. */
  isAlone(kind: ServedKind, { metadata }: KubeObject): boolean {
    const census = this.#byKind.memo(crdName(kind.resource));
    if (census.hasEnded) return false;
    if (++census.searches >= CROWD && !census.isReading) void this.#follow(kind, census);
    return this.#runtime.io.now() - census.heardAt < MAX_SILENCE && census.isAlone(metadata);
  }

  async #follow(kind: ServedKind, census: Census): Promise<void> {
    const { io, log } = this.#runtime;
    // A list of many pages is old by the time it ends, so only a watch counts.
    const heardAt = census.isListed ? io.now() : -Infinity;
    census.isReading = true;
    try {
      if (await runScript(census.catchUp(kind), io)) census.heardAt = heardAt;
      else census.hasEnded = true;
    } catch (error) {
      census.hasEnded = true;
      log.warn({ cause: (error as Error).message }, 'Each deletion has to search for its own duplicates');
    }
    census.isReading = false;
  }
}

class Census {
  searches = 0;
  isReading = false;
  hasEnded = false;
  heardAt = -Infinity;
  #version: string | undefined;
  readonly #byUid = new Map<string, { metadata: Metadata; isAlone: boolean }>();

  get isListed(): boolean {
    return this.#version !== undefined;
  }

  /** A call may come from an older version of the object, but not from a newer one. */
  knows({ uid, generation = 0 }: Metadata): boolean {
    return generation <= (this.#byUid.get(uid)?.metadata.generation ?? -1);
  }

  isAlone(metadata: Metadata): boolean {
    return this.knows(metadata) && this.#byUid.get(metadata.uid)?.isAlone === true;
  }

  /** Returns whether it still holds. */
  *catchUp({ resource, identity }: ServedKind): Reads<boolean> {
    if (this.#version === undefined) {
      const fields = identity?.fields ?? [];
      const { items, version } = yield* listToWatch(resource, [...KEPT, ...fields]);
      const keyOf = (one: KubeObject): string =>
        stringifyJson(fields.map((path) => selectableValue(one, path)));
      for (const alike of groupBy(items, keyOf).values())
        for (const { metadata } of alike)
          this.#byUid.set(metadata.uid, { metadata, isAlone: alike.length === 1 });
      this.#version = version;
      return true;
    }
    const events = yield* watchBriefly(resource, this.#version);
    this.#version = events.at(-1)?.object.metadata.resourceVersion ?? this.#version;
    return events.every((event) => this.#accepts(event));
  }

  /** Anything that is new or edited may name what another does. A deletion takes a generation too. */
  #accepts({ type, object }: WatchEvent): boolean {
    const { uid, generation, deletionTimestamp } = object.metadata;
    const known = this.#byUid.get(uid);
    if (!known) return false;
    if (type === 'DELETED') return this.#byUid.delete(uid);
    const isDeletion = Boolean(deletionTimestamp) && !known.metadata.deletionTimestamp;
    const expected = (known.metadata.generation ?? 0) + (isDeletion ? 1 : 0);
    known.metadata = { ...known.metadata, generation, deletionTimestamp };
    return generation === expected;
  }
}
