import { list } from '../../sdk/kube/client.ts';
import { DEPLOYMENTS, STATEFUL_SETS, type KubeObject } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';

export interface Container {
  image?: string;
  command?: string[];
  args?: string[];
}

type Workload = KubeObject<
  { replicas?: number; template?: { spec?: { containers?: Container[] } } },
  { replicas?: number }
>;

/** The workloads that run such an image, or still have Pods that do. */
export function* runningImage(image: RegExp): Reads<{ workload: KubeObject; container: Container }[]> {
  const running = [];
  for (const resource of [DEPLOYMENTS, STATEFUL_SETS]) {
    for (const workload of yield* list<Workload>(resource, { maxAge: 60_000 })) {
      const container = workload.spec.template?.spec?.containers?.find((one) => image.test(one.image ?? ''));
      if (container && (workload.spec.replicas !== 0 || workload.status?.replicas))
        running.push({ workload, container });
    }
  }
  return running;
}
