import { stringsIn } from '../../../../data/json.ts';
import { get } from '../../../../sdk/kube/client.ts';
import { CONFIG_MAPS, type ConfigMap, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { hasBaseline } from '../../baseline.ts';
import { serviceNamedBy } from '../../hosts.ts';
import type { ConfigSpec } from './spec.ts';

/** The ConfigMaps from which the chart or an operator configures the cluster that this object writes to. */
export function* findRivals(
  { metadata: { namespace }, spec }: KubeObject<ConfigSpec | undefined>,
  clusterDomain: string,
  maxAge?: number,
): Reads<string[]> {
  if (Object.keys({ ...spec?.properties, ...spec?.secretProperties }).length === 0) return [];
  const urls = stringsIn(spec?.adminUrls).filter((url) => URL.canParse(url));
  const services = urls.flatMap(
    (url) => serviceNamedBy(new URL(url).hostname, namespace, clusterDomain) ?? [],
  );
  const rivals: string[] = [];
  // The chart gives its Service and its ConfigMap one name, and the legacy operator adds `-base`.
  for (const name of new Set(services.flatMap((service) => [service, `${service}-base`]))) {
    const configMap = yield* get<ConfigMap>(CONFIG_MAPS, namespace, name, { maxAge });
    if (configMap && hasBaseline(configMap)) rivals.push(name);
  }
  return rivals;
}
