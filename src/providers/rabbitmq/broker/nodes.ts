import { pause, type Reads } from '../../../sdk/requests.ts';
import { failed, Problem } from '../../../sdk/verdict.ts';
import { read, readList, type Broker } from '../api.ts';
import { tagSet } from '../tags.ts';

export interface Node {
  name: string;
  running: boolean;
}

const TAGS_REUSE = { maxAge: 60_000, provesExistence: true };
/** A node that was cut off within the last second has no old copy yet. */
const WHOLE_MAX_AGE = 1000;
/** A Service may lead each request to another node, in turn or by chance. */
const TRIES = 3;
/** A node that is connected again was seen to need 0.6 s. */
const CATCH_UP_TIME = 3000;

export const IN_MINORITY = 'NodeInMinority';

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

interface Stakes<T> {
  /** It would lead to a repair, a report of drift or a deletion. */
  hasConsequences(seen: T): boolean;
  /** The next check would not put a mistake right, or one is likely. That is worth a few seconds. */
  deservesPatience(seen: T): boolean;
}

/**
 * A node that is cut off goes on answering from its old copy, with the usual 404 for anything newer. It
 * does so for a moment after it is connected again too, and nothing that it says gives that away.
 */
export function* fromMajority<T>(broker: Broker, look: () => Reads<T>, stakes: Stakes<T>): Reads<T> {
  let seen = yield* look();
  if (!stakes.hasConsequences(seen)) return seen;
  const nodes = (yield* readNodes(broker, WHOLE_MAX_AGE)) ?? [];
  const isSplit = nodes.some(({ running }) => !running);
  if (isSplit) yield* requireMajority(broker);
  if (nodes.length > 1 && stakes.deservesPatience(seen)) {
    yield* pause(CATCH_UP_TIME);
    seen = yield* look();
  }
  for (let tries = 1; isSplit && tries < TRIES && stakes.hasConsequences(seen); tries++) seen = yield* look();
  return seen;
}

function* requireMajority(broker: Broker): Reads<void> {
  for (let tries = 0; tries < TRIES; tries++) {
    const nodes = (yield* readNodes(broker)) ?? [];
    if (2 * nodes.filter(({ running }) => running).length > nodes.length) continue;
    const doubt = 'does not reach a majority of its cluster, so what it says may be out of date';
    throw new Problem(failed(IN_MINORITY, `The broker's node that answered ${doubt}`));
  }
}
