import { groupBy } from '../../../data/lists.ts';
import { annotate } from '../../../sdk/kube/client.ts';
import { isA, SECRETS, type Resource } from '../../../sdk/kube/objects.ts';
import { concurrently, ifReadable, orProblem, pause, type Script } from '../../../sdk/requests.ts';
import type { Broker } from '../api.ts';
import { inVhost, isGone } from '../broker/prerequisites.ts';
import { BINDINGS, SHOVELS, USERS, VHOSTS } from '../resources.ts';
import type { Declarer } from './declarations.ts';
import { connectionKey, WOKEN, type Wake } from './wakes.ts';

const PACE = { wakes: 25, pause: 50 };
/** So that what is waited for exists before those that need it look. */
const HEAD_START = 1000;
/** A Vhost that only reports drift does not come back. */
const PATIENCE = 10_000;
/** Up to this many are woken one by one in a few seconds, which keeps their order. */
export const CROWD = 500;

/**
 * The connections of which most objects are to be woken. A wake costs more than a needless check, so one write
 * to the Secret that they all share is then the quicker way.
 */
export function crowdedConnections(wakes: readonly Wake[], listed: readonly Declarer[]): string[] {
  if (wakes.length <= CROWD) return [];
  const all = groupBy(
    listed.filter(({ spec }) => spec?.rabbitmqClusterReference),
    connectionKey,
  );
  return [...groupBy(wakes, ({ connection }) => connection)]
    .filter(([key, { length }]) => length > CROWD && 2 * length > (all.get(key)?.length ?? Infinity))
    .map(([key]) => key);
}

/** Vhosts and users first. Then the crowded connections, and of the other objects, bindings and shovels last. */
export function* wakeAll(
  broker: Broker,
  wakes: readonly Wake[],
  crowded: readonly string[],
  now: number,
): Script<void> {
  const time = new Date(now).toISOString();
  const tiers = groupBy(wakes, tierOf);
  const [first = [], middle = [], last = []] = [0, 1, 2].map((tier) => tiers.get(tier));
  yield* wakeEach(first, time);
  if (crowded.length > 0) yield* awaitVhosts(broker, first);
  if (first.length > 0 && first.length < wakes.length) yield* pause(HEAD_START);

  const woken = new Set<string>();
  for (const connection of crowded) {
    const [namespace, name = ''] = connection.split('/');
    // A cluster whose login is in Vault has no such Secret, and Hawser may have no right to write it.
    const outcome = yield* orProblem(annotate(SECRETS, { metadata: { namespace, name } }, { [WOKEN]: time }));
    if (outcome === true) woken.add(connection);
  }
  const isAsleep = ({ connection }: Wake): boolean => !woken.has(connection);
  const rest = [middle, last].map((tier) => tier.filter(isAsleep)).filter(({ length }) => length > 0);
  for (const [index, tier] of rest.entries()) {
    if (index > 0) yield* pause(HEAD_START);
    yield* wakeEach(tier, time);
  }
}

/** Each of a crowd that came too early would store that it waits, and then that it is Ready. */
function* awaitVhosts(broker: Broker, wakes: readonly Wake[]): Script<void> {
  let patience = PATIENCE;
  for (const name of wakes.flatMap(({ vhost }) => vhost ?? [])) {
    for (; patience > 0 && (yield* ifReadable(isGone(broker, inVhost(name)))); patience -= HEAD_START)
      yield* pause(HEAD_START);
  }
}

function tierOf({ object }: Wake): number {
  const isOneOf = (...resources: Resource[]): boolean => resources.some((one) => isA(object, one));
  return isOneOf(VHOSTS, USERS) ? 0 : isOneOf(BINDINGS, SHOVELS) ? 2 : 1;
}

function* wakeEach(wakes: readonly Wake[], time: string): Script<void> {
  const wake = ({ kind, object, state }: Wake): Script<boolean> =>
    annotate(kind.resource, object, { [WOKEN]: `${state} ${time}` });
  for (let at = 0; at < wakes.length; at += PACE.wakes) {
    if (at > 0) yield* pause(PACE.pause);
    yield* concurrently(wakes.slice(at, at + PACE.wakes).map(wake));
  }
}
