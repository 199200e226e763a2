import type { Reads } from '../../../sdk/requests.ts';
import { toQueue, type Selects } from '../broker/bindings.ts';
import type { Removal } from '../deletion.ts';
import { label } from '../label.ts';
import type { Context } from '../parent.ts';
import type { InVhost, Named, Referring } from '../schema.ts';
import { queuesFeeding } from './dead-letter-routes.ts';
import { spareDeadLetterQueue, spareDeadLetters } from './dead-letters.ts';
import { spareDestination, spareDestinationVhost, spareLastBindings } from './links/destination-guards.ts';
import { readLinks, spareDeliveries, type Links } from './links/link-routes.ts';
import { mindingVisitors } from './links/visitors.ts';
import type { IsOn } from './routes.ts';

// Under `guarded`, what holds a deletion for the sake of messages that are still on their way.

/**
 * For an exchange, a binding or a policy.
 * @param isTaken the bindings that go with it.
 */
export function spareRoute(
  context: Context<InVhost>,
  what: string,
  isOn: IsOn,
  isTaken?: Selects,
): Reads<Removal | undefined> {
  return withLinks(context, context.spec.vhost, function* (links) {
    return (
      (yield* spareDeadLetters(context, what, isOn)) ??
      (yield* spareDeliveries(context, links, what, isOn)) ??
      (isTaken && (yield* spareLastBindings(context, links, isTaken)))
    );
  });
}

/** For an empty queue. */
export function spareEndOfRoute(context: Context<Named>): Reads<Removal | undefined> {
  const { broker, spec } = context;
  return withLinks(context, spec.vhost, function* (links) {
    // A queue that is empty now may yet get a link's backlog, and dead-letter it to this one.
    const hasLink = links.hasUpstream || links.shovels.length + links.visitors.length > 0;
    const ends = hasLink ? yield* queuesFeeding(context, spec.name) : [];
    const isOn: IsOn = ({ leadsTo }) => ends.some(leadsTo);
    return (
      (yield* spareDestination(broker, spec, links)) ??
      (yield* spareDeadLetterQueue(context)) ??
      (yield* spareDeliveries(context, links, label('queue', spec.name), isOn)) ??
      (yield* spareLastBindings(context, links, toQueue(spec.name)))
    );
  });
}

/** For a vhost. */
export function spareRoutesInto(context: Context<Referring>, vhost: string): Reads<Removal | undefined> {
  return withLinks(context, vhost, (links) => spareDestinationVhost(context.broker, vhost, links));
}

function* withLinks(
  context: Context<Referring>,
  vhost: string,
  guard: (links: Links) => Reads<Removal | undefined>,
): Reads<Removal | undefined> {
  if (context.objectOptions.deletionPolicy !== 'guarded') return undefined;
  return yield* mindingVisitors(context, { vhost }, function* (visitors) {
    return yield* guard(yield* readLinks(context.broker, vhost, visitors));
  });
}
