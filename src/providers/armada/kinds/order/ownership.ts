import {
  canonicalJson,
  isObject,
  objectIn,
  sameJson,
  tryParseJson,
  type JsonObject,
} from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import type { KubeObject, OwnerReference } from '../../../../sdk/kube/objects.ts';
import { ownersWithout } from '../../../../sdk/kube/owner-references.ts';
import {
  annotation,
  DELETION_POLICIES,
  mayBeRetained,
  type DeletionPolicy,
} from '../../../../sdk/object-options.ts';

/** On a member: what each list that names it passes down, by the list's `namespace/name`. */
const INHERITED = 'state.hawser.dev/inherited';

interface Inheritance {
  test?: true;
  prefix?: string;
  /** For a member with no deletion policy of its own. */
  deletionPolicy?: DeletionPolicy;
}

/** What a list should have written on a member. */
export interface Bond {
  /** An owner reference, so that the member is deleted with the list. */
  owns: boolean;
  passesDown: Inheritance;
}

export const NO_BOND: Bond = { owns: false, passesDown: {} };

interface MetadataPatch {
  ownerReferences?: OwnerReference[];
  annotations?: Record<string, string | null>;
}

export function inheritedBy(member: KubeObject): Inheritance {
  const all = Object.values(inheritances(member)).filter(isObject);
  const prefix = all.map((one) => one.prefix).find((one) => typeof one === 'string');
  return { ...(all.some(({ test }) => test === true) && { test: true }), ...(prefix && { prefix }) };
}

/** The `namespace/name` of a list that has passed `retain` down, unless the member has a policy of its own. */
export function retainedThrough(member: KubeObject): string | undefined {
  if (annotation(member, 'deletion-policy') !== undefined) return undefined;
  return Object.entries(inheritances(member)).find(
    ([, one]) => isObject(one) && one.deletionPolicy === 'retain',
  )?.[0];
}

/** The deletion policy that was asked for, on the list or above it. A misspelt one counts as `retain`. */
export function policyPassedBy(list: KubeObject): DeletionPolicy | undefined {
  if (mayBeRetained(list, { deletionPolicy: 'guarded' }) || retainedThrough(list)) return 'retain';
  const inherited = Object.values(inheritances(list)).filter(isObject);
  const asked =
    annotation(list, 'deletion-policy') ?? inherited.find((one) => one.deletionPolicy)?.deletionPolicy;
  return DELETION_POLICIES.find((policy) => policy === asked);
}

/** Undefined when the member is as the bond wants it. */
export function bondPatch(list: KubeObject, member: KubeObject, bond: Bond): MetadataPatch | undefined {
  const patch: MetadataPatch = {};
  const references = referencesWith(list, member, bond.owns);
  if (!sameJson(references, member.metadata.ownerReferences ?? [])) patch.ownerReferences = references;

  const before = inheritances(member);
  const passed = Object.values(bond.passesDown).some(Boolean) ? { ...bond.passesDown } : undefined;
  const after = { ...before, [`${list.metadata.namespace}/${list.metadata.name}`]: passed };
  if (!sameJson(before, after)) {
    patch.annotations = { [INHERITED]: sameJson(after, {}) ? null : canonicalJson(after) };
  }
  return unlessEmpty(patch);
}

/** The first owner is the controller. A reference across namespaces would get the member collected at once. */
function referencesWith(list: KubeObject, member: KubeObject, wanted: boolean): OwnerReference[] {
  const { apiVersion, kind, metadata } = list;
  const { name, uid, namespace } = metadata;
  const present = member.metadata.ownerReferences ?? [];
  const others = ownersWithout(member, list);
  if (!wanted || namespace !== member.metadata.namespace) return others;

  const isController = !others.some(({ controller }) => controller);
  const own = present.find((reference) => reference.uid === uid);
  if (own && (own.controller || !isController)) return present;
  return [...others, { apiVersion, kind, name, uid, ...(isController && { controller: true }) }];
}

function inheritances({ metadata }: KubeObject): JsonObject {
  const stored = tryParseJson(metadata.annotations?.[INHERITED]);
  // Each list writes its part again.
  return objectIn(stored);
}
