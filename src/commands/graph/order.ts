import { groupBy } from '../../data/lists.ts';
import { idOf } from '../../sdk/tooling/review.ts';
import type { Picture } from './picture.ts';

/**
 * The nodes and edges in the order of the flow. A layout breaks a cycle by the order that it is given, and would
 * otherwise begin a loop of retries at whichever name sorts first.
 */
export function inFlowOrder(picture: Picture): Picture {
  const entering = groupBy(picture.edges, ({ to }) => idOf(to));
  const leaving = groupBy(picture.edges, ({ from }) => idOf(from));
  // The flow begins where no usual way leads, and the fewest others.
  const lateness = (id: string): number =>
    (entering.get(id) ?? []).reduce((sum, { isAside }) => sum + (isAside ? 1 : picture.edges.length), 0);
  const starts = [...picture.nodes.keys()]
    .map((id) => ({ id, rank: lateness(id) }))
    .sort((a, b) => a.rank - b.rank);

  const order = new Set<string>();
  for (const { id: start } of starts) {
    const queue = [start];
    for (const id of queue) {
      if (order.has(id)) continue;
      order.add(id);
      for (const { to } of leaving.get(id) ?? []) queue.push(idOf(to));
    }
  }
  const nodes = [...order].flatMap((id) => picture.nodes.get(id) ?? []);
  return {
    ...picture,
    nodes: new Map(nodes.map((node) => [idOf(node), node])),
    edges: [...order].flatMap((id) => leaving.get(id) ?? []),
  };
}
