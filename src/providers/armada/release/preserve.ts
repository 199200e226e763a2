import { isObject, sameJson } from '../../../data/json.ts';
import { pathsOf } from '../../../sdk/fields.ts';
import { KubeRefusal, patch, remove } from '../../../sdk/kube/client.ts';
import { SECRETS, type Secret } from '../../../sdk/kube/objects.ts';
import { isIgnored, type ObjectOptions } from '../../../sdk/object-options.ts';
import type { Script } from '../../../sdk/requests.ts';
import { Postponed } from '../../../sdk/verdict.ts';
import { filledKeys, refill } from './blanks.ts';
import { comparable, keeping, pathOf } from './compare.ts';
import { DriftFinder, ownGlobs, type Drifted } from './drift.ts';
import type { Place } from './history.ts';
import { nameOnly, readObjects, type ReleaseObject } from './objects.ts';
import { save, savedIn, type Saved } from './saved.ts';

const TRIES = 5;

/**
 * Helm has no way to leave a field alone. So this runs it, and then puts back the keys that others had filled,
 * and what they had changed at the paths of `hawser.dev/ignore-drift`.
 * @param before the release's objects as they are now, once for each revision that may have been applied.
 * @param blanked more keys to put back, which none of those revisions leaves blank.
 */
export function* preserving(
  place: Place,
  before: readonly ReleaseObject[],
  options: ObjectOptions,
  helm: Script<void>,
  blanked: readonly Saved[] = [],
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
  const saved: Saved[] = [
    ...before.map((one) => ({ object: nameOnly(one.manifest), keys: filledKeys(one), paths: [] })),
    ...blanked,
    ...drifted.map((one) => {
      const ignored = pathsOf([...one.ignored, ...one.fields.filter(({ path }) => isIgnored(options, path))]);
      const paths = one.live ? [...ignored].filter((path) => isOthers(one, path)) : [];
      return {
        object: nameOnly(one.manifest),
        keys: [],
        paths,
        was: one.live && comparable({ ...one.live }),
      };
    }),
  ].filter(({ keys, paths }) => keys.length + paths.length > 0);
  if (saved.length === 0) return yield* helm;

  const secret = yield* save(place, saved);
  if (!secret) throw new Postponed('what an earlier run overwrote is still to be put back');
  try {
    yield* helm;
  } finally {
    yield* restore(place, secret);
  }
}

/** Puts back what the Secret has saved, and deletes it. */
export function* restore(place: Place, secret: Secret): Script<void> {
  let refusal: KubeRefusal | undefined;
  for (const one of savedIn(secret)) {
    try {
      yield* despiteConflicts(() => refill(place, one.object, one.keys));
      yield* despiteConflicts(() => putBack(place, one));
    } catch (error) {
      // A value that the new revision does not admit would hold up the chart for ever.
      if (!(error instanceof KubeRefusal) || ![400, 403, 422].includes(error.status)) throw error;
      refusal ??= error;
    }
  }
  yield* remove(SECRETS, secret, { as: place.as });
  if (refusal) throw refusal;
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

function* putBack(place: Place, { object, paths, was }: Saved): Script<void> {
  for (const { resource, live } of paths.length > 0 ? yield* readObjects(place, [object]) : []) {
    if (!resource || !live) continue;
    const written = comparable({ ...live });
    const kept = keeping(pathOf(object), written, was, new Set(paths));
    if (!sameJson(written, kept))
      yield* patch(resource, live, mergePatch(written, kept) as Record<string, unknown>, { as: place.as });
  }
}

function mergePatch(from: unknown, to: unknown): unknown {
  if (!isObject(from) || !isObject(to)) return to ?? null;
  const changed = Object.keys({ ...from, ...to }).filter((key) => !sameJson(from[key], to[key]));
  return Object.fromEntries(changed.map((key) => [key, mergePatch(from[key], to[key])]));
}
