import type { Snapshot } from '../../../../sdk/kind.ts';
import { isSameObject, titleOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { waiting, type Verdict } from '../../../../sdk/verdict.ts';
import type { Options } from '../../settings.ts';
import type { Status } from '../../status.ts';
import { isParked } from '../../target-state.ts';
import { isPassed, settlesAt, type Member } from './progress.ts';
import { leavesWithItsLists } from './removal.ts';
import { Site } from './site.ts';
import { isSequenced, memberNames, type List } from './spec.ts';

/**
 * Why a parked member may not be enabled yet, by the objects as they are now. A list's own status can lag
 * behind its members, so each earlier group is judged together with its charts.
 */
export function holdEnabling(
  list: List,
  member: Member,
  site: Site,
  now: number,
  options: Options,
): Verdict | undefined {
  const within = isSequenced(list) ? before(member, list, site) : [];
  const manifests = site.listsNaming(list).filter((one) => !isParked(one) && !one.metadata.deletionTimestamp);
  // A group that several manifests share may go when it is its turn in any of them.
  const ways = manifests.length > 0 ? manifests.map((manifest) => before(list, manifest, site)) : [[]];
  const holds = ways.map((outside) => hold(member, [...outside, ...within], now, options));
  return holds.includes(undefined) ? undefined : holds[0];
}

/** A name stands for a member that is missing. */
function before(member: KubeObject, list: List, site: Site): (Member | string)[] {
  const members = site.resolve(list);
  const position = members.findIndex((one) => one && isSameObject(one, member));
  const names = memberNames(list).slice(0, Math.max(position, 0));
  return names.flatMap<Member | string>((name, index) => {
    const one = members[index];
    return one ? [one, ...site.membersOf(one as List)] : [name];
  });
}

function hold(
  member: Member,
  earlier: (Member | string)[],
  now: number,
  { settle }: Options,
): Verdict | undefined {
  const blocker = earlier.find((one) => typeof one === 'string' || !isPassed(one));
  if (blocker !== undefined) return comesFirst(blocker);
  const wait = settlesAt(member, earlier as Member[], settle) - now;
  return wait > 0
    ? waiting('Settling', `Waiting a moment for changes to what comes before ${titleOf(member)}`, wait)
    : undefined;
}

export function comesFirst(blocker: Member | string): Verdict {
  return waiting(
    'WaitingForTurn',
    `Waiting for ${typeof blocker === 'string' ? blocker : titleOf(blocker)}, which comes first`,
  );
}

/** For `plan`, which looks ahead: whether a list will enable the object when its turn comes. */
export function* actsAsEnabled(
  { object, dryRun }: Snapshot<unknown, Status>,
  options: Options,
): Reads<boolean> {
  if (!isParked(object) || !dryRun) return !isParked(object);
  const site = yield* Site.read(object.metadata.namespace, options);
  // A list that lacks a member enables none.
  const enables = (list: List): boolean => site.resolve(list).every(Boolean) && isEnabled(list);
  const isEnabled = (one: KubeObject): boolean => !isParked(one) || site.listsNaming(one).some(enables);
  return isEnabled(object);
}

/** Of two charts that share a release, the earlier must not install it again while their group is removed. */
export function* holdForRemoval(
  { object }: Snapshot<unknown, Status>,
  options: Options,
): Reads<Verdict | undefined> {
  const site = yield* Site.read(object.metadata.namespace, options);
  return leavesWithItsLists(object, site)
    ? waiting('WaitingForTurn', 'Its release is gone, and its group is being removed')
    : undefined;
}
