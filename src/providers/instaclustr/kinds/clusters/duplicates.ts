import { adoptionOf } from '../../../../sdk/adoption.ts';
import { isSameNamespace } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { connect, type Api } from '../../api.ts';
import { namedId, ownedId, provenId } from '../../ownership.ts';
import { unlessRefused } from '../consent.ts';
import type { ClusterObject, Context } from './context.ts';
import { isDeletionSent } from './delete.ts';
import { nameTerm, wantedName } from './locate.ts';
import { readCluster, searchClusters, type RemoteCluster } from './remote.ts';

/** Whether another object stands for the same cluster, or is waiting to, and has a say in it. */
export function* isDuplicate(context: Context, other: ClusterObject): Reads<boolean> {
  const { app, options, object } = context;
  const id = namedId(object);
  if (id === undefined) return false;
  const isNeighbour = isSameNamespace(object, other);
  const isTrusted = isNeighbour || provenId(other) === id;
  // A copy has no say in edits, but whoever restored it would not expect the cluster to be deleted.
  if (!object.metadata.deletionTimestamp) return ownedId(other) === id && isTrusted;
  // It is too late to leave the cluster to anyone.
  if (isDeletionSent(context)) return false;
  const isCopy = namedId(other) === id;
  if (isCopy && isTrusted) return true;
  const wants = (name: string): boolean => isCopy || asksFor(other, id, name);
  // Only the cluster can tell whether the other's name is its own.
  if (!wants(wantedName(other))) return false;

  function* lookAsOther(clusterId: string): Reads<RemoteCluster | undefined> {
    return yield* readCluster(yield* connect(options, other), app, clusterId);
  }
  const seen = yield* unlessRefused(lookAsOther(id));
  // A new object's Secret may be yet to come.
  return seen === 'refused'
    ? isNeighbour && wants(wantedName(object))
    : seen !== undefined && wants(seen.name);
}

/** Whether another object would make a cluster of the same name in the same account. */
export function* wantsSameName(
  { app, options, object }: Context,
  api: Api,
  other: ClusterObject,
): Reads<boolean> {
  if (!other.spec || wantedName(other) !== wantedName(object)) return false;
  function* hasAccount(): Reads<boolean> {
    const theirs = yield* connect(options, other);
    if (theirs.account !== api.account) return false;
    // A user name is no secret, so only a read shows that the key is right.
    yield* searchClusters(theirs, app, [nameTerm(wantedName(other))]);
    return true;
  }
  return (yield* unlessRefused(hasAccount())) === true;
}

/** Whether an object that does not have this cluster names it, by its id or by its name. */
export function asksFor(object: ClusterObject, id: string, name: string): boolean {
  const adopt = adoptionOf(object);
  return adopt ? adopt === id : namedId(object) === undefined && wantedName(object) === name;
}
