import { sameJson } from '../../../../data/json.ts';
import { get } from '../../../../sdk/kube/client.ts';
import { isSameNamespace, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { namedId } from '../../ownership.ts';
import { givenId, type ClusterChoice } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import type { Application } from '../applications/application.ts';
import type { ClusterObject } from '../clusters/context.ts';
import { asksFor } from '../clusters/duplicates.ts';
import { wantedName } from '../clusters/locate.ts';
import { mayRefer, unlessRefused } from '../consent.ts';
import { applicationOf, objectsOwning } from './parent-cluster.ts';
import {
  addressOf,
  exists,
  idInStatus,
  idOf,
  inCluster,
  parentOf,
  type ClusterResource,
  type ResourceSnapshot,
} from './scope.ts';

/** Whether another object stands for the same thing, or is waiting to, and has a say in it. */
export function* isDuplicate<Spec extends ClusterChoice>(
  resource: ClusterResource<Spec>,
  options: Options,
  snapshot: ResourceSnapshot<Spec>,
  other: KubeObject<Spec>,
): Reads<boolean> {
  const { object } = snapshot;
  const [ours, theirs] = [addressOf(resource, object, snapshot.memory), addressOf(resource, other)];
  const isNeighbour = isSameNamespace(object, other);
  if (theirs) {
    // Only a status shows that an object has had access to the thing.
    if (!isNeighbour && idInStatus(resource, other) !== idOf(theirs)) return false;
    const clusterId = ours?.clusterId ?? (yield* parentOf(resource, options, object)).id;
    return sameJson({ clusterId, key: ours?.key ?? resource.keyOf(object.spec) }, theirs);
  }

  // One that is new, or in conflict, has no record. It writes nothing, but expects the thing to stay.
  if (!ours || !object.metadata.deletionTimestamp || snapshot.memory.facts.deleteSentAt) return false;
  const { clusterId, key } = ours;
  if (!(resource.asksForSame?.(object.spec, other.spec) ?? resource.keyOf(other.spec) === key)) return false;
  function* lookAsOther(): Reads<boolean> {
    const parent = yield* parentOf(resource, options, other);
    return parent.id === clusterId && (yield* exists(resource, inCluster(snapshot, parent, key)));
  }
  const seen = yield* unlessRefused(lookAsOther());
  if (seen !== 'refused') return seen;
  return isNeighbour && (yield* awaitsCluster(options, resource.apps, other, clusterId));
}

/** Whether an object that cannot reach a cluster yet means this one, as when the cluster's object is renamed too. */
function* awaitsCluster(
  options: Options,
  apps: Application[],
  child: KubeObject<ClusterChoice>,
  id: string,
): Reads<boolean> {
  const { metadata, spec } = child;
  const { name, namespace } = spec.clusterRef ?? {};
  const app = applicationOf(apps, spec);
  if (!name || !app) return givenId(spec) === id;
  const cluster = yield* get<ClusterObject>(app.resource, namespace || metadata.namespace, name);
  if (!cluster || !mayRefer(options, metadata.namespace, cluster)) return false;
  const owners = yield* objectsOwning(apps, child, id);
  return namedId(cluster) === id || owners.some((owner) => asksFor(cluster, id, wantedName(owner)));
}
