import { isSameObject, titleOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { isOwnedBy } from '../../../../sdk/kube/owner-references.ts';
import { mayBeRetained } from '../../../../sdk/object-options.ts';
import { waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { GROUPS, MANIFESTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import { pollAfter } from '../../status.ts';
import { retainedThrough } from './ownership.ts';
import type { Site } from './site.ts';

export function deletedAt({ metadata }: KubeObject): number {
  return Date.parse(metadata.deletionTimestamp ?? '') || 0;
}

const isLeaving = (object: KubeObject): boolean => deletedAt(object) > 0;

/**
 * `kubectl delete -f`, a prune and a foreground deletion all delete everything at once, with no list
 * to pace it. So each object waits for the later ones that are leaving too, and a moment for more to.
 */
export function holdRemoval(
  object: KubeObject,
  site: Site,
  now: number,
  { settle }: Options,
): Verdict | undefined {
  const { earlier, later } = site.around(object);
  const next = later.find(isLeaving);
  if (next) {
    const message = `Waiting for ${titleOf(next)}, which comes later and is removed first`;
    return waiting('WaitingForTurn', message, pollAfter(deletedAt(object), now));
  }
  const wait = Math.max(...[object, ...earlier].map(deletedAt)) + settle - now;
  if (later.length === 0 || wait <= 0) return undefined;
  return waiting('Settling', 'Waiting a moment in case what comes later is deleted too', wait);
}

/**
 * Whether the object was deleted against the wish of a list that names it: by a prune, or by garbage
 * collection. A list that means its members to go stays until they have, so an owner that is gone never asked.
 */
export function sparedBecause(object: KubeObject, site: Site, options: Options): string | undefined {
  const retainer = retainedThrough(object);
  if (retainer) return `its group or manifest ${retainer} is set to retain`;
  const references = (object.metadata.ownerReferences ?? []).filter(
    ({ kind }) => kind === GROUPS.kind || kind === MANIFESTS.kind,
  );
  if (references.length === 0) return undefined;
  const owners = [...site.groups, ...site.manifests].filter((list) => isOwnedBy(object, list));
  if (owners.length === 0) return 'its owner went without asking for that';
  if (!owners.every(isLeaving)) return undefined;

  const keeper = site.listsNaming(object).find((list) => mayBeRetained(list, options));
  if (keeper) return `${titleOf(keeper)} is set to retain`;
  return owners.map((owner) => sparedBecause(owner, site, options)).find(Boolean);
}

/** Whether every list that names the member is being removed, and will take it along. */
export function leavesWithItsLists(member: KubeObject, site: Site): boolean {
  const lists = site.listsNaming(member);
  const takesIt = (list: KubeObject): boolean =>
    isOwnedBy(member, list) && (isLeaving(list) || leavesWithItsLists(list, site));
  return lists.length > 0 && lists.every(takesIt);
}

/** Whether a list that is being deleted must leave this member to another. */
export function isNeededElsewhere(
  member: KubeObject,
  list: KubeObject,
  site: Site,
  options: Options,
): boolean {
  const others = site.listsNaming(member).filter((other) => !isSameObject(other, list));
  return others.some(
    (other) => !isLeaving(other) || mayBeRetained(other, options) || isOwnedBy(member, other),
  );
}
