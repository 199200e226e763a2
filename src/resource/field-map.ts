import { isObject, type Json, type JsonObject } from '../data/json.ts';
import { setAt, valueAt } from '../data/paths.ts';
import { compare, keepHeld, type Field } from '../sdk/fields.ts';

/** One value, in the manifest and in the API. A list of these gives the comparison, the request body and the import. */
export interface FieldMap {
  /** Its path below `spec`: `dataCentres[0].region`. */
  spec: string;
  /** Its path in the API's bodies, if that is another. */
  api?: string;
  /** What a silent manifest means. An API may leave out an empty, zero or false default, and so does an import. */
  default?: Json;
  /**
   * It is always compared, unless this says otherwise.
   * - `ifSet`: a silent manifest accepts any value, and a write keeps that.
   * - `never`: it is only sent.
   * - `key`: it tells which resource this is, so another value is another resource.
   */
  compare?: 'ifSet' | 'never' | 'key';
  /** Which of the resource's `update` calls changes it; `true` for the one named `update`. Without, it is immutable. */
  update?: true | string;
  /** Where a manifest has more than one way to say it. */
  valueIn?(this: void, spec: JsonObject): Json | undefined;
  /** For a value that the API spells differently. Two values that give one request count as equal. */
  toApi?(this: void, value: Json): Json | undefined;
  fromApi?(this: void, value: Json): Json | undefined;
}

export interface MappedField extends Field {
  map: FieldMap;
}

/** Every field that is compared, matching or not. Without a resource, they hold only what is desired. */
export function diff(maps: readonly FieldMap[], spec: object, remote?: object): MappedField[] {
  return maps
    .filter((map) => map.compare !== 'never' && map.compare !== 'key')
    .flatMap((map) => {
      const observed = observedIn(remote, map);
      // What goes unsaid is recorded as it is found, so that saying it later counts as an edit.
      const desired = statedIn(spec, map) ?? (map.compare === 'ifSet' ? observed : map.default);
      return compare(`spec.${map.spec}`, desired, observed).map((field) => ({ ...field, map }));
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
    const desired = statedIn(spec, map) ?? (map.compare ? observed : undefined) ?? map.default;
    setAt(
      body,
      map.api ?? map.spec,
      convert(map.toApi, keepHeld(`spec.${map.spec}`, desired, observed, held)),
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

function statedIn(spec: object, map: FieldMap): Json | undefined {
  const value = map.valueIn ? map.valueIn(spec as JsonObject) : valueAt(spec, map.spec);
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

function isBlank(value: Json | undefined): boolean {
  return isObject(value) || Array.isArray(value)
    ? Object.keys(value).length === 0
    : value !== undefined && !value;
}
