import { parseDuration } from '../../data/duration.ts';
import { commaList } from '../../data/lists.ts';
import { isWebUrl, PROXY_FORMS, proxyUrl, withoutFinalSlash } from '../../data/urls.ts';
import { MIN_INTERVAL, type DeletionPolicy } from '../../sdk/object-options.ts';
import { SettingError, type Setting, type Settings } from '../../sdk/provider.ts';
import { defaultDeletionPolicy } from '../../sdk/settings.ts';

export interface Options {
  /** What follows `.svc` in a Service's name: empty, or starting with a dot. */
  domain: string;
  prefersPlainHttp: boolean;
  /** Empty for all. */
  namespaces: string[];
  deletionPolicy: DeletionPolicy;
  /** In milliseconds, where it is not the service's. */
  interval?: number;
  vault?: VaultOptions;
}

export interface VaultOptions {
  address: string;
  /** The URL of an HTTP proxy for Vault alone. */
  proxy?: string;
  followsRedirects: boolean;
  /** What may be read, and for which namespace; see `isPathAllowed`. */
  paths: string[];
  role: string;
  authPath: string;
  namespace?: string;
  tokenFile: string;
  ca?: string;
  caFile?: string;
  certFile?: string;
  keyFile?: string;
  servername?: string;
}

export const VAULT_PATHS = 'rabbitmq-vault-paths';

export const SETTINGS: Setting[] = [
  {
    name: VAULT_PATHS,
    description:
      "the Vault paths that objects may name, as globs; {namespace} stands for the object's namespace, " +
      'and PATH@NAMESPACE is for that one alone (default: none)',
    type: 'list',
  },
  {
    name: 'rabbitmq-vault-token-file',
    description: 'the ServiceAccount token with which to log in to Vault',
    type: 'text',
    default: '/var/run/secrets/kubernetes.io/serviceaccount/token',
  },
];

/** The topology operator's variables keep their names and their meaning. */
export function readOptions(settings: Settings): Options {
  return {
    domain: domainSuffix(settings),
    prefersPlainHttp: isTrue(settings.env('CONNECT_USING_PLAIN_HTTP')),
    namespaces: commaList(settings.env('OPERATOR_SCOPE_NAMESPACE')),
    deletionPolicy: defaultDeletionPolicy(settings),
    interval: syncPeriod(settings),
    vault: vaultOptions(settings),
  };
}

const isTrue = (value = ''): boolean => /^(1|t|true)$/i.test(value);

function syncPeriod(settings: Settings): number | undefined {
  const given = settings.env('SYNC_PERIOD');
  if (!given || settings.text('interval') !== undefined) return undefined;
  const period = parseDuration(given);
  if (period !== undefined && period >= MIN_INTERVAL) return period;
  throw new SettingError(`SYNC_PERIOD must be a duration of 1s or more, such as 5m, not "${given}"`);
}

function domainSuffix(settings: Settings): string {
  const given = settings.env('MESSAGING_DOMAIN_NAME') ?? '';
  const isValid = /^\.?[a-z][a-z\d-]*(\.[a-z][a-z\d-]*)*\.?$/.test(given);
  const domain = isValid ? given : settings.text('cluster-domain');
  return domain ? `.${domain.replace(/^\./, '')}` : '';
}

function vaultOptions(settings: Settings): VaultOptions | undefined {
  const env = (name: string): string | undefined => settings.env(name) || undefined;
  const addressName = ['VAULT_AGENT_ADDR', 'VAULT_ADDR'].find(env);
  if (!addressName) return undefined;
  const address = settings.env(addressName)?.trim() ?? '';
  if (!isWebUrl(address)) {
    throw new SettingError(`${addressName} must be an http or https URL`);
  }
  const proxyName = ['VAULT_PROXY_ADDR', 'VAULT_HTTP_PROXY'].find(env);
  const proxy = proxyName && proxyUrl(env(proxyName) ?? '')?.href;
  if (proxyName && !proxy) throw new SettingError(`${proxyName} must be ${PROXY_FORMS}`);
  if (isTrue(env('VAULT_SKIP_VERIFY')) || (env('VAULT_CAPATH') && !env('VAULT_CACERT'))) {
    throw new SettingError(
      "VAULT_SKIP_VERIFY and VAULT_CAPATH are not supported; name Vault's CA in VAULT_CACERT",
    );
  }
  return {
    address: withoutFinalSlash(address),
    proxy,
    followsRedirects: !isTrue(env('VAULT_DISABLE_REDIRECTS')),
    paths: settings.list(VAULT_PATHS),
    role: env('OPERATOR_VAULT_ROLE') ?? 'messaging-topology-operator',
    authPath: env('OPERATOR_VAULT_AUTH_PATH') ?? 'auth/kubernetes',
    namespace: env('OPERATOR_VAULT_NAMESPACE') ?? env('VAULT_NAMESPACE'),
    tokenFile: settings.text('rabbitmq-vault-token-file') ?? '',
    ca: env('VAULT_CACERT_BYTES'),
    caFile: env('VAULT_CACERT'),
    certFile: env('VAULT_CLIENT_CERT'),
    keyFile: env('VAULT_CLIENT_KEY'),
    servername: env('VAULT_TLS_SERVER_NAME'),
  };
}
