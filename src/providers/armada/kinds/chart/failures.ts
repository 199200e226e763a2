import { digest } from '../../../../data/digest.ts';
import type { Json } from '../../../../data/json.ts';
import type { Installed } from './observe.ts';
import type { ChartSnapshot } from './spec.ts';

const MOST_REMEMBERED = 20;

export interface Failures {
  /** The titles of those that failed and have been removed since. */
  gone: string[];
  /** For `facts.failed`. */
  fact: Json;
}

/**
 * A Job that has failed is soon cleaned up, and then looks like one that succeeded. So it is remembered
 * until there is another revision, an edit or a request, or one of its name succeeds.
 */
export function trackFailures(
  { object, objectOptions, memory }: ChartSnapshot,
  { latest, workloads }: Installed,
): Failures {
  const { outcomes } = workloads;
  const spec = { ...object.spec, target_state: '' };
  const key = digest([latest.secret.metadata.uid, spec, objectOptions.reconcileRequestedAt]);
  const { failed } = memory.facts;
  const known = failed?.key === key ? failed.objects : [];
  const seen = [...outcomes].flatMap(([title, outcome]) => (outcome === 'failed' ? [title] : []));
  const objects = [...new Set([...known, ...seen])]
    .filter((title) => outcomes.get(title) !== 'done')
    .slice(0, MOST_REMEMBERED);
  return {
    gone: objects.filter((title) => !outcomes.has(title)),
    fact: objects.length > 0 ? { key, objects } : null,
  };
}
