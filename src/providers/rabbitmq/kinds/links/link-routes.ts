import { objectIn, textIn, type JsonObject } from '../../../../data/json.ts';
import { deletingFor } from '../../../../sdk/guards.ts';
import type { KubeObject, Resource } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { readList, unlessRefused, type Broker } from '../../api.ts';
import { table } from '../../broker/definitions.ts';
import type { Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import type { Context } from '../../parent.ts';
import { EXCHANGES, FEDERATIONS, POLICIES, SHOVELS, UPSTREAM_SETS } from '../../resources.ts';
import type { InVhost, Named } from '../../schema.ts';
import { SETTLE_TIME } from '../queue-guards.ts';
import {
  awaitPrune,
  beingDeleted,
  holdForSenders,
  listExchanges,
  listPolicies,
  startsOn,
  wasAwaited,
  type IsOn,
  type Sender,
  type Start,
} from '../routes.ts';
import type { Buffer } from './buffers.ts';
import { federationBuffers } from './federation-buffers.ts';
import {
  federates,
  readFederationLinks,
  UPSTREAM_COMPONENT,
  type FederationLink,
} from './federation-links.ts';
import { urisIn, vhostIn } from './settings.ts';
import type { Visitor } from './visitors.ts';

// An exchange confirms what it cannot route. So a link that has lost its way to a queue empties its backlog into
// nothing, and the hold on the link's own deletion then ends as if all had been delivered.

/** One list serves all that is deleted together. */
const LINKS_MAX_AGE = 1000;

/** What may deliver into a vhost. */
export interface Links {
  /** The parameters of all the broker's shovels, since their ends may be in any vhost. */
  shovels: JsonObject[];
  /** The Shovels that deliver into it from other brokers. */
  visitors: Visitor['object'][];
  hasUpstream: boolean;
}

interface ShovelStart extends Start {
  exchange: string;
  shovel: { name: string; vhost: string };
  /** One with a host may lead to another broker's exchange of the same name. */
  uris: string[];
  /** The object, if the shovel runs on another broker. */
  visitor?: KubeObject;
}

interface FederatedStart extends Start {
  exchange: string;
  federatedBy: string;
}

/** Every guarded deletion asks, so it is one request for both kinds of link. */
export function* readLinks(broker: Broker, into?: string, visitors: Visitor[] = []): Reads<Links> {
  const all =
    (yield* unlessRefused(readList<JsonObject>(broker, 'parameters', { maxAge: LINKS_MAX_AGE }))) ?? [];
  const isDeleted = ({ name, vhost }: JsonObject): boolean =>
    broker.deleted?.shovels.some((one) => one.name === name && one.vhost === vhost) ?? false;
  return {
    shovels: all.filter((one) => one.component === 'shovel' && !isDeleted(one)),
    visitors: visitors.filter(({ delivers }) => delivers).map(({ object }) => object),
    hasUpstream: all.some(({ component, vhost }) => component === UPSTREAM_COMPONENT && vhost === into),
  };
}

/** A part of a route stays for as long as a link that delivers through it is being removed. */
export function* spareDeliveries(
  context: Context<InVhost>,
  links: Links,
  what: string,
  isOn: IsOn,
): Reads<Removal | undefined> {
  const shovels = yield* startsOn(context, shovelStarts(links, context.spec.vhost), isOn);
  const federated = links.hasUpstream ? yield* startsOn(context, yield* federatedStarts(context), isOn) : [];
  if (shovels.length + federated.length === 0) return undefined;
  const wait = awaitPrune(context, `a link that delivers through ${what}`);
  if (wait) return wait;

  const senders: Sender[] = [];
  for (const { shovel, visitor } of shovels) {
    const [object] = visitor
      ? [visitor].filter(({ metadata }) => metadata.deletionTimestamp)
      : yield* beingDeleted(context, SHOVELS, shovel.vhost, ({ name }) => name === shovel.name);
    const name = label('shovel', shovel.name, shovel.vhost);
    if (object || wasAwaited(context, name)) senders.push({ name, object });
  }
  for (const start of federated) senders.push(...(yield* linksWithBacklog(context, start)));
  const why = (object: string): string =>
    `A link delivers through ${what}, and its ${object} is still being deleted`;
  return holdForSenders(senders, what, why);
}

export function shovelStarts({ shovels, visitors }: Links, vhost: string): ShovelStart[] {
  const visiting = visitors.flatMap((visitor): ShovelStart[] => {
    const { destQueue, destExchange, srcExchange, destExchangeKey } = visitor.spec;
    const exchange = destExchange || srcExchange;
    if (destQueue || !exchange) return [];
    return [{ exchange, key: destExchangeKey || undefined, shovel: visitor.spec, uris: [], visitor }];
  });
  const own = shovels.flatMap((shovel) => {
    const value = objectIn(shovel.value);
    const uris = urisIn(value['dest-uri']).filter((uri) => vhostIn(uri) === vhost);
    // Without a destination, a message goes to the exchange that it was published to.
    const exchange = value['dest-exchange'] ?? value['src-exchange'];
    if (uris.length === 0 || value['dest-queue'] || typeof exchange !== 'string') return [];
    return {
      exchange,
      key: value['dest-exchange-key'],
      shovel: { name: textIn(shovel.name), vhost: textIn(shovel.vhost) },
      uris,
    };
  });
  return [...own, ...visiting];
}

function* federatedStarts(context: Context<InVhost>): Reads<FederatedStart[]> {
  const policies = (yield* listPolicies(context)).filter(({ definition }) => federates(table(definition)));
  const exchanges = policies.length > 0 ? yield* listExchanges(context) : [];
  return (exchanges ?? []).flatMap(({ name: exchange, policy: federatedBy = '' }) =>
    policies.some(({ name }) => name === federatedBy) ? { exchange, federatedBy } : [],
  );
}

/**
 * The exchange's links that a deletion is about to stop. They count only while they may have a backlog, since an
 * Exchange or a Policy can itself be waiting for a Queue on the route.
 */
function* linksWithBacklog(
  context: Context<InVhost>,
  { exchange, federatedBy }: FederatedStart,
): Reads<Sender[]> {
  const { broker, spec } = context;
  const isZeroLate = deletingFor(context) < SETTLE_TIME;
  const mayHold = ({ queues, unseen }: Buffer): boolean =>
    Boolean(unseen) ||
    queues.some(({ messages, type }) => messages !== 0 || (isZeroLate && type !== 'classic'));
  const senders: Sender[] = [];
  for (const { upstream } of (yield* readFederationLinks(broker, spec.vhost)).filter(
    (one) => one.exchange === exchange,
  )) {
    const name = `link from ${label('upstream', upstream)} to ${label('exchange', exchange)}`;
    const object = yield* firstBeingDeleted(context, [
      [FEDERATIONS, upstream],
      [UPSTREAM_SETS],
      [POLICIES, federatedBy],
      [EXCHANGES, exchange],
    ]);
    if (!object && !wasAwaited(context, name)) continue;
    const isIt = (link: FederationLink): boolean => link.exchange === exchange && link.upstream === upstream;
    if ((yield* federationBuffers(broker, spec.vhost, isIt)).some(mayHold)) senders.push({ name, object });
  }
  return senders;
}

/** Other than the object that asks. Without a name, any of its kind will do. */
function* firstBeingDeleted(
  context: Context<InVhost>,
  wanted: [resource: Resource, name?: string][],
): Reads<KubeObject | undefined> {
  for (const [resource, only] of wanted) {
    const isIt = ({ name }: Named): boolean => only === undefined || name === only;
    const found = yield* beingDeleted<Named>(context, resource, context.spec.vhost, isIt);
    const other = found.find(({ metadata }) => metadata.uid !== context.object.metadata.uid);
    if (other) return other;
  }
  return undefined;
}
