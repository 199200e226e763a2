import { stringsIn } from '../../../data/json.ts';
import { withoutFinalDot } from '../../../data/urls.ts';
import { list } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import {
  about,
  givenOrInstalled,
  howToAllow,
  note,
  problem,
  type Finding,
} from '../../../sdk/tooling/findings.ts';
import { sortHosts } from '../hosts.ts';
import { hasLogin } from '../kinds/config/desired.ts';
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
    const { foreign } = yield* sortHosts(object.metadata.namespace, urls, options);
    if (foreign.length > 0) uses.push({ object, hosts: foreign.map(withoutFinalDot) });
  }

  const findingFor = (which: Use[], severity: typeof note, code: string, lead: string): Finding[] => {
    const needed = which.flatMap(({ hosts }) => hosts).filter((host) => PLAIN_HOST.test(host));
    const remedy = `Check that each host is its object's to configure: every namespace may use one that is listed without {namespace}. ${howToAllow('redpanda', HOSTS, [...allowed, ...needed])}`;
    const named = which.map(({ object, hosts }) => `${nameOf(object)} (${hosts.join(', ')})`);
    return about(named, severity(code, lead, remedy), Infinity);
  };
  const signsIn = ({ object }: Use): boolean => object.spec !== undefined && hasLogin(object.spec);
  return [
    ...findingFor(
      uses.filter((use) => !signsIn(use)),
      problem,
      'HostNotAllowed',
      'Hawser will not use these hosts, which are no Services of the same namespace and are given no login',
    ),
    ...findingFor(
      uses.filter(signsIn),
      note,
      'HostMustRequireLogin',
      'Hawser will use these hosts only while they refuse a request that has no login',
    ),
  ];
}
