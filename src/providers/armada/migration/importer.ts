import {
  isObject,
  objectIn,
  sameJson,
  stringifyJson,
  type Json,
  type JsonObject,
} from '../../../data/json.ts';
import { byText } from '../../../data/lists.ts';
import { manifestsOf, type Listed } from '../../../resource/import.ts';
import type { AnyKind } from '../../../sdk/kind.ts';
import { SettingError } from '../../../sdk/provider.ts';
import { objectName, type Importer } from '../../../sdk/tooling/importer.ts';
import { allKinds } from '../kinds/index.ts';
import { splitPasswords } from '../passwords.ts';
import { CHARTS, GROUPS, MANIFESTS } from '../resources.ts';
import { readOptions } from '../settings.ts';
import { DEPLOYED, PARKED } from '../target-state.ts';

type Note = (text: string) => undefined;

const SCHEMAS = new Map([
  ['armada/Chart/v1', { resource: CHARTS, references: 'dependencies' }],
  ['armada/ChartGroup/v1', { resource: GROUPS, references: 'chart_group' }],
  ['armada/Manifest/v1', { resource: MANIFESTS, references: 'chart_groups' }],
]);

/** Where Armada's defaults are Hawser's opt-ins. */
const DIFFERENCES = [
  'Armada put release_prefix before each release name, and installed into spec.namespace. For the same, ' +
    'run Hawser with --armada-release-prefix and --armada-target-namespaces.',
  "Armada ran a chart's tests unless told not to. Hawser runs them only under test.enabled or test_charts.",
  'A release that exists already is left alone until its chart is annotated hawser.dev/adopt=<release>.',
];

/** Turns Airship Armada's own documents into objects. It reads nothing else. */
export const importer: Importer = {
  settings: [],
  *run({ documents, includeSecrets, settings }) {
    if (documents.length === 0) throw new SettingError('Name the files of Armada documents with -f');
    if (readOptions(settings).v1)
      throw new SettingError('Under --armada-v1 there is nothing to import: armada-go writes the objects');
    const kinds = allKinds(settings).toReversed();
    const notes: string[] = [];
    const listed = new Map<string, Listed>();
    for (const { value, origin } of documents) {
      const note: Note = (text) => void notes.push(`${origin}: ${text}`);
      const found = convert(value, kinds, note);
      if (!found) continue;
      // Which of two layers wins is for the tool that renders them to say.
      if (listed.has(found.what))
        throw new SettingError(`${origin}: ${found.what} is defined twice; render the site's layers first`);
      listed.set(found.what, includeSecrets ? withSecret(found) : withoutSecrets(withSecret(found), note));
    }
    if (listed.size === 0)
      throw new SettingError(`The files hold no document whose schema is ${[...SCHEMAS.keys()].join(', ')}`);
    // Members first, so that applying the output creates them before their lists.
    const inOrder = [...listed.values()].sort(byText(({ kind, name }) => `${kinds.indexOf(kind)} ${name}`));
    const imported = manifestsOf(inOrder, includeSecrets);
    return { ...imported, notes: [...notes, ...imported.notes, ...DIFFERENCES] };
  },
};

function convert(document: Json, kinds: AnyKind[], note: Note): Listed | undefined {
  if (!isObject(document) || typeof document.schema !== 'string') return undefined;
  const { schema, metadata, data } = document;
  const known = SCHEMAS.get(schema);
  const kind = kinds.find(({ resource }) => resource === known?.resource);
  if (!known || !kind)
    return schema.startsWith('armada/') ? note(`left out, since ${schema} is not supported`) : undefined;
  if (!isObject(metadata) || typeof metadata.name !== 'string' || !isObject(data)) {
    return note('left out, since it lacks metadata.name or data');
  }
  const layering = objectIn(metadata.layeringDefinition);
  if (layering.abstract === true) return note('left out, since it is abstract');
  if (layering.parentSelector || metadata.substitutions) {
    note('its layers and substitutions are not applied; import the rendered site to have them');
  }

  const { resource, references } = known;
  const spec: JsonObject = resource === CHARTS ? chartSpec(data, note) : { ...data };
  const names = spec[references];
  if (Array.isArray(names))
    spec[references] = names.map((name) => (typeof name === 'string' ? objectName(name) : name));
  spec.target_state = resource === MANIFESTS ? DEPLOYED : PARKED;
  const name = objectName(metadata.name);
  return { kind, what: `${resource.kind} ${name}`, name, spec };
}

/** Moves what looks like a password from the values into a Secret. */
function withSecret(found: Listed): Listed {
  const { plain, passwords } = splitPasswords(objectIn(found.spec.values));
  if (sameJson(passwords, {})) return found;
  const name = `${found.name}-values`;
  return {
    ...found,
    spec: { ...found.spec, values: plain, values_from: [{ kind: 'Secret', name }] },
    secrets: { [name]: { 'values.yaml': stringifyJson(passwords) } },
  };
}

/** Paused if anything is missing, since it would be deployed with the chart's defaults in place of its values. */
function withoutSecrets(found: Listed, note: Note): Listed {
  const { values, ...spec } = found.spec;
  const omitted = values && !sameJson(values, {}) ? ['values'] : [];
  if (isObject(spec.source)) {
    const source = (spec.source = { ...spec.source });
    for (const key of ['location', 'proxy_server']) {
      const url = source[key];
      if (typeof url !== 'string' || url === withoutCredentials(url)) continue;
      source[key] = withoutCredentials(url);
      omitted.push(`the credentials and query of source.${key}`);
    }
  }
  if (omitted.length === 0) return found;
  note(
    `paused, and printed without what may hold a password: ${omitted.join(', ')}. Import with --include-secrets to have it whole`,
  );
  return { ...found, annotations: { 'hawser.dev/paused': 'true' }, spec };
}

/** Over http a user name alone is often a token. Over ssh it is `git`. */
function withoutCredentials(url: string): string {
  return url
    .replace(/^(?!ssh:\/\/[^:/]*@)([a-z+]+:\/\/)[^]*@/i, '$1')
    .replace(/^([^/:@]+):[^/@]*@/, '')
    .replace(/\?[^]*/, '');
}

function chartSpec({ install, ...spec }: JsonObject, note: Note): JsonObject {
  if (isObject(install) && Object.values(install).some(Boolean))
    note('install is left out, since it is not acted on');
  return typeof spec.test === 'boolean' ? { ...spec, test: { enabled: spec.test } } : spec;
}
