import { listSome } from '../../data/words.ts';
import { note, type Finding } from '../../sdk/findings.ts';
import type { AnyKind } from '../../sdk/kind.ts';
import { get, list } from '../../sdk/kube/client.ts';
import { crdName, groupOf, nameOf, type KubeObject, type Resource } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';

export const CLUSTER_ROLES: Resource = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  plural: 'clusterroles',
  clusterScoped: true,
};

type Role = KubeObject & { rules?: { apiGroups?: string[]; resources?: string[] }[] };

/** The objects that the installed chart shows to the `view` role, and this version's does not. */
export function* examineViewers(kinds: readonly AnyKind[]): Reads<Finding[]> {
  const secretive = kinds.filter(({ specMayHoldSecrets }) => specMayHoldSecrets);
  if (secretive.length === 0) return [];
  const { rules = [] } = (yield* get<Role>(CLUSTER_ROLES, undefined, 'hawser-view')) ?? {};
  const findings: Finding[] = [];
  for (const { resource } of secretive) {
    if (
      !rules.some(
        (rule) => rule.apiGroups?.includes(groupOf(resource)) && rule.resources?.includes(resource.plural),
      )
    )
      continue;
    const objects = yield* list(resource, { metadataOnly: true });
    if (objects.length === 0) continue;
    findings.push(
      note(
        'HiddenFromViewers',
        `The view role can read these, whose specs may hold passwords, until the chart is upgraded: ${listSome(objects.map(nameOf), 15)}`,
        `For those who should go on reading them, bind the role that this makes: kubectl create clusterrole read-${resource.plural} --verb=get,list,watch --resource=${crdName(resource)}`,
      ),
    );
  }
  return findings;
}
