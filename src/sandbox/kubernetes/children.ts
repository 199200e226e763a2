import { isObject, parseJson, stringifyJson, type JsonObject } from '../../data/json.ts';
import type { ChildKind } from '../../sdk/kind.ts';
import {
  findObject,
  isA,
  type AnyObject,
  type KubeObject,
  type Manifest,
  type OwnerReference,
} from '../../sdk/kube/objects.ts';
import { ApiError, type SimulatedCluster } from './cluster.ts';

// A CompositeController's dealings with children, under `generateSelector` and the default apply strategy.

const LAST_APPLIED = 'metacontroller.k8s.io/last-applied-configuration';
const SELECTOR_LABEL = 'controller-uid';

/** Adopts what has the parent's label, and disowns what has lost it. */
export function claimChildren(
  cluster: SimulatedCluster,
  parent: AnyObject,
  kinds: readonly ChildKind[],
): AnyObject[] {
  const { uid, namespace, deletionTimestamp } = parent.metadata;
  return kinds
    .flatMap(({ resource }) => cluster.list(resource, namespace))
    .flatMap((child) => {
      const owners = child.metadata.ownerReferences ?? [];
      const controller = owners.find((owner) => owner.controller);
      const isLabelled = child.metadata.labels?.[SELECTOR_LABEL] === uid;
      if (controller?.uid === uid && isLabelled) return [child];
      if (deletionTimestamp) return [];
      if (controller?.uid === uid) {
        cluster.patch(child, {
          metadata: { ownerReferences: owners.filter((owner) => owner !== controller) },
        });
      }
      if (controller || !isLabelled || child.metadata.deletionTimestamp) return [];
      return [cluster.patch(child, { metadata: { ownerReferences: [...owners, ownerReference(parent)] } })];
    });
}

export function manageChildren(
  cluster: SimulatedCluster,
  parent: AnyObject,
  kinds: readonly ChildKind[],
  { observed, desired }: { observed: readonly KubeObject[]; desired: readonly Manifest[] },
): void {
  const { namespace, uid } = parent.metadata;
  for (const child of observed) {
    const isDesired = desired.some(
      ({ kind, metadata }) => kind === child.kind && metadata.name === child.metadata.name,
    );
    if (!isDesired && cluster.find(child)?.metadata.uid === child.metadata.uid) cluster.delete(child);
  }
  for (const wanted of desired) {
    const kind = kinds.find(({ resource }) => isA(wanted, resource));
    if (!kind) throw new Error(`${wanted.kind} is not among the controller's child kinds`);
    const labels = { [SELECTOR_LABEL]: uid, ...wanted.metadata.labels };
    const child = { ...wanted, metadata: { namespace, ...wanted.metadata, labels } };
    const annotations = { ...child.metadata.annotations, [LAST_APPLIED]: stringifyJson(child) };
    const old = findObject(observed, kind.resource, namespace, child.metadata.name);
    try {
      if (!old) {
        const ownerReferences = [...(child.metadata.ownerReferences ?? []), ownerReference(parent)];
        cluster.create({ ...child, metadata: { ...child.metadata, annotations, ownerReferences } });
      } else if (!kind.fixed && !old.metadata.deletionTimestamp) {
        const metadata = { ...child.metadata, annotations, resourceVersion: old.metadata.resourceVersion };
        const last = parseJson(old.metadata.annotations?.[LAST_APPLIED] ?? '{}') as JsonObject;
        cluster.patch(
          old,
          withRemovals(last, { ...child, metadata, status: undefined } as unknown as JsonObject),
        );
      }
    } catch (error) {
      // A name that is taken, or a child that has moved, is left for the next call.
      if (!(error instanceof ApiError)) throw error;
    }
  }
}

/** As a merge patch: what was applied last time and is no longer wanted goes. */
function withRemovals(last: JsonObject, wanted: JsonObject): JsonObject {
  const keys = new Set([...Object.keys(last), ...Object.keys(wanted)]);
  return Object.fromEntries(
    [...keys].map((key) => {
      const [before, now] = [last[key], wanted[key]];
      if (isObject(before) && isObject(now)) return [key, withRemovals(before, now)];
      return [key, now === undefined && before !== undefined ? null : now];
    }),
  );
}

function ownerReference({ apiVersion, kind, metadata: { name, uid } }: AnyObject): OwnerReference {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}
