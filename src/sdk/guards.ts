import type { Decision, Snapshot } from './kind.ts';
import { get } from './kube/client.ts';
import { NAMESPACES } from './kube/objects.ts';
import type { Reason } from './reasons.ts';
import type { Reads } from './requests.ts';
import { stalled, waiting } from './verdict.ts';

/** Long enough for the namespace's own consumers to stop. */
export const PATIENCE = 2 * 60_000;

/** Applying the manifest again does not cancel a deletion, which is what most people would try. */
const IF_ACCIDENTAL =
  'If this was an accident, annotate the object hawser.dev/deletion-policy=retain, and apply it again once it has gone';

/** The way out of a guard that only the policy `guarded` sets. */
export const ANNOTATE_DELETE = 'annotate the object hawser.dev/deletion-policy=delete';

type Moment = Pick<Snapshot<unknown>, 'object' | 'now'>;

export type Hold = Pick<Decision<never>, 'verdict'>;

/**
 * The deletion waits, because going on could destroy something that is meant to be kept.
 * @param otherwise how to let it go on, as an imperative: `drain the queue`.
 */
export function held(why: string, otherwise: string, retryAfter?: number): Hold {
  return { verdict: { ...waiting('DeletionHeld', advise(why, otherwise), retryAfter), isHeld: true } };
}

/** For a guard that no amount of waiting will satisfy. */
export function heldForGood(reason: Reason, why: string, otherwise: string): Hold {
  return { verdict: { ...stalled(reason, advise(why, otherwise)), isHeld: true } };
}

/** Milliseconds since the object's deletion was asked for. */
export function deletingFor({ object, now }: Moment): number {
  return now - Date.parse(object.metadata.deletionTimestamp ?? '');
}

export function* isNamespaceEnding({ object }: Moment): Reads<boolean> {
  const namespace = yield* get(NAMESPACES, undefined, object.metadata.namespace, {
    metadataOnly: true,
    shared: true,
    after: object.metadata.deletionTimestamp,
  });
  return namespace?.metadata.deletionTimestamp !== undefined;
}

/** A guard never blocks a namespace: in time the object goes, and the resource is left. */
export function* blocksNamespace(moment: Moment): Reads<boolean> {
  return deletingFor(moment) >= PATIENCE && (yield* isNamespaceEnding(moment));
}

function advise(why: string, otherwise: string): string {
  return `${why}. ${IF_ACCIDENTAL}. Otherwise ${otherwise}`;
}
