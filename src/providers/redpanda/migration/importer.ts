import { objectIn } from '../../../data/json.ts';
import { byText } from '../../../data/lists.ts';
import { isBaseUrl, withoutFinalSlash } from '../../../data/urls.ts';
import { manifestsOf } from '../../../resource/import.ts';
import { SettingError, type Settings } from '../../../sdk/provider.ts';
import { readFile, type Reads } from '../../../sdk/requests.ts';
import { together } from '../../../sdk/settings.ts';
import {
  objectName,
  readLogin,
  type Imported,
  type Importer,
  type ImportSource,
} from '../../../sdk/tooling/importer.ts';
import type { Found } from '../../../sdk/tooling/inventory.ts';
import { configKind } from '../kinds/config/kind.ts';
import { listProperties } from '../kinds/config/list.ts';
import { IMPORT_SETTINGS, readOptions } from '../settings.ts';

export const importer: Importer = {
  settings: IMPORT_SETTINGS,
  run,
};

/** One RedpandaConfig with the properties that differ from their defaults. */
function* run({ settings, documents, includeSecrets }: ImportSource): Reads<Imported> {
  if (documents.length > 0)
    throw new SettingError('Redpanda is imported from a live cluster: give --url, not -f');
  const adminUrls = urlsIn(settings);
  const basicAuth = yield* readLogin(settings);
  const tls = yield* readKeyPair(settings, adminUrls);
  const name = objectName(settings.text('name') ?? 'redpanda');
  const [login, client] = [`${name}-credentials`, `${name}-client`];
  const connection = {
    adminUrls,
    ...(basicAuth && { credentialsSecretRef: { name: login } }),
    ...(tls && { tls: { clientCertSecretRef: { name: client } } }),
  };
  const listed = yield* listProperties({
    brokers: adminUrls.map((url) => ({ url, basicAuth, tls })),
    connection,
  });
  const fit = listed.filter(({ isBuiltIn, unfit }) => !isBuiltIn && !unfit);
  const properties = fit.flatMap(({ spec }) => Object.entries(objectIn(spec.properties)));
  const whole: Found = {
    what: 'cluster configuration',
    name,
    spec: { ...connection, properties: Object.fromEntries(properties.sort(byText(([key]) => key))) },
    secrets: {
      ...(basicAuth && { [login]: { ...basicAuth } }),
      ...(tls && { [client]: { 'tls.crt': tls.cert, 'tls.key': tls.key } }),
    },
    notes: [...(basicAuth || tls ? [] : [HOSTS_NOTE]), ...(settings.text('ca-file') ? [CA_NOTE] : [])],
  };
  const kind = configKind(readOptions(settings));
  const found = [whole, ...listed.filter(({ unfit }) => unfit).sort(byText(({ what }) => what))];
  return manifestsOf(
    found.map((one) => ({ ...one, kind })),
    includeSecrets,
  );
}

const CA_NOTE = 'Give hawser serve the same --ca-file, or name a Secret with it in spec.tls.caSecretRef';

const HOSTS_NOTE =
  "Unless each host is a Service of the object's namespace, list it in --redpanda-hosts for plan and serve";

function urlsIn(settings: Settings): string[] {
  const urls = settings.list('url').map(withoutFinalSlash);
  if (urls.length > 0 && urls.every(isBaseUrl)) return urls;
  // It is not quoted, since it may hold a password.
  throw new SettingError(
    '--url must list Admin APIs such as http://redpanda-0:9644, with no credentials in them',
  );
}

function* readKeyPair(settings: Settings, urls: string[]): Reads<{ cert: string; key: string } | undefined> {
  const files = together(settings, 'client-cert-file', 'client-key-file');
  if (files && !urls.every((url) => url.startsWith('https://'))) {
    throw new SettingError('--client-cert-file needs every --url to be https');
  }
  return files && { cert: yield* readFile(files[0]), key: yield* readFile(files[1]) };
}
