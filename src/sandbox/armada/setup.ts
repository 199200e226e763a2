import { setImmediate as nextTurn } from 'node:timers/promises';
import { CRON_JOBS, DAEMON_SETS, JOBS } from '../../providers/armada/resources.ts';
import { DEPLOYMENTS, STATEFUL_SETS, type Manifest } from '../../sdk/kube/objects.ts';
import type { Post } from '../driver.ts';
import type { Ref, SimulatedCluster } from '../kubernetes/cluster.ts';
import type { TestBed } from '../test-bed.ts';
import type { SimulatedChart } from './helm.ts';

/** Gives a bed the kinds of workload that charts make, and lets Helm's runs go on between its calls. */
export function readyForCharts(bed: TestBed): TestBed {
  bed.cluster.install(DEPLOYMENTS, DAEMON_SETS, STATEFUL_SETS, JOBS, CRON_JOBS);
  bed.driver.post = withBackgroundRuns(bed.driver.post);
  return bed;
}

/** Nothing simulated takes time, so one turn of the event loop lets a background run go as far as it can. */
export function withBackgroundRuns(post: Post): Post {
  return async (path, body) => {
    const response = await post(path, body);
    await nextTurn();
    return response;
  };
}

/** A Deployment and its ConfigMap, both named after the release. It refuses an `image` without a tag. */
export function webChart(version = '1.0.0'): SimulatedChart {
  return {
    version,
    render({ image = 'web:1', replicas = 1, config = {} }, name): Manifest[] {
      if (typeof image !== 'string' || !image.includes(':'))
        throw new Error('execution error: image needs a tag');
      const template = { spec: { containers: [{ name: 'main', image }] } };
      return [
        { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: config },
        { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec: { replicas, template } },
      ];
    },
  };
}

/** What the Deployment controller and a kubelet would bring about. */
export function rollOut(cluster: SimulatedCluster, deployment: Ref): void {
  const { metadata, spec } = cluster.get(deployment);
  const replicas = spec?.replicas ?? 1;
  const counts = { replicas, updatedReplicas: replicas, availableReplicas: replicas };
  cluster.setStatus(deployment, { observedGeneration: metadata.generation, ...counts });
}
