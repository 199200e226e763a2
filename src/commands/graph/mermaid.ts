import { COLOURS, type Arrow, type Figure, type Sketch } from './sketch.ts';

/** Mermaid's own, which a diagram cannot raise. */
const LIMITS = { edges: 500, characters: 50_000 };

/**
 * Mermaid reads a label as Markdown and HTML, and finds directives and `direction` even between quotes. So all but
 * letters, digits and plain punctuation is written as its code.
 */
const MARKUP =
  /[^\p{L}\p{N} ._/,=()-]|(?<![\p{L}\p{N}])[-._]|[._](?![\p{L}\p{N}])|(?<=www)\.|(?<=direction) |(?<=^\d+)\)/gu;
/** Maths, icons, line breaks and its own stand-ins are found even in codes. A space of no width parts them. */
const READ_AFTER_CODES = /\$(?=\$)|:(?=fa-)|\\(?=n)|ﬂ(?=°)|¶(?=ß)/g;

const BRACKETS = { store: ['([', '])'], router: ['{{', '}}'], mover: ['[/', '/]'], box: ['[', ']'] };

export function toMermaid({ figures, arrows, runsDown }: Sketch): string {
  const direction = runsDown ? 'TB' : 'LR';
  const all = figures.flatMap((figure) => [figure, ...figure.contents]);
  const classes = [
    {
      name: 'box',
      style: 'fill:none,stroke:#8c959f',
      has: (one: Figure) => one.contents.length > 0 && !one.colour,
    },
    { name: 'undeclared', style: 'fill:none,stroke-dasharray:5 4', has: (one: Figure) => one.isDashed },
    ...Object.entries(COLOURS).map(([name, [fill, stroke]]) => ({
      name,
      style: `fill:${fill},stroke:${stroke},color:#1f2328`,
      has: (one: Figure) => one.colour === name && one.contents.length === 0,
    })),
  ];
  const styles = [
    ...classes.flatMap(({ name, style, has }) => {
      const ids = all.filter(has).map(({ id }) => id);
      return ids.length > 0 ? [`classDef ${name} ${style}`, `class ${ids.join()} ${name}`] : [];
    }),
    // Filled, a box would drown the colours of what is in it.
    ...all.flatMap(({ id, colour, contents }) =>
      colour && contents.length > 0
        ? `style ${id} fill:none,stroke:${COLOURS[colour][1]},stroke-width:2px`
        : [],
    ),
    ...Object.entries(COLOURS).flatMap(([name, [, stroke]]) => {
      const places = arrows.flatMap(({ colour }, at) => (colour === name ? at : []));
      return places.length > 0 ? `linkStyle ${places.join()} stroke:${stroke},stroke-width:2px` : [];
    }),
  ];
  const body = [
    ...figures.flatMap((figure) => figureLines(figure, direction)),
    ...arrows.map(arrowLine),
    ...styles,
  ];
  return [`flowchart ${direction}`, ...body.map((line) => `  ${line}`), ''].join('\n');
}

export function isTooLargeForMermaid({ arrows }: Sketch, text: string): boolean {
  return arrows.length > LIMITS.edges || text.length > LIMITS.characters;
}

function figureLines({ id, lines, shape = 'box', contents }: Figure, direction: string): string[] {
  if (contents.length === 0) return [id + BRACKETS[shape].join(quoted(lines))];
  // Left alone, Mermaid 11 turns a box by a right angle.
  const inside = [`direction ${direction}`, ...contents.flatMap((figure) => figureLines(figure, direction))];
  return [`subgraph ${id}[${quoted(lines)}]`, ...inside.map((line) => `  ${line}`), 'end'];
}

function arrowLine({ from, to, lines, isDotted }: Arrow): string {
  return `${from} ${isDotted ? '-.->' : '-->'}${lines.length > 0 ? `|${quoted(lines)}|` : ''} ${to}`;
}

function quoted(lines: string[]): string {
  const escaped = lines.map((line) =>
    line.replaceAll(READ_AFTER_CODES, '$&\u200B').replaceAll(MARKUP, (mark) => `#${mark.codePointAt(0)};`),
  );
  return `"${escaped.join('<br>')}"`;
}
