import { objectIn, textIn } from '../../../../data/json.ts';
import { ANNOTATE_DELETE, held } from '../../../../sdk/guards.ts';
import { nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { Broker } from '../../api.ts';
import { toQueue, touchingExchange, type Selects } from '../../broker/bindings.ts';
import type { Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import type { Context } from '../../parent.ts';
import { BINDINGS, EXCHANGES, QUEUES } from '../../resources.ts';
import type { InVhost, Named } from '../../schema.ts';
import type { BindingObject } from '../binding.ts';
import { beingDeleted } from '../routes.ts';
import { shovelStarts, type Links } from './link-routes.ts';
import { urisIn, vhostIn } from './settings.ts';
import { deliversHere, shovelsAt } from './shovel-ends.ts';
import { reachesQueue, readRouting } from './shovel-routing.ts';

// A shovel whose queue has gone, or whose exchange leads to none, goes on running and empties its source into nothing.

const REMEDY = `delete the shovel first, or ${ANNOTATE_DELETE}`;
/** That may be another tenant's, so its name is not told. */
const FROM_ANOTHER_VHOST = 'A shovel in another vhost';

const fromAnotherBroker = (visitor: KubeObject): string => `${nameOf(visitor)}, on another broker,`;

export const declaredBy =
  ({ source, destination, routingKey = '' }: BindingObject['spec']): Selects =>
  (one) =>
    one.source === source && one.destination === destination && one.routing_key === routingKey;

/** Holds the deletion of a queue while a shovel may deliver to it. */
export function* spareDestination(broker: Broker, queue: Named, links: Links): Reads<Removal | undefined> {
  const [own] = yield* shovelsAt(broker, queue, 'dest', links.shovels);
  const visitor = links.visitors.find(({ spec }) => spec.destQueue === queue.name);
  const who = own?.replace(/^./, (first) => first.toUpperCase()) ?? (visitor && fromAnotherBroker(visitor));
  if (!who) return undefined;
  const what = label('queue', queue.name, queue.vhost);
  return held(`${who} delivers to ${what}, and without it would discard what it moves`, REMEDY);
}

/** Holds the deletion of a vhost while a shovel that would outlive it delivers to it. */
export function* spareDestinationVhost(
  broker: Broker,
  vhost: string,
  links: Links,
): Reads<Removal | undefined> {
  const holdFor = (who: string): Removal => held(`${who} delivers to ${label('vhost', vhost)}`, REMEDY);
  for (const shovel of links.shovels.filter((one) => one.vhost !== vhost)) {
    const uris = urisIn(objectIn(shovel.value)['dest-uri']).filter((uri) => vhostIn(uri) === vhost);
    if (uris.length > 0 && (yield* deliversHere(broker, textIn(shovel.name), uris, vhost)))
      return holdFor(FROM_ANOTHER_VHOST);
  }
  return links.visitors[0] && holdFor(fromAnotherBroker(links.visitors[0]));
}

/**
 * What a shovel delivers to an exchange keeps its last way to a queue.
 * @param isTaken the bindings that this deletion takes.
 */
export function* spareLastBindings(
  context: Context<InVhost>,
  links: Links,
  isTaken: Selects,
): Reads<Removal | undefined> {
  const { broker, spec } = context;
  for (const { exchange, key, shovel, uris, visitor } of shovelStarts(links, spec.vhost)) {
    const routing = yield* readRouting(context, exchange, key);
    const isOnRoute = [...routing.values()].some(({ bindings }) => bindings.some(isTaken));
    if (!isOnRoute || !reachesQueue(routing, exchange)) continue;
    const takers = [isTaken, ...(yield* takenByOthers(context))];
    if (reachesQueue(routing, exchange, (one) => takers.some((takes) => takes(one)))) continue;
    if (!(yield* deliversHere(broker, shovel.name, uris, spec.vhost))) continue;
    const own = shovel.vhost === spec.vhost ? `The ${label('shovel', shovel.name)}` : FROM_ANOTHER_VHOST;
    const who = visitor ? fromAnotherBroker(visitor) : own;
    const why = `${who} delivers to ${label('exchange', exchange)}, and without a way to a queue would discard what it moves`;
    return held(why, REMEDY);
  }
  return undefined;
}

/** Each of those that are deleted together would otherwise count on the others to stay. */
function* takenByOthers(context: Context<InVhost>): Reads<Selects[]> {
  const { vhost } = context.spec;
  const bindings = yield* beingDeleted<BindingObject['spec']>(context, BINDINGS, vhost);
  const queues = yield* beingDeleted(context, QUEUES, vhost);
  const exchanges = yield* beingDeleted(context, EXCHANGES, vhost);
  return [
    ...bindings.map(({ spec }) => declaredBy(spec)),
    ...queues.map(({ spec }) => toQueue(spec.name)),
    ...exchanges.map(({ spec }) => touchingExchange(spec.name)),
  ];
}
