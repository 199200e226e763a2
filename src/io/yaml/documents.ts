import {
  Composer,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  Parser,
  type CST,
  type Document as YamlDocument,
  type Node,
  type Scalar,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { isObject, MAX_DEPTH, stringifyJson, tryParseJson, type Json } from '../../data/json.ts';
import { plainScalar } from '../../data/yaml-scalars.ts';
import { KubectlLexer } from './lexer.ts';

/** Values that aliases may add to one file. Honest reuse stays far below it; a bomb is stopped at once. */
export const MAX_ALIASED_VALUES = 1_000_000;
const MAX_VALUES = 2_000_000;
const TOO_DEEP = `nested deeper than the limit of ${MAX_DEPTH} levels`;
/** kubectl takes a comment right after a quote or a bracket. */
const FORGIVEN = 'Comments must be separated';

export interface Document {
  value: Json;
  /** `file:line` of the field that these keys lead to, or of the nearest one above it. */
  locate(this: void, keys?: readonly string[]): string;
}

class Fault extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

export interface Parsed {
  documents: Document[];
  faults: string[];
}

/** Of a key that is given twice kubectl takes the last. That is a fault only in a document that matters. */
export type Matters = (value: Json) => boolean;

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

interface Anchor {
  value: Json;
  size: number;
  height: number;
}

class Reader {
  readonly #report: (offset: number, message: string) => void;
  readonly #matters: Matters;
  readonly #anchors = new Map<string, Anchor>();
  #values = 0;
  #aliased = 0;
  #deepest = 0;
  #repeated: { offset: number; name: string }[] = [];

  constructor(report: (offset: number, message: string) => void, matters: Matters) {
    this.#report = report;
    this.#matters = matters;
  }

  document(contents: unknown): Json {
    this.#anchors.clear();
    this.#repeated = [];
    const value = this.#read(contents, 0);
    for (const { offset, name } of this.#repeated.length > 0 && this.#matters(value) ? this.#repeated : [])
      this.#report(offset, `the key ${JSON.stringify(name.slice(0, 64))} is given twice`);
    return value;
  }

  #read(node: unknown, depth: number): Json {
    if (!isNode(node)) return null;
    if (isAlias(node)) return this.#recall(node.source, start(node), depth);
    const [before, deepest] = [this.#values++, this.#deepest];
    this.#deepest = depth;
    let value: Json;
    if (isMap(node)) value = this.#map(node, depth);
    else if (isSeq(node)) value = node.items.map((item) => this.#read(item, depth + 1));
    else value = this.#scalar(node);
    if (node.anchor)
      this.#anchors.set(node.anchor, { value, size: this.#values - before, height: this.#deepest - depth });
    this.#deepest = Math.max(deepest, this.#deepest);
    return value;
  }

  #recall(name: string, offset: number, depth: number): Json {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      this.#report(offset, 'an alias has no anchor before it; quote a value that starts with *');
      return null;
    }
    this.#values += anchor.size;
    this.#aliased += anchor.size;
    this.#deepest = Math.max(this.#deepest, depth + anchor.height);
    if (this.#deepest > MAX_DEPTH) throw new Fault(offset, TOO_DEEP);
    if (this.#aliased > MAX_ALIASED_VALUES)
      throw new Fault(offset, 'aliases expand past the limit of a million values');
    return anchor.value;
  }

  #map(node: YAMLMap, depth: number): Json {
    const members = new Map<string, Json | undefined>();
    const own = new Set<string>();
    for (const pair of node.items) {
      const [key, value] = [this.#read(pair.key, depth + 1), this.#read(pair.value, depth + 1)];
      const offset = start(isNode(pair.key) ? pair.key : node);
      const name = typeof key === 'string' ? key : stringifyJson(key);
      if (name === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        const sources = [value].flat().reverse();
        if (!sources.every(isObject)) this.#report(offset, '<< must be given maps');
        // As in kubectl, a merge overrides the keys above it.
        for (const entry of sources.filter(isObject).flatMap(Object.entries))
          members.set(...(entry as [string, Json]));
      } else if (typeof key === 'object') {
        this.#report(offset, 'a key must be text, a number or a boolean');
      } else {
        if (own.has(name)) this.#repeated.push({ offset, name });
        own.add(name);
        members.set(name, value);
      }
    }
    return Object.fromEntries(members);
  }

  #scalar(node: Scalar): Json {
    const text = node.source ?? '';
    const tag = node.tag?.replace('tag:yaml.org,2002:', '');
    // Long text weighs as much as many values, or an alias could repeat megabytes for nothing.
    this.#values += text.length >> 5;
    if (tag === 'binary') return Buffer.from(text, 'base64').toString();
    if (tag ? !['int', 'float', 'bool', 'null'].includes(tag) : node.type !== 'PLAIN') return text;
    const value = plainScalar(text);
    if (value === undefined) this.#report(start(node), `${text} is no finite number; quote it if it is text`);
    return value ?? null;
  }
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

function start(node: Node): number {
  return node.range?.[0] ?? 0;
}
