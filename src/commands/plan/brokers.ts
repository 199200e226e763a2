import { byText } from '../../data/lists.ts';
import { list, unlessForbidden } from '../../sdk/kube/client.ts';
import { isA, nameOf, type AnyObject, type Resource } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import type { Input } from '../files/inputs.ts';
import { keyOf } from './applying.ts';
import type { PlanEntry } from './entries.ts';
import type { Before } from './removed.ts';

// Hawser does not serve a RabbitmqCluster, and no other removal loses as much.

/** Undefined unless these kinds refer to it. */
export function brokerResource(kinds: readonly ServedKind[]): Resource | undefined {
  const used = kinds.flatMap(({ access }) => access.map(({ resource }) => resource));
  return used.find(({ kind }) => kind === 'RabbitmqCluster');
}

/** @param namespaces those that the change removes. */
export function* planRemovedBrokers(
  kinds: readonly ServedKind[],
  inputs: readonly Input[],
  { base = [], prune }: Before,
  namespaces: readonly AnyObject[],
): Reads<{ entries: PlanEntry[]; notes: string[] }> {
  const resource = brokerResource(kinds);
  if (!resource) return { entries: [], notes: [] };
  const ending = namespaces.map(({ metadata }) => metadata.name);
  const searches = [
    ...(prune === undefined ? [] : [{ labelSelector: prune }]),
    ...ending.map((namespace) => ({ namespace })),
  ];
  const lists: (AnyObject[] | undefined)[] = [];
  for (const search of searches) lists.push(yield* unlessForbidden(list<AnyObject>(resource, search)));

  const before: { object: AnyObject; origin?: string }[] = [
    ...lists.flatMap((objects = []) => objects.map((object) => ({ object }))),
    ...base.filter(({ object }) => isA(object, resource)),
  ];
  const kept = new Set(inputs.map(({ object }) => keyOf(object)));
  const removed = [...new Map(before.map((one) => [keyOf(one.object), one])).values()]
    .filter(({ object }) => !kept.has(keyOf(object)) || ending.includes(object.metadata.namespace))
    .sort(byText(({ object }) => nameOf(object)));
  const unseen = `This login may not list ${resource.plural}, so the plan finds a removed one only in --base`;
  return {
    entries: removed.map(({ object, origin }) => ({ ...deletionOf(object, ending), origin })),
    notes: lists.includes(undefined) ? [unseen] : [],
  };
}

function deletionOf({ apiVersion, kind, metadata }: AnyObject, ending: readonly string[]): PlanEntry {
  const { namespace, name } = metadata;
  return {
    apiVersion,
    kind,
    namespace,
    name,
    action: 'delete',
    steps: ['delete the broker and, by default, its volumes'],
    changes: [],
    remarks: ["Its own operator does that, so no guard or deletion policy of Hawser's holds it"],
    removed: true,
    deletedWith: ending.includes(namespace) ? { kind: 'Namespace', name: namespace } : undefined,
    destroys: [{ what: 'queues' }, { what: 'messages' }],
    destructive: true,
  };
}
