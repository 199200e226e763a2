import { isObject, textIn, type Json, type JsonObject } from '../../../engine/json.ts';
import { readLogin } from '../../../engine/migration.ts';
import type { ImportSource } from '../../../engine/migration.ts';
import { SettingError } from '../../../engine/provider.ts';
import { type Reads } from '../../../engine/requests.ts';
import { confirmApi, read, readList, type Broker } from '../broker/api.ts';
import { baseUrl } from '../broker/locate.ts';

const SECTIONS = [
  'vhosts',
  'users',
  'permissions',
  'topic_permissions',
  'queues',
  'exchanges',
  'bindings',
  'policies',
  'parameters',
  'global_parameters',
] as const;

/** What a broker exports of itself. Each entry that lives in a vhost names it. */
export type Definitions = Record<(typeof SECTIONS)[number], JsonObject[]>;

/** Older brokers write an empty table as `[]`, and some tables as lists of pairs. */
export function table(value: Json | undefined): JsonObject {
  if (isObject(value)) return value;
  const pairs = Array.isArray(value) ? value.filter((pair) => Array.isArray(pair)) : [];
  return Object.fromEntries(pairs.map(([key, member]) => [textIn(key), member]));
}

export function* readDefinitions({
  settings,
  documents,
}: ImportSource): Reads<{ definitions: Definitions; broker?: Broker }> {
  const [url, vhost] = [settings.text('url'), settings.text('vhost')];
  if (Boolean(url) === documents.length > 0)
    throw new SettingError('Give either --url, or a definitions export with -f');
  if (!url) {
    const exports = documents.map(({ value, origin }) => sectionsOf(value, origin, vhost));
    return { definitions: bySection((name) => exports.flatMap((one) => one[name])) };
  }

  const login = yield* readLogin(settings);
  if (!login) throw new SettingError('--url needs --username and --password-file');
  const broker = { url: baseUrl(url, '--url'), ...login, source: '--username and --password-file' };
  yield* confirmApi(broker);
  const definitions = sectionsOf(
    yield* read<JsonObject>(broker, 'definitions'),
    "The broker's answer",
    vhost,
  );
  // An export does not say which vhosts are traced.
  const vhosts = yield* readList<JsonObject>(broker, 'vhosts?disable_stats=true');
  return { definitions: { ...definitions, vhosts: vhosts ?? definitions.vhosts }, broker };
}

function sectionsOf(value: Json | undefined, origin: string, vhost: string | undefined): Definitions {
  if (!isObject(value) || !SECTIONS.some((name) => Array.isArray(value[name]))) {
    throw new SettingError(`${origin} is not a RabbitMQ definitions export`);
  }
  const onlyVhost = textIn(value.original_vhost_name) || vhost;
  return bySection((name) => {
    const entries = value[name] ?? [];
    if (!Array.isArray(entries) || !entries.every(isObject)) {
      throw new SettingError(`${origin}: ${name} must be a list of objects`);
    }
    if (name === 'vhosts' || name === 'users' || name === 'global_parameters') return entries;
    if (!onlyVhost && entries.some((entry) => entry.vhost === undefined)) {
      throw new SettingError(
        `${origin} is the export of one vhost and does not say which; name it with --vhost`,
      );
    }
    return entries.map((entry) => ({ vhost: onlyVhost, ...entry }));
  });
}

function bySection(entries: (name: keyof Definitions) => JsonObject[]): Definitions {
  return Object.fromEntries(SECTIONS.map((name) => [name, entries(name)])) as Definitions;
}
