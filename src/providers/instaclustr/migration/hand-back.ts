import { objectIn, sameJson, textIn } from '../../../data/json.ts';
import { valueAt } from '../../../data/paths.ts';
import { isUnadopted } from '../../../sdk/adoption.ts';
import type { Action } from '../../../sdk/kind.ts';
import { get, patch } from '../../../sdk/kube/client.ts';
import { findCondition } from '../../../sdk/kube/conditions.ts';
import { isA, nameOf, type AnyObject, type KubeObject, type Resource } from '../../../sdk/kube/objects.ts';
import { memoryOf } from '../../../sdk/memory.ts';
import { annotation } from '../../../sdk/object-options.ts';
import type { Reads } from '../../../sdk/requests.ts';
import type { HandBack } from '../../../sdk/tooling/predecessor.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import { ClusterFacts, type ClusterObject } from '../kinds/clusters/context.ts';
import { MARKER_TAG } from '../kinds/clusters/fields.ts';
import { membersOf } from '../kinds/extensions/cadence-package.ts';
import { COLLECTIONS } from '../kinds/keyed/all.ts';
import { idIn } from '../kinds/keyed/life.ts';
import { RESCHEDULING } from '../kinds/operations/maintenance-events.ts';
import { accountsOf } from '../kinds/users/record.ts';
import { credentialsIn, oldUserFinalizer, secretOf } from '../kinds/users/secret.ts';
import type { UserSpec } from '../kinds/users/user-api.ts';
import { ownedId } from '../ownership.ts';
import {
  BACKUPS,
  KAFKA_USERS,
  MAINTENANCE_EVENTS,
  NODE_RELOADS,
  OLD_FINALIZER,
  POSTGRESQL_USERS,
  POSTGRESQLS,
} from '../resources.ts';
import type { ObjectReference } from '../schema.ts';

/** A Kubernetes finalizer's name, after its prefix. */
const MAX_FINALIZER_NAME = 63;
/** The kinds to which Hawser has added `clusterRef`. */
const NEEDS_ID: Record<string, string> = {
  Topic: 'clusterId',
  KafkaACL: 'clusterId',
  Mirror: 'kafkaConnectClusterId',
};
const NOT_SPARED =
  'The operator spares neither a retained object nor a copy: under it, deleting the object deletes what it names.';
const NOT_MOVED =
  'Some of its events have not been moved. The operator passes over an object that has moved one, so put those into a new object.';

export function* handBack(object: AnyObject): Reads<HandBack> {
  const notes = valueAt(object, 'spec.credentialsSecretRef')
    ? ['The operator has one account: remove spec.credentialsSecretRef, and give it this one.']
    : [];
  const isSpared =
    annotation(object, 'deletion-policy') === 'retain' || isUnadopted(memoryOf(object), undefined);
  if (isSpared && !isA(object, BACKUPS)) notes.push(NOT_SPARED);
  const own = yield* handBackOwn(object);
  return { ...own, notes: [...notes, ...(own.notes ?? [])] };
}

function* handBackOwn(object: KubeObject): Reads<HandBack> {
  // The operator has no finalizer for these, so it would never remove one.
  if (isA(object, NODE_RELOADS)) return { finalizers: [] };
  if (isA(object, MAINTENANCE_EVENTS))
    return { finalizers: [], notes: RESCHEDULING.pending(object).length > 0 ? [NOT_MOVED] : [] };
  const app = APPLICATIONS.find(({ resource }) => isA(object, resource));
  if (app) return yield* handBackCluster(app.resource, object as ClusterObject);
  if (APPLICATIONS.some(({ users }) => users && isA(object, users)))
    return yield* handBackUser(object as KubeObject<UserSpec>);
  const collection = COLLECTIONS.find(({ resource }) => isA(object, resource));
  const { id, inherited } = memoryOf(object);
  const [parentId = "the cluster's id", ...key] = id?.split('_') ?? [];
  const field = NEEDS_ID[object.kind];
  const note = `The operator knows no spec.clusterRef here: set spec.${field} to ${parentId}.`;
  const notes = field && !valueAt(object, `spec.${field}`) ? [note] : [];
  if (!collection) return { finalizers: [OLD_FINALIZER], notes };
  const own = (!inherited && key.join('_')) || idIn(collection, object) || undefined;
  const linked = link(collection.resource, object, collection.noun, own, collection.idField);
  return { ...linked, notes: [...notes, ...(linked.notes ?? [])] };
}

