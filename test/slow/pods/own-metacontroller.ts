import { join } from 'node:path';
import { readManifests, ref } from '../../support/kube-api.ts';
import { ROOT } from '../../support/needs.ts';

const [values] = readManifests(join(ROOT, 'charts/metacontroller-values.yaml'));
const NAME = 'metacontroller';
const RBAC = 'rbac.authorization.k8s.io';

/** Stands in for Metacontroller's own chart, which is not at hand, with all that our values give it. */
export function ownMetacontroller(image) {
  const { serviceAccount, clusterRole, replicas, commandArgs, affinity, securityContext } = values;
  const labels = { 'app.kubernetes.io/instance': NAME };
  const container = {
    name: NAME,
    image,
    command: ['/usr/bin/metacontroller'],
    args: commandArgs,
    securityContext,
  };
  const spec = {
    serviceAccountName: serviceAccount.name,
    securityContext: values.podSecurityContext,
    affinity,
    containers: [container],
  };
  return [
    ref('v1', 'Namespace', NAME),
    ref('v1', 'ServiceAccount', serviceAccount.name, NAME),
    { ...ref(`${RBAC}/v1`, 'ClusterRole', NAME), rules: clusterRole.rules },
    {
      ...ref(`${RBAC}/v1`, 'ClusterRoleBinding', NAME),
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: NAME },
      subjects: [{ kind: 'ServiceAccount', name: serviceAccount.name, namespace: NAME }],
    },
    {
      ...ref('apps/v1', 'StatefulSet', NAME, NAME),
      spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    },
  ];
}
