import { unlessEmpty } from '../../../../data/lists.ts';
import { get } from '../../../../sdk/kube/client.ts';
import type { ConditionChange } from '../../../../sdk/kube/conditions.ts';
import { nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { ObjectReference } from '../../schema.ts';
import type { Context } from '../clusters/context.ts';
import { mayRefer } from '../consent.ts';
import type { UserStatus } from './record.ts';

const type = 'UsersReady';

interface UsersReport {
  available: ObjectReference[] | undefined;
  condition: ConditionChange;
}

/** What a cluster says of its `userRefs`. Each user makes its own account, so none holds up the cluster or another. */
export function* reportUsers({ app, options, object }: Context, clusterId: string): Reads<UsersReport> {
  if (!app.users) {
    const message = `Hawser does not manage the users of a ${object.kind}, and leaves them as they are`;
    const unmanaged = object.spec.userRefs?.length
      ? { status: 'False', reason: 'UsersNotManaged', message }
      : {};
    return { available: undefined, condition: { type, ...unmanaged } };
  }
  const available: ObjectReference[] = [];
  const troubles: string[] = [];
  for (const ref of object.spec.userRefs ?? []) {
    const label = nameOf({ kind: app.users.kind, metadata: ref });
    const user = yield* get<KubeObject<unknown, UserStatus>>(app.users, ref.namespace, ref.name);
    if (!user || !mayRefer(options, object.metadata.namespace, user)) {
      const isForeign = ref.namespace !== object.metadata.namespace;
      troubles.push(
        `${label} does not exist${isForeign ? ', or does not list this namespace in hawser.dev/allowed-namespaces' : ''}`,
      );
    } else if (/^(created|updated)$/i.test(user.status?.clustersEvents?.[clusterId] ?? ''))
      available.push(ref);
    else troubles.push(`${label} does not exist on the cluster yet; see its status`);
  }
  if (troubles.length > 0) {
    const condition = { type, status: 'False', reason: 'UsersPending', message: troubles.join('; ') };
    return { available: unlessEmpty(available), condition };
  }
  if (available.length === 0) return { available: undefined, condition: { type } };
  return { available, condition: { type, status: 'True', reason: 'UsersCreated' } };
}
