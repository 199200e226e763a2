import { groupBy } from '../../data/lists.ts';
import { suggestion } from '../../data/spelling.ts';
import type { KubeObject } from '../../sdk/kube/objects.ts';
import { SettingError } from '../../sdk/provider.ts';
import { idOf, type LinkKey } from '../../sdk/tooling/review.ts';
import type { Edge, Node, Picture } from './picture.ts';

/** A node, and the keys that what passes there may have. Undefined for any. */
type Step = [id: string, key: LinkKey | undefined];

/** Keeps what is upstream and downstream of `KIND/NAME` or `KIND/NAMESPACE/NAME`. */
export function focusOn(picture: Picture, target: string): Picture {
  const { nodes, edges } = picture;
  const entering = groupBy(edges, ({ to }) => idOf(to));
  const leaving = groupBy(edges, ({ from }) => idOf(from));
  const { seeds, own } = find(picture, target);
  const kept = new Set(own);

  /** A store holds only what has come in, so its links say which keys can leave it. */
  const keysIn = (id: string): (LinkKey | undefined)[] =>
    (nodes.get(id)?.shape === 'store' && entering.get(id)?.map(({ key }) => key)) || [undefined];

  const downstream = [
    ...seeds.flatMap((id) => keysIn(id).map((key): Step => [id, key])),
    ...own.flatMap(({ from, to, key }) =>
      (key ? [key] : keysIn(idOf(from))).map((one): Step => [idOf(to), one]),
    ),
  ];
  walk(downstream, ([id, key]) =>
    (leaving.get(id) ?? [])
      .filter((edge) => edge.key?.isGiven || meet(key, edge.key))
      .map((edge) => {
        kept.add(edge);
        return [idOf(edge.to), edge.key?.isGiven ? edge.key : (key ?? edge.key)];
      }),
  );

  const before = ({ from, key }: Edge, wanted?: LinkKey): Step => [
    idOf(from),
    key?.isGiven ? undefined : (wanted ?? key),
  ];
  const upstream = [...seeds.map((id): Step => [id, undefined]), ...own.map((edge) => before(edge))];
  walk(upstream, ([id, key]) =>
    (entering.get(id) ?? [])
      .filter((edge) => (edge.key ? [edge.key] : keysIn(idOf(edge.from))).some((one) => meet(key, one)))
      .map((edge) => {
        kept.add(edge);
        return before(edge, key);
      }),
  );

  const things = [
    ...seeds.flatMap((id) => nodes.get(id) ?? []),
    ...[...kept].flatMap(({ from, to }) => [from, to]),
  ];
  const ids = new Set(things.flatMap((thing) => [thing, thing.within ?? thing].map(idOf)));
  return {
    ...picture,
    nodes: new Map([...nodes].filter(([id]) => ids.has(id))),
    edges: edges.filter((edge) => kept.has(edge)),
  };
}

/** The nodes that the target declares, or if it has none its edges. Failing that, the things of that name. */
function find({ nodes, edges }: Picture, target: string): { seeds: string[]; own: Edge[] } {
  const [, kind = '', name = ''] = /^([^/]+)\/(.+)$/s.exec(target) ?? [];
  if (!name) throw new SettingError(`--focus must be KIND/NAME, such as Queue/orders, not "${target}"`);
  const isKind = (text: string): boolean => text.toLowerCase() === kind.toLowerCase();
  const isMeant = ({ kind: its, metadata }: KubeObject): boolean =>
    isKind(its) && [metadata.name, `${metadata.namespace}/${metadata.name}`].includes(name);
  const all = [...nodes.values()];

  let found: Node[] = all.filter(({ objects }) => objects.some(isMeant));
  const own = found.length > 0 ? [] : edges.filter(({ object }) => isMeant(object));
  if (found.length + own.length === 0) found = all.filter((node) => isKind(node.type) && node.name === name);
  if (found.length + own.length === 0) {
    const objects = [...all.flatMap((node) => node.objects), ...edges.map(({ object }) => object)];
    const names = objects.map((object) => `${object.kind}/${object.metadata.name}`);
    throw new SettingError(`--focus is "${target}", which is not in the picture${suggestion(target, names)}`);
  }
  const ids = new Set(found.map(idOf));
  const inside = all.filter(({ within }) => within && ids.has(idOf(within)));
  return { seeds: [...ids, ...inside.map(idOf)], own };
}

function meet(a: LinkKey | undefined, b: LinkKey | undefined): boolean {
  return !a || !b || a.overlaps(a.pattern, b.pattern);
}

function walk(start: Step[], next: (step: Step) => Step[]): void {
  const seen = new Set<string>();
  for (let steps = start; steps.length > 0;) {
    steps = steps.flatMap((step) => {
      const visit = `${step[0]}${JSON.stringify(step[1]?.pattern)}`;
      if (seen.has(visit)) return [];
      seen.add(visit);
      return next(step);
    });
  }
}
