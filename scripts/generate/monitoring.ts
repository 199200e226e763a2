import type { AnyKind } from '../../src/sdk/kind.ts';
import { groupOf } from '../../src/sdk/kube/objects.ts';

/** Argo CD ships checks for these, which read the `Ready` reasons that Hawser keeps. */
const BUILT_INTO_ARGO = [
  'Binding',
  'Exchange',
  'Permission',
  'Policy',
  'Queue',
  'Shovel',
  'User',
  'Vhost',
].map((kind) => `rabbitmq.com_${kind}`);

const HEALTH_CHECK = `local status = obj.status or {}
local by = {}
for _, condition in ipairs(status.conditions or {}) do by[condition.type] = condition end
local function holds(type) return by[type] ~= nil and by[type].status == "True" end
if holds("Paused") then return { status = "Suspended", message = by.Paused.message } end
if by.Ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for Hawser" }
end
if holds("Stalled") then return { status = "Degraded", message = by.Stalled.message } end
if not holds("Ready") then return { status = "Progressing", message = by.Ready.message } end
if holds("Undeclared") then return { status = "Healthy", message = by.Undeclared.message } end
return { status = "Healthy", message = holds("Drifted") and by.Drifted.message or by.Ready.message }
`;

/** A merge patch for the ConfigMap `argocd-cm`. */
export function argoHealthChecks(kinds: readonly AnyKind[]): object {
  const names = own(kinds).map(({ resource }) => `${groupOf(resource)}_${resource.kind}`);
  const missing = names.filter((name) => !BUILT_INTO_ARGO.includes(name));
  return {
    data: Object.fromEntries(missing.map((name) => [`resource.customizations.health.${name}`, HEALTH_CHECK])),
  };
}

/** Values for the kube-state-metrics chart. Series for single objects belong there, and not in Hawser. */
export function kubeStateMetricsValues(kinds: readonly AnyKind[]): object {
  const resources = own(kinds).map(({ resource }) => resource);
  const gauge = (name: string, help: string, source: object): object => ({
    name,
    help,
    each: { type: 'Gauge', gauge: source },
  });
  const metrics = [
    gauge('resource_condition', 'A condition of an object that Hawser serves: 1 if true.', {
      path: ['status', 'conditions'],
      labelsFromPath: { type: ['type'] },
      valueFrom: ['status'],
    }),
    {
      ...gauge('resource_deletion_timestamp_seconds', 'When the deletion of an object was asked for, or 0.', {
        path: ['metadata', 'deletionTimestamp'],
        nilIsZero: true,
      }),
      labelsFromPath: { reason: ['status', 'conditions', '[type=Reconciling]', 'reason'] },
    },
  ];
  return {
    rbac: {
      extraRules: [...new Set(resources.map(groupOf))].map((group) => ({
        apiGroups: [group],
        resources: resources.filter((resource) => groupOf(resource) === group).map(({ plural }) => plural),
        verbs: ['list', 'watch'],
      })),
    },
    customResourceState: {
      enabled: true,
      config: {
        kind: 'CustomResourceStateMetrics',
        spec: {
          resources: resources.map((resource) => ({
            groupVersionKind: {
              group: groupOf(resource),
              version: resource.apiVersion.split('/')[1],
              kind: resource.kind,
            },
            metricNamePrefix: 'hawser',
            labelsFromPath: { name: ['metadata', 'name'], namespace: ['metadata', 'namespace'] },
            metrics,
          })),
        },
      },
    },
  };
}

function own(kinds: readonly AnyKind[]): AnyKind[] {
  return kinds.filter(({ crd }) => crd !== 'foreign');
}
