import { textIn, type JsonObject } from '../../../../data/json.ts';
import { matchPatterns, type Reads } from '../../../../sdk/requests.ts';
import { path, readList, unlessRefused, type Broker } from '../../api.ts';
import { table } from '../../broker/definitions.ts';
import { readPolicies, type Policy } from '../../broker/policies.ts';
import { urisIn, vhostIn } from './settings.ts';

export const UPSTREAM_COMPONENT = 'federation-upstream';
export const UPSTREAM_SET = 'federation-upstream-set';

/** The link of one federated exchange to one upstream. A federated queue has links too, but they keep no queue. */
export interface FederationLink {
  exchange: string;
  upstream: string;
  /** The one that federates the exchange. */
  policy: Policy;
  /** The upstream's, under those that its set gives it. */
  settings: JsonObject;
}

/** The same for an exchange or a queue. */
export interface Federated extends Omit<FederationLink, 'exchange'> {
  name: string;
  /** A queue's. */
  type: string;
}

interface Listed {
  name: string;
  type?: string;
  internal?: boolean;
  policy?: string;
}

/** Before 4.2 a queue's policy is one of its statistics. */
const QUERIES = {
  exchanges: 'disable_stats=true&columns=name,internal,policy',
  queues: 'columns=name,type,policy',
};

export function* readFederationLinks(broker: Broker, vhost: string): Reads<FederationLink[]> {
  return (yield* readFederated(broker, vhost, 'exchanges')).map((link) => ({ ...link, exchange: link.name }));
}

/** As the vhost's definitions make them, since the broker's own list of links may be hidden or short. */
export function* readFederated(broker: Broker, vhost: string, of: keyof typeof QUERIES): Reads<Federated[]> {
  const upstreams = yield* readParameters(broker, UPSTREAM_COMPONENT, vhost);
  const policies =
    upstreams.length > 0
      ? (yield* readPolicies(broker, vhost)).filter(({ definition }) => federates(definition))
      : [];
  if (policies.length === 0) return [];
  const at = `${path`${of}/${vhost}`}?${QUERIES[of]}`;
  const listed = ((yield* readList<Listed>(broker, at)) ?? []).filter((one) => one.name && !one.internal);

  const links: Federated[] = [];
  for (const policy of policies) {
    for (const link of yield* linksUnder(broker, vhost, policy, upstreams))
      for (const { name, type = '', policy: applying } of listed)
        if (applying === policy.name) links.push({ ...link, name, type });
  }
  return links;
}

/** Those that a policy gives to each exchange or queue that it applies to. */
export function* linksUnder(
  broker: Broker,
  vhost: string,
  policy: Policy,
  upstreams: JsonObject[],
): Reads<Omit<FederationLink, 'exchange'>[]> {
  const names = upstreams.map(({ name }) => textIn(name));
  return (yield* membersOf(broker, vhost, policy, names)).flatMap((member) => {
    const upstream = upstreams.find(({ name }) => name === member.upstream);
    if (!upstream) return [];
    return { upstream: textIn(upstream.name), policy, settings: { ...table(upstream.value), ...member } };
  });
}

/** The vhosts that a link of `vhost` may take from, on whichever broker. */
export function sourcesOf(settings: JsonObject, vhost: string): string[] {
  return urisIn(settings.uri).flatMap((uri) => vhostIn(uri, vhost) ?? []);
}

export function federates(definition: JsonObject): boolean {
  return Object.keys(definition).some((key) => key.startsWith(UPSTREAM_COMPONENT));
}

export function keepsItsQueues(settings: JsonObject): boolean {
  return settings['resource-cleanup-mode'] === 'never' && settings.expires === undefined;
}

/** The upstreams that a policy names, each as the member of a set. */
function* membersOf(broker: Broker, vhost: string, policy: Policy, upstreams: string[]): Reads<JsonObject[]> {
  const {
    [UPSTREAM_COMPONENT]: one,
    [UPSTREAM_SET]: set,
    'federation-upstream-pattern': pattern,
  } = policy.definition;
  if (one !== undefined) return [{ upstream: one }];
  const all = upstreams.map((upstream) => ({ upstream }));
  if (pattern !== undefined) {
    const [[matches] = []] = yield* matchPatterns([{ patterns: [textIn(pattern)], names: upstreams }]);
    return all.filter((_, at) => matches?.[at] !== 0);
  }
  if (set === 'all') return all;
  const members = (yield* readParameters(broker, UPSTREAM_SET, vhost)).find(
    ({ name }) => name === set,
  )?.value;
  return Array.isArray(members) ? members.map(table) : [];
}

export function* readParameters(broker: Broker, component: string, vhost: string): Reads<JsonObject[]> {
  return (yield* unlessRefused(readList<JsonObject>(broker, path`parameters/${component}/${vhost}`))) ?? [];
}
