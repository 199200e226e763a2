import type { Access, Related } from '../../../engine/kind.ts';
import { get, isInstalled } from '../../../engine/kube.ts';
import { allowsNamespace, nameOf, SECRETS, secretValue, SERVICES } from '../../../engine/objects.ts';
import type { KubeObject, Resource, Secret } from '../../../engine/objects.ts';
import type { Reads } from '../../../engine/requests.ts';
import { requireKey } from '../../../engine/secrets.ts';
import { Problem, stalled, waiting } from '../../../engine/verdict.ts';
import { CLUSTERS } from '../resources.ts';
import type { Referring } from '../schema.ts';
import type { Options } from '../settings.ts';
import type { Broker } from './api.ts';
import { readVaultLogin } from './vault.ts';

const ALLOWED_NAMESPACES = 'rabbitmq.com/topology-allowed-namespaces';
const CONNECTION_URI = 'rabbitmq.com/operator-connection-uri';

/** For what cannot be related, since only the cluster knows its name. */
const LOOKUP_MAX_AGE = 10_000;

interface ClusterSpec {
  replicas?: number;
  rabbitmq?: { additionalConfig?: string };
  tls?: { secretName?: string; caSecretName?: string; disableNonTLSListeners?: boolean };
  secretBackend?: { vault?: { defaultUserPath?: string; tls?: { pkiIssuerPath?: string } } };
}

interface ClusterStatus {
  binding?: { name?: string };
  defaultUser?: { serviceReference?: { name?: string } };
}

type Cluster = KubeObject<ClusterSpec | undefined, ClusterStatus>;
type Service = KubeObject<{ ports?: { name?: string; port: number }[] } | undefined>;
type Referrer = KubeObject<Referring>;

/** The RabbitmqCluster does not exist, and so neither does anything that was on it. */
export class ClusterGone extends Problem {}

/** A Secret or Service that leads to the broker does not exist. The broker may well. */
export class AccessGone extends Problem {}

export const LOCATING_ACCESS: Access[] = [SECRETS, SERVICES, CLUSTERS].map((resource) => ({
  resource,
  verbs: ['get'],
  related: true,
}));

export function relatedToBroker(object: Referrer): Related[] {
  const { namespace, name, secret } = target(object);
  if (secret !== undefined) return [{ resource: SECRETS, namespace, names: [secret] }];
  return [
    { resource: CLUSTERS, namespace, names: [name] },
    { resource: SERVICES, namespace, names: [name] },
    { resource: SECRETS, namespace, names: [`${name}-default-user`] },
  ];
}

export function* locateBroker(object: Referrer, options: Options): Reads<Broker> {
  if (target(object).secret !== undefined) {
    const secret = yield* connectionSecret(object);
    return { url: secretUrl(secret), ...loginIn(secret), ca: secretValue(secret, 'ca.crt') };
  }
  const cluster = yield* namedCluster(object);
  if (cluster.spec?.replicas === 0) {
    throw new Problem(waiting('ClusterScaledToZero', `${nameOf(cluster)} is scaled to zero`));
  }
  const url = yield* clusterUrl(object, cluster, options);
  const login = yield* clusterLogin(object, cluster, options);
  return { url, ...login, ca: url.startsWith('https:') ? yield* clusterRoots(object, cluster) : undefined };
}

/** Undefined when the reference leads nowhere. */
export function* addressOf(object: Referrer, options: Options): Reads<string | undefined> {
  try {
    const url =
      target(object).secret === undefined
        ? yield* clusterUrl(object, yield* namedCluster(object), options)
        : secretUrl(yield* connectionSecret(object));
    // One Service goes by several names.
    return url.replace(/\.svc(\.[^:/]*)?(?=[:/]|$)/, '.svc');
  } catch (error) {
    // Kubernetes not answering is no evidence that two brokers differ.
    if (error instanceof Problem && error.verdict.state !== 'failed') return undefined;
    throw error;
  }
}

export function target({ metadata, spec }: Referrer): { namespace: string; name: string; secret?: string } {
  const { name = '', namespace, connectionSecret } = spec.rabbitmqClusterReference;
  return { namespace: namespace || metadata.namespace, name, secret: connectionSecret?.name };
}

/** What is found may come from a cache. For a deletion, that something is missing may not. */
function* lookUp<T extends KubeObject>(
  object: Referrer,
  resource: Resource,
  name: string,
): Reads<T | undefined> {
  const { namespace } = target(object);
  const cached = yield* get<T>(resource, namespace, name, { maxAge: LOOKUP_MAX_AGE });
  return cached ?? (object.metadata.deletionTimestamp ? yield* get<T>(resource, namespace, name) : undefined);
}

function* needed<T extends KubeObject>(object: Referrer, resource: Resource, name: string): Reads<T> {
  const found = yield* lookUp<T>(object, resource, name);
  if (found) return found;
  const message = `Waiting for ${resource.kind} ${target(object).namespace}/${name}`;
  throw new AccessGone(waiting(`${resource.kind}NotFound`, message));
}

