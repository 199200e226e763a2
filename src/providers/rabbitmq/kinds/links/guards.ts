import { stringsIn, textIn, type JsonObject } from '../../../../data/json.ts';
import { ANNOTATE_DELETE, held } from '../../../../sdk/guards.ts';
import type { Decision, Loss } from '../../../../sdk/kind.ts';
import { ifReadable, type Reads } from '../../../../sdk/requests.ts';
import { waiting } from '../../../../sdk/verdict.ts';
import { nameFault, path, read, readList, unlessRefused, type Broker } from '../../api.ts';
import { total } from '../../broker/contents.ts';
import { readOccupancies, type Occupancy } from '../../broker/occupancy.ts';
import { label } from '../../broker/prerequisites.ts';
import { isInScope } from '../../broker/scope.ts';
import type { Removal } from '../../deletion.ts';
import type { Context } from '../../parent.ts';
import type { Named } from '../../schema.ts';
import { GUARDED, holdFor } from '../queue-guards.ts';
import { vhostIn } from './settings.ts';

// A link from an exchange collects its messages in a queue at its source, and that queue goes with the link.
// Nothing in a URI with a host tells whether the source is this broker, so the queue is always looked for.

/** For each vhost that the link may take from, how to tell its queues there from the others. */
export type Buffers = Map<string, OwnAmong>;
/** Of several links, so a vhost may come more than once. */
export type AnyBuffers = Iterable<[vhost: string, ownAmong: OwnAmong]>;
type OwnAmong = (queues: Occupancy[]) => Reads<Occupancy[]>;

export interface Exchange {
  name: string;
  policy?: string;
}

interface Connection {
  name: string;
  client_properties?: { connection_name?: string };
}

interface Consumer {
  queue: { name: string };
  channel_details?: { connection_name?: string };
}

/** Holds the deletion of a link until its queues are known to be empty. Their consumer is the link itself. */
export function* spareBuffers(
  context: Context<Named>,
  what: string,
  buffers: AnyBuffers,
): Reads<Removal | undefined> {
  let settling: Removal | undefined;
  for (const [vhost, ownAmong] of inReach(context.broker, buffers)) {
    const queues = yield* unlessRefused(readOccupancies(context.broker, vhost));
    if (!queues) {
      const why = `The ${what} may have messages waiting in ${label('vhost', vhost)}, where the login may not look`;
      return held(why, `grant it a permission there, or ${ANNOTATE_DELETE}`);
    }
    const own = yield* ownAmong([...queues.values()]);
    const hold = yield* holdFor(
      context,
      own.map((queue) => ({ ...GUARDED, ifUnused: false, queue })),
    );
    if (hold && own.some(({ messages }) => messages)) {
      const message = `Deleting the ${what} would destroy its queue. ${hold.verdict.message}`;
      return { ...hold, verdict: { ...hold.verdict, message } };
    }
    settling ??= hold;
  }
  return settling;
}

/** How many messages wait in the links' own queues on this broker. */
export function* bufferedMessages({ broker }: Context<Named>, buffers: AnyBuffers): Reads<Loss> {
  function* readOwn(): Reads<Occupancy[]> {
    const own = new Map<string, Occupancy>();
    for (const [vhost, ownAmong] of inReach(broker, buffers)) {
      const queues = yield* readOccupancies(broker, vhost);
      for (const queue of yield* ownAmong([...queues.values()]))
        own.set(label('queue', queue.name, vhost), queue);
    }
    return [...own.values()];
  }
  return total('messages', yield* ifReadable(readOwn()));
}

/** Another tenant's vhost is as closed to a link as another broker. */
function inReach({ scope }: Broker, buffers: AnyBuffers): AnyBuffers {
  return [...buffers].filter(([vhost]) => !nameFault(vhost) && isInScope(scope, vhost));
}

/** Declaring a link again destroys its queue too, so that waits while the queue is seen to hold messages. */
export function* restarting(
  context: Context<Named>,
  decision: Decision<never>,
  buffers: AnyBuffers,
): Reads<Decision<never>> {
  const isGuarded = Boolean(decision.actions?.length) && context.objectOptions.deletionPolicy !== 'delete';
  const { count } = isGuarded ? yield* bufferedMessages(context, buffers) : {};
  const message = `A write would restart the link and destroy its own queue, which holds messages. Let the link catch up, or to give them up, ${ANNOTATE_DELETE}`;
  const fields = count
    ? decision.fields?.map((one) => ({ ...one, forbidden: waiting('LinksBusy', message) }))
    : decision.fields;
  const actions = decision.actions?.map((action) => ({
    ...action,
    summary: `${action.summary}, which discards any messages in the link's own queue`,
    event: 'LinkRestarted',
    isDestructive: true,
  }));
  return { ...decision, fields, actions };
}

