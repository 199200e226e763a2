import { textIn, type JsonObject } from '../../../../data/json.ts';
import { matchPatterns, type Reads } from '../../../../sdk/requests.ts';
import { path, readList, unlessRefused, type Broker } from '../../api.ts';
import { table } from '../../broker/definitions.ts';
import { readPolicies, type Policy } from '../../broker/policies.ts';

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

interface Exchange {
  name: string;
  internal?: boolean;
  policy?: string;
}

/** As the vhost's definitions make them, since the broker's own list of links may be hidden or short. */
export function* readFederationLinks(broker: Broker, vhost: string): Reads<FederationLink[]> {
  const upstreams = yield* readParameters(broker, UPSTREAM_COMPONENT, vhost);
  const policies =
    upstreams.length > 0
      ? (yield* readPolicies(broker, vhost)).filter(({ definition }) => federates(definition))
      : [];
  if (policies.length === 0) return [];
  const at = path`exchanges/${vhost}?disable_stats=true&columns=name,internal,policy`;
  const exchanges = ((yield* readList<Exchange>(broker, at)) ?? []).filter(
    (one) => one.name && !one.internal,
  );

  const links: FederationLink[] = [];
  for (const policy of policies) {
    const names = upstreams.map(({ name }) => textIn(name));
    for (const member of yield* membersOf(broker, vhost, policy, names)) {
      const upstream = upstreams.find(({ name }) => name === member.upstream);
      if (!upstream) continue;
      const link = {
        upstream: textIn(upstream.name),
        policy,
        settings: { ...table(upstream.value), ...member },
      };
      for (const one of exchanges)
        if (one.policy === policy.name) links.push({ ...link, exchange: one.name });
    }
  }
  return links;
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
