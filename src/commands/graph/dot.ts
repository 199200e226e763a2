import { COLOURS, type Arrow, type Figure, type Sketch } from './sketch.ts';

const SHAPES = { store: 'box', router: 'hexagon', mover: 'parallelogram', box: 'box' };

export function toDot({ figures, arrows, runsDown }: Sketch): string {
  const body = [
    `graph [rankdir=${runsDown ? 'TB' : 'LR'}, fontname=Helvetica, labeljust=l]`,
    'node [fontname=Helvetica]',
    'edge [fontname=Helvetica, fontsize=12]',
    ...figures.flatMap(figureLines),
    ...arrows.map(arrowLine),
  ];
  return ['digraph hawser {', ...body.map((line) => `  ${line}`), '}', ''].join('\n');
}

function figureLines({ id, lines, shape = 'box', isDashed, colour, contents }: Figure): string[] {
  const isFilled = colour && contents.length === 0;
  const style = [shape === 'store' && 'rounded', isDashed && 'dashed', isFilled && 'filled'].filter(Boolean);
  const look = attributes({
    label: escaped(lines),
    style: style.join(),
    color: colour && COLOURS[colour][1],
    fillcolor: isFilled && COLOURS[colour][0],
  });
  if (contents.length === 0) return [`${id} [shape=${SHAPES[shape]}, ${look}]`];
  const inside = [`graph [${look}]`, ...contents.flatMap(figureLines)];
  return [`subgraph cluster_${id} {`, ...inside.map((line) => `  ${line}`), '}'];
}

function arrowLine({ from, to, lines, isDotted, colour }: Arrow): string {
  const look = attributes({
    label: escaped(lines),
    style: isDotted && 'dotted',
    color: colour && COLOURS[colour][1],
  });
  return `${from} -> ${to}${look && ` [${look}]`}`;
}

function attributes(values: Record<string, string | false | undefined>): string {
  return Object.entries(values)
    .flatMap(([name, value]) => (value ? `${name}="${value}"` : []))
    .join(', ');
}

/** Graphviz reads backslashes and HTML's entities in any label. */
function escaped(lines: string[]): string {
  return lines.map((line) => line.replaceAll(/["\\]/g, '\\$&').replaceAll('&', '&amp;')).join('\\n');
}
