import { get } from '../../../../sdk/kube/client.ts';
import { SECRETS, secretValue, type Secret } from '../../../../sdk/kube/objects.ts';
import { keyPairIn, requireLogin } from '../../../../sdk/kube/secrets.ts';
import type { Login, Reads, TlsOptions } from '../../../../sdk/requests.ts';
import { stall } from '../../../../sdk/verdict.ts';
import type { Broker } from '../../api.ts';
import { addressesOf, isListed, type Pod } from '../../hosts.ts';
import { MAX_BROKERS, namedLogin, readSecret } from '../../operated.ts';
import type { Options } from '../../settings.ts';
import { nameFor, type Cluster, type Listener } from './spec.ts';

const DEFAULT_PORT = 9644;
const MAX_CERTIFICATE_NAME = 64;

/** The Admin API of each broker, with its certificates and the login that the Cluster names. */
export function* brokersOf(cluster: Cluster, pods: Pod[], options: Options): Reads<Broker[]> {
  const { metadata, spec } = cluster;
  const listeners = spec.configuration?.adminApi ?? [];
  const listener = listeners.find(({ external }) => !external?.enabled);
  if (!listener) {
    throw stall('NoAdminListener', 'spec.configuration.adminApi has no internal listener; add one');
  }
  const tls = listener.tls?.enabled ? yield* tlsOf(cluster, listeners) : undefined;
  const basicAuth = yield* namedLogin(cluster);

  const dot = spec.dnsTrailingDotDisabled ? '' : '.';
  const names = pods.length > 0 ? pods.map((pod) => pod.metadata.name).sort() : ordinalNames(cluster);
  // The operator's Service selects these very Pods. One that a tenant put in its place may lead anywhere.
  const addresses = addressesOf(pods);
  return names.map((pod) => {
    const host = `${pod}.${metadata.name}.${metadata.namespace}.svc.${options.clusterDomain}`;
    return {
      url: `${tls ? 'https' : 'http'}://${host}${dot}:${listener.port || DEFAULT_PORT}`,
      // Certificates name the brokers without the final dot.
      tls: tls && { ...tls, servername: host },
      basicAuth,
      addresses: isListed(host, metadata.namespace, options) ? undefined : addresses,
    };
  });
}

function ordinalNames({ metadata, spec, status }: Cluster): string[] {
  const count = status?.currentReplicas || (spec.replicas ?? 1);
  return Array.from({ length: Math.min(count, MAX_BROKERS) }, (_, index) => `${metadata.name}-${index}`);
}

function* tlsOf(cluster: Cluster, listeners: Listener[]): Reads<TlsOptions> {
  const { namespace } = cluster.metadata;
  const secured = listeners.flatMap(({ tls }) => (tls?.enabled ? [tls] : []));
  // The operator copies a Secret from another namespace into this one, so there is no need to look there.
  const node = secured[0]?.nodeSecretRef?.name || nameFor(cluster, '-admin-api-node', MAX_CERTIFICATE_NAME);
  // A public issuer leaves `ca.crt` out, and the system's roots apply.
  const ca = secretValue(yield* readSecret(namespace, node), 'ca.crt') || undefined;
  if (!secured.some(({ requireClientAuth }) => requireClientAuth)) return { ca };
  const client = nameFor(cluster, '-admin-api-client', MAX_CERTIFICATE_NAME);
  return { ca, ...keyPairIn(yield* readSecret(namespace, client)) };
}

/** The superuser that the operator keeps for `rpk`. */
export function* conventionalLogin(cluster: Cluster): Reads<Login | undefined> {
  const { metadata, spec } = cluster;
  if (!spec.enableSasl && !spec.kafkaEnableAuthorization) return undefined;
  const secret = yield* get<Secret>(SECRETS, metadata.namespace, nameFor(cluster, '-rpk-sasl'));
  return secret && requireLogin(secret);
}
