import type { Decision, Snapshot } from '../../engine/kind.ts';
import { get } from '../../engine/kube.ts';
import { NAMESPACES } from '../../engine/objects.ts';
import { appliedGeneration } from '../../engine/report.ts';
import { announce, type Reads } from '../../engine/requests.ts';
import { Problem, ready, waiting } from '../../engine/verdict.ts';
import { confirmApi, erase, read, type Broker } from './broker/api.ts';
import { AccessGone, ClusterGone, locateBroker } from './broker/locate.ts';
import { deletingFor } from './broker/occupancy.ts';
import type { Referring } from './schema.ts';
import type { Options } from './settings.ts';

/** Long enough for the namespace's own consumers to stop. */
const GUARD_PATIENCE = 2 * 60_000;
const HELD = 'DeletionHeld';

export type Removal = Pick<Decision<never>, 'verdict' | 'actions'>;

export const GONE: Removal = { verdict: ready() };

export function erasing(broker: Broker, what: string, ...paths: string[]): Removal {
  const actions = paths.map((at) => ({ summary: `delete ${what}`, run: () => erase(broker, at) }));
  return { verdict: ready(), actions };
}

export function* eraseIfPresent(broker: Broker, what: string, at: string): Reads<Removal> {
  return (yield* read(broker, at)) ? erasing(broker, what, at) : GONE;
}

/** The deletion waits, because going on would destroy something that is meant to be kept. */
export function held(why: string): Removal {
  return { verdict: waiting(HELD, why) };
}

/** The object goes and the broker keeps the thing. */
export function leaving(why: string): Removal {
  const event = { type: 'Warning', reason: 'LeftOnBroker', message: `Left on the broker: ${why}` } as const;
  return { verdict: ready(), actions: [{ summary: 'leave it on the broker', run: () => announce(event) }] };
}

/**
 * For a queue or exchange that differs from its object. Deleting the object is how an immutable spec gets
 * corrected, and that must not cost someone else's queue. Where drift is left standing, nothing says whose it is.
 */
export function mayBeAnothers({ object, controls }: Snapshot<unknown>): boolean {
  return appliedGeneration(object.status ?? {}) === undefined || controls.driftPolicy !== 'correct';
}

/** Makes every order of teardown end, without ever taking an outage for a deletion. */
export function* finalizeOnBroker(
  snapshot: Snapshot<Referring>,
  options: Options,
  remove: (broker: Broker) => Reads<Removal>,
): Reads<Removal> {
  try {
    const broker = yield* locateBroker(snapshot.object, options);
    const removal = yield* remove(broker);
    if (removal === GONE) yield* confirmApi(broker);
    const isOverdue = removal.verdict.reason === HELD && deletingFor(snapshot) >= GUARD_PATIENCE;
    if (isOverdue && (yield* isNamespaceEnding(snapshot))) {
      return leaving(`the namespace is being deleted. ${removal.verdict.message}`);
    }
    return removal;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (error instanceof ClusterGone || !mayBeOnBroker(snapshot)) return GONE;
    if (error instanceof AccessGone && (yield* isNamespaceEnding(snapshot))) {
      return leaving('the namespace is being deleted, and the way to the broker went first');
    }
    return { verdict: error.verdict };
  }
}

/** What is remembered, such as a username, is remembered before it is sent, and that reply may have been lost. */
function mayBeOnBroker({ existed, memory }: Snapshot<unknown>): boolean {
  return existed || Object.keys({ ...memory.facts, ...memory.claims }).length > 0;
}

function* isNamespaceEnding({ object }: Snapshot<unknown>): Reads<boolean> {
  const namespace = yield* get(NAMESPACES, undefined, object.metadata.namespace);
  return namespace?.metadata.deletionTimestamp !== undefined;
}
