import { textIn, type JsonObject } from '../../../../data/json.ts';
import { groupBy } from '../../../../data/lists.ts';
import { matchPatterns, type Reads } from '../../../../sdk/requests.ts';
import { read, readList, unlessRefused, type Broker } from '../../api.ts';
import { table } from '../../broker/definitions.ts';
import { coversExchanges, type Policy } from '../../broker/policies.ts';
import { isInScope, OutOfScope } from '../../broker/scope.ts';
import { label } from '../../label.ts';
import type { Named } from '../../schema.ts';
import { findBuffers, type Buffer, type Source } from './buffers.ts';
import {
  keepsItsQueues,
  readFederationLinks,
  UPSTREAM_COMPONENT,
  type FederationLink,
} from './federation-links.ts';
import { FEDERATION_REPORTS, mayBeConnected, readReports } from './reports.ts';
import { hasNoHost, urisIn, vhostIn } from './settings.ts';

/** A link stops with its upstream, with its exchange, and with the policy that federates that. */
export function* federationBuffers(
  broker: Broker,
  vhost: string,
  isAffected: (link: FederationLink) => boolean = () => true,
): Reads<Buffer[]> {
  return yield* buffersAmong(broker, vhost, yield* readFederationLinks(broker, vhost), isAffected);
}

/** It also stops when that policy is written, or another one that then applies to the exchange. */
export function* buffersUnderPolicy(
  broker: Broker,
  vhost: string,
  written: Omit<Policy, 'definition'>,
): Reads<Buffer[]> {
  const links = yield* readFederationLinks(broker, vhost);
  const rivals = coversExchanges(written['apply-to'])
    ? links.filter(({ policy }) => policy.priority <= written.priority)
    : [];
  const patterns = rivals.length > 0 ? [written.pattern] : [];
  const [[matches] = []] = yield* matchPatterns([
    { patterns, names: rivals.map(({ exchange }) => exchange) },
  ]);
  const displaced = new Set(rivals.filter((_, at) => matches?.[at] !== 0));
  return yield* buffersAmong(
    broker,
    vhost,
    links,
    (link) => link.policy.name === written.name || displaced.has(link),
  );
}

/**
 * When an upstream is written, even for the first time, the broker restarts the links of every upstream of that
 * name, in every vhost.
 */
export function* buffersOfNamesakes(broker: Broker, { name, vhost }: Named): Reads<Buffer[]> {
  const namesakes = (yield* readUpstreams(broker)).filter((one) => one.name === name);
  const what =
    "restart the links of another vhost's upstream of this name, as a write would. Use another name";
  const buffers: Buffer[] = [];
  for (const one of new Set([vhost, ...vhostsInScope(broker, namesakes, what)])) {
    const found = yield* federationBuffers(broker, one, ({ upstream }) => upstream === name);
    buffers.push(...(one === vhost ? found : found.map((buffer) => ({ ...buffer, detour: sparing(one) }))));
  }
  return buffers;
}

/** A link that stops goes by the settings that it started with, so `never` does not spare it from that edit. */
const sparing = (vhost: string): string =>
  `That link is of the upstream of the same name in ${label('vhost', vhost)}. To leave it alone, declare this upstream under a spec.name that no other vhost has. Or give the other resourceCleanupMode: never and no expires while its queue is empty, since that edit restarts it too`;

/**
 * When an upstream set is written or deleted, also with its vhost, the broker restarts every link, in every vhost
 * and whether or not it has to do with the set.
 */
export function* buffersOfEveryLink(broker: Broker): Reads<Buffer[]> {
  const buffers: Buffer[] = [];
  for (const vhost of yield* requireLinksInScope(broker))
    buffers.push(...(yield* federationBuffers(broker, vhost)));
  return buffers;
}

/** Gives the vhosts in scope that have an upstream. */
export function* requireLinksInScope(broker: Broker): Reads<Set<string>> {
  const what = 'restart the federation links of other vhosts, as any change of a set does';
  return vhostsInScope(broker, yield* readUpstreams(broker), what);
}

