import { textIn, type JsonObject } from '../../../../data/json.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { nameFault, path, read, readList } from '../../api.ts';
import type { Bound, Selects } from '../../broker/bindings.ts';
import { neighbours } from '../../neighbours.ts';
import type { Context } from '../../parent.ts';
import { BINDINGS } from '../../resources.ts';
import { keysOverlap } from '../../review/patterns.ts';
import type { InVhost } from '../../schema.ts';
import type { BindingObject } from '../binding.ts';
import { readAlternates } from '../routes.ts';

// Whether a shovel's messages reach a queue. Where each keeps its own key, any binding may take it.

/** One read serves all that is deleted together. */
const REUSE = { maxAge: 1000 };

/** By exchange, the ways on for the messages that come to it. */
export type Routing = Map<string, { bindings: Bound[]; alternate?: string }>;

export function* readRouting(context: Context<InVhost>, start: string, key: unknown): Reads<Routing> {
  const alternates = yield* readAlternates(context);
  const routing: Routing = new Map();
  const reached = new Set([start]);
  for (const exchange of reached) {
    const bindings = nameFault(exchange) ? [] : yield* bindingsFor(context, exchange, key);
    const alternate = textIn(alternates?.find(({ source }) => source === exchange)?.destination);
    routing.set(exchange, { bindings, alternate });
    for (const one of bindings) if (one.destination_type === 'exchange') reached.add(one.destination);
    if (alternate) reached.add(alternate);
  }
  return routing;
}

/** An exchange turns to its alternate only if none of its own bindings matches. */
export function reachesQueue(routing: Routing, start: string, isGone: Selects = () => false): boolean {
  const reached = new Set([start]);
  for (const exchange of reached) {
    const { bindings = [], alternate } = routing.get(exchange) ?? {};
    const left = bindings.filter((one) => !isGone(one));
    if (left.some((one) => one.destination_type === 'queue')) return true;
    for (const { destination } of left) reached.add(destination);
    if (left.length === 0 && alternate) reached.add(alternate);
  }
  return false;
}

function* bindingsFor(context: Context<InVhost>, exchange: string, key: unknown): Reads<Bound[]> {
  const { broker, spec, dryRun } = context;
  const at = path`exchanges/${spec.vhost}/${exchange}`;
  const bindings = [
    ...((yield* readList<Bound>(broker, `${at}/bindings/source`, REUSE)) ?? []),
    ...(dryRun ? yield* declaredBindings(context, exchange) : []),
  ];
  if (typeof key !== 'string' || bindings.length === 0) return bindings;
  const type = (yield* read<JsonObject>(broker, `${at}?disable_stats=true&columns=type`, REUSE))?.type;
  return bindings.filter(({ routing_key: bound = '' }) =>
    type === 'topic' ? keysOverlap(bound, key) : type !== 'direct' || bound === key,
  );
}

/** A plan creates nothing, so the broker lacks the bindings that the same change adds. */
function* declaredBindings(context: Context<InVhost>, source: string): Reads<Bound[]> {
  const values = { 'spec.vhost': context.spec.vhost, 'spec.source': source };
  return (yield* neighbours<BindingObject>(context, BINDINGS, values))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ spec: { destination = '', destinationType = 'exchange', routingKey = '' } }) => ({
      source,
      destination,
      destination_type: destinationType,
      routing_key: routingKey,
    }));
}
