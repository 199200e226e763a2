import type { Reads } from '../../../engine/requests.ts';
import { failed, Problem } from '../../../engine/verdict.ts';
import { tagSet } from '../tags.ts';
import { read, readList, type Broker } from './api.ts';

export interface Node {
  name: string;
  running: boolean;
}

const TAGS_REUSE = { maxAge: 60_000, provesExistence: true };
/** If all nodes ran a second ago, none has an old copy yet. */
const WHOLE_MAX_AGE = 1000;
/** A Service may lead each request to another node, in turn or by chance. */
const TRIES = 3;

/** Asking for what the login may not see would put a refusal into the broker's log at every check. */
export function* readOwnTags(broker: Broker): Reads<string[]> {
  return tagSet((yield* read<{ tags?: string[] | string }>(broker, 'whoami', TAGS_REUSE))?.tags);
}

/** The cluster as the node that answers sees it. Undefined for a login that is not shown the nodes. */
export function* readNodes(broker: Broker, maxAge?: number): Reads<Node[] | undefined> {
  if (!(yield* readOwnTags(broker)).some((tag) => tag === 'administrator' || tag === 'monitoring'))
    return undefined;
  const reuse = { maxAge, provesExistence: true };
  return yield* readList<Node>(broker, 'nodes?disable_stats=true&columns=name,running', reuse);
}

export function* isWhole(broker: Broker): Reads<boolean> {
  return (yield* readNodes(broker, WHOLE_MAX_AGE))?.every(({ running }) => running) ?? true;
}

/**
 * A node that is cut off goes on answering from its old copy, with the usual 404 for anything newer.
 * So while a node is missing, what would lead to a repair or a deletion is looked at again.
 */
export function* fromMajority<T>(
  broker: Broker,
  look: () => Reads<T>,
  hasConsequences: (seen: T) => boolean,
): Reads<T> {
  let seen = yield* look();
  if (!hasConsequences(seen) || (yield* isWhole(broker))) return seen;
  for (let tries = 0; tries < TRIES; tries++) yield* requireMajority(broker);
  for (let tries = 1; tries < TRIES && hasConsequences(seen); tries++) seen = yield* look();
  return seen;
}

function* requireMajority(broker: Broker): Reads<void> {
  const nodes = (yield* readNodes(broker)) ?? [];
  if (2 * nodes.filter(({ running }) => running).length > nodes.length) return;
  const doubt = 'does not reach a majority of its cluster, so what it says may be out of date';
  throw new Problem(failed('NodeInMinority', `The broker's node that answered ${doubt}`));
}
