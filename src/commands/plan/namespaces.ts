import { list, unlessForbidden } from '../../sdk/kube/client.ts';
import { isA, NAMESPACES, type AnyObject } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import { ready } from '../../sdk/verdict.ts';
import type { Input } from '../files/inputs.ts';
import { keyOf } from './applying.ts';
import type { PlannedObject } from './objects.ts';
import type { Before } from './removed.ts';
import { findSubjects, type Subject } from './subjects.ts';

const UNSEEN = 'This login may not list namespaces, so --prune does not find one that the change removes';

const namespacesIn = (inputs: readonly Input[]): AnyObject[] =>
  inputs.map(({ object }) => object).filter((object) => isA(object, NAMESPACES));

/** The Namespaces that the change removes. */
export function* findRemovedNamespaces(
  inputs: readonly Input[],
  { base = [], prune }: Before,
): Reads<{ namespaces: AnyObject[]; notes: string[] }> {
  const labelled =
    prune === undefined ? [] : yield* unlessForbidden(list<AnyObject>(NAMESPACES, { labelSelector: prune }));
  const names = new Set([...namespacesIn(base), ...(labelled ?? [])].map(({ metadata }) => metadata.name));
  for (const { metadata } of namespacesIn(inputs)) names.delete(metadata.name);
  const { apiVersion, kind } = NAMESPACES;
  return {
    namespaces: [...names].map((name) => ({ apiVersion, kind, metadata: { name } }) as AnyObject),
    notes: [
      ...[...names].map(
        (name) =>
          `The change removes the Namespace ${name}. This plan shows Hawser's objects and the brokers in it, ` +
          'and cannot tell what the others destroy',
      ),
      ...(labelled ? [] : [UNSEEN]),
    ],
  };
}

/** What goes with a namespace, whether or not it is in any file. */
export function* findResidents(
  kinds: readonly ServedKind[],
  deletedWith: AnyObject,
  base: readonly Input[],
): Reads<Subject[]> {
  const namespace = deletedWith.metadata.name;
  const filed = base.filter(({ object }) => object.metadata.namespace === namespace);
  const residents = new Map((yield* findSubjects(kinds, filed)).map((one) => [keyOf(one.object), one]));
  for (const kind of kinds) {
    for (const live of yield* list<AnyObject>(kind.resource, { namespace }))
      residents.set(keyOf(live), { ...residents.get(keyOf(live)), kind, object: live, live });
  }
  return [...residents.values()].map((one) => ({ ...one, deletedWith }));
}

/** A guard never blocks a namespace: in time the object goes, and the resource is left. */
export function outlastingGuard(plan: PlannedObject, namespaces: readonly AnyObject[]): PlannedObject {
  const isEnding = namespaces.some(({ metadata }) => metadata.name === plan.object.metadata.namespace);
  if (!isEnding || !plan.verdict?.isHeld) return plan;
  const message =
    'A guard holds it, so after two minutes the object goes with its namespace, and the resource is left';
  return { ...plan, verdict: ready('Retained', message), steps: [], destroys: [], isLeft: true };
}
