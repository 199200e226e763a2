import { isObject, stringsIn, type Json } from '../../data/json.ts';

/** The cluster sets it itself. */
export const CLUSTER_ID = 'cluster_id';

/** What comparing and writing need to know of one property. */
export interface PropertySchema {
  /** One of the five JSON types, or a custom name whose values are strings. */
  type: string;
  nullable: boolean;
  secret: boolean;
  /** Redpanda prints these as unsigned, whatever their sign. */
  duration: boolean;
  aliases: string[];
}

/** By primary name. */
export type Schema = ReadonlyMap<string, PropertySchema>;

/** Property names come from users, so they are never the keys of a plain object. */
export type Properties = ReadonlyMap<string, Json>;

export function propertiesOf(object: Record<string, Json | undefined>): Map<string, Json> {
  return new Map(Object.entries(object).filter((entry): entry is [string, Json] => entry[1] !== undefined));
}

/** Undefined unless this is a reply of `GET /v1/cluster_config/schema`. */
export function parseSchema(body: Json | undefined): Schema | undefined {
  if (!isObject(body) || !isObject(body.properties)) return undefined;
  const schema = new Map<string, PropertySchema>();
  for (const [name, entry] of Object.entries(body.properties)) {
    if (!isObject(entry) || typeof entry.type !== 'string') return undefined;
    schema.set(name, {
      type: entry.type,
      nullable: entry.nullable === true,
      secret: entry.is_secret === true,
      duration: entry.units === 'ms' || entry.units === 's',
      aliases: stringsIn(entry.aliases),
    });
  }
  return schema.size > 0 ? schema : undefined;
}

export function primaryName(name: string, schema: Schema): string {
  if (schema.has(name)) return name;
  for (const [primary, { aliases }] of schema) if (aliases.includes(name)) return primary;
  return name;
}

/** Where a property is given under several names, its primary name wins, and then the first. */
export function byPrimaryName<T>(given: ReadonlyMap<string, T>, schema: Schema): Map<string, T> {
  const renamed = new Map<string, T>();
  for (const [name, value] of given) {
    const primary = primaryName(name, schema);
    if (primary === name || !renamed.has(primary)) renamed.set(primary, value);
  }
  return renamed;
}
