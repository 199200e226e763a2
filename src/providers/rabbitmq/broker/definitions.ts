import { isObject, textIn, type Json, type JsonObject } from '../../../data/json.ts';
import { SettingError } from '../../../sdk/provider.ts';
import type { ClusterReference } from '../schema.ts';

const BROKER_WIDE = ['vhosts', 'users', 'global_parameters'] as const;
const IN_A_VHOST = [
  'permissions',
  'topic_permissions',
  'queues',
  'exchanges',
  'bindings',
  'policies',
  'parameters',
] as const;
export const SECTIONS = [...BROKER_WIDE, ...IN_A_VHOST];

/** What a broker exports of itself, or loads. Each entry that lives in a vhost names it. */
export type Definitions = Record<(typeof SECTIONS)[number], JsonObject[]>;

/** What the kinds list from. */
export interface Export extends Definitions {
  /** How the listed specs are to name the broker. */
  reference: ClusterReference;
  /** The login that it was read with. */
  manager?: string;
}

/** Older brokers write an empty table as `[]`, and some tables as lists of pairs. */
export function table(value: Json | undefined): JsonObject {
  if (isObject(value)) return value;
  const pairs = Array.isArray(value) ? value.filter((pair) => Array.isArray(pair)) : [];
  return Object.fromEntries(pairs.map(([key, member]) => [textIn(key), member]));
}

/** Some versions spell "no queue type" as `undefined`. */
export const unlessUndefined = (type: Json): Json | undefined => (type === 'undefined' ? undefined : type);

export function parametersOf({ parameters }: Definitions, component: string): JsonObject[] {
  return parameters.filter((one) => one.component === component);
}

/** Why an entry is unfit that lacks a field for which a manifest has a default, and the broker has none. */
export function lacking(entry: JsonObject, ...fields: string[]): string | undefined {
  const absent = fields.find((name) => entry[name] === undefined);
  return absent && `it has no ${absent}, so the broker would refuse it`;
}

/** The vhosts that something is in. */
export function inhabitedVhosts(definitions: Definitions): Set<string> {
  return new Set(IN_A_VHOST.flatMap((name) => definitions[name].map(({ vhost }) => textIn(vhost))));
}

export function sectionsOf(value: Json | undefined, origin: string, vhost: string | undefined): Definitions {
  if (!isObject(value) || !SECTIONS.some((name) => Array.isArray(value[name]))) {
    throw new SettingError(`${origin} is not a RabbitMQ definitions export`);
  }
  const onlyVhost = textIn(value.original_vhost_name) || vhost;
  const sections = bySection((name) => {
    const entries = value[name] ?? [];
    if (!Array.isArray(entries) || !entries.every(isObject)) {
      throw new SettingError(`${origin}: ${name} must be a list of objects`);
    }
    if (BROKER_WIDE.some((one) => one === name)) return entries;
    if (!onlyVhost && entries.some((entry) => entry.vhost === undefined)) {
      throw new SettingError(
        `${origin} is the export of one vhost and does not say which; name it with --vhost`,
      );
    }
    return entries.map((entry) => ({ vhost: onlyVhost, ...entry }));
  });
  sections.permissions.unshift(...sections.users.flatMap(permissionsWithin));
  // The export of one vhost describes it at its top level.
  if (onlyVhost && value.vhosts === undefined && value.metadata !== undefined) {
    sections.vhosts.push({ name: onlyVhost, metadata: value.metadata });
    const limits = { vhost: onlyVhost, component: 'vhost-limits', name: 'limits', value: value.limits };
    if (value.limits !== undefined) sections.parameters.unshift(limits);
  }
  return sections;
}

/** A user's entry may hold its permissions, by vhost. */
function permissionsWithin({ name, permissions }: JsonObject): JsonObject[] {
  return Object.entries(table(permissions)).map(([vhost, patterns]) => ({
    ...table(patterns),
    user: name,
    vhost,
  }));
}

export function bySection(entries: (name: keyof Definitions) => JsonObject[]): Definitions {
  return Object.fromEntries(SECTIONS.map((name) => [name, entries(name)])) as Definitions;
}
