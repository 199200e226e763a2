import type { Action } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { CHILD_LABEL } from '../../../../sdk/kube/children.ts';
import { get, patch } from '../../../../sdk/kube/client.ts';
import {
  isA,
  nameOf,
  NAMESPACES,
  SECRETS,
  SERVICES,
  versionOf,
  type OwnerReference,
} from '../../../../sdk/kube/objects.ts';
import { ownersWithout } from '../../../../sdk/kube/owner-references.ts';
import { remember, type Reads } from '../../../../sdk/requests.ts';
import { ENDPOINTS } from '../../resources.ts';
import type { Context } from './context.ts';

const CHILDREN = [SERVICES, ENDPOINTS, SECRETS];

/**
 * A foreground deletion takes the children before any hook runs, and Metacontroller insists on owning them.
 * The garbage collector spares whatever has another owner, so under `retain` they get their namespace as one.
 */
export function* anchorChildren({
  children,
  object,
  objectOptions,
  memory,
}: Context): Reads<Action<never>[]> {
  const isRetained = objectOptions.deletionPolicy === 'retain';
  const due = children.filter(
    ({ metadata }) => isRetained !== (metadata.ownerReferences ?? []).some(isAnchor),
  );
  const name = object.metadata.namespace;
  const namespace =
    due.length > 0 && (yield* get(NAMESPACES, undefined, name, { metadataOnly: true, shared: true }));
  if (!namespace) return [];
  const anchor = { apiVersion: 'v1', kind: NAMESPACES.kind, name, uid: namespace.metadata.uid };
  return CHILDREN.flatMap((resource) =>
    due
      .filter((child) => isA(child, resource))
      .map((child) => ({
        summary: `let ${nameOf(child)} ${isRetained ? 'outlive' : 'go with'} ${nameOf(object)}`,
        *run() {
          const others = child.metadata.ownerReferences?.filter((owner) => !isAnchor(owner)) ?? [];
          const ownerReferences = isRetained ? [...others, anchor] : others;
          const patched = yield* patch(resource, child, { metadata: { ownerReferences } });
          // Otherwise the new version would pass for a new password.
          if (memory.facts.passwordFrom === versionOf(child))
            yield* remember({ facts: { passwordFrom: versionOf(patched) } });
        },
      })),
  );
}

const isAnchor = (owner: OwnerReference): boolean => isA(owner, NAMESPACES);

/** A retained cluster still has clients, so the garbage collector must not take what they use. */
export function disownChildren({ children, object }: Context): Action<never>[] {
  return CHILDREN.flatMap((resource) =>
    children
      .filter((child) => isA(child, resource))
      .map((child) =>
        patchAction(`leave ${nameOf(child)} behind`, resource, child, {
          metadata: {
            ownerReferences: ownersWithout(child, object).filter((owner) => !isAnchor(owner)),
            labels: { [CHILD_LABEL]: null },
          },
        }),
      ),
  );
}
