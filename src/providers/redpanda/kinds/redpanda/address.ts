import { isObject, objectIn, stringsIn } from '../../../../data/json.ts';
import { withoutFinalDot } from '../../../../data/urls.ts';
import { secretValue, type ConfigMap } from '../../../../sdk/kube/objects.ts';
import { keyPairIn, requireKey } from '../../../../sdk/kube/secrets.ts';
import type { Login, Reads, TlsOptions } from '../../../../sdk/requests.ts';
import { hostNotAllowed, type Broker } from '../../api.ts';
import { invalidBaseline } from '../../baseline.ts';
import { sortHosts } from '../../hosts.ts';
import { MAX_BROKERS, namedLogin, readSecret } from '../../operated.ts';
import { yamlOf } from '../../scalars.ts';
import type { Options } from '../../settings.ts';
import { fullname, type Redpanda } from './spec.ts';

const NODE_CONFIG = 'redpanda.yaml';
const HOST_AND_PORT = /^[\w.-]+:\d+$/;

/** The Admin API as the Pods' own `rpk` reaches it, which covers node pools and any name, port or domain. */
export function* brokersOf(redpanda: Redpanda, configMap: ConfigMap, options: Options): Reads<Broker[]> {
  const { namespace } = redpanda.metadata;
  const { urls, isSecure, isMutual } = adminApiIn(configMap);
  const tls = isSecure ? yield* tlsOf(redpanda, isMutual) : undefined;
  const basicAuth = yield* namedLogin(redpanda);

  // A tenant can write the ConfigMap. But whatever answers over TLS has proved the name that it was asked by.
  const unproven = urls.filter((url) => !(isSecure && isPodOf(namespace, new URL(url).hostname)));
  const { foreign, own } = yield* sortHosts(namespace, unproven, options);
  const hasLogin = basicAuth || isMutual || redpanda.spec.clusterSpec?.auth?.sasl?.enabled;
  if (foreign[0] && !hasLogin) throw hostNotAllowed(foreign[0], 'this object has no login for it');

  return urls.map((url) => {
    const { hostname } = new URL(url);
    const servername = withoutFinalDot(hostname);
    return {
      url,
      tls: tls && { ...tls, servername },
      basicAuth,
      addresses: own.get(hostname),
      isForeign: foreign.includes(hostname),
    };
  });
}

export function* bootstrapLogin(redpanda: Redpanda): Reads<Login | undefined> {
  const { enabled, bootstrapUser } = redpanda.spec.clusterSpec?.auth?.sasl ?? {};
  if (!enabled) return undefined;
  const { name, key } = bootstrapUser?.secretKeyRef ?? {};
  const secret = yield* readSecret(
    redpanda.metadata.namespace,
    name || `${fullname(redpanda)}-bootstrap-user`,
  );
  return {
    username: bootstrapUser?.name || 'kubernetes-controller',
    password: requireKey(secret, key || 'password'),
  };
}

function adminApiIn(configMap: ConfigMap): { urls: string[]; isSecure: boolean; isMutual: boolean } {
  const { rpk } = objectIn(yamlOf(configMap.data?.[NODE_CONFIG] ?? '', 'yaml-1.1'));
  const { addresses, tls } = objectIn(objectIn(rpk).admin_api);
  const isSecure = isObject(tls);
  const given = stringsIn(addresses).slice(0, MAX_BROKERS);
  const urls = given.map((address) => `${isSecure ? 'https' : 'http'}://${address}`);
  if (
    given.length === 0 ||
    !given.every((one) => HOST_AND_PORT.test(one)) ||
    !urls.every((url) => URL.canParse(url))
  ) {
    throw invalidBaseline(configMap, `${NODE_CONFIG} has no list of host:port in rpk.admin_api.addresses`);
  }
  return { urls, isSecure, isMutual: Boolean(objectIn(tls).cert_file) };
}

/** Reads `<pod>.<service>.<namespace>.svc`, under any domain. */
function isPodOf(namespace: string, host: string): boolean {
  const labels = host.split('.');
  return labels[2] === namespace && labels[3] === 'svc';
}

/** Never from `<fullname>-<cert>-root-certificate`, which holds the CA's key and is absent under an `issuerRef`. */
function* tlsOf(redpanda: Redpanda, isMutual: boolean): Reads<TlsOptions> {
  const { metadata, spec } = redpanda;
  const cert = spec.clusterSpec?.listeners?.admin?.tls?.cert || 'default';
  const { secretRef, clientSecretRef } = spec.clusterSpec?.tls?.certs?.[cert] ?? {};
  const prefix = `${fullname(redpanda)}-${cert}`;
  const server = yield* readSecret(metadata.namespace, secretRef?.name || `${prefix}-cert`);
  const ca = secretValue(server, 'ca.crt') || requireKey(server, 'tls.crt');
  if (!isMutual) return { ca };
  const client = yield* readSecret(metadata.namespace, clientSecretRef?.name || `${prefix}-client-cert`);
  return { ca, ...keyPairIn(client) };
}
