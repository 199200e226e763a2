import { isOurs } from '../../manifests/labels.ts';
import { list } from '../../sdk/kube/client.ts';
import { DEPLOYMENTS, nameOf, STATEFUL_SETS, type KubeObject } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import { problem, type Finding } from '../../sdk/tooling/findings.ts';

export interface Container {
  image?: string;
  command?: string[];
  args?: string[];
}

type Workload = KubeObject<
  { replicas?: number; template?: { spec?: { containers?: Container[] } } },
  { observedGeneration?: number; replicas?: number; availableReplicas?: number }
>;

/** Every check reads the same lists. */
const SHARED = { maxAge: 60_000 };

/** The workloads that run such an image, or still have Pods that do. */
export function* runningImage(image: RegExp): Reads<{ workload: KubeObject; container: Container }[]> {
  const running = [];
  for (const resource of [DEPLOYMENTS, STATEFUL_SETS]) {
    for (const workload of yield* list<Workload>(resource, SHARED)) {
      const container = workload.spec.template?.spec?.containers?.find((one) => image.test(one.image ?? ''));
      if (container && (workload.spec.replicas !== 0 || workload.status?.replicas))
        running.push({ workload, container });
    }
  }
  return running;
}

/** Nothing else shows that the chart's Pods are down, since the objects keep the status that they had. */
export function* examineDeployments(): Reads<Finding[]> {
  return (yield* list<Workload>(DEPLOYMENTS, SHARED))
    .filter((one) => isOurs(one) && one.status?.observedGeneration && !one.status.availableReplicas)
    .map((one) =>
      problem(
        'NotRunning',
        `${nameOf(one)} has no Pod that is ready, so objects are not checked, even if they say Ready`,
        one.spec.replicas === 0
          ? 'Scale it up.'
          : `See why with: kubectl describe pods -n ${one.metadata.namespace}`,
      ),
    );
}
