import type { JsonObject } from '../../../data/json.ts';
import { SettingError } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { readLogin, type ImportSource } from '../../../sdk/tooling/importer.ts';
import { confirmApi, read, readList, type Broker } from '../api.ts';
import { bySection, SECTIONS, sectionsOf, table, type Definitions } from '../broker/definitions.ts';
import { baseUrl } from '../broker/locate.ts';

interface Source {
  definitions: Definitions;
  broker?: Broker;
  notes: string[];
}

export function* readDefinitions({ settings, documents }: ImportSource): Reads<Source> {
  const [url, vhost] = [settings.text('url'), settings.text('vhost')];
  if (Boolean(url) === documents.length > 0)
    throw new SettingError('Give either --url, or a definitions export with -f');
  if (!url) {
    const exports = documents.map(({ value, origin }) => sectionsOf(value, origin, vhost));
    const notes = documents.flatMap(({ value, origin }) => strayLists(table(value), origin));
    return {
      definitions: bySection((name) => exports.flatMap((one) => one[name])),
      notes: [...notes, 'An export does not say which vhosts are traced; set spec.tracing where one is'],
    };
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
  return { definitions: { ...definitions, vhosts: vhosts ?? definitions.vhosts }, broker, notes: [] };
}

/** One vhost, what is in it, and the users who may use it. */
export function onlyIn(vhost: string, definitions: Definitions): Definitions {
  const inside = bySection((name) => definitions[name].filter((entry) => entry.vhost === vhost));
  const vhosts = definitions.vhosts.filter(({ name }) => name === vhost);
  if (vhost !== '/' && [...vhosts, ...Object.values(inside).flat()].length === 0)
    throw new SettingError(`There is no vhost ${JSON.stringify(vhost)} to import`);
  const grantees = new Set([...inside.permissions, ...inside.topic_permissions].map(({ user }) => user));
  return { ...inside, vhosts, users: definitions.users.filter(({ name }) => grantees.has(name)) };
}

function strayLists(file: JsonObject, origin: string): string[] {
  const known = new Set<string>([...SECTIONS, 'limits', 'metadata']);
  return Object.entries(file)
    .filter(([name, entries]) => !known.has(name) && Array.isArray(entries) && entries.length > 0)
    .map(([name]) => `Left out ${JSON.stringify(name)} of ${origin}: the broker loads no such section`);
}
