import { isAllowedFor } from '../../data/globs.ts';
import { withoutFinalDot } from '../../data/urls.ts';
import { get, list } from '../../sdk/kube/client.ts';
import type { Condition } from '../../sdk/kube/conditions.ts';
import { PODS, SERVICES, type KubeObject } from '../../sdk/kube/objects.ts';
import type { HttpRequest, Reads } from '../../sdk/requests.ts';
import type { Options } from './settings.ts';

// Hawser can reach what a tenant cannot, and an Admin API that asks for no login obeys whoever reaches it.

type Service = KubeObject<
  { type?: string; selector?: Record<string, string>; clusterIP?: string; clusterIPs?: string[] } | undefined
>;

export type Pod = KubeObject<
  unknown,
  { phase?: string; podIPs?: { ip: string }[]; conditions?: Condition[] }
>;

type OwnService = Pick<HttpRequest, 'addresses'>;

/** A host that is in neither is in `--redpanda-hosts`. */
export interface Hosts {
  /** Those that the namespace may use only with a login. */
  foreign: string[];
  /** Its own Services' names, and where each may lead: a tenant can point one elsewhere once it has been read. */
  own: Map<string, string[] | undefined>;
}

export function* sortHosts(namespace: string, urls: readonly string[], options: Options): Reads<Hosts> {
  const hosts: Hosts = { foreign: [], own: new Map() };
  const services = new Map<string, OwnService | undefined>();
  for (const host of new Set(urls.map((url) => new URL(url).hostname))) {
    if (isListed(host, namespace, options)) continue;
    const name = serviceNamedBy(host, namespace, options.clusterDomain);
    if (name && !services.has(name)) services.set(name, yield* readOwnService(namespace, name));
    const service = name && services.get(name);
    if (service) hosts.own.set(host, service.addresses);
    else hosts.foreign.push(host);
  }
  return hosts;
}

export function isListed(host: string, namespace: string, { hosts }: Options): boolean {
  return isAllowedFor(namespace, hosts, withoutFinalDot(host));
}

/** Reads `[<pod>.]<service>.<namespace>[.svc[.<domain>]]`. A bare name would be looked up in Hawser's namespace. */
export function serviceNamedBy(host: string, namespace: string, domain: string): string | undefined {
  const full = `.svc.${domain}`;
  const suffix = [`${full}.`, full, '.svc'].find((one) => host.endsWith(one)) ?? '';
  const [space, service, ...pod] = host
    .slice(0, host.length - suffix.length)
    .split('.')
    .toReversed();
  return space === namespace && pod.length <= 1 ? service : undefined;
}

/** A Pod that has ended, or that a finalizer holds, goes on showing an address that may be another's by now. */
export function addressesOf(pods: readonly Pod[]): string[] {
  return pods.flatMap(({ metadata, status: { phase = '', podIPs = [] } = {} }) =>
    metadata.deletionTimestamp || ['Succeeded', 'Failed'].includes(phase) ? [] : podIPs.map(({ ip }) => ip),
  );
}

/** Undefined unless it selects Pods, since any other Service leads wherever its maker likes. */
function* readOwnService(namespace: string, name: string): Reads<OwnService | undefined> {
  const service = yield* get<Service>(SERVICES, namespace, name);
  const { type, selector = {}, clusterIP, clusterIPs = [] } = service?.spec ?? {};
  const labelSelector = Object.entries(selector)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
  if (type === 'ExternalName' || !labelSelector) return undefined;
  // Kubernetes gives every Service one, or `None`. So this one is from a plan's files, and its address is unknown.
  if (!clusterIP) return {};
  // Not its EndpointSlices, which keep their addresses for as long as a tenant takes the selector away.
  const keep = [
    'metadata.name',
    'metadata.namespace',
    'metadata.deletionTimestamp',
    'status.phase',
    'status.podIPs',
  ];
  const pods = yield* list<Pod>(PODS, { namespace, labelSelector, keep, shared: true });
  return { addresses: [clusterIP, ...clusterIPs, ...addressesOf(pods)] };
}
