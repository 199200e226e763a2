import { canonicalJson } from '../../data/json.ts';
import { byText, groupBy } from '../../data/lists.ts';
import { statusStoreOf } from '../../engine/status/store.ts';
import { findCondition } from '../../sdk/kube/conditions.ts';
import { isA, nameOf, SECRETS, type AnyObject, type KubeObject } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import { drive, type Read, type Write } from '../../sdk/requests.ts';
import { idOf, type Link, type Reviewer, type Thing } from '../../sdk/tooling/review.ts';
import { checkSpec } from '../../sdk/validation.ts';
import { usualOutline } from '../outlines.ts';

export type Mark = 'ready' | 'not ready' | 'drifted' | 'added' | 'changed' | 'removed';

export interface Node extends Thing {
  /** Those that declare it. Without any it is only referred to. */
  objects: KubeObject[];
  mark?: Mark;
}

export interface Edge extends Link {
  mark?: Mark;
}

export interface Picture {
  /** By `idOf`. Every end of an edge is here, and so is every box that a node is in. */
  nodes: Map<string, Node>;
  edges: Edge[];
  runsDown: boolean;
  notes: string[];
}

export async function draw(kinds: readonly ServedKind[], given: readonly KubeObject[]): Promise<Picture> {
  const nodes = new Map<string, Node>();
  const notes: string[] = [];
  const links: Link[][] = [];
  const outlined: { reviewer?: Reviewer; object: KubeObject }[] = [];
  const directions = new Set<boolean>();
  const mention = (thing: Thing): void => {
    if (thing.within) mention(thing.within);
    if (!nodes.has(idOf(thing))) nodes.set(idOf(thing), { ...thing, objects: [] });
  };

  for (const stored of given.toSorted(byText(nameOf))) {
    const kind = kinds.find(({ resource }) => isA(stored, resource));
    if (!kind) continue;
    const { spec, wellTyped } = checkSpec(kind, stored.spec);
    if (!wellTyped) {
      notes.push(`${nameOf(stored)} is left out, since its spec is not valid`);
      continue;
    }
    const [object, { reviewer }] = [{ ...stored, spec }, kind];
    const own = reviewer?.outline?.(object);
    const { declares, refers } = own ?? usualOutline(kinds, kind, object);
    for (const thing of declares.filter(({ isHidden }) => !isHidden)) {
      mention(thing);
      nodes.set(idOf(thing), { ...thing, objects: [...(nodes.get(idOf(thing))?.objects ?? []), object] });
      if (!own) links.push(refers.map((reference) => ({ from: reference.thing, to: thing, object })));
      directions.add(reviewer?.runsDown ?? false);
    }
    if (own) outlined.push({ reviewer, object });
  }
  const secrets = given.filter((object) => isA(object, SECRETS));
  for (const [reviewer, group] of groupBy(outlined, (one) => one.reviewer)) {
    const reads = reviewer?.links?.([...group.map(({ object }) => object), ...secrets], (doubt) =>
      notes.push(doubt),
    );
    if (reads) links.push(await drive(reads, matchOnly));
  }
  const edges = [...groupBy(links.flat(), idOfEdge).values()].flatMap((alike) => alike.slice(0, 1));
  for (const { from, to } of edges) [from, to].forEach(mention);
  return { nodes, edges, notes, runsDown: directions.has(true) && !directions.has(false) };
}

/** Marks a picture of a cluster's objects by their conditions. An edge that is well needs no mark. */
export function withHealth(kinds: readonly ServedKind[], picture: Picture): Picture {
  const worst = (objects: KubeObject[]): Mark | undefined =>
    (['not ready', 'drifted', 'ready'] as const).find((mark) =>
      objects.some((one) => healthOf(kinds, one) === mark),
    );
  return {
    ...picture,
    nodes: new Map([...picture.nodes].map(([id, node]) => [id, { ...node, mark: worst(node.objects) }])),
    edges: picture.edges.map((edge) => {
      const mark = healthOf(kinds, edge.object);
      return { ...edge, mark: mark === 'ready' ? undefined : mark };
    }),
  };
}

/** Both pictures in one, marked by what differs. */
export function withChanges(before: Picture, after: Picture): Picture {
  const meaning = (node: Node | undefined): string[] =>
    (node?.objects ?? []).map(({ spec, metadata }) => canonicalJson([spec, metadata.annotations ?? {}]));
  const nodes = new Map<string, Node>();
  for (const [id, node] of new Map([...before.nodes, ...after.nodes])) {
    const [was, is] = [meaning(before.nodes.get(id)), meaning(after.nodes.get(id))];
    const mark = was.length === 0 ? 'added' : is.length === 0 ? 'removed' : 'changed';
    const shown = mark === 'removed' ? (before.nodes.get(id) ?? node) : node;
    nodes.set(id, { ...shown, mark: was.join() === is.join() ? undefined : mark });
  }
  const [old, kept] = [new Set(before.edges.map(idOfEdge)), new Set(after.edges.map(idOfEdge))];
  const edges = [
    ...after.edges.map((edge): Edge => (old.has(idOfEdge(edge)) ? edge : { ...edge, mark: 'added' })),
    ...before.edges
      .filter((edge) => !kept.has(idOfEdge(edge)))
      .map((edge): Edge => ({ ...edge, mark: 'removed' })),
  ];
  return { ...after, nodes, edges };
}

async function matchOnly(request: Read | Write): Promise<unknown> {
  if (request.type !== 'match') throw new Error(`A picture must not make a ${request.type} request`);
  return (await import('../../io/patterns.ts')).matchPatterns(request);
}

function idOfEdge({ from, to, label = '' }: Link): string {
  return idOf(from) + idOf(to) + label;
}

/** Drift makes an object not ready too, and is the more telling of the two. */
function healthOf(kinds: readonly ServedKind[], object: KubeObject): Mark | undefined {
  const kind = kinds.find(({ resource }) => isA(object, resource));
  const report = kind && statusStoreOf(kind).read(object as AnyObject);
  if (findCondition(report, 'Drifted')?.status === 'True') return 'drifted';
  const ready = findCondition(report, 'Ready');
  return ready && (ready.status === 'True' ? 'ready' : 'not ready');
}
