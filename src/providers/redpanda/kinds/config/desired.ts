import type { Json } from '../../../../data/json.ts';
import { withoutFinalSlash } from '../../../../data/urls.ts';
import { pathTo } from '../../../../sdk/fields.ts';
import { versionOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import {
  confirmSecretUnmoved,
  keyPairIn,
  requireKey,
  requireLogin,
  requireSecret,
} from '../../../../sdk/kube/secrets.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { invalidSpec } from '../../../../sdk/verdict.ts';
import { hostNotAllowed, type Broker } from '../../api.ts';
import { sortHosts } from '../../hosts.ts';
import { propertiesOf, type Schema } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { isBrokenList } from '../../values.ts';
import type { ConfigSpec } from './spec.ts';

export type Config = KubeObject<ConfigSpec>;

/** One property of the manifest. */
export interface Wanted {
  path: string;
  value: Json;
  /** Changes whenever the value may have, without giving the value away. */
  source: string;
  from?: { secret: string; version: string };
}

export function specFaults({ properties = {}, secretProperties = {} }: Config['spec']): string[] {
  return [...propertiesOf(properties)].flatMap(([name, value]) => {
    if (typeof value === 'bigint' && value >= 2n ** 63n)
      return `${pathTo('spec.properties', name)} must be quoted, since Kubernetes rounds integers of 2^63 and more`;
    return Object.hasOwn(secretProperties, name)
      ? `${name} is in both spec.properties and spec.secretProperties`
      : [];
  });
}

/** By the names that the manifest uses. */
export function* wantedBy({ metadata, spec }: Config): Reads<Map<string, Wanted>> {
  const [fault] = specFaults(spec);
  if (fault) throw invalidSpec(fault);
  const wanted = new Map<string, Wanted>();
  for (const [name, value] of propertiesOf(spec.properties ?? {})) {
    const path = pathTo('spec.properties', name);
    wanted.set(name, { path, value, source: `generation ${metadata.generation}` });
  }
  for (const [name, { name: secretName, key }] of Object.entries(spec.secretProperties ?? {})) {
    const secret = yield* requireSecret(metadata.namespace, secretName);
    const version = versionOf(secret);
    wanted.set(name, {
      path: pathTo('spec.secretProperties', name),
      value: requireKey(secret, key, { mayBeEmpty: true }),
      source: `${version}/${key}`,
      from: { secret: secretName, version },
    });
  }
  return wanted;
}

/** @param wanted by primary name. No value is quoted, since one may come from a Secret. */
export function requireSoundLists(wanted: ReadonlyMap<string, Wanted>, schema: Schema): void {
  for (const [name, { path, value }] of wanted) {
    if (isBrokenList(value, schema.get(name))) {
      throw invalidSpec(`${path} takes a list, and its text is not one: write [a, b], or [] for none`);
    }
  }
}

export function* confirmSecrets(namespace: string, wanted: readonly Wanted[]): Reads<void> {
  const versions = new Map(
    wanted.flatMap(({ from }) => (from ? [[from.secret, from.version] as const] : [])),
  );
  for (const [name, version] of versions) yield* confirmSecretUnmoved(namespace, name, version);
}

export function* brokersOf({ metadata: { namespace }, spec }: Config, options: Options): Reads<Broker[]> {
  const malformed = spec.adminUrls.findIndex((url) => !URL.canParse(url));
  if (malformed !== -1) throw invalidSpec(`spec.adminUrls[${malformed}] is not a URL`);
  const { foreign, own } = yield* sortHosts(namespace, spec.adminUrls, options);
  if (foreign[0] && !hasLogin(spec)) throw hostNotAllowed(foreign[0], 'this object has no login for it');

  const { caSecretRef, clientCertSecretRef, serverName } = spec.tls ?? {};
  const ca = caSecretRef && requireKey(yield* requireSecret(namespace, caSecretRef.name), 'ca.crt');
  const keyPair = clientCertSecretRef && keyPairIn(yield* requireSecret(namespace, clientCertSecretRef.name));
  const credentials = spec.credentialsSecretRef;
  const basicAuth =
    credentials && requireLogin(yield* requireSecret(namespace, credentials.name), credentials.username);
  const tls = spec.tls && { ca, ...keyPair, servername: serverName };
  return spec.adminUrls.map((url) => ({
    url: withoutFinalSlash(url),
    tls,
    basicAuth,
    addresses: own.get(new URL(url).hostname),
    isForeign: foreign.includes(new URL(url).hostname),
  }));
}

export function hasLogin({ credentialsSecretRef, tls }: ConfigSpec): boolean {
  return Boolean(credentialsSecretRef ?? tls?.clientCertSecretRef);
}

export function secretNames({ secretProperties = {}, credentialsSecretRef, tls }: ConfigSpec): string[] {
  const references = [
    ...Object.values(secretProperties),
    credentialsSecretRef,
    tls?.caSecretRef,
    tls?.clientCertSecretRef,
  ];
  return [...new Set(references.flatMap((reference) => reference?.name ?? []))];
}
