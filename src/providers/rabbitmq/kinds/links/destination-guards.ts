import type { JsonObject } from '../../../../data/json.ts';
import { ANNOTATE_DELETE, held } from '../../../../sdk/guards.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { path, readList, type Broker } from '../../api.ts';
import { toQueue, touchingExchange, type Bound, type Selects } from '../../broker/bindings.ts';
import type { Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import { neighbours } from '../../neighbours.ts';
import type { Context } from '../../parent.ts';
import { BINDINGS, EXCHANGES, QUEUES } from '../../resources.ts';
import type { InVhost, Named } from '../../schema.ts';
import type { BindingObject } from '../binding.ts';
import { beingDeleted, readAlternates } from '../routes.ts';
import { shovelStarts, type Links } from './link-routes.ts';
import { shovelsAt } from './shovel-ends.ts';

// A shovel whose queue has gone, or whose exchange has no binding, goes on running and empties its source into nothing.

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
 * An exchange keeps its last bindings while a shovel delivers to it.
 * @param isTaken the bindings that this deletion takes.
 */
export function* spareLastBindings(
  context: Context<InVhost>,
  links: Links,
  isTaken: Selects,
): Reads<Removal | undefined> {
  const { broker, spec } = context;
  for (const { exchange, shovel, isSurelyHere } of shovelStarts(links, spec.vhost)) {
    if (!isSurelyHere || exchange === '') continue;
    const at = path`exchanges/${spec.vhost}/${exchange}/bindings/source`;
    const bindings = (yield* readList<Bound>(broker, at, { maxAge: 1000 })) ?? [];
    if (!bindings.some(isTaken)) continue;
    const takers = [isTaken, ...(yield* takenByOthers(context))];
    if (!bindings.every((one) => takers.some((takes) => takes(one)))) continue;
    if ((yield* readAlternates(context))?.some(({ source }) => source === exchange)) continue;
    if (context.dryRun && (yield* getsAnother(context, exchange, bindings))) continue;
    // Another vhost may be another tenant's.
    const who =
      shovel.vhost === spec.vhost ? `The ${label('shovel', shovel.name)}` : 'A shovel in another vhost';
    const why = `${who} delivers to ${label('exchange', exchange)}, and without a binding there would discard what it moves`;
    return held(why, `delete the shovel first, or ${ANNOTATE_DELETE}`);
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

/** A plan creates nothing, so the broker lacks the bindings that the same change adds. */
function* getsAnother(context: Context<InVhost>, source: string, bindings: Bound[]): Reads<boolean> {
  const values = { 'spec.vhost': context.spec.vhost, 'spec.source': source };
  const objects = yield* neighbours<BindingObject>(context, BINDINGS, values);
  return objects.some(
    ({ metadata, spec }) => !metadata.deletionTimestamp && !bindings.some(declaredBy(spec)),
  );
}
