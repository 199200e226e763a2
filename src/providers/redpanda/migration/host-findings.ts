import { stringsIn } from '../../../data/json.ts';
import { givenOrInstalled } from '../../../sdk/installed-settings.ts';
import { list } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Finding } from '../../../sdk/predecessor.ts';
import type { Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { hasLogin } from '../kinds/config/desired.ts';
import { foreignHosts, withoutFinalDot } from '../kinds/config/hosts.ts';
import type { ConfigSpec } from '../kinds/config/spec.ts';
import { REDPANDA_CONFIGS } from '../resources.ts';
import { HOSTS, readOptions } from '../settings.ts';

/** A tenant chooses the host, so one that would read as a glob, or as two, is never offered. */
const PLAIN_HOST = /^[\w.:[\]-]+$/;

interface Use {
  object: KubeObject<ConfigSpec | undefined>;
  hosts: string[];
}

/** Names the objects whose hosts are not their namespace's, with the flag that allows those. */
export function* examineHosts(settings: Settings): Reads<Finding[]> {
  const objects = yield* list<Use['object']>(REDPANDA_CONFIGS);
  if (objects.length === 0) return [];
  const allowed = yield* givenOrInstalled(settings, HOSTS);
  const options = readOptions(settings, allowed);
  const uses: Use[] = [];
  for (const object of objects) {
    const urls = stringsIn(object.spec?.adminUrls).filter((url) => URL.canParse(url));
    const hosts = (yield* foreignHosts(object.metadata.namespace, urls, options)).map(withoutFinalDot);
    if (hosts.length > 0) uses.push({ object, hosts });
  }

  const finding = (severity: Finding['severity'], code: string, lead: string, which: Use[]): Finding[] => {
    if (which.length === 0) return [];
    const needed = which.flatMap(({ hosts }) => hosts).filter((host) => PLAIN_HOST.test(host));
    const flag = `--${HOSTS}=${[...new Set([...allowed, ...needed])].sort().join(',')}`;
    const named = which.map(({ object, hosts }) => `${nameOf(object)} (${hosts.join(', ')})`);
    const remedy =
      `Check that each host is its object's to configure, and put the value of ${flag} into the chart's ` +
      `providers.redpanda.settings.${HOSTS}, as a list. Every namespace may use a host that is listed without {namespace}. ` +
      'If Hawser has the setting by other means, give it to this command in HAWSER_REDPANDA_HOSTS.';
    return [{ severity, code, message: `${lead}: ${named.join(', ')}`, remedy }];
  };
  const signsIn = ({ object }: Use): boolean => object.spec !== undefined && hasLogin(object.spec);
  return [
    ...finding(
      'problem',
      'HostNotAllowed',
      'Hawser will not use these hosts, which are no Services of the same namespace and are given no login',
      uses.filter((use) => !signsIn(use)),
    ),
    ...finding(
      'note',
      'HostMustRequireLogin',
      'Hawser will use these hosts only while they refuse a request that has no login',
      uses.filter(signsIn),
    ),
  ];
}
