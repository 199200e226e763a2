import { FAILSAFE_SCHEMA, load, Type, YAMLException, type LoadOptions } from 'js-yaml';
import { isObject, MAX_DEPTH, type Json } from '../../data/json.ts';
import { plainScalar } from '../../data/yaml-scalars.ts';
import type { Manifest } from '../kube/objects.ts';

/** No document can hold a raw NUL. */
const MERGE = '\0merge ';
const MAX_MENDS = 20;

/** Told of each text before it is parsed, and of each value as aliases are expanded. It throws to stop. */
export type Meter = (characters: number, values: number) => void;

/**
 * One document, as the Go parser of Helm and Kubernetes reads it. That is laxer than the standard, above
 * all about indentation, and templates lean on it. So is js-yaml, where the `yaml` package is not.
 */
export function readHelmYaml(text: string, meter: Meter): Json {
  for (let mends = 0; ; mends++) {
    meter(text.length, 0);
    try {
      const options = { schema: goSchema(), json: true, maxDepth: MAX_DEPTH } as LoadOptions;
      return expand(load(text, options), meter, 0);
    } catch (error) {
      const next = error instanceof YAMLException && mends < MAX_MENDS && mended(text, error);
      if (!next) throw error;
      text = next;
    }
  }
}

/** The same meaning in stricter words, for what Go takes and js-yaml stops at. */
function mended(text: string, { mark }: YAMLException): string | undefined {
  const [before, after] = [text.slice(0, mark.position), text.slice(mark.position)];
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const isHeaderUnderItsKey = line.trim() === '' && /^[|>]/.test(after);
  const isCommentOnHeader = /[|>][-+\d]{0,2}$/.test(line) && after.startsWith('#');
  if (isHeaderUnderItsKey || isCommentOnHeader) return `${before} ${after}`;
  return line.endsWith('\\') && after.startsWith("'") ? before.slice(0, -1) + after : undefined;
}

function goSchema(): LoadOptions['schema'] {
  let merges = 0;
  const scalar = (name: string, construct: (text: string) => unknown): Type =>
    new Type(`tag:yaml.org,2002:${name}`, { kind: 'scalar', construct: (text) => construct(text ?? '') });
  const unknownTags = (['scalar', 'sequence', 'mapping'] as const).map(
    (kind) => new Type('', { kind, multi: true }),
  );
  return FAILSAFE_SCHEMA.extend({
    // Each merge gets a key of its own, so that `expand` finds them all, in their places.
    implicit: [scalar('plain', (text) => (text === '<<' ? MERGE + merges++ : plainScalar(text)))],
    explicit: [
      ...['int', 'float', 'bool', 'null'].map((name) => scalar(name, plainScalar)),
      scalar('binary', (text) => Buffer.from(text, 'base64').toString()),
      ...unknownTags,
    ],
  });
}

/** Copies what aliases share. In Go a merge overrides the keys above it. */
function expand(value: unknown, meter: Meter, depth: number): Json {
  if (depth > MAX_DEPTH) throw new Error(`it is nested deeper than the limit of ${MAX_DEPTH} levels`);
  // Long text weighs as much as many values, or an alias could repeat megabytes for nothing.
  meter(0, 1 + (typeof value === 'string' ? value.length >> 5 : 0));
  if (Array.isArray(value)) return value.map((item) => expand(item, meter, depth + 1));
  if (!isObject(value))
    return typeof value === 'string' && value.startsWith(MERGE) ? '<<' : ((value ?? null) as Json);
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, member]) => {
      const expanded = expand(member, meter, depth + 1);
      if (!key.startsWith(MERGE)) return [[key, expanded]];
      return [expanded].flat().reverse().filter(isObject).flatMap(Object.entries);
    }),
  );
}

/** The objects that Helm makes of one document. */
export function objectsIn(value: unknown): Manifest[] {
  if (!isObject(value) || typeof value.kind !== 'string' || typeof value.apiVersion !== 'string') return [];
  if (value.kind.endsWith('List') && Array.isArray(value.items)) return value.items.flatMap(objectsIn);
  const isNamed = isObject(value.metadata) && typeof value.metadata.name === 'string';
  return isNamed ? [value as unknown as Manifest] : [];
}
