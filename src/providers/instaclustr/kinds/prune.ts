import type { KubeObject } from '../../../sdk/kube/objects.ts';
import { pause, type Reads } from '../../../sdk/requests.ts';

const PRUNE_TIME = 5000;

/** A prune deletes its objects one by one, and may have come to this one before it comes to the cluster's. */
export function* awaitPrune({ metadata }: KubeObject, now: number): Reads<void> {
  const early = Math.min(Date.parse(metadata.deletionTimestamp ?? '') + PRUNE_TIME - now, PRUNE_TIME);
  if (early > 0) yield* pause(early);
}
