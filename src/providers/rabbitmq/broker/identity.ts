import { sameJson, type Json } from '../../../engine/json.ts';
import type { KubeObject } from '../../../engine/objects.ts';
import { orProblem, type Reads } from '../../../engine/requests.ts';
import { Problem } from '../../../engine/verdict.ts';
import type { Referring } from '../schema.ts';
import type { Options } from '../settings.ts';
import { hasAccess } from './access.ts';
import { read, type Broker } from './api.ts';
import { addressOf, locateBroker, target } from './locate.ts';
import { readNodes } from './nodes.ts';

type Referrer = KubeObject<Referring>;

const ID_MAX_AGE = 10_000;

/** Equal for two objects that reach their broker in the same way. */
export function referenceKey(object: Referrer): string {
  return JSON.stringify([object.metadata.namespace, target(object)]);
}

/**
 * Whether `one` must take account of `other`, which is on its broker. A namespace answers for its own objects,
 * so among those a login that does not work yet costs no queue.
 */
export function* hasSay(other: Referrer, one: Referrer, options: Options): Reads<boolean> {
  return other.metadata.namespace === one.metadata.namespace || (yield* hasAccess(other, one, options));
}

/** Whether `one`, whose own login may not have been tried, may be told of `other` or write on it. */
export function* mayConcern(one: Referrer, other: Referrer, options: Options): Reads<boolean> {
  return other.metadata.namespace === one.metadata.namespace || (yield* hasAccess(one, one, options));
}

/**
 * By the same reference, by two that lead to the same address, or by two addresses at which the same
 * broker answers. One that leads nowhere is elsewhere: an outage of one broker must not stop the others.
 */
export function* onSameBroker(one: Referrer, other: Referrer, options: Options): Reads<boolean> {
  if (referenceKey(one) === referenceKey(other)) return true;
  const [address, theirs] = [yield* addressOf(one, options), yield* addressOf(other, options)];
  if (address === undefined || theirs === undefined) return false;
  if (address === theirs) return true;
  const isSame = yield* orProblem(haveSameId(one, other, options));
  if (isSame instanceof Problem && isSame.verdict.reason === 'KubernetesError') throw isSame;
  return isSame === true;
}

function* haveSameId(one: Referrer, other: Referrer, options: Options): Reads<boolean> {
  const [mine, theirs] = [yield* locateBroker(one, options), yield* locateBroker(other, options)];
  const id = yield* readId(mine);
  if (id === undefined || !sameJson(id, yield* readId(theirs))) return false;
  // A broker that was filled from another's definitions has that one's id, but nodes of its own.
  const [myNodes, theirNodes] = [yield* readNodes(mine, ID_MAX_AGE), yield* readNodes(theirs, ID_MAX_AGE)];
  if (!myNodes || !theirNodes) return true;
  return myNodes.some(({ name }) => theirNodes.some((node) => node.name === name));
}

/** Random, and shown only to a login, unlike the cluster's name. */
function* readId(broker: Broker): Reads<Json | undefined> {
  const reuse = { maxAge: ID_MAX_AGE, provesExistence: true };
  return (yield* read<{ value?: Json }>(broker, 'global-parameters/internal_cluster_id', reuse))?.value;
}
