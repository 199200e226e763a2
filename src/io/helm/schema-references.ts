import { isObject, type Json, type JsonObject } from '../../data/json.ts';

/** Where Helm takes a chart's own schema to be. */
export const CHART_SCHEMA = 'file:///values.schema.json';

const REFERENCES = ['$ref', '$dynamicRef', '$recursiveRef', '$schema'];
/** Helm has the drafts built in, and loads nothing for a URN. */
const NEVER_LOADED =
  /^(urn:|https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema$|https:\/\/json-schema\.org\/draft\/(2019-09|2020-12)\/meta\/(core|applicator|validation|content|meta-data)$)/;

interface Places {
  /** Where Helm reads this document. */
  own: string;
  /** Where it is to read the document of another URL. */
  of(url: string): string;
  /** A URL that names nothing yet. */
  unused(): string;
}

/**
 * Rewrites a schema so that each reference is a bare fragment, or leads to one of `places`. A pointer can make
 * a schema of any object, so all are searched. And no `$id` is trusted to keep Helm from loading its URL, since
 * that depends on the draft and on where the `$id` stands.
 */
export function redirectReferences(schema: Json, url: string, places: Places): void {
  const nodes = [...objectsIn(schema, url)];
  const declared = new Map(nodes.filter(({ idKey }) => idKey).map((node) => [node.base, node]));
  const renamed = new Map<string, string>();

  function placeOf(target: string): string {
    const node = declared.get(target);
    if (target === url || node?.object === schema) return places.own;
    if (!node?.idKey) return NEVER_LOADED.test(target) ? target : places.of(target);
    const id = renamed.get(target) ?? places.unused();
    renamed.set(target, id);
    node.object[node.idKey] = id;
    return id;
  }

  for (const { object, base } of nodes) {
    for (const key of REFERENCES) {
      const reference = object[key];
      if (typeof reference !== 'string' || reference.startsWith('#')) continue;
      const [address = '', ...fragment] = reference.split('#');
      const isDraft = key === '$schema' && NEVER_LOADED.test(address);
      if (!isDraft) object[key] = [placeOf(resolved(address, base)), ...fragment].join('#');
    }
  }
}

interface Node {
  object: JsonObject;
  base: string;
  /** The member that gives it a URL of its own. */
  idKey?: string;
}

function* objectsIn(value: Json | undefined, outer: string): Generator<Node> {
  if (Array.isArray(value)) for (const item of value) yield* objectsIn(item, outer);
  if (!isObject(value)) return;
  const idKey = ['$id', 'id'].find((key) => typeof value[key] === 'string' && /^[^#]/.test(value[key]));
  const base = idKey ? resolved(value[idKey] as string, outer) : outer;
  yield { object: value, base, idKey };
  for (const member of Object.values(value)) yield* objectsIn(member, base);
}

/** Without its fragment. */
function resolved(reference: string, base: string): string {
  if (reference === '') return base;
  return URL.canParse(reference, base) ? (new URL(reference, base).href.split('#')[0] ?? '') : 'invalid:';
}
