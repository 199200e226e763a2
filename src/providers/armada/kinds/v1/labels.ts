import { objectIn, sameJson, stringsIn, textIn } from '../../../../data/json.ts';
import type { Action } from '../../../../sdk/kind.ts';
import { patch } from '../../../../sdk/kube/client.ts';
import { truncateName } from '../../../../sdk/kube/names.ts';
import { SECRETS } from '../../../../sdk/kube/objects.ts';
import { describe, type Place, type Revision } from '../../release/history.ts';
import type { ChartFacts } from '../chart/facts.ts';

// armada-go replaces the whole object at each run, annotations included. So what must be remembered
// is kept in the labels of the latest revision, which Helm copies to the next.

export const DELETION_POLICY = 'hawser.dev/deletion-policy';
/** Followed by a Job's or a Pod's name. The value is its kind, a dot and `facts.failed.key`. */
const FAILED = 'failed.hawser.dev/';
/** Holds `facts.failedIn`. */
const FAILED_IN = 'hawser.dev/failed-in';

type Labels = Record<string, string | null | undefined>;

export function factsOn(latest: Revision | undefined): ChartFacts {
  const marks = Object.entries(latest?.secret.metadata.labels ?? {})
    .filter(([name]) => name.startsWith(FAILED))
    .map(([name, value]) => [name.slice(FAILED.length), ...value.split('.')]);
  const key = marks[0]?.[2];
  return {
    failed: key ? { key, objects: marks.map(([name, kind]) => `${kind} ${name}`) } : undefined,
    failedIn: Number(latest?.secret.metadata.labels?.[FAILED_IN]) || undefined,
  };
}

/** @param fact as a decision gives `facts.failed`: null forgets, and undefined leaves. */
export function failureLabels(latest: Revision, fact: unknown): Labels {
  if (fact === undefined) return {};
  const { key, objects } = objectIn(fact);
  const old = Object.keys(latest.secret.metadata.labels ?? {}).filter((name) => name.startsWith(FAILED));
  const marks = stringsIn(objects).map((title) => {
    const [kind, name = ''] = title.split(' ');
    return [FAILED + truncateName(name, 63), `${kind}.${textIn(key)}`];
  });
  if (marks.length > 0) marks.push([FAILED_IN, String(latest.number)]);
  return Object.fromEntries([...old.map((name) => [name, null]), ...marks]);
}

/** Undefined when the revision has them. */
export function relabel(
  place: Place,
  { secret }: Revision,
  labels: Labels,
  verb = 'label',
): Action<never> | undefined {
  const isDue = Object.entries(labels).some(
    ([name, value]) => value !== undefined && !sameJson(value, secret.metadata.labels?.[name] ?? null),
  );
  if (!isDue) return undefined;
  return {
    summary: `${verb} ${describe(place)}`,
    *run() {
      yield* patch(SECRETS, secret, { metadata: { labels } }, { as: place.as });
    },
  };
}
