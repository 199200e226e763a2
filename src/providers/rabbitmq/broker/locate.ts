import { isWebUrl, withoutFinalDot, withoutFinalSlash } from '../../../data/urls.ts';
import type { Access, Related } from '../../../sdk/kind.ts';
import { get, isInstalled } from '../../../sdk/kube/client.ts';
import {
  allowsNamespace,
  isA,
  nameOf,
  SECRETS,
  secretValue,
  SERVICES,
  type KubeObject,
  type Resource,
  type Secret,
} from '../../../sdk/kube/objects.ts';
import { requireKey } from '../../../sdk/kube/secrets.ts';
import { BLANK_MEMORY } from '../../../sdk/memory.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { hasExisted, type Report } from '../../../sdk/status.ts';
import { Problem, stall, stalled, waiting } from '../../../sdk/verdict.ts';
import type { Broker } from '../api.ts';
import { OLD_STATUS } from '../old-status.ts';
import { CLUSTERS } from '../resources.ts';
import type { Referrer } from '../schema.ts';
import type { Options } from '../settings.ts';
import { requireInScope, requireOrdinaryUsers } from './scope.ts';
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

/** The RabbitmqCluster does not exist, and so neither does anything that was on it. */
export class ClusterGone extends Problem {}

/** A Secret or Service that leads to the broker does not exist, or may not be used. The broker may well. */
export class AccessGone extends Problem {}

export const LOCATING_ACCESS: Access[] = [SECRETS, SERVICES, CLUSTERS].map((resource) => ({
  resource,
  verbs: ['get'],
  related: true,
}));

export function relatedToBroker(object: Referrer): Related[] {
  const { namespace, name, secret } = target(object);
  const login = { resource: SECRETS, namespace, names: [relatedSecret(object).name] };
  if (secret !== undefined) return [login];
  return [...[CLUSTERS, SERVICES].map((resource) => ({ resource, namespace, names: [name] })), login];
}

/** When it changes, Metacontroller calls for every object that has this connection. */
export function relatedSecret(object: Referrer): { namespace: string; name: string } {
  const { namespace, name, secret = `${name}-default-user` } = target(object);
  return { namespace, name: secret };
}

/** The only way to a login, so that no kind can pass over the consent or the scope of another namespace. */
export function* locateBroker(object: Referrer, options: Options): Reads<Broker> {
  const connection = yield* connectionOf(object);
  const bounds = yield* requireInScope(object, connection);
  const broker = isSecret(connection)
    ? { url: secretUrl(connection), ...loginIn(connection), ca: secretValue(connection, 'ca.crt') }
    : yield* clusterBroker(object, connection, options);
  if (!bounds) return broker;
  yield* requireOrdinaryUsers(broker, bounds.scope, bounds.users);
  return { ...broker, scope: bounds.scope };
}

/** For a kind that only makes other objects. Whatever else is wrong with the reference, those will say. */
export function* requireScopeKept(object: Referrer): Reads<void> {
  if (!isBorrowed(object)) return;
  const connection = yield* orProblem(connectionOf(object));
  if (!(connection instanceof Problem)) yield* requireInScope(object, connection);
}

/** Undefined when the reference leads nowhere. */
export function* addressOf(object: Referrer, options: Options): Reads<string | undefined> {
  try {
    const connection = yield* connectionOf(object);
    const url = isSecret(connection) ? secretUrl(connection) : yield* clusterUrl(object, connection, options);
    return canonicalAddress(url, options);
  } catch (error) {
    // Kubernetes not answering is no evidence that two brokers differ.
    if (error instanceof Problem && error.verdict.state !== 'failed') return undefined;
    throw error;
  }
}

/** One Service goes by several names. Under any other domain, such a name may be anyone's server. */
export function canonicalAddress(address: string, { domain }: Options): string {
  const url = new URL(address);
  const [, service, suffix = ''] = /^([^.]+\.[^.]+\.svc)(\..+?)?\.?$/.exec(url.hostname) ?? [];
  if (!service || !['', '.cluster.local', withoutFinalDot(domain)].includes(suffix)) return address;
  return address.replace(url.hostname, service);
}

/** Whether the object uses the connection of another namespace. */
export function isBorrowed(object: Referrer): boolean {
  return target(object).namespace !== object.metadata.namespace;
}

