import type { Action } from '../../../../sdk/kind.ts';
import type { KubeObject, Resource } from '../../../../sdk/kube/objects.ts';
import { disown, own } from '../../../../sdk/kube/owners.ts';
import type { DeletionPolicy } from '../../../../sdk/object-options.ts';

interface Owner {
  user: KubeObject;
  policy: DeletionPolicy;
  dryRun?: boolean;
}

/**
 * A User that is renamed or replaced would take along the only copy of a generated password, and permissions that
 * are still in their files. So it owns them only under `delete`. That is settled while it lives, since a deletion
 * in the foreground does not wait for a hook.
 */
export function belonging(resource: Resource, object: KubeObject, owner: Owner): Action<never>[] {
  if (owner.policy === 'delete') return own(resource, object, owner.user);
  // The topology operator owns them all, and a plan of its objects is not to show that as a difference.
  return owner.dryRun ? [] : disown(resource, object, owner.user);
}
