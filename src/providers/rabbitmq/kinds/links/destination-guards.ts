import type { JsonObject } from '../../../../data/json.ts';
import { ANNOTATE_DELETE, held } from '../../../../sdk/guards.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { path, read, readList, type Broker } from '../../api.ts';
import { toQueue, touchingExchange, type Bound, type Selects } from '../../broker/bindings.ts';
import type { Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import { neighbours } from '../../neighbours.ts';
import type { Context } from '../../parent.ts';
import { BINDINGS, EXCHANGES, QUEUES } from '../../resources.ts';
import { keysOverlap } from '../../review/patterns.ts';
import type { InVhost, Named } from '../../schema.ts';
import type { BindingObject } from '../binding.ts';
import { beingDeleted, readAlternates } from '../routes.ts';
import { shovelStarts, type Links } from './link-routes.ts';
import { deliversHere, shovelsAt } from './shovel-ends.ts';

// A shovel whose queue has gone, or whose exchange has no binding for it, goes on running and empties its source
// into nothing.

/** One read serves all that is deleted together. */
const REUSE = { maxAge: 1000 };

type Routes = (bindingKey?: string) => boolean;

export const declaredBy =
  ({ source, destination, routingKey = '' }: BindingObject['spec']): Selects =>
  (one) =>
    one.source === source && one.destination === destination && one.routing_key === routingKey;

/** Holds the deletion of a queue while a shovel may deliver to it. */
export function* spareDestination(
  broker: Broker,
  queue: Named,
  shovels: JsonObject[],
): Reads<Removal | undefined> {
  const [shovel] = yield* shovelsAt(broker, queue, 'dest', shovels);
  if (!shovel) return undefined;
  const why = `${shovel.replace(/^./, (first) => first.toUpperCase())} delivers to ${label('queue', queue.name, queue.vhost)}, and without it would discard what it moves`;
  return held(why, `delete the shovel first, or ${ANNOTATE_DELETE}`);
}

/**
 * An exchange keeps the last bindings that route what a shovel delivers to it.
 * @param isTaken the bindings that this deletion takes.
 */
export function* spareLastBindings(
  context: Context<InVhost>,
  links: Links,
  isTaken: Selects,
): Reads<Removal | undefined> {
  const { broker, spec } = context;
  for (const { exchange, key, shovel, uris } of shovelStarts(links, spec.vhost)) {
    if (exchange === '') continue;
    const at = path`exchanges/${spec.vhost}/${exchange}/bindings/source`;
    const all = (yield* readList<Bound>(broker, at, REUSE)) ?? [];
    if (!all.some(isTaken)) continue;
    const routes = yield* routing(context, exchange, key);
    const bindings = all.filter((one) => routes(one.routing_key));
    if (!bindings.some(isTaken)) continue;
    const takers = [isTaken, ...(yield* takenByOthers(context))];
    if (!bindings.every((one) => takers.some((takes) => takes(one)))) continue;
    if ((yield* readAlternates(context))?.some(({ source }) => source === exchange)) continue;
    if (context.dryRun && (yield* getsAnother(context, exchange, bindings, routes))) continue;
    if (!(yield* deliversHere(broker, shovel.name, uris, spec.vhost))) continue;
    // Another vhost may be another tenant's.
    const who =
      shovel.vhost === spec.vhost ? `The ${label('shovel', shovel.name)}` : 'A shovel in another vhost';
    const why = `${who} delivers to ${label('exchange', exchange)}, and without a binding for its messages would discard what it moves`;
    return held(why, `delete the shovel first, or ${ANNOTATE_DELETE}`);
  }
  return undefined;
}

/** Which binding keys route a shovel's messages. Where each message keeps its own key, any may. */
function* routing({ broker, spec }: Context<InVhost>, exchange: string, key: unknown): Reads<Routes> {
  if (typeof key !== 'string') return () => true;
  const at = path`exchanges/${spec.vhost}/${exchange}?disable_stats=true&columns=type`;
  const type = (yield* read<JsonObject>(broker, at, REUSE))?.type;
  return (bound = '') => (type === 'topic' ? keysOverlap(bound, key) : type !== 'direct' || bound === key);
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

/** A plan creates nothing, so the broker lacks the bindings that the same change adds. */
function* getsAnother(
  context: Context<InVhost>,
  source: string,
  bindings: Bound[],
  routes: Routes,
): Reads<boolean> {
  const values = { 'spec.vhost': context.spec.vhost, 'spec.source': source };
  const objects = yield* neighbours<BindingObject>(context, BINDINGS, values);
  return objects.some(
    ({ metadata, spec }) =>
      !metadata.deletionTimestamp && routes(spec.routingKey) && !bindings.some(declaredBy(spec)),
  );
}