export function target({ metadata, spec }: Referrer): { namespace: string; name: string; secret?: string } {
  const { name = '', namespace, connectionSecret } = spec.rabbitmqClusterReference;
  return { namespace: namespace || metadata.namespace, name, secret: connectionSecret?.name };
}

/** What is found may come from a cache. For a deletion, neither its absence may, nor another namespace's consent. */
function* lookUp<T extends KubeObject>(
  object: Referrer,
  resource: Resource,
  name: string,
): Reads<T | undefined> {
  const { namespace } = target(object);
  if (object.metadata.deletionTimestamp && isBorrowed(object))
    return yield* get<T>(resource, namespace, name);
  const cached = yield* get<T>(resource, namespace, name, { maxAge: LOOKUP_MAX_AGE });
  return cached ?? (object.metadata.deletionTimestamp ? yield* get<T>(resource, namespace, name) : undefined);
}

function* needed<T extends KubeObject>(object: Referrer, resource: Resource, name: string): Reads<T> {
  const found = yield* lookUp<T>(object, resource, name);
  if (found) return found;
  throw notFound(object, resource, name);
}

function notFound(object: Referrer, { kind }: Resource, name: string): Problem {
  const reason = kind === 'Secret' ? 'SecretNotFound' : 'ServiceNotFound';
  return new AccessGone(waiting(reason, `Waiting for ${kind} ${target(object).namespace}/${name}`));
}

/** The Secret or RabbitmqCluster. Without consent, nothing tells whether another namespace has it. */
function* connectionOf(object: Referrer): Reads<Secret | Cluster> {
  const { namespace, name: clusterName, secret } = target(object);
  const [resource, name] = secret === undefined ? [CLUSTERS, clusterName] : [SECRETS, secret];
  const found = yield* lookUp<Secret | Cluster>(object, resource, name);
  if (found && allowsNamespace(found, object.metadata.namespace, ALLOWED_NAMESPACES)) return found;

  const what = `${resource.kind} ${namespace}/${name}`;
  if (!found && resource === CLUSTERS) {
    const hint = (yield* isInstalled(CLUSTERS)) ? '' : ', whose CRD is not installed';
    if (hint || !isBorrowed(object) || isLeavingAfterUse(object))
      throw new ClusterGone(waiting('ClusterNotFound', `Waiting for ${what}${hint}`));
  }
  if (!isBorrowed(object)) throw notFound(object, resource, name);
  const message = `${what} does not exist, or does not list the namespace ${object.metadata.namespace} in its annotation ${ALLOWED_NAMESPACES}`;
  throw new AccessGone(stalled('NamespaceNotAllowed', message));
}

/** Such an object has had consent, and may learn that its cluster is gone. */
function isLeavingAfterUse(object: Referrer): boolean {
  return object.metadata.deletionTimestamp !== undefined && hasUsedBroker(object);
}

/** By its status alone, since memory can be edited. */
export function hasUsedBroker(object: Referrer): boolean {
  const status = (object.status ?? {}) as Report;
  return 'accessedBroker' in status || hasExisted(status, BLANK_MEMORY, OLD_STATUS);
}

function isSecret(connection: Secret | Cluster): connection is Secret {
  return isA(connection, SECRETS);
}

function* clusterBroker(object: Referrer, cluster: Cluster, options: Options): Reads<Broker> {
  if (cluster.spec?.replicas === 0) {
    throw new Problem(waiting('ClusterScaledToZero', `${nameOf(cluster)} is scaled to zero`));
  }
  const url = yield* clusterUrl(object, cluster, options);
  const login = yield* clusterLogin(object, cluster, options);
  return { url, ...login, ca: url.startsWith('https:') ? yield* clusterRoots(object, cluster) : undefined };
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
    const { namespace } = cluster.metadata;
    const { username, password } = yield* readVaultLogin(options.vault, vaultPath, namespace);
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
  if (!port) throw stall('InvalidService', `${nameOf(service)} has no port named ${portName}`);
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
  if (!isWebUrl(withScheme)) {
    const message = `${what} is not the http or https address of a management API`;
    throw stall('InvalidAddress', message);
  }
  const { origin, pathname } = new URL(withScheme);
  return origin + withoutFinalSlash(pathname);
}
