import { sameJson } from '../../../../data/json.ts';
import type { Snapshot } from '../../../../sdk/kind.ts';
import { get } from '../../../../sdk/kube/client.ts';
import { isSameNamespace, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { mayRefer, namedId, unlessRefused } from '../../ownership.ts';
import type { ClusterChoice } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import type { Application } from '../applications/application.ts';
import type { ClusterObject } from '../clusters/context.ts';
import { asksFor } from '../clusters/duplicates.ts';
import { wantedName } from '../clusters/locate.ts';
import { addressOf, factsOf, idOf, type Member } from './member.ts';
import { applicationOf, findParentCluster, objectsOwning } from './parent-cluster.ts';

/** Whether another object stands for the same thing, or is waiting to, and has a say in it. */
export function* isDuplicate<Spec extends ClusterChoice, Status, Remote>(
  member: Member<Spec, Status, Remote>,
  options: Options,
  snapshot: Snapshot<Spec>,
  other: KubeObject<Spec, Partial<Status>>,
): Reads<boolean> {
  const object = snapshot.object as KubeObject<Spec, Partial<Status>>;
  const [ours, theirs] = [addressOf(member, object), addressOf(member, other)];
  const isNeighbour = isSameNamespace(object, other);
  if (theirs) {
    // Only a status shows that an object has had access to the thing.
    if (!isNeighbour && member.formerId(other) !== idOf(theirs)) return false;
    const clusterId = ours?.clusterId ?? (yield* findParentCluster(options, member.apps, object)).id;
    return sameJson({ clusterId, key: ours?.key ?? member.keyOf(object.spec) }, theirs);
  }

  // One that is new, or in conflict, has no record. It writes nothing, but expects the thing to stay.
  if (!ours || !object.metadata.deletionTimestamp || factsOf(snapshot).deleteSentAt) return false;
  const { clusterId, key } = ours;
  if (member.keyOf(other.spec) !== key) return false;
  function* lookAsOther(): Reads<boolean> {
    const parent = yield* findParentCluster(options, member.apps, other);
    return parent.id === clusterId && (yield* member.read(parent, key)) !== undefined;
  }
  const seen = yield* unlessRefused(lookAsOther());
  if (seen !== 'refused') return seen;
  return isNeighbour && (yield* awaitsCluster(options, member.apps, other, clusterId));
}

/** Whether an object that cannot reach a cluster yet means this one, as when the cluster's object is renamed too. */
function* awaitsCluster(
  options: Options,
  apps: Application[],
  member: KubeObject<ClusterChoice>,
  id: string,
): Reads<boolean> {
  const { metadata, spec } = member;
  const { name, namespace } = spec.clusterRef ?? {};
  const app = applicationOf(apps, spec);
  if (!name || !app) return spec.clusterId === id;
  const cluster = yield* get<ClusterObject>(app.resource, namespace || metadata.namespace, name);
  if (!cluster || !mayRefer(options, metadata.namespace, cluster)) return false;
  const owners = yield* objectsOwning(apps, member, id);
  return namedId(cluster) === id || owners.some((owner) => asksFor(cluster, id, wantedName(owner)));
}
