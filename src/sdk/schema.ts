import Type from 'typebox';
import type {
  TArray,
  TBoolean,
  TInteger,
  TObject,
  TOptional,
  TProperties,
  TRecord,
  TSchema,
  TSchemaOptions,
  TString,
  TUnsafe,
} from 'typebox';
import { isObject, sameJson, type JsonObject } from '../data/json.ts';
import { mapValues } from '../data/lists.ts';

/** The subset of JSON Schema that a CRD takes. */
export interface Structural {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Structural>;
  additionalProperties?: Structural;
  items?: Structural;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-validations'?: { rule: string; message: string; fieldPath?: string }[];
  [keyword: string]: unknown;
}

export interface Rule<T> {
  /** For the API server. */
  cel?: string;
  /**
   * The same with `field` as `self`. It costs the API server far less, since each `self.x` copies the schema
   * of `self`. But it is skipped for an absent field, so beside `cel` it is used only for one that is
   * required or has a default.
   */
  celOnField?: string;
  message: string;
  /** The same rule for objects that no CRD of ours admitted. A rule about `oldSelf` has none. */
  holds?(this: void, value: T): boolean;
  /** The same for a rule about `oldSelf`, so that `plan` can tell that an edit would be refused. */
  allowsEdit?(this: void, value: T, before: T): boolean;
  /** The field at fault, relative to the value. */
  field?: string;
}

export const text = (description: string): TString => Type.String({ description });
export const flag = (description: string): TBoolean => Type.Boolean({ description });
export const integer = (description: string, format?: 'int32' | 'int64'): TInteger =>
  Type.Integer({ description, ...(format && { format }) });
export const objectOf = <T extends TProperties>(description: string, properties: T): TObject<T> =>
  Type.Object(properties, { description });

export const optionalText = (description: string): TOptional<TString> => Type.Optional(text(description));
export const optionalFlag = (description: string): TOptional<TBoolean> => Type.Optional(flag(description));
export const optionalInteger = (description: string, format?: 'int32' | 'int64'): TOptional<TInteger> =>
  Type.Optional(integer(description, format));
export const optionalList = <T extends TSchema>(description: string, item: T): TOptional<TArray<T>> =>
  Type.Optional(Type.Array(item, { description }));
export const optionalObject = <T extends TProperties>(
  description: string,
  properties: T,
): TOptional<TObject<T>> => Type.Optional(objectOf(description, properties));
export const optionalTextMap = (description: string): TOptional<TRecord<string, TString>> =>
  Type.Optional(Type.Record(Type.String(), Type.String(), { description }));
export const optionalTable = (description: string): TOptional<TUnsafe<JsonObject>> =>
  Type.Optional(freeForm({ description }));
export const optionalOneOf = <const Values extends string[]>(
  description: string,
  values: Values,
): TOptional<TUnsafe<Values[number]>> => Type.Optional(oneOf(values, { description }));

export function oneOf<const Values extends string[]>(
  values: Values,
  options: TSchemaOptions = {},
): TUnsafe<Values[number]> {
  return Type.Unsafe({ type: 'string', enum: values, ...options });
}

/** An object whose members are the user's business. */
export function freeForm(options: TSchemaOptions = {}): TUnsafe<JsonObject> {
  return Type.Unsafe({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true, ...options });
}

export function integerOrString(options: TSchemaOptions = {}): TUnsafe<number | string> {
  return Type.Unsafe({ 'x-kubernetes-int-or-string': true, ...options });
}

/**
 * A rule on the object that holds `name`.
 * @param zero what an absent value means, so that spelling it out is no change.
 */
export function immutable(name: string, zero?: string | number | boolean, advice?: string): Rule<unknown> {
  // Not `self.?name`: the API server takes an optional's size as unbounded, and refuses the rule's cost.
  const [now, before] = [`self.${name}`, `oldSelf.${name}`];
  const orZero = (value: string): string => `(has(${value}) ? ${value} : ${JSON.stringify(zero)})`;
  return {
    cel:
      zero === undefined
        ? `has(${now}) == has(${before}) && (!has(${now}) || ${now} == ${before})`
        : `${orZero(now)} == ${orZero(before)}`,
    celOnField: 'self == oldSelf',
    message: `${name} cannot be changed${advice ? `; ${advice}` : ''}`,
    field: name,
    allowsEdit: (value, old) =>
      sameJson((value as JsonObject)[name] ?? zero, (old as JsonObject)[name] ?? zero),
  };
}

/** Like `immutable`, but the field may be added and removed. */
export function immutableOnceSet(name: string): Rule<unknown> {
  return {
    celOnField: 'self == oldSelf',
    message: `${name} cannot be changed`,
    field: name,
    allowsEdit(value, old) {
      const [now, before] = [(value as JsonObject)[name], (old as JsonObject)[name]];
      return now === undefined || before === undefined || sameJson(now, before);
    },
  };
}

/** A property with a default is always there for the code, and optional for the user. */
export function toStructural(schema: TSchema): Structural {
  const { properties, patternProperties, items, required, ...node } = schema as Structural & {
    patternProperties?: Record<string, Structural>;
  };
  const unfit = ['anyOf', 'allOf', 'const', '$ref'].find((keyword) => keyword in node);
  if (unfit) throw new Error(`A CRD cannot hold "${unfit}": use oneOf, freeForm or integerOrString`);

  const result: Structural = { ...node };
  const needed = required?.filter((name) => properties?.[name]?.default === undefined);
  if (needed?.length) result.required = needed;
  if (properties) result.properties = mapValues(properties, toStructural);
  if (items) result.items = toStructural(items);
  const [entries] = Object.values(patternProperties ?? {});
  if (entries) result.additionalProperties = toStructural(entries);
  return result;
}

/** As the API server does: nulls go, defaults are filled in, and the input is left alone. */
export function withDefaults(schema: Structural, value: unknown): unknown {
  const { items, properties = {}, additionalProperties } = schema;
  if (Array.isArray(value)) return items ? value.map((item) => withDefaults(items, item)) : value;
  if (!isObject(value)) return value;

  const members = new Map<string, unknown>();
  for (const [name, member] of Object.entries(value)) {
    const known = Object.hasOwn(properties, name) ? properties[name] : additionalProperties;
    if (!known) members.set(name, member);
    else if (member !== null || known.nullable) members.set(name, withDefaults(known, member));
  }
  for (const [name, property] of Object.entries(properties)) {
    if (property.default === undefined || members.get(name) !== undefined) continue;
    members.set(name, withDefaults(property, property.default));
  }
  return Object.fromEntries(members);
}
