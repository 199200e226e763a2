import { printable, shorten } from '../../data/words.ts';
import { idOf, type Thing } from '../../sdk/tooling/review.ts';
import type { Edge, Mark, Node, Picture } from './picture.ts';

/** A picture as any format draws it. Ids are made up, so that users' text is only ever in `lines`. */
export interface Sketch {
  figures: Figure[];
  arrows: Arrow[];
  runsDown: boolean;
}

export interface Figure {
  id: string;
  lines: string[];
  shape: Thing['shape'];
  isDashed: boolean;
  colour?: Colour;
  contents: Figure[];
}

export interface Arrow {
  from: string;
  to: string;
  lines: string[];
  isDotted: boolean;
  colour?: Colour;
}

/** Each is a fill and a stroke. A mark is also written out, for those who cannot tell them apart. */
export const COLOURS = {
  green: ['#d3f2da', '#1a7f37'],
  amber: ['#fff1b8', '#9a6700'],
  red: ['#ffd8d3', '#cf222e'],
} as const;
export type Colour = keyof typeof COLOURS;

const COLOUR_OF: Record<Mark, Colour> = {
  ready: 'green',
  added: 'green',
  drifted: 'amber',
  changed: 'amber',
  'not ready': 'red',
  removed: 'red',
};
const MAX_LABELS = 6;
const MAX_LENGTH = 120;

export function sketch({ nodes, edges, runsDown }: Picture): Sketch {
  const figures = new Map([...nodes].map(([id, node], at) => [id, figureOf(node, `n${at}`)]));
  const outermost: Figure[] = [];
  for (const [id, figure] of figures) {
    const box = nodes.get(id)?.within;
    ((box && figures.get(idOf(box))?.contents) ?? outermost).push(figure);
  }
  // Edges that differ only in their labels would lie on top of each other.
  const bundles = new Map<string, { from: string; to: string; edge: Edge; labels: string[] }>();
  for (const edge of edges) {
    const [from = '', to = ''] = [edge.from, edge.to].map((end) => figures.get(idOf(end))?.id);
    const key = [from, to, edge.isAside, edge.mark].join();
    const bundle = bundles.get(key) ?? { from, to, edge, labels: [] };
    if (edge.label) bundle.labels.push(edge.label);
    bundles.set(key, bundle);
  }
  const arrows = [...bundles.values()].map(({ from, to, edge: { isAside = false, mark }, labels }) => {
    const more = labels.length - MAX_LABELS;
    const lines = legible([
      ...labels.slice(0, MAX_LABELS),
      more > 0 && `and ${more} more`,
      mark && `(${mark})`,
    ]);
    return { from, to, lines, isDotted: isAside, colour: mark && COLOUR_OF[mark] };
  });
  return { figures: outermost, arrows, runsDown };
}

function figureOf({ name, type, caption = type, shape, objects, isBuiltIn, mark }: Node, id: string): Figure {
  const isDashed = objects.length === 0 && !isBuiltIn;
  const what = mark && mark !== 'ready' ? `${caption} (${mark})` : caption;
  const lines = legible(shape === 'box' ? [`${name}, ${what}`] : [name, what]);
  return { id, lines, shape, isDashed, colour: mark && COLOUR_OF[mark], contents: [] };
}

function legible(lines: (string | false | undefined)[]): string[] {
  return lines.flatMap((line) => (line ? shorten(printable(line), MAX_LENGTH) : []));
}
