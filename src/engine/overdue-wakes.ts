import { get } from '../sdk/kube/client.ts';
import { isA, type AnyObject, type KubeObject, type Resource } from '../sdk/kube/objects.ts';
import type { Reads } from '../sdk/requests.ts';
import type { ReconcileRequest } from './reconciliation.ts';

/** Unless its queue is long, Metacontroller has called for a woken object by then. */
export const OVERDUE = 1000;
/** The call may have gone to another replica. */
const FORGOTTEN = 30_000;
const MAX_OBJECTS = 500;

/**
 * The objects that this replica has woken, and has had no call for. Metacontroller has one queue for a kind,
 * so a wake waits behind a round of checks or a large apply. This is a cache: each call still comes.
 */
export class OverdueWakes {
  readonly #byUid = new Map<string, { object: KubeObject; at: number }>();

  expect(objects: readonly KubeObject[], now: number): void {
    for (const object of objects.slice(0, MAX_OBJECTS - this.#byUid.size))
      this.#byUid.set(object.metadata.uid, { object, at: now });
  }

  /** One that this call has overtaken. The call for a woken object overtakes none, since those come in order. */
  take(
    resource: Resource,
    { object: called, finalizer }: ReconcileRequest,
    now: number,
  ): KubeObject | undefined {
    if (this.#byUid.delete(called.metadata.uid)) return undefined;
    for (const [uid, { object, at }] of this.#byUid) {
      if (now - at > FORGOTTEN) this.#byUid.delete(uid);
      else if (now - at >= OVERDUE && isA(object, resource) && isHeldBy(object, finalizer)) {
        this.#byUid.delete(uid);
        return object;
      }
    }
    return undefined;
  }
}

/** The call that the same controller would make for the woken object, if it would still make one. */
export function* requestFor(
  resource: Resource,
  { metadata }: KubeObject,
  like: ReconcileRequest,
): Reads<ReconcileRequest | undefined> {
  const object = yield* get<AnyObject>(resource, metadata.namespace, metadata.name, { live: true });
  const isDue =
    object?.metadata.uid === metadata.uid &&
    !object.metadata.deletionTimestamp &&
    isHeldBy(object, like.finalizer);
  return isDue ? { ...like, object, related: [], finalizing: false } : undefined;
}

/** An object of another shard, or one that was handed back, is not this controller's to check. */
function isHeldBy({ metadata }: KubeObject, finalizer: string): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}
