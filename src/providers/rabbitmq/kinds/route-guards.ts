import type { Reads } from '../../../sdk/requests.ts';
import { toQueue, type Selects } from '../broker/bindings.ts';
import type { Removal } from '../deletion.ts';
import { label } from '../label.ts';
import type { Context } from '../parent.ts';
import type { InVhost, Named } from '../schema.ts';
import { queuesFeeding } from './dead-letter-routes.ts';
import { spareDeadLetterQueue, spareDeadLetters } from './dead-letters.ts';
import { spareDestination, spareLastBindings } from './links/destination-guards.ts';
import { readLinks, spareDeliveries } from './links/link-routes.ts';
import type { IsOn } from './routes.ts';

// Under `guarded`, what holds a deletion for the sake of messages that are still on their way.

/**
 * For an exchange, a binding or a policy.
 * @param isTaken the bindings that go with it.
 */
export function* spareRoute(
  context: Context<InVhost>,
  what: string,
  isOn: IsOn,
  isTaken?: Selects,
): Reads<Removal | undefined> {
  if (context.objectOptions.deletionPolicy !== 'guarded') return undefined;
  const links = yield* readLinks(context.broker, context.spec.vhost);
  return (
    (yield* spareDeadLetters(context, what, isOn)) ??
    (yield* spareDeliveries(context, links, what, isOn)) ??
    (isTaken && (yield* spareLastBindings(context, links, isTaken)))
  );
}

/** For an empty queue. */
export function* spareEndOfRoute(context: Context<Named>): Reads<Removal | undefined> {
  const { broker, spec, objectOptions } = context;
  if (objectOptions.deletionPolicy !== 'guarded') return undefined;
  const links = yield* readLinks(broker, spec.vhost);
  // A queue that is empty now may yet get a link's backlog, and dead-letter it to this one.
  const ends = links.hasUpstream || links.shovels.length > 0 ? yield* queuesFeeding(context, spec.name) : [];
  const isOn: IsOn = ({ leadsTo }) => ends.some(leadsTo);
  return (
    (yield* spareDestination(broker, spec, links.shovels)) ??
    (yield* spareDeadLetterQueue(context)) ??
    (yield* spareDeliveries(context, links, label('queue', spec.name), isOn)) ??
    (yield* spareLastBindings(context, links, toQueue(spec.name)))
  );
}
