import type { Json } from '../../../data/json.ts';
import { byText } from '../../../data/lists.ts';
import { isBaseUrl, withoutFinalSlash } from '../../../data/urls.ts';
import {
  loginSettings,
  objectName,
  readLogin,
  type Imported,
  type Importer,
  type ImportSource,
} from '../../../sdk/importer.ts';
import type { Manifest } from '../../../sdk/kube/objects.ts';
import { secretData } from '../../../sdk/kube/secrets.ts';
import { SettingError, type Settings } from '../../../sdk/provider.ts';
import { readFile, type Reads } from '../../../sdk/requests.ts';
import { together } from '../../../sdk/settings.ts';
import type { ConfigSpec } from '../kinds/config/spec.ts';
import { readLive, readOverrides } from '../live.ts';
import { REDPANDA_CONFIGS } from '../resources.ts';
import type { PropertySchema } from '../schema.ts';
import { MASK, readable } from '../values.ts';

export const importer: Importer = {
  settings: [
    { name: 'url', type: 'text', description: "each broker's Admin API, comma-separated" },
    ...loginSettings('a superuser'),
    { name: 'client-cert-file', type: 'text', description: 'a certificate to present, in PEM' },
    { name: 'client-key-file', type: 'text', description: "that certificate's key" },
    { name: 'name', type: 'text', description: 'the name of the RedpandaConfig (default: redpanda)' },
  ],
  run,
};

/** One RedpandaConfig with the properties that differ from their defaults. */
function* run({ settings, documents, includeSecrets }: ImportSource): Reads<Imported> {
  if (documents.length > 0)
    throw new SettingError('Redpanda is imported from a live cluster: give --url, not -f');
  const adminUrls = urlsIn(settings);
  const basicAuth = yield* readLogin(settings);
  const tls = yield* readKeyPair(settings, adminUrls);
  const live = yield* readLive(adminUrls.map((url) => ({ url, basicAuth, tls })));
  const overrides = [...(yield* readOverrides(live.broker))]
    .filter(([name]) => name !== 'cluster_id')
    .sort(byText(([name]) => name));
  const isSecret = ([name, value]: [string, Json]): boolean =>
    live.schema.get(name)?.secret ?? value === MASK;

  const name = objectName(settings.text('name') ?? 'redpanda');
  const credentials = basicAuth && secret(`${name}-credentials`, { ...basicAuth });
  const client = tls && secret(`${name}-client`, { 'tls.crt': tls.cert, 'tls.key': tls.key });
  const spec: ConfigSpec = {
    adminUrls,
    ...(credentials && { credentialsSecretRef: { name: credentials.metadata.name } }),
    ...(client && { tls: { clientCertSecretRef: { name: client.metadata.name } } }),
    properties: Object.fromEntries(
      overrides
        .filter((entry) => !isSecret(entry))
        .map(([property, value]) => [property, forManifest(property, value, live.schema.get(property))]),
    ),
  };
  const { apiVersion, kind } = REDPANDA_CONFIGS;
  const secrets = [credentials, client].filter((one) => one !== undefined);
  return {
    manifests: [...(includeSecrets ? secrets : []), { apiVersion, kind, metadata: { name }, spec }],
    notes: [
      ...overrides.filter(isSecret).map(([property]) => leftOut(property)),
      ...(includeSecrets ? [] : secrets.map(toCreate)),
      ...(basicAuth || tls ? [] : [HOSTS_NOTE]),
      ...(settings.text('ca-file') ? [CA_NOTE] : []),
    ],
  };
}

type SecretManifest = Manifest & { data: Record<string, string> };

const CA_NOTE = 'Give hawser serve the same --ca-file, or name a Secret with it in spec.tls.caSecretRef';

const HOSTS_NOTE =
  "Unless each host is a Service of the object's namespace, list it in --redpanda-hosts for plan and serve";

const leftOut = (property: string): string =>
  `${property} is set, and Redpanda does not say to what. To manage it, add it to spec.secretProperties`;

const toCreate = ({ metadata, data }: SecretManifest): string =>
  `Create Secret ${metadata.name} with ${Object.keys(data).join(' and ')}, or import with --include-secrets`;

function secret(name: string, values: Record<string, string>): SecretManifest {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name }, data: secretData(values) };
}

/** On the way into a cluster a bare null is dropped, and a large number may be rounded. */
function forManifest(name: string, live: Json, property: PropertySchema | undefined): Json {
  const value = readable(name, live, property);
  if (value === null && property?.nullable) return 'null';
  const isLarge = typeof value === 'bigint' || (typeof value === 'number' && Math.abs(value) > 2 ** 53);
  return isLarge ? String(value) : value;
}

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
