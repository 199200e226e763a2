import type { Action } from '../../../../sdk/kind.ts';
import { emitEvent, pause, remember, type Reads } from '../../../../sdk/requests.ts';
import { readOverrides, type Live } from '../../live.ts';
import type { Merged } from '../../merge.ts';
import { primaryName } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import type { Config } from './desired.ts';
import { namedByOthers } from './neighbours.ts';
import { asMemory, type Ownership } from './ownership.ts';
import { namedByRivals } from './rivals.ts';
import type { ConfigStatus } from './spec.ts';

/** The objects of one apply arrive one by one, and a name may be on its way to the next. */
const APPLY_TIME = 3000;

/** What becomes of the names that were the object's and have left its manifest. Any other is just forgotten. */
export interface Dropped {
  reset: string[];
  /** Never reset, since that could cost data. */
  left: string[];
  /** Not yet judged: a name that is set aside may be one of these, misspelt. */
  deferred: string[];
}

export function* sortDropped(
  { remove, unknown }: Merged,
  object: Config,
  live: Live,
  options: Options,
): Reads<Dropped> {
  if (remove.length === 0 || unknown.length > 0) return { reset: [], left: [], deferred: remove };
  const overrides = yield* readOverrides(live.broker);
  const marked = live.invalid.map((name) => primaryName(name, live.schema));
  // Removing a property that is at its default would still raise the version, and perhaps ask for a restart.
  const set = remove.filter((name) => overrides.has(name) || marked.includes(name));
  if (set.length > 0) yield* pause(APPLY_TIME);
  const taken = yield* namedByOthers(object, live, options);
  const moved = yield* namedByRivals(object, live.schema, options.clusterDomain);
  const due = set.filter((name) => !taken.has(name) && !moved.includes(name));
  return { reset: due.filter((name) => !keepsData(name)), left: due.filter(keepsData), deferred: [] };
}

/** Existing topics follow these at once, and the schema has no defaults to tell which way a reset would go. */
function keepsData(name: string): boolean {
  return name.includes('retention') || name.endsWith('_cleanup_policy') || name === 'kafka_nodelete_topics';
}

/** @param ownership without those names. Only the call that stores it gets as far as the event. */
export function leaveInPlace(names: string[], ownership: Ownership): Action<ConfigStatus> {
  const what = `${names.join(', ')} in place, since a reset could delete data. If the default is wanted, write the default out in spec.properties`;
  return {
    summary: `leave ${what}`,
    *run() {
      yield* remember(asMemory(ownership));
      yield* emitEvent({ type: 'Warning', reason: 'LeftInPlace', message: `Left ${what}` });
    },
  };
}