/** Without the id in the status, the operator would create it again. */
function link(resource: Resource, object: KubeObject, noun: string, id?: string, field = 'id'): HandBack {
  if (id === undefined) {
    const { claims, inherited } = memoryOf(object);
    const hasNamesake = findCondition(objectIn(object.status), 'Ready')?.reason === 'AdoptionRequired';
    const risk = inherited || hasNamesake || claims.create?.state === 'open' ? ', though one may exist' : '';
    const note = `It has no ${noun}, so the operator will create one${risk}. Delete the object first if it should not.`;
    return { finalizers: [], notes: [note] };
  }
  const action: Action<object> = {
    summary: `write ${id} to status.${field}`,
    *run() {
      yield* patch(resource, object, { status: { [field]: id } }, { subresource: 'status' });
    },
  };
  return { finalizers: [OLD_FINALIZER], actions: valueAt(object.status, field) === id ? [] : [action] };
}

function* handBackCluster(resource: Resource, cluster: ClusterObject): Reads<HandBack> {
  const linked = link(resource, cluster, 'cluster', ownedId(cluster));
  if (linked.notes) return linked;
  const { facts } = memoryOf(cluster);
  const { marker } = facts as ClusterFacts;
  const stated = (cluster.spec as ClusterObject['spec'] | undefined)?.dataCentres;
  const notes = (stated ?? [{ tags: undefined }]).flatMap(({ tags }, index) =>
    marker && tags?.[MARKER_TAG] !== marker
      ? `Add the tag "${MARKER_TAG}: ${marker}" to spec.dataCentres[${index}].tags, or the operator will take it for an external change.`
      : [],
  );
  for (const [index, { name }] of (stated ?? []).entries()) {
    const actual = cluster.status?.dataCentres?.[index]?.name;
    if (!name && actual)
      notes.push(
        `Set spec.dataCentres[${index}].name to ${actual}, by which the operator knows that data centre.`,
      );
  }
  const members = membersOf(cluster).map(({ app, ...metadata }) =>
    nameOf({ kind: app.resource.kind, metadata }),
  );
  if (members.length > 0)
    notes.push(
      `The operator's main branch deletes no package, so after this Cadence delete ${members.join(', ')} yourself.`,
    );
  if (isA(cluster, POSTGRESQLS)) notes.push(...(yield* notesOnRoles(cluster)));
  const target = 'spec.targetCluster[0].managedCluster[0].targetKafkaClusterId';
  const targetId = textIn(valueAt(cluster, 'status.targetKafkaClusterId'));
  if (targetId && valueAt(cluster, target) !== targetId)
    notes.push(`Set ${target} to ${targetId}, which the operator compares even beside a clusterRef.`);
  return { ...linked, notes };
}

/** Hawser serves no PostgreSQLUser, and `doctor` advises deleting them. */
function* notesOnRoles(cluster: ClusterObject): Reads<string[]> {
  const notes: string[] = [];
  for (const metadata of (valueAt(cluster, 'spec.userRefs') ?? []) as ObjectReference[]) {
    const label = nameOf({ kind: POSTGRESQL_USERS.kind, metadata });
    notes.push(
      (yield* get(POSTGRESQL_USERS, metadata.namespace, metadata.name))
        ? `Hawser has left the role of ${label} alone. The operator's release 0.1.5 manages it again, so check that the role and its Secret still agree.`
        : `${label} does not exist. For the operator's release 0.1.5, apply it again or take it out of spec.userRefs.`,
    );
  }
  return notes;
}

function* handBackUser(user: KubeObject<UserSpec>): Reads<HandBack> {
  const secret = yield* secretOf(user);
  const wouldClip =
    isA(user, KAFKA_USERS) && secret && !sameJson(credentialsIn(secret, true), credentialsIn(secret));
  const advice =
    wouldClip &&
    `End both values of ${nameOf(secret)} with a newline, since the operator drops the last character of each.`;
  const notes = advice && accountsOf(user).some(({ clipped }) => !clipped) ? [advice] : [];
  const finalizer = oldUserFinalizer(user);
  const isValid = finalizer.length - finalizer.indexOf('/') - 1 <= MAX_FINALIZER_NAME;
  if (!isValid)
    notes.push('The operator cannot serve a user whose namespace and name exceed 44 characters together.');
  return { finalizers: isValid ? [finalizer] : [], notes };
}
