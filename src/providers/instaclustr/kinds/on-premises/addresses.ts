import { valueAt } from '../../../../data/paths.ts';
import type { ConditionChange } from '../../../../sdk/kube/conditions.ts';
import { findObject, SERVICES, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { RemoteNode } from '../clusters/remote.ts';
import { NODE_ID_LABEL, nodeServiceName, type Site } from './objects.ts';

/** What is wrong between the machines and Instaclustr's idea of them. No API call takes an address, so it can only be said. */
export function checkAddresses(
  site: Site,
  nodes: RemoteNode[],
  pods: KubeObject[],
  built: KubeObject[],
): Omit<ConditionChange, 'type'> | undefined {
  // A machine that has restarted or migrated leaves a finished pod behind, with its old address.
  const live = pods.filter(
    (pod) => !['Succeeded', 'Failed'].includes(valueAt(pod, 'status.phase') as string),
  );
  const podOf = (id: string): KubeObject | undefined =>
    live.find(({ metadata }) => metadata.labels?.[NODE_ID_LABEL] === id);

  const mismatches = site.nodes.flatMap(({ id, slot }) => {
    const node = nodes.find((each) => each.id === id);
    const service = findObject(built, SERVICES, site.namespace, nodeServiceName(site.name, slot));
    const pairs = [
      { which: 'private', expected: node?.privateAddress, actual: valueAt(podOf(id), 'status.podIP') },
      {
        which: 'public',
        expected: node?.publicAddress,
        actual: valueAt(service, 'status.loadBalancer.ingress[0].ip'),
      },
    ];
    return pairs.flatMap(({ which, expected, actual }) =>
      expected && typeof actual === 'string' && expected !== actual
        ? [`node ${id} has the ${which} address ${actual}, but Instaclustr expects ${expected}`]
        : [],
    );
  });
  if (mismatches.length > 0) {
    return {
      status: 'False',
      reason: 'AddressMismatch',
      message: `Tell Instaclustr support that ${mismatches.sort().join('; ')}`,
    };
  }
  const started = nodes.filter(({ id }) => podOf(id)).length;
  if (nodes.length > 0 && started === nodes.length) return undefined;
  return {
    status: 'False',
    reason: 'MachinesStarting',
    message: `${started} of ${nodes.length} nodes have a running machine`,
  };
}
