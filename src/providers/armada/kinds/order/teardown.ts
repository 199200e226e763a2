import { lossOf, type Decision } from '../../../../sdk/kind.ts';
import { findCondition } from '../../../../sdk/kube/conditions.ts';
import { isSameObject, titleOf } from '../../../../sdk/kube/objects.ts';
import { isOwnedBy } from '../../../../sdk/kube/owner-references.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { failed, ready, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import type { Options } from '../../settings.ts';
import { isBrokenState, pollAfter, type Status } from '../../status.ts';
import { letGo, removal, update } from './actions.ts';
import { policyPassedBy } from './ownership.ts';
import type { Member } from './progress.ts';
import { deletedAt, holdRemoval, isNeededElsewhere, sparedBecause } from './removal.ts';
import type { ListSnapshot } from './rollout.ts';
import { Site } from './site.ts';
import { isSequenced } from './spec.ts';

const MEMBERS_MAY_FOLLOW = 'Waiting a moment in case its members are deleted too';

/** Deletes the members that are this list's alone, last first, and stays until they are gone. */
export function* finalize(snapshot: ListSnapshot, options: Options): Reads<Decision<Status>> {
  const { object, now, dryRun } = snapshot;
  if (policyPassedBy(object) === 'retain') return yield* retain(snapshot, options);
  const site = yield* Site.read(object.metadata.namespace, options);
  const pool = site.poolOf(object);
  const isOrphaning = object.metadata.finalizers?.includes('orphan');
  if (isOrphaning || sparedBecause(object, site, options))
    return { verdict: ready(), actions: letGo(object, pool) };

  const members = site.membersOf(object).toReversed();
  const isToGo = (member: Member): boolean =>
    deletedAt(member) > 0 || (isOwnedBy(member, object) && !isNeededElsewhere(member, object, site, options));
  const toGo = members.filter(isToGo);
  const [next] = toGo;
  const hold = next && !dryRun && holdRemoval(object, site, now, options);
  if (hold) return { verdict: hold };
  // Members that it does not own may be deleted with it, and take their order from it while it lasts.
  const settling = members.length > 1 ? deletedAt(object) + options.settle - now : 0;
  if (!next && settling > 0 && members.some((member) => !isOwnedBy(member, object))) {
    return { verdict: waiting('Settling', MEMBERS_MAY_FOLLOW, settling) };
  }
  if (!next)
    return {
      verdict: ready('Uninstalled', 'Its members are gone'),
      actions: letGo(object, pool),
      status: {},
    };

  const due = (isSequenced(object) && !dryRun ? [next] : toGo).filter((member) => deletedAt(member) === 0);
  const dropped = pool.filter((one) => !members.some((member) => isSameObject(member, one)));
  return {
    verdict: dryRun ? waiting('Uninstalling', '') : awaiting(next, now),
    destroys: [lossOf('members', toGo.map(titleOf))],
    actions: [...letGo(object, dropped), ...due.map((member) => removal(object, member))],
  };
}

/** Members that are deleted together with a retained list keep its policy. The others are free of it afterwards. */
export function* retain({ object, now }: ListSnapshot, options: Options): Reads<Decision<Status>> {
  const site = yield* Site.read(object.metadata.namespace, options);
  const members = policyPassedBy(object) === 'retain' ? site.membersOf(object) : [];
  const settling = members.length > 0 ? deletedAt(object) + options.settle - now : 0;
  const heirs = members.filter((member) => settling > 0 || deletedAt(member) > 0);
  const others = site.poolOf(object).filter((one) => !heirs.includes(one));
  const bond = { owns: false, passesDown: { deletionPolicy: 'retain' } } as const;
  return {
    verdict: settling > 0 ? waiting('Settling', MEMBERS_MAY_FOLLOW, settling) : ready(),
    actions: [...heirs.flatMap((member) => update(object, member, bond, false)), ...letGo(object, others)],
  };
}

/** Metacontroller relates nothing to an object that is being deleted, so this is polled. */
function awaiting(member: Member, now: number): Verdict {
  const retryAfter = pollAfter(deletedAt(member) || now, now);
  const message = `Waiting for ${titleOf(member)} to be removed`;
  const isStuck = isBrokenState(member.status?.actual_state) && member.status?.reason === 'UninstallError';
  if (!isStuck) return waiting('Uninstalling', message, retryAfter);
  const quoted = findCondition(member.status, 'Ready')?.message;
  return { ...failed('UninstallError', `${message}: ${quoted}`, retryAfter), namesWayOut: true };
}
