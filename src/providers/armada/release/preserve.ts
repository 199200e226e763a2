import { isObject, sameJson } from '../../../data/json.ts';
import { pathsOf } from '../../../sdk/fields.ts';
import { get, patch } from '../../../sdk/kube/client.ts';
import { isIgnored, type ObjectOptions } from '../../../sdk/object-options.ts';
import type { Script } from '../../../sdk/requests.ts';
import { Postponed } from '../../../sdk/verdict.ts';
import { refill } from './blanks.ts';
import { comparable, keeping, pathOf } from './compare.ts';
import { DriftFinder, ownGlobs, type Drifted } from './drift.ts';
import type { Place } from './history.ts';
import type { ReleaseObject } from './objects.ts';

const TRIES = 5;

/**
 * Helm has no way to leave a field alone. So this runs it, and then puts back the keys that others had filled,
 * and what they had changed at the paths of `hawser.dev/ignore-drift`.
 * @param before the release's objects as they are now, once for each revision that may have been applied.
 */
export function* preserving(
  place: Place,
  before: readonly ReleaseObject[],
  options: ObjectOptions,
  helm: Script<void>,
): Script<void> {
  const covered = before.filter(({ manifest }) => options.ignoreDrift.length + ownGlobs(manifest).length > 0);
  const drifted = yield* new DriftFinder().find(place, covered);
  // What one of those revisions has set is the chart's own doing.
  const isOthers = (one: Drifted, path: string): boolean =>
    covered.filter(({ live }) => live?.metadata.uid === one.live?.metadata.uid).length ===
    drifted.filter(
      ({ fields, ignored, live }) =>
        live?.metadata.uid === one.live?.metadata.uid && pathsOf([...fields, ...ignored]).has(path),
    ).length;
  try {
    yield* helm;
  } finally {
    for (const object of before) yield* despiteConflicts(() => refill(place, object));
    for (const one of drifted) {
      const paths = pathsOf([...one.ignored, ...one.fields.filter(({ path }) => isIgnored(options, path))]);
      yield* despiteConflicts(() =>
        putBack(place, one, new Set([...paths].filter((path) => isOthers(one, path)))),
      );
    }
  }
}

/** Controllers write to an object just after Helm has. */
export function* despiteConflicts(script: () => Script<void>): Script<void> {
  for (let tries = 1; ; tries++) {
    try {
      return yield* script();
    } catch (error) {
      if (!(error instanceof Postponed) || tries === TRIES) throw error;
    }
  }
}

function* putBack(
  { as }: Place,
  { resource, manifest, live }: Drifted,
  paths: ReadonlySet<string>,
): Script<void> {
  const { namespace, name } = manifest.metadata;
  const now = live && paths.size > 0 && (yield* get(resource, namespace, name, { as, live: true }));
  if (!now) return;
  const written = comparable({ ...now });
  const kept = keeping(pathOf(manifest), written, live, paths);
  if (!sameJson(written, kept))
    yield* patch(resource, now, mergePatch(written, kept) as Record<string, unknown>, { as });
}

function mergePatch(from: unknown, to: unknown): unknown {
  if (!isObject(from) || !isObject(to)) return to ?? null;
  const changed = Object.keys({ ...from, ...to }).filter((key) => !sameJson(from[key], to[key]));
  return Object.fromEntries(changed.map((key) => [key, mergePatch(from[key], to[key])]));
}