function* readUpstreams(broker: Broker): Reads<JsonObject[]> {
  return (yield* unlessRefused(readList<JsonObject>(broker, `parameters/${UPSTREAM_COMPONENT}`))) ?? [];
}

/** No tenant may destroy the queues of another's links. */
function vhostsInScope({ scope }: Broker, restarted: JsonObject[], what: string): Set<string> {
  const isInReach = ({ vhost }: JsonObject): boolean => isInScope(scope, textIn(vhost));
  if (scope && restarted.some((one) => !isInReach(one) && !keepsItsQueues(table(one.value))))
    throw new OutOfScope(scope, what);
  return new Set(restarted.filter(isInReach).map(({ vhost }) => textIn(vhost)));
}

function* buffersAmong(
  broker: Broker,
  vhost: string,
  links: FederationLink[],
  isAffected: (link: FederationLink) => boolean,
): Reads<Buffer[]> {
  const hasStopped = ({ exchange, upstream }: FederationLink): boolean =>
    broker.deleted?.federation.some(
      (one) =>
        one.of === 'exchanges' && one.vhost === vhost && one.name === exchange && one.upstream === upstream,
    ) ?? false;
  const atRisk = links.filter(
    (link) => isAffected(link) && !keepsItsQueues(link.settings) && !hasStopped(link),
  );
  return yield* buffersOfLinks(broker, vhost, links, atRisk);
}

/** @param links all those of the vhost, since two may share a queue. */
export function* buffersOfLinks(
  broker: Broker,
  vhost: string,
  links: FederationLink[],
  chosen: FederationLink[],
): Reads<Buffer[]> {
  if (chosen.length === 0) return [];
  const reports = groupBy(
    (yield* readReports(FEDERATION_REPORTS, broker, vhost)) ?? [],
    (one) => one.exchange,
  );
  const byExchange = groupBy(links, ({ exchange }) => exchange);
  const cluster = textIn((yield* read<JsonObject>(broker, 'overview?columns=cluster_name'))?.cluster_name);

  const urisOf = ({ settings }: FederationLink): string[] => urisIn(settings.uri);
  /** The queue is named after both ends, but for the upstream's broker. */
  function endsOf(link: FederationLink, source: string): [head: string, tail: string] {
    const [from, to] = [textIn(link.settings.exchange ?? link.exchange), link.exchange];
    const tail = source === vhost ? (from === to ? '' : `:${to}`) : `:${vhost}:${to}`;
    return [`federation: ${from} -> `, tail];
  }
  function queueOf(link: FederationLink, source: string): string | undefined {
    if (!urisOf(link).some((uri) => vhostIn(uri, vhost) === source)) return undefined;
    return endsOf(link, source).join(cluster);
  }
  const sources = chosen.map((link): Source => ({
    link: `link from ${label('upstream', link.upstream)} to ${label('exchange', link.exchange, vhost)}`,
    uris: urisOf(link),
    defaultVhost: vhost,
    mayBeConnected: mayBeConnected(reports.get(link.exchange)?.filter(({ name }) => name === link.upstream)),
    *ownAmong(queues, source) {
      const name = queueOf(link, source);
      const own = queues.filter((queue) => queue.name === name);
      if (own.length === 0 && urisOf(link).every(hasNoHost)) {
        // It has the name that the cluster had when the link started.
        const [head, tail] = endsOf(link, source);
        const fitting = queues.filter((queue) => queue.name.startsWith(head) && queue.name.endsWith(tail));
        return { own: fitting.filter(({ consumers }) => consumers !== 0), isProof: false };
      }
      const isShared = byExchange
        .get(link.exchange)
        ?.some((one) => one !== link && queueOf(one, source) === name);
      // One without a consumer may be left from when the link had another URI.
      return { own, isProof: !isShared && own.some(({ consumers }) => consumers !== 0) };
    },
  }));
  return yield* findBuffers(broker, sources);
}
