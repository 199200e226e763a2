import type { AnyKind, Snapshot } from '../../sdk/kind.ts';
import { listWhere, selectableValue } from '../../sdk/kube/client.ts';
import { isOlder, type KubeObject } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import { checkSpec } from '../../sdk/validation.ts';

/**
 * The other objects that name the same external resource and `count`, oldest first, with their specs'
 * defaults. This is a list request, so it is made only before an overwrite or a delete.
 */
export function* findDuplicates(
  kind: AnyKind,
  snapshot: Snapshot<unknown>,
  counts: (other: KubeObject) => boolean = () => true,
): Reads<KubeObject[]> {
  const { identity } = kind;
  if (!identity) return [];
  const { object } = snapshot;
  const values = Object.fromEntries(identity.fields.map((path) => [path, selectableValue(object, path)]));
  const alternatives = identity.narrowing ? yield* identity.narrowing.alternatives(snapshot) : [{}];
  // The latest state would take a read of the whole kind from etcd, for each object. This one has all that
  // was applied before the object's own last change, such as its deletion.
  const notOlderThan = snapshot.dryRun ? undefined : object.metadata.resourceVersion;
  const candidates: KubeObject[][] = [];
  for (const more of alternatives)
    candidates.push(yield* listWhere(kind.resource, { ...values, ...more }, { notOlderThan }));
  const others = candidates
    .flat()
    .filter((other) => other.metadata.uid !== object.metadata.uid && counts(other))
    .sort((a, b) => (isOlder(a, b) ? -1 : 1));
  const found: KubeObject[] = [];
  for (const other of others) {
    const { spec, faults, wellTyped } = checkSpec(kind, other.spec);
    // One that a bad edit has stalled writes nothing, but still expects its resource to be there.
    const isEligible = object.metadata.deletionTimestamp ? wellTyped : faults.length === 0;
    if (isEligible && (yield* identity.sameTarget(snapshot, { ...other, spec })))
      found.push({ ...other, spec });
  }
  return found;
}
