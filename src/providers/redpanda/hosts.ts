import { isAllowedFor } from '../../data/globs.ts';
import { withoutFinalDot } from '../../data/urls.ts';
import { get } from '../../sdk/kube/client.ts';
import { SERVICES, type KubeObject } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import type { Options } from './settings.ts';

// Hawser can reach what a tenant cannot, and an Admin API that asks for no login obeys whoever reaches it.

type Service = KubeObject<{ type?: string; selector?: Record<string, string> } | undefined>;

/** The hosts of these URLs that the namespace may use only with a login. */
export function* foreignHosts(namespace: string, urls: readonly string[], options: Options): Reads<string[]> {
  const foreign: string[] = [];
  const services = new Map<string, boolean>();
  for (const host of new Set(urls.map((url) => new URL(url).hostname))) {
    if (isAllowedFor(namespace, options.hosts, withoutFinalDot(host))) continue;
    const name = serviceNamedBy(host, namespace, options.clusterDomain);
    if (name && !services.has(name))
      services.set(name, leadsToOwnPods(yield* get<Service>(SERVICES, namespace, name)));
    if (!name || !services.get(name)) foreign.push(host);
  }
  return foreign;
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

/** Any other Service leads wherever its maker likes. */
function leadsToOwnPods(service: Service | undefined): boolean {
  const { type, selector = {} } = service?.spec ?? {};
  return type !== 'ExternalName' && Object.keys(selector).length > 0;
}