/** A shovel's queue is exclusive, and the broker names it. Only the connection that consumes from it is telling. */
export function shovelBuffers({ broker, spec }: Context<Named>, parameter: JsonObject): Buffers {
  function* ownIn(vhost: string, queues: Occupancy[]): Reads<Occupancy[]> {
    const unnamed = queues.filter(({ name }) => name.startsWith('amq.gen-'));
    // Such a queue is classic, so its zero is exact.
    const occupied = unnamed.filter(({ messages }) => messages !== 0);
    const clients = occupied.length > 0 ? yield* readClients(broker, vhost) : new Map<string, string>();
    const isOwn = ({ name }: Occupancy): boolean => clients.get(name) === `Shovel ${spec.name}`;
    // Connections are listed seconds late, so until its own is found, any that is not another's may be it.
    return occupied.filter(unnamed.some(isOwn) ? isOwn : ({ name }) => !clients.has(name));
  }
  const uris = parameter['src-exchange'] === undefined ? [] : stringsIn([parameter['src-uri']].flat());
  const vhosts = uris.flatMap((uri) => vhostIn(uri) ?? []);
  return new Map(vhosts.map((vhost) => [vhost, (queues) => ownIn(vhost, queues)]));
}

/** By queue, the name that its consumer gives itself. That takes statistics, and the tag monitoring. */
function* readClients(broker: Broker, vhost: string): Reads<Map<string, string>> {
  const consumers = yield* unlessRefused(
    readList<Consumer>(broker, path`consumers/${vhost}?columns=queue,channel_details`),
  );
  const connections = yield* unlessRefused(
    readList<Connection>(broker, path`vhosts/${vhost}/connections?columns=name,client_properties`),
  );
  const names = new Map(connections?.map((one) => [one.name, one.client_properties?.connection_name ?? '']));
  return new Map(
    consumers?.flatMap(({ queue, channel_details: channel }) => {
      const client = names.get(channel?.connection_name ?? '');
      return client === undefined ? [] : [[queue.name, client] as const];
    }),
  );
}

export function keepsItsQueues(upstream: JsonObject): boolean {
  return upstream['resource-cleanup-mode'] === 'never' && upstream.expires === undefined;
}

/**
 * A federated exchange's queue is named after both ends. A federated queue has none.
 * @param links those of the whole vhost, as far as the broker shows them.
 * @param isAffected whose links are in question, if not all of this upstream's.
 */
export function upstreamBuffers(
  { broker, spec }: Context<Named>,
  parameter: JsonObject,
  links: JsonObject[],
  isAffected: (exchange: Exchange) => boolean = () => true,
): Buffers {
  if (keepsItsQueues(parameter)) return new Map();
  const ofExchanges = links.filter(({ type }) => type === 'exchange');
  const ownLinks = ofExchanges.filter(({ upstream }) => upstream === spec.name);
  const vhostOf = (uri: unknown): string | undefined => vhostIn(textIn(uri), spec.vhost);

  function* ownIn(vhost: string, queues: Occupancy[]): Reads<Occupancy[]> {
    if (!queues.some(({ name }) => name.startsWith('federation: '))) return [];
    const overview = yield* read<JsonObject>(broker, 'overview?columns=cluster_name');
    const queueOf = (from: string, to: string): string => {
      const downstream = vhost === spec.vhost ? (from === to ? '' : `:${to}`) : `:${spec.vhost}:${to}`;
      return `federation: ${from} -> ${textIn(overview?.cluster_name)}${downstream}`;
    };
    const queuesOf = (some: JsonObject[]): string[] =>
      some
        .filter(({ uri }) => vhostOf(uri) === vhost)
        .map((link) => queueOf(textIn(link.upstream_exchange), textIn(link.exchange)));
    // The list of links may be hidden or short, so any exchange may have one, unless its queue is another's.
    const exchanges = yield* readList<Exchange>(
      broker,
      path`exchanges/${spec.vhost}?disable_stats=true&columns=name,policy`,
    );
    const affected = (exchanges ?? []).filter(isAffected).map(({ name }) => name);
    const spared = new Set((exchanges ?? []).filter((one) => !isAffected(one)).map(({ name }) => name));
    const accountedFor = new Set(queuesOf(ofExchanges));
    const possible = affected.map((name) => queueOf(textIn(parameter.exchange ?? name), name));
    const own = new Set([
      ...queuesOf(ownLinks.filter(({ exchange }) => !spared.has(textIn(exchange)))),
      ...possible.filter((name) => !accountedFor.has(name)),
    ]);
    return queues.filter(({ name }) => own.has(name));
  }
  // An upstream set may give a link another URI.
  const vhosts = [parameter.uri, ...ownLinks.map(({ uri }) => uri)]
    .flat()
    .flatMap((uri) => vhostOf(uri) ?? []);
  return new Map(vhosts.map((vhost) => [vhost, (queues) => ownIn(vhost, queues)]));
}
