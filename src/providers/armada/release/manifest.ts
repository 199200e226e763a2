import { Lexer, parseDocument } from 'yaml';
import type { Tags } from 'yaml';
import { isObject } from '../../../engine/json.ts';
import type { Manifest } from '../../../engine/objects.ts';

const MIB = 1024 * 1024;

/**
 * A tenant can write a record, and parsing takes a hundred times its size in memory. These leave room for
 * the largest object that Kubernetes stores, and for all that fits into a record once compressed.
 */
const LIMITS = {
  object: { characters: 2 * MIB, tokens: 250_000 },
  release: { characters: 8 * MIB, tokens: 1_000_000 },
};

/** Its message is the limit that was passed. */
export class TooLarge extends Error {}

/** Counts the YAML of one object or release, before it is parsed. */
export class Allowance {
  characters = 0;
  #tokens = 0;
  readonly #scope: keyof typeof LIMITS;

  constructor(scope: keyof typeof LIMITS) {
    this.#scope = scope;
  }

  spend(characters: number, tokens: number): void {
    const limit = LIMITS[this.#scope];
    this.characters += characters;
    this.#tokens += tokens;
    if (this.characters <= limit.characters && this.#tokens <= limit.tokens) return;
    throw new TooLarge(
      `${limit.characters / MIB} MiB or ${limit.tokens} tokens of YAML for one ${this.#scope}`,
    );
  }
}

/** The objects in the text that Helm rendered. Throws if it is not YAML. */
export function parseManifest(text: string, release = new Allowance('release')): Manifest[] {
  release.spend(text.length, 0);
  const parts = text.split(/^---[ \t]*(?:#.*)?\r?$/m);
  for (const part of parts) release.spend(0, weigh(part));
  return parts.flatMap((part) => objectsIn(parse(part)));
}

function parse(part: string): unknown {
  // The library makes an Error for every wrong token, and their stacks would fill the heap.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const document = parseDocument(part, {
      version: '1.1',
      customTags: asKubernetesReads,
      // Both take quadratic time.
      uniqueKeys: false,
      prettyErrors: false,
      intAsBigInt: true,
      logLevel: 'error',
    });
    if (document.errors.length > 0) throw new Error('the manifest is not valid YAML');
    return document.toJS({ reviver: (_, value) => narrowed(value) });
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** In tokens. Each line of a long text costs the parser as much as one, and an empty document as ten. */
function weigh(part: string): number {
  const object = new Allowance('object');
  object.spend(part.length, 0);
  let tokens = 10;
  for (const lexeme of new Lexer().lex(part)) {
    const cost = lexeme.length > 1 ? lexeme.split('\n').length : 1;
    object.spend(0, cost);
    tokens += cost;
  }
  return tokens;
}

/** Kubernetes reads YAML 1.1 (`on` is true, `0644` is octal), but has no dates and no base 60. */
function asKubernetesReads(tags: Tags): Tags {
  return tags.flatMap<Tags[number]>((tag) => {
    if (typeof tag === 'string' || tag.collection) return [tag];
    if (tag.format === 'TIME' || tag.tag.endsWith(':timestamp')) return [];
    if (!tag.tag.endsWith(':float') || !tag.test) return [tag];
    // The library would take `.` and `e5` for numbers.
    return [{ ...tag, test: new RegExp(`(?=[-+]?\\.?\\d)${tag.test.source}`) }];
  });
}

function narrowed(value: unknown): unknown {
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function objectsIn(value: unknown): Manifest[] {
  if (!isObject(value) || typeof value.kind !== 'string' || typeof value.apiVersion !== 'string') return [];
  if (value.kind.endsWith('List') && Array.isArray(value.items)) return value.items.flatMap(objectsIn);
  const isNamed = isObject(value.metadata) && typeof value.metadata.name === 'string';
  return isNamed ? [value as unknown as Manifest] : [];
}
