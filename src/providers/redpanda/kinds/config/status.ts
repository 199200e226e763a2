import { unlessEmpty } from '../../../../data/lists.ts';
import { shorten } from '../../../../data/words.ts';
import type { Live } from '../../live.ts';
import type { Notices } from '../../notices.ts';
import { accessRecord } from './neighbours.ts';
import type { ConfigStatus } from './spec.ts';

/** Beyond any Redpanda's. Whoever answers a tenant's URL chooses the names. */
const MOST_NAMES = 1000;
const LONGEST_NAME = 128;

export function statusOf(live: Live, { unknown, unverifiable, undeclared = [] }: Notices): ConfigStatus {
  return {
    accessedCluster: accessRecord(live),
    rejected: undefined,
    nodesAwaitingRestart: unlessEmpty(live.awaitingRestart),
    unknownProperties: unlessEmpty(unknown),
    unverifiableProperties: unlessEmpty(unverifiable),
    undeclaredProperties: unlessEmpty(
      undeclared.slice(0, MOST_NAMES).map((name) => shorten(name, LONGEST_NAME)),
    ),
  };
}
