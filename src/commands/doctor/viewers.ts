import type { AnyKind } from '../../sdk/kind.ts';
import { get, list } from '../../sdk/kube/client.ts';
import {
  clusterScoped,
  crdName,
  groupOf,
  nameOf,
  type KubeObject,
  type Resource,
} from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import { about, note, type Finding } from '../../sdk/tooling/findings.ts';

export const CLUSTER_ROLES = clusterScoped('rbac.authorization.k8s.io/v1', 'ClusterRole');

export type PolicyRule = { apiGroups?: string[]; resources?: string[] };
type Role = KubeObject & { rules: PolicyRule[] | null };

export function covers({ apiGroups = [], resources = [] }: PolicyRule, resource: Resource): boolean {
  return apiGroups.includes(groupOf(resource)) && resources.includes(resource.plural);
}

/** The objects that the installed chart shows to the `view` role, and this version's does not. */
export function* examineViewers(kinds: readonly AnyKind[]): Reads<Finding[]> {
  const secretive = kinds.filter(({ specMayHoldSecrets }) => specMayHoldSecrets);
  if (secretive.length === 0) return [];
  const rules = (yield* get<Role>(CLUSTER_ROLES, undefined, 'hawser-view'))?.rules ?? [];
  const findings: Finding[] = [];
  for (const { resource } of secretive.filter((kind) => rules.some((rule) => covers(rule, kind.resource)))) {
    const what = 'The view role can read these, whose specs may hold passwords, until the chart is upgraded';
    const remedy = `For those who should go on reading them, bind the role that this makes: kubectl create clusterrole read-${resource.plural} --verb=get,list,watch --resource=${crdName(resource)}`;
    const objects = yield* list(resource, { metadataOnly: true });
    findings.push(...about(objects.map(nameOf), note('HiddenFromViewers', what, remedy)));
  }
  return findings;
}
