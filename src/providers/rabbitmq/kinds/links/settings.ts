import type { TArray, TOptional, TProperties, TUnsafe } from 'typebox';
import { isBlank, memberOf, stringsIn, type Json, type JsonObject } from '../../../../data/json.ts';
import { oneOf, optionalList, type Structural } from '../../../../sdk/schema.ts';

// A link's settings in the manifest's words and in the broker's. In a manifest an empty, zero or false one
// is unset, as it was to the topology operator. To the broker it may be a setting like any other, so
// `emptySettings` can ask for one.

export interface Vocabulary {
  /** The schema of each, by the manifest's name for it. */
  settings: TProperties;
  /** The broker's key for each setting, by the manifest's name for it. */
  keys: Record<string, string>;
  /** The broker's key for each list of URIs, by its key in the Secret. */
  uriKeys: Record<string, string>;
  /** Whether the empty, zero or false setting under this key of a parameter stands for none. */
  meansUnset(key: string, parameter: JsonObject): boolean;
}

const EMPTY_BY_TYPE: Record<string, Json> = { string: '', integer: 0, boolean: false };

/** Undefined for a table, and for a choice of words. */
function emptyValueOf(setting: object | undefined): Json | undefined {
  const { type = '', enum: words } = (setting ?? {}) as Structural;
  return words ? undefined : EMPTY_BY_TYPE[type];
}

export function emptySettingsAmong(settings: TProperties): TOptional<TArray<TUnsafe<string>>> {
  return optionalList(
    'The settings to send as empty, zero or false where this spec gives them no other value.',
    oneOf(Object.keys(settings).filter((name) => emptyValueOf(settings[name]) !== undefined)),
  );
}

/** The settings that a spec gives a value, or asks to be empty. */
export function settingsOf(link: Vocabulary, spec: JsonObject): JsonObject {
  return {
    ...Object.fromEntries(
      stringsIn(spec.emptySettings).map((name) => [name, emptyValueOf(link.settings[name])]),
    ),
    ...pick(spec, (name, value) => Object.hasOwn(link.keys, name) && !isBlank(value)),
  };
}

/** A key that the manifest has no name for keeps the broker's. */
export function withManifestsNames(link: Vocabulary, parameter: JsonObject): JsonObject {
  return rename(parameter, Object.fromEntries(Object.entries(link.keys).map(([name, key]) => [key, name])));
}

/**
 * All but the URIs, and what stands for none.
 * @param asked the settings of a spec, which count whatever their value.
 */
export function inManifestsWords(
  link: Vocabulary,
  parameter: JsonObject,
  asked: JsonObject = {},
): JsonObject {
  const sent = inBrokersWords(
    link,
    pick(asked, (_, value) => isBlank(value)),
  );
  const isSetting = (key: string, value: Json | undefined): boolean => {
    if (Object.values(link.uriKeys).includes(key) || value === null) return false;
    if (!isBlank(value) || Object.hasOwn(sent, key)) return true;
    return typeof value !== 'object' && !link.meansUnset(key, parameter);
  };
  return withManifestsNames(link, pick(parameter, isSetting));
}

/** The part of a spec that asks for the settings of this parameter. */
export function specOf(link: Vocabulary, parameter: JsonObject): JsonObject {
  const settings = inManifestsWords(link, parameter);
  const empty = Object.keys(settings).filter((name) => settings[name] === emptyValueOf(link.settings[name]));
  return {
    ...pick(settings, (name) => !empty.includes(name)),
    ...(empty.length > 0 && { emptySettings: empty.sort() }),
  };
}

export function inBrokersWords(link: Vocabulary, settings: JsonObject): JsonObject {
  return rename(settings, link.keys);
}

/** The empty, zero and false settings that the broker acts on, by the manifest's names. */
export function blankSettings(link: Vocabulary, parameter: JsonObject): JsonObject {
  return pick(inManifestsWords(link, parameter), (_, value) => isBlank(value));
}

/** The broker takes one URI or a list, and returns whichever it was given. */
export const urisIn = (setting: Json | undefined): string[] => stringsIn([setting].flat());

export function urisOf(link: Vocabulary, parameter: JsonObject): Record<string, string[]> {
  return Object.fromEntries(Object.values(link.uriKeys).map((key) => [key, urisIn(parameter[key])]));
}

/**
 * The vhost that an AMQP URI leads to. Undefined for a malformed one, which the broker will explain.
 * @param otherwise where one without a path leads: `/` for a shovel, and its own vhost for an upstream.
 */
export function vhostIn(uri = '', otherwise = '/'): string | undefined {
  const [, vhost] = /^amqps?:\/\/[^/?]*\/([^?]*)/.exec(uri) ?? [];
  return vhost === undefined ? otherwise : decoded(vhost);
}

/** Without one, a URI with a host logs in as `guest`, and one without a host as nobody. */
export function userIn(uri: string): string | undefined {
  const [, user] = /^amqps?:\/\/([^/?:]*)(?::[^/?]*)?@/.exec(uri) ?? [];
  if (user !== undefined) return decoded(user);
  return hasNoHost(uri) ? undefined : 'guest';
}

function decoded(part: string): string | undefined {
  try {
    return decodeURIComponent(part);
  } catch {
    return undefined;
  }
}

export const hasNoHost = (uri: string): boolean => /^amqps?:\/\/([^/?]*@)?([/?]|$)/.test(uri);

export function pick(
  table: JsonObject,
  isWanted: (key: string, value: Json | undefined) => boolean,
): JsonObject {
  return Object.fromEntries(Object.entries(table).filter(([key, value]) => isWanted(key, value)));
}

function rename(table: JsonObject, names: Record<string, string>): JsonObject {
  return Object.fromEntries(
    Object.entries(table).map(([key, value]) => [memberOf(names, key) ?? key, value]),
  );
}