function requireConsent<T extends KubeObject>(object: Referrer, found: T): T {
  const { namespace } = object.metadata;
  if (allowsNamespace(found, namespace, ALLOWED_NAMESPACES)) return found;
  const message = `${nameOf(found)} does not list the namespace ${namespace} in its annotation ${ALLOWED_NAMESPACES}`;
  throw new Problem(stalled('NamespaceNotAllowed', message));
}

function* connectionSecret(object: Referrer): Reads<Secret> {
  return requireConsent(object, yield* needed<Secret>(object, SECRETS, target(object).secret ?? ''));
}

function* namedCluster(object: Referrer): Reads<Cluster> {
  const { namespace, name } = target(object);
  const cluster = yield* lookUp<Cluster>(object, CLUSTERS, name);
  if (cluster) return requireConsent(object, cluster);
  const hint = (yield* isInstalled(CLUSTERS)) ? '' : ', whose CRD is not installed';
  throw new ClusterGone(
    waiting('ClusterNotFound', `Waiting for RabbitmqCluster ${namespace}/${name}${hint}`),
  );
}

function notProvisioned(cluster: Cluster, field: string): Problem {
  return new Problem(waiting('ClusterNotReady', `Waiting for ${nameOf(cluster)} to have ${field}`));
}

function loginIn(secret: Secret): Omit<Broker, 'url'> {
  const [username = '', password = ''] = ['username', 'password'].map((key) => secretValue(secret, key));
  return { username, password, source: nameOf(secret) };
}

function* clusterLogin(object: Referrer, cluster: Cluster, options: Options): Reads<Omit<Broker, 'url'>> {
  const vaultPath = cluster.spec?.secretBackend?.vault?.defaultUserPath;
  if (vaultPath) {
    const { username, password } = yield* readVaultLogin(
      options.vault,
      vaultPath,
      cluster.metadata.namespace,
    );
    return { username, password, source: `Vault's ${vaultPath}` };
  }
  const name = cluster.status?.binding?.name;
  if (!name) throw notProvisioned(cluster, 'status.binding');
  return loginIn(yield* needed<Secret>(object, SECRETS, name));
}

function* clusterUrl(object: Referrer, cluster: Cluster, options: Options): Reads<string> {
  const serviceName = cluster.status?.defaultUser?.serviceReference?.name;
  if (!serviceName) throw notProvisioned(cluster, 'status.defaultUser.serviceReference');
  const annotated = cluster.metadata.annotations?.[CONNECTION_URI];
  if (annotated) return baseUrl(annotated, `The annotation ${CONNECTION_URI} of ${nameOf(cluster)}`);

  const { tls, secretBackend, rabbitmq } = cluster.spec ?? {};
  const hasTls = Boolean(tls?.secretName || secretBackend?.vault?.tls?.pkiIssuerPath);
  const usesTls = hasTls && (!options.prefersPlainHttp || tls?.disableNonTLSListeners === true);
  const portName = usesTls ? 'management-tls' : 'management';
  const service = yield* needed<Service>(object, SERVICES, serviceName);
  const port = service.spec?.ports?.find(({ name }) => name === portName)?.port;
  if (!port) throw new Problem(stalled('InvalidService', `${nameOf(service)} has no port named ${portName}`));
  const host = `${serviceName}.${cluster.metadata.namespace}.svc${options.domain}`;
  const url = `${usesTls ? 'https' : 'http'}://${host}:${port}/${pathPrefix(rabbitmq?.additionalConfig)}`;
  return baseUrl(url, `The management.path_prefix of ${nameOf(cluster)}`);
}

function pathPrefix(config = ''): string {
  const settings = [...config.matchAll(/^[ \t]*management\.path_prefix[ \t]*=[ \t]*["']?\/*([^\s"'#]*)/gm)];
  return settings.at(-1)?.[1] ?? '';
}

/** Only adds to the roots, so one that is missing is no fault: the certificate may be a public one. */
function* clusterRoots(object: Referrer, cluster: Cluster): Reads<string | undefined> {
  const { caSecretName, secretName } = cluster.spec?.tls ?? {};
  const roots: string[] = [];
  for (const name of new Set([caSecretName, secretName])) {
    const secret = name ? yield* lookUp<Secret>(object, SECRETS, name) : undefined;
    roots.push((secret && secretValue(secret, 'ca.crt')) ?? '');
  }
  return roots.filter(Boolean).join('\n') || undefined;
}

function secretUrl(secret: Secret): string {
  return baseUrl(requireKey(secret, 'uri'), `The uri in ${nameOf(secret)}`);
}

export function baseUrl(given: string, what: string): string {
  const text = given.trim();
  const withScheme = text.includes('://') ? text : `http://${text}`;
  const url = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new Problem(
      stalled('InvalidAddress', `${what} is not the http or https address of a management API`),
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}
