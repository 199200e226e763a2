import { isAlias, isMap, isNode, isScalar, isSeq, type Node, type Scalar, type YAMLMap } from 'yaml';
import { isObject, MAX_DEPTH, stringifyJson, type Json } from '../../data/json.ts';
import { plainScalar } from '../../data/yaml-scalars.ts';

/** Values that aliases may add to one file. Honest reuse stays far below it; a bomb is stopped at once. */
export const MAX_ALIASED_VALUES = 1_000_000;

export const TOO_DEEP = `nested deeper than the limit of ${MAX_DEPTH} levels`;

export class Fault extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

/** Of a key that is given twice kubectl takes the last. That is a fault only in a document that matters. */
export type Matters = (value: Json) => boolean;

interface Anchor {
  value: Json;
  size: number;
  height: number;
}

/** Makes a value of a document's syntax tree, as kubectl would. */
export class Reader {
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

export function start(node: Node): number {
  return node.range?.[0] ?? 0;
}
