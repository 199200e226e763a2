import { isBlank, isObject, stringsIn, type Json, type JsonObject } from '../data/json.ts';
import { setAt, valueAt } from '../data/paths.ts';
import { compare, keepHeld, type Field } from '../sdk/fields.ts';

/** One value, in the manifest and in the API. A list of these gives the comparison, the request body and the import. */
export interface FieldMap {
  /** Its path below `spec`: `dataCentres[0].region`. */
  spec: string;
  /** An earlier spelling of `spec`. A difference is reported under the one that the manifest uses. */
  older?: string;
  /** Its path in the API's bodies, if that is another. */
  api?: string;
  /** What a silent manifest means. An API may leave out an empty, zero or false default, and so does an import. */
  default?: Json;
  /**
   * It is always compared, unless this says otherwise.
   * - `ifSet`: a silent manifest accepts any value, and a write keeps that.
   * - `ifBothSet`: also, a reply may leave it out of the object that holds it, which then stands for any value.
   * - `statedKeys`: of a map, each key is `ifSet`.
   * - `never`: it is only sent.
   * - `key`: it tells which resource this is, so another value is another resource.
   */
  compare?: 'ifSet' | 'ifBothSet' | 'statedKeys' | 'never' | 'key';
  /** It is kept out of every message. Give it `compare: 'never'` too. */
  secret?: boolean;
  /** Which of the resource's `update` calls changes it; `true` for the one named `update`. Without, it is immutable. */
  update?: true | string;
  /** Where a manifest has more than one way to say it. */
  valueIn?(this: void, spec: JsonObject): Json | undefined;
  /** For a value that the API spells differently. Two values that give one request count as equal. */
  toApi?(this: void, value: Json): Json | undefined;
  fromApi?(this: void, value: Json): Json | undefined;
}

export interface MappedField<Map = FieldMap> extends Field {
  map: Map;
}

/** Every field that is compared, matching or not. Without a resource, they hold only what is desired. */
export function diff<Map extends FieldMap>(
  maps: readonly Map[],
  spec: object,
  remote?: object,
): MappedField<Map>[] {
  return maps
    .filter((map) => map.compare !== 'never' && map.compare !== 'key')
    .flatMap((map) => {
      const stated = statedIn(spec, map);
      const observed = observedIn(remote, map) ?? (isUntold(remote, map) ? stated : undefined);
      // What goes unsaid is recorded as it is found, so that saying it later counts as an edit.
      const desired = merged(map, stated, observed) ?? (map.compare ? undefined : map.default);
      return compare(`spec.${spelling(spec, map)}`, desired, observed).map((field) => ({ ...field, map }));
    });
}

/** @param held the differences that must stay as they are in `remote`, for an API that replaces the whole. */
export function toBody(
  maps: readonly FieldMap[],
  spec: object,
  remote?: object,
  held: readonly Field[] = [],
): JsonObject {
  const body: JsonObject = {};
  for (const map of maps) {
    const observed = observedIn(remote, map);
    const desired = merged(map, statedIn(spec, map), observed) ?? map.default;
    setAt(
      body,
      map.api ?? map.spec,
      convert(map.toApi, keepHeld(`spec.${spelling(spec, map)}`, desired, observed, held)),
    );
  }
  return body;
}

/** A spec that describes the resource. */
export function toSpec(maps: readonly FieldMap[], remote: object): JsonObject {
  const spec: JsonObject = {};
  for (const map of maps) {
    const value = observedIn(remote, map);
    if (map.compare !== 'never' && !(isBlank(value) && isBlank(map.default))) setAt(spec, map.spec, value);
  }
  return spec;
}

/** The maps for one entry of a list, or for any other part: `within('dataCentres[0]', maps)`. */
export function within<Map extends FieldMap>(part: string, maps: readonly Map[], apiPart = part): Map[] {
  return maps.map((map) => ({
    ...map,
    spec: `${part}.${map.spec}`,
    api: `${apiPart}.${map.api ?? map.spec}`,
    older: map.older && `${part}.${map.older}`,
  }));
}

/** @param side says whether `root` is a spec or a reply. */
export function secretsIn(maps: readonly FieldMap[], side: 'spec' | 'api', root: object): string[] {
  return stringsIn(maps.filter(({ secret }) => secret).map((map) => valueAt(root, map[side] ?? map.spec)));
}

function spelling(spec: object, { spec: newer, older }: FieldMap): string {
  const isSet = (path: string): boolean => (valueAt(spec, path) ?? '') !== '';
  return older && !isSet(newer) && isSet(older) ? older : newer;
}

/** What the manifest states, and where it may be silent and is, what is there. */
function merged(
  { compare }: FieldMap,
  stated: Json | undefined,
  observed: Json | undefined,
): Json | undefined {
  if (compare === 'statedKeys' && isObject(stated) && isObject(observed)) return { ...observed, ...stated };
  return stated ?? (compare ? observed : undefined);
}

function isUntold(remote: object | undefined, { compare, spec, api = spec }: FieldMap): boolean {
  return compare === 'ifBothSet' && valueAt(remote, api.replace(/\.\w+$/, '')) !== undefined;
}

function statedIn(spec: object, map: FieldMap): Json | undefined {
  const value = map.valueIn ? map.valueIn(spec as JsonObject) : valueAt(spec, spelling(spec, map));
  // The replaced operators are written in Go, to which an empty string is an absent one.
  if (value === '' && (map.default !== undefined || map.compare === 'ifSet')) return undefined;
  return map.toApi ? convert(map.fromApi, convert(map.toApi, value)) : value;
}

function observedIn(remote: object | undefined, map: FieldMap): Json | undefined {
  if (!remote) return undefined;
  const value = convert(map.fromApi, valueAt(remote, map.api ?? map.spec));
  return value ?? (isBlank(map.default) ? map.default : undefined);
}

function convert(conversion: FieldMap['toApi'], value: Json | undefined): Json | undefined {
  return conversion && value !== undefined ? conversion(value) : value;
}
