import { byText } from '../data/lists.ts';
import { CONTROLLER_RESOURCES } from '../engine/controller.ts';
import type { Access, AnyKind } from '../sdk/kind.ts';
import { crdName, CRDS, EVENTS, groupOf, NAMESPACES, type Manifest } from '../sdk/kube/objects.ts';
import { LABELS } from './labels.ts';

interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

type Grant = Pick<Access, 'resource' | 'names' | 'ownNamespace'> & { subresource?: string; verbs: string[] };

const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'update', 'patch', 'delete'];

/** A ServiceAccount with what the kinds need, and no more. The read-only one is for `plan`. */
export function rbac(
  kinds: readonly AnyKind[],
  { namespace, readOnly }: { namespace: string; readOnly: boolean },
): Manifest[] {
  const name = readOnly ? 'hawser-read-only' : 'hawser';
  const { clusterWide, ownNamespace } = serviceRules(kinds, readOnly);
  const role = (kind: string, rules: PolicyRule[], scope?: string): Manifest[] => {
    const metadata = { name, namespace: scope, labels: LABELS };
    return [
      { apiVersion: `${RBAC}/v1`, kind, metadata, rules },
      {
        apiVersion: `${RBAC}/v1`,
        kind: `${kind}Binding`,
        metadata,
        roleRef: { apiGroup: RBAC, kind, name },
        subjects: [{ kind: 'ServiceAccount', name, namespace }],
      },
    ];
  };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace, labels: LABELS } },
    ...role('ClusterRole', clusterWide),
    ...(ownNamespace.length > 0 ? role('Role', ownNamespace, namespace) : []),
  ];
}

export function serviceRules(
  kinds: readonly AnyKind[],
  readOnly = false,
): { clusterWide: PolicyRule[]; ownNamespace: PolicyRule[] } {
  const finalized = kinds.filter((kind) => kind.finalize).map(({ resource }) => crdName(resource));
  const needs: Grant[] = [
    ...kinds.flatMap(({ resource, access }) => [{ resource, verbs: ['get', 'list', 'patch'] }, ...access]),
    { resource: EVENTS, verbs: ['create'] },
    // For a census, during a crowd of deletions.
    ...kinds
      .filter(({ identity }) => identity?.allowsCensus && !readOnly)
      .map(({ resource }) => ({ resource, verbs: ['watch'] })),
    // `plan --prune` looks for what a change removes of other operators' objects, such as a broker.
    ...kinds
      .flatMap(({ access }) => access.filter(({ resource }) => readOnly && resource.optional))
      .map(({ resource }) => ({ resource, verbs: ['list'] })),
    // To end Metacontroller's wait for the hook's Secret.
    ...(readOnly ? [] : CONTROLLER_RESOURCES).flatMap((resource) => [
      { resource, verbs: ['list'] },
      { resource, subresource: 'status', verbs: ['patch'] },
    ]),
    ...(finalized.length > 0
      ? [
          { resource: CRDS, verbs: ['get'], names: finalized },
          // `plan --prune` looks for the namespaces that a change removes.
          { resource: NAMESPACES, verbs: readOnly ? ['get', 'list'] : ['get'] },
        ]
      : []),
  ];
  const grants = needs.map((grant) => ({
    ...grant,
    verbs: grant.verbs.filter((verb) => !readOnly || READ.includes(verb)),
  }));
  return {
    clusterWide: toRules(grants.filter(({ ownNamespace }) => !ownNamespace)),
    ownNamespace: toRules(grants.filter(({ ownNamespace }) => ownNamespace)),
  };
}

/** What Metacontroller needs in order to run these kinds' controllers. */
export function metacontrollerRules(kinds: readonly AnyKind[]): PolicyRule[] {
  return toRules(
    kinds.flatMap(({ resource, children = [], access }) => [
      { resource, verbs: [...READ, 'update'] },
      { resource, subresource: 'status', verbs: ['update'] },
      // Some clusters ask for it before an owner reference may block a deletion.
      ...(children.length > 0 ? [{ resource, subresource: 'finalizers', verbs: ['update'] }] : []),
      ...children.map((child) => ({ resource: child.resource, verbs: [...READ, ...WRITE] })),
      ...access.filter(({ related }) => related).map((one) => ({ resource: one.resource, verbs: READ })),
    ]),
  );
}

/** For the built-in `view` and `edit` roles. Someone else's CRD is theirs to grant. */
export function tenantRules(kinds: readonly AnyKind[], role: 'view' | 'edit'): PolicyRule[] {
  const verbsFor = ({ specMayHoldSecrets }: AnyKind): string[] => {
    const reader = specMayHoldSecrets ? 'edit' : 'view';
    // Kubernetes gives `edit` all that `view` has.
    return [...(role === reader ? READ : []), ...(role === 'edit' ? [...WRITE, 'deletecollection'] : [])];
  };
  return toRules(
    kinds
      .filter(({ crd }) => crd !== 'foreign')
      .map((kind) => ({ resource: kind.resource, verbs: verbsFor(kind) })),
  );
}

/** One rule for each group and set of verbs, in a stable order. */
function toRules(grants: readonly Grant[]): PolicyRule[] {
  const byResource = new Map<string, PolicyRule>();
  for (const { resource, subresource, names, verbs } of grants) {
    const target = {
      apiGroups: [groupOf(resource)],
      resources: [subresource ? `${resource.plural}/${subresource}` : resource.plural],
      resourceNames: names,
    };
    const key = JSON.stringify(target);
    byResource.set(key, {
      ...target,
      verbs: [...new Set([...(byResource.get(key)?.verbs ?? []), ...verbs])].sort(),
    });
  }
  const rules = new Map<string, PolicyRule>();
  for (const [, rule] of [...byResource].sort(byText(([key]) => key))) {
    const key = JSON.stringify({ ...rule, resources: undefined });
    if (rule.verbs.length === 0) continue;
    rules.set(key, { ...rule, resources: [...(rules.get(key)?.resources ?? []), ...rule.resources] });
  }
  return [...rules.values()];
}
