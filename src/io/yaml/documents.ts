import {
  Composer,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  Parser,
  type CST,
  type Document as YamlDocument,
  type YAMLError,
} from 'yaml';
import { MAX_DEPTH, MAX_VALUES, tryParseJson, type Json } from '../../data/json.ts';
import { KubectlLexer } from './lexer.ts';
import { Fault, Reader, start, TOO_DEEP, type Matters } from './reader.ts';

/** kubectl takes a comment right after a quote or a bracket. */
const FORGIVEN = 'Comments must be separated';

export interface Document {
  value: Json;
  /** `file:line` of the field that these keys lead to, or of the nearest one above it. */
  locate(this: void, keys?: readonly string[]): string;
}

export interface Parsed {
  documents: Document[];
  faults: string[];
}

/** The documents of a YAML or JSON text, as kubectl would read them, and all of its faults. */
export function parseDocuments(given: string, file: string, matters: Matters = () => true): Parsed {
  const text = given.replace(/^---#.*/gm, '---');
  const value = soundJson(text);
  if (value === undefined) {
    if (!hasTooManyValues(text)) return parseYaml(text, file, matters);
    return { documents: [], faults: [`${file}: has more than the limit of two million values`] };
  }
  let positions: Parsed | undefined;
  const locate = (keys: readonly string[] = []): string =>
    (keys.length > 0 && (positions ??= parseYaml(text, file, matters)).documents[0]?.locate(keys)) ||
    `${file}:1`;
  return { documents: [{ value, locate }], faults: [] };
}

/** A broker's export can be large, and as YAML it takes many times the memory. Any fault is left for that to name. */
function soundJson(text: string): Json | undefined {
  const value = text.startsWith('{') ? tryParseJson(text) : undefined;
  if (value === undefined) return undefined;
  const colons = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[^":]+/g, '').length;
  // Otherwise a key was given twice.
  return colons === countKeys(value) ? value : undefined;
}

/** By the punctuation that comes with each, since parsing them is what would exhaust the memory. */
function hasTooManyValues(text: string): boolean {
  const marks = /[,[{]|[-:?](?=\s)/g;
  let count = 0;
  while (count <= MAX_VALUES && marks.test(text)) count++;
  return count > MAX_VALUES;
}

function countKeys(value: Json | undefined): number {
  if (typeof value !== 'object' || value === null) return 0;
  const members = Object.values(value);
  return members.reduce<number>(
    (sum, one) => sum + countKeys(one),
    Array.isArray(value) ? 0 : members.length,
  );
}

function parseYaml(text: string, file: string, matters: Matters): Parsed {
  const lines = new LineCounter();
  const at = (offset: number): string => `${file}:${lines.linePos(offset).line}`;
  const documents: Document[] = [];
  const faults: string[] = [];
  const report = (offset: number, message: string): void => void faults.push(`${at(offset)}: ${message}`);
  const reader = new Reader(report, matters);
  let from = 0;

  try {
    for (const { contents, errors, range } of compose(text, lines)) {
      const error = errors.find(({ message }) => !message.startsWith(FORGIVEN));
      if (error) report(error.pos[0], `not valid YAML: ${causeOf(error, text)}`);
      const value = error ? null : reader.document(contents);
      if (contents && value !== null) {
        const source = { text: text.slice(from, range[2]), from, root: start(contents) };
        documents.push({ value, locate: locator(source, at) });
      }
      from = range[2];
    }
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    report(error.offset, error.message);
  }
  return { documents, faults };
}

/** What comes along when YAML is copied from a page is hard to see, and the library does not name it. */
function causeOf({ message, pos: [offset] }: YAMLError, text: string): string {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset) + 1).split('\n', 1);
  if (line.startsWith('```')) return 'this line is a fence of Markdown';
  if (/^Missing closing ["']quote/.test(message)) return 'a quote is not closed';
  // The library's messages can quote the text, which may be a secret.
  const cause = message.replace(/(: |").*/s, '').trim();
  return line.includes('\u00A0') ? `${cause}; this line has a no-break space` : cause;
}

function compose(text: string, lines = new LineCounter()): Generator<YamlDocument.Parsed> {
  // Scalars and duplicate keys are judged here: the library's check of keys takes quadratic time.
  return new Composer({ schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false }).compose(
    tokens(text, lines),
  );
}

/** A syntax tree is many times the size of its text, so it is built again for the few that are asked for a field. */
function locator(
  { text, from, root }: { text: string; from: number; root: number },
  at: (offset: number) => string,
): Document['locate'] {
  let tree: unknown;
  return (keys = []) => {
    if (keys.length === 0) return at(root);
    tree ??= [...compose(text)].at(-1)?.contents;
    return at(from + offsetOf(tree, keys));
  };
}

/** Stops at the nesting limit before anything recurses, and lets JSON objects follow one another. */
function* tokens(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  const isJson = /^\s*\{\s*"/.test(text);
  let braces = 0;
  lines.addNewLine(0);
  for (const lexeme of new KubectlLexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH + 2) throw new Fault(parser.offset, TOO_DEEP);
    if (isJson && lexeme === '{') braces++;
    if (
      isJson &&
      lexeme === '}' &&
      --braces === 0 &&
      /^\s*\{/.test(text.slice(parser.offset, parser.offset + 256))
    ) {
      yield* parser.end();
      yield* parser.next('\x02');
    }
  }
  yield* parser.end();
}

function offsetOf(root: unknown, keys: readonly string[]): number {
  let node = root;
  let offset = isNode(root) ? start(root) : 0;
  for (const key of keys) {
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && item.key.source === key)
      : undefined;
    const item = isSeq(node) ? node.items[Number(key)] : undefined;
    const marker = pair?.key ?? item;
    if (!isNode(marker)) break;
    offset = start(marker);
    node = pair ? pair.value : item;
  }
  return offset;
}
