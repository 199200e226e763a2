import type { Action } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { patch, remove } from '../../../../sdk/kube/client.ts';
import { isA, nameOf, type KubeObject, type Resource } from '../../../../sdk/kube/objects.ts';
import { annotation } from '../../../../sdk/object-options.ts';
import { CHARTS, GROUPS } from '../../resources.ts';
import type { Status } from '../../status.ts';
import { DEPLOYED } from '../../target-state.ts';
import { bondPatch, NO_BOND, policyPassedBy, type Bond } from './ownership.ts';

const resourceOf = (member: KubeObject): Resource => (isA(member, CHARTS) ? CHARTS : GROUPS);

/** At most one write to a member, which holds only if the member is still as it was seen. */
export function update(list: KubeObject, member: KubeObject, bond: Bond, enable: boolean): Action<Status>[] {
  const metadata = bondPatch(list, member, bond);
  if (!metadata && !enable) return [];
  const verb = enable ? 'enable' : bond.owns ? 'adopt' : bond === NO_BOND ? 'disown' : 'update';
  const changes = { metadata, ...(enable && { spec: { target_state: DEPLOYED } }) };
  return [patchAction(`${verb} ${nameOf(member)}`, resourceOf(member), member, changes)];
}

export function letGo(list: KubeObject, members: readonly KubeObject[]): Action<Status>[] {
  return members.flatMap((member) => update(list, member, NO_BOND, false));
}

/** Only if it is unchanged: another list may just have adopted it. Without a policy of its own, it gets the list's. */
export function removal(list: KubeObject, member: KubeObject): Action<Status> {
  const policy = annotation(member, 'deletion-policy') ? undefined : policyPassedBy(list);
  const changes = { metadata: { annotations: { 'hawser.dev/deletion-policy': policy } } };
  return {
    summary: `delete ${nameOf(member)}`,
    affects: { object: member, metadata: policy && changes.metadata, deletes: true },
    *run() {
      const seen = policy ? yield* patch(resourceOf(member), member, changes) : member;
      yield* remove(resourceOf(member), seen, { unchanged: true });
    },
  };
}
