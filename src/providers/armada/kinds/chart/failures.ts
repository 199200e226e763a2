import { digest } from '../../../../data/digest.ts';
import type { Json } from '../../../../data/json.ts';
import { list, unlessForbidden } from '../../../../sdk/kube/client.ts';
import { EVENTS, titleOf, type KubeObject, type Manifest } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { Installed } from './observe.ts';
import type { ChartSnapshot } from './spec.ts';

const MOST_REMEMBERED = 20;
/** The reasons of the events with which the Job controller gives a Job up. */
const GIVEN_UP = [
  'BackoffLimitExceeded',
  'DeadlineExceeded',
  'PodFailurePolicy',
  'FailedIndexes',
  'MaxFailedIndexesExceeded',
];

type JobEvent = KubeObject & { reason?: string; lastTimestamp?: string };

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
  { latest, workloads, failedUnseen }: Installed,
): Failures {
  const { outcomes } = workloads;
  const spec = { ...object.spec, target_state: '' };
  const key = digest([latest.secret.metadata.uid, spec, objectOptions.reconcileRequestedAt]);
  const { failed } = memory.facts;
  const known = failed?.key === key ? failed.objects : [];
  const seen = [...outcomes].flatMap(([title, outcome]) => (outcome === 'failed' ? [title] : []));
  const objects = [...new Set([...known, ...seen, ...failedUnseen])]
    .filter((title) => outcomes.get(title) !== 'done')
    .slice(0, MOST_REMEMBERED);
  return {
    gone: objects.filter((title) => !outcomes.has(title)),
    fact: objects.length > 0 ? { key, objects } : null,
  };
}

/** A Job may fail and be cleaned up between two checks. Returns the titles of those whose events tell of that. */
export function* failedByEvents(jobs: readonly Manifest[], since: number): Reads<string[]> {
  const titles: string[] = [];
  for (const job of jobs) {
    const { namespace, name } = job.metadata;
    const fieldSelector = `involvedObject.kind=Job,involvedObject.name=${name}`;
    // With Hawser's own rights, since no chart gives a deployer a reason to read events.
    const events = yield* unlessForbidden(list<JobEvent>(EVENTS, { namespace, fieldSelector }));
    // An event's time is in whole seconds.
    const recent = (events ?? []).filter(
      ({ lastTimestamp = '' }) => Date.parse(lastTimestamp) > since - 1000,
    );
    if (recent.some(({ reason = '' }) => GIVEN_UP.includes(reason))) titles.push(titleOf(job));
  }
  return titles;
}
