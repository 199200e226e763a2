import { sameJson, type Json } from '../../../data/json.ts';
import { isSameNamespace } from '../../../sdk/kube/objects.ts';
import { unless, type Reads } from '../../../sdk/requests.ts';
import { Problem } from '../../../sdk/verdict.ts';
import type { Referrer } from '../schema.ts';
import type { Options } from '../settings.ts';
import { hasAccess, hasMet, ID_MAX_AGE, readId } from './access.ts';
import { addressOf, locateBroker, target } from './locate.ts';
import { readNodes } from './nodes.ts';

/** Equal for two objects that reach their broker in the same way. */
export function referenceKey(object: Referrer): string {
  return JSON.stringify([object.metadata.namespace, target(object)]);
}

/**
 * Whether `one` must take account of `other`, which is on its broker. A namespace answers for its own objects,
 * so among those a login that does not work yet costs no queue.
 */
export function* hasSay(other: Referrer, one: Referrer, options: Options): Reads<boolean> {
  return isSameNamespace(other, one) || (yield* hasAccess(other, one, options));
}

/** Also whether `one`, whose own login may not have been tried, may be told of `other` or write on it. */
export function* answerToEachOther(one: Referrer, other: Referrer, options: Options): Reads<boolean> {
  if (isSameNamespace(other, one)) return true;
  return (yield* hasAccess(other, one, options)) && (yield* hasAccess(one, one, options));
}

/**
 * By the same reference, by two that lead to the same address, or by two addresses at which the same
 * broker answers, or last did. One that leads nowhere is elsewhere: an outage of one broker must not stop the others.
 */
export function* onSameBroker(one: Referrer, other: Referrer, options: Options): Reads<boolean> {
  if (referenceKey(one) === referenceKey(other)) return true;
  const [address, theirs] = [yield* addressOf(one, options), yield* addressOf(other, options)];
  if (address === undefined || theirs === undefined) return false;
  if (address === theirs) return true;
  const mine = yield* unless(isElsewhere, identify(one, options));
  if (mine?.id === undefined) return false;
  const met = yield* unless(isElsewhere, identify(other, options));
  if (met?.id === undefined) return hasMet(other, theirs, mine.id);
  // A broker that was filled from another's definitions has that one's id, but nodes of its own.
  const shareANode = !mine.nodes || !met.nodes || mine.nodes.some((name) => met.nodes?.includes(name));
  return sameJson(mine.id, met.id) && shareANode;
}

function* identify(object: Referrer, options: Options): Reads<{ id?: Json; nodes?: string[] }> {
  const broker = yield* locateBroker(object, options);
  const id = yield* readId(broker);
  return { id, nodes: (yield* readNodes(broker, ID_MAX_AGE))?.map(({ name }) => name) };
}

const isElsewhere = ({ verdict }: Problem): boolean => verdict.reason !== 'KubernetesError';
