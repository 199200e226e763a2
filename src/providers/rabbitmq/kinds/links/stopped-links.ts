import { textIn } from '../../../../data/json.ts';
import type { KubeObject, Resource } from '../../../../sdk/kube/objects.ts';
import { matchPatterns, type Reads } from '../../../../sdk/requests.ts';
import type { Broker, StoppedLink } from '../../api.ts';
import { coversExchanges, coversQueue, readPolicies, type Policy } from '../../broker/policies.ts';
import { neighbours } from '../../neighbours.ts';
import { EXCHANGES, FEDERATIONS, POLICIES, QUEUES, UPSTREAM_SETS, VHOSTS } from '../../resources.ts';
import type { Named, Referrer } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import {
  linksUnder,
  readFederated,
  readParameters,
  sourcesOf,
  UPSTREAM_COMPONENT,
  UPSTREAM_SET,
  type Federated,
} from './federation-links.ts';

/** A vhost after the deletions that a plan has come to. */
export interface Aftermath {
  broker: Broker;
  object: Referrer;
  options: Options;
  vhost: string;
  isGone(this: void, resource: Resource, name: string): boolean;
}

type PolicyObject = KubeObject<Named & Omit<Policy, 'apply-to'> & { applyTo: string }>;

/** A link stops with its vhost, its upstream and what it federates. So it does with its policy or set, unless another takes over. */
export function* stoppedLinks(after: Aftermath): Reads<StoppedLink[]> {
  const { broker, vhost, isGone } = after;
  const stopped: StoppedLink[] = [];
  for (const [of, resource] of [
    ['exchanges', EXCHANGES],
    ['queues', QUEUES],
  ] as const) {
    for (const link of yield* readFederated(broker, vhost, of)) {
      const { name, upstream, settings, policy } = link;
      const isCut = isGone(VHOSTS, vhost) || isGone(FEDERATIONS, upstream) || isGone(resource, name);
      if (isCut || (isVoid(after, policy) && !(yield* isTakenOver(after, of, link))))
        stopped.push({ vhost, of, name, upstream, settings });
    }
  }
  return stopped;
}

const isVoid = ({ isGone }: Aftermath, { name, definition }: Policy): boolean =>
  isGone(POLICIES, name) || isGone(UPSTREAM_SETS, textIn(definition[UPSTREAM_SET]));

/** Whether the policy that applies next may link it to the same source. */
function* isTakenOver(after: Aftermath, of: StoppedLink['of'], link: Federated): Reads<boolean> {
  const { broker, vhost, isGone } = after;
  const policies = (yield* remainingPolicies(after)).filter(({ 'apply-to': to }) =>
    of === 'queues' ? coversQueue(to, link.type) : coversExchanges(to),
  );
  const patterns = policies.map(({ pattern }) => pattern);
  const [matches = []] = yield* matchPatterns([{ patterns, names: [link.name] }]);
  const floor = Math.max(
    ...policies.filter((_, at) => matches[at]?.[0] === 1).map(({ priority }) => priority),
  );
  const upstreams = (yield* readParameters(broker, UPSTREAM_COMPONENT, vhost)).filter(
    ({ name }) => !isGone(FEDERATIONS, textIn(name)),
  );
  const sources = sourcesOf(link.settings, vhost);
  for (const [at, policy] of policies.entries()) {
    if (matches[at]?.[0] === 0 || policy.priority < floor || isVoid(after, policy)) continue;
    for (const { settings } of yield* linksUnder(broker, vhost, policy, upstreams))
      if (sourcesOf(settings, vhost).some((one) => sources.includes(one))) return true;
  }
  return false;
}

/** With those that the same change adds or edits. */
function* remainingPolicies(after: Aftermath): Reads<Policy[]> {
  const { broker, vhost, isGone } = after;
  const objects = yield* neighbours<PolicyObject>(after, POLICIES, { 'spec.vhost': vhost });
  const wanted = objects
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ spec }) => ({ ...spec, 'apply-to': spec.applyTo }));
  const stored = (yield* readPolicies(broker, vhost)).filter(({ name }) => !isGone(POLICIES, name));
  return [...new Map([...stored, ...wanted].map((one) => [one.name, one])).values()];
}
