import { amend } from '../../../engine/actions.ts';
import type { Action } from '../../../engine/kind.ts';
import { remove } from '../../../engine/kube.ts';
import { isA, nameOf } from '../../../engine/objects.ts';
import type { KubeObject, Resource } from '../../../engine/objects.ts';
import { CHARTS, GROUPS } from '../resources.ts';
import { DEPLOYED } from '../status.ts';
import type { Status } from '../status.ts';
import { bondPatch, NO_BOND } from './ownership.ts';
import type { Bond } from './ownership.ts';

const resourceOf = (member: KubeObject): Resource => (isA(member, CHARTS) ? CHARTS : GROUPS);

/** At most one write to a member, which holds only if the member is still as it was seen. */
export function update(list: KubeObject, member: KubeObject, bond: Bond, enable: boolean): Action<Status>[] {
  const metadata = bondPatch(list, member, bond);
  if (!metadata && !enable) return [];
  const verb = enable ? 'enable' : bond.owns ? 'adopt' : bond === NO_BOND ? 'let go of' : 'update';
  const changes = { metadata, ...(enable && { spec: { target_state: DEPLOYED } }) };
  return [amend(`${verb} ${nameOf(member)}`, resourceOf(member), member, changes)];
}

export function letGo(list: KubeObject, members: readonly KubeObject[]): Action<Status>[] {
  return members.flatMap((member) => update(list, member, NO_BOND, false));
}

/** Only if it is unchanged: another list may just have adopted it. */
export function removal(member: KubeObject): Action<Status> {
  return {
    summary: `delete ${nameOf(member)}`,
    run: () => remove(resourceOf(member), member, { unchanged: true }),
  };
}
