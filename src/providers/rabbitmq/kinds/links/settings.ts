import { isBlank, stringsIn, type Json, type JsonObject } from '../../../../data/json.ts';

// A link's settings in the manifest's words and in the broker's. In a manifest an empty, zero or false one
// is unset, as it was to the topology operator. To the broker it may be a setting like any other.

export interface Vocabulary {
  /** The broker's key for each setting, by the manifest's name for it. */
  keys: Record<string, string>;
  /** The broker's key for each list of URIs, by its key in the Secret. */
  uriKeys: Record<string, string>;
  /** Whether the empty, zero or false setting under this key of a parameter stands for none. */
  meansUnset(key: string, parameter: JsonObject): boolean;
}

/** The settings that a spec gives a value. */
export function settingsOf(link: Vocabulary, spec: JsonObject): JsonObject {
  return pick(spec, (name, value) => Object.hasOwn(link.keys, name) && !isBlank(value));
}

/** All but the URIs. A key that the manifest has no name for keeps the broker's. */
export function inManifestsWords(link: Vocabulary, parameter: JsonObject): JsonObject {
  const names = Object.fromEntries(Object.entries(link.keys).map(([name, key]) => [key, name]));
  const isSetting = (key: string, value: Json | undefined): boolean => {
    if (Object.values(link.uriKeys).includes(key) || value === null) return false;
    return !isBlank(value) || (typeof value !== 'object' && !link.meansUnset(key, parameter));
  };
  return rename(pick(parameter, isSetting), names);
}

export function inBrokersWords(link: Vocabulary, settings: JsonObject): JsonObject {
  return rename(settings, link.keys);
}

/** What the broker acts on and no manifest can ask for, by the manifest's names. */
export function blankSettings(link: Vocabulary, parameter: JsonObject): JsonObject {
  return pick(inManifestsWords(link, parameter), (_, value) => isBlank(value));
}

/** The broker takes one URI or a list, and returns whichever it was given. */
export function urisOf(link: Vocabulary, parameter: JsonObject): Record<string, string[]> {
  const listed = (key: string): string[] => stringsIn([parameter[key]].flat());
  return Object.fromEntries(Object.values(link.uriKeys).map((key) => [key, listed(key)]));
}

/**
 * The vhost that an AMQP URI leads to. Undefined for a malformed one, which the broker will explain.
 * @param otherwise where one without a path leads: `/` for a shovel, and its own vhost for an upstream.
 */
export function vhostIn(uri = '', otherwise = '/'): string | undefined {
  try {
    const [, vhost] = /^amqps?:\/\/[^/?]*\/([^?]*)/.exec(uri) ?? [];
    return vhost === undefined ? otherwise : decodeURIComponent(vhost);
  } catch {
    return undefined;
  }
}

export function pick(
  table: JsonObject,
  isWanted: (key: string, value: Json | undefined) => boolean,
): JsonObject {
  return Object.fromEntries(Object.entries(table).filter(([key, value]) => isWanted(key, value)));
}

function rename(table: JsonObject, names: Record<string, string>): JsonObject {
  return Object.fromEntries(
    Object.entries(table).map(([key, value]) => [Object.hasOwn(names, key) ? names[key] : key, value]),
  );
}
