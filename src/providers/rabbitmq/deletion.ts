import { deleting, GONE } from '../../resource/define.ts';
import type { Field } from '../../sdk/fields.ts';
import { isNamespaceEnding } from '../../sdk/guards.ts';
import type { Action, ActionResult, Decision, Snapshot } from '../../sdk/kind.ts';
import { isA } from '../../sdk/kube/objects.ts';
import { emitEvent, orProblem, remember, type Reads, type Script } from '../../sdk/requests.ts';
import { appliedGeneration } from '../../sdk/status.ts';
import { Postponed, Problem, ready } from '../../sdk/verdict.ts';
import { confirmApi, eraseFound, Refusal, type Broker } from './api.ts';
import { AccessGone, ClusterGone, isBorrowed, locateBroker } from './broker/locate.ts';
import { fromMajority, isWhole } from './broker/nodes.ts';
import { OutOfScope } from './broker/scope.ts';
import { withSteadyView } from './broker/steady-view.ts';
import { ParentGone } from './dependencies.ts';
import { OLD_STATUS } from './old-status.ts';
import { VHOSTS } from './resources.ts';
import type { Referring } from './schema.ts';
import type { Options } from './settings.ts';

export type Removal = Decision<never>;

export function erasing(broker: Broker, what: string, at: string): Removal {
  return deleting(what, () => eraseSeen(broker, at));
}

/** It was just seen, so a 404 may come from a node that is cut off. The next call looks again. */
export function* eraseSeen(broker: Broker, at: string): Script<void> {
  if (!(yield* eraseFound(broker, at)) && !(yield* isWhole(broker)))
    throw new Postponed('two nodes disagree');
}

/** The object goes and the broker keeps the thing. */
export function leaving(why: string): Removal {
  const message = `Left on the broker: ${why}`;
  const run = (): Script<void> => emitEvent({ type: 'Warning', reason: 'LeftOnBroker', message });
  return { verdict: ready(), actions: [{ summary: 'leave it on the broker', leaves: message, run }] };
}

/**
 * For a queue or exchange that differs from its object. Deleting the object is how an immutable spec gets
 * corrected, and that must not cost someone else's queue. Where drift is left standing, nothing says whose it is.
 */
export function mayBeAnothers({ object, objectOptions }: Snapshot<unknown>): boolean {
  return (
    appliedGeneration(object.status ?? {}, OLD_STATUS) === undefined ||
    objectOptions.driftPolicy !== 'correct'
  );
}

/** Makes every order of teardown end, without ever taking an outage for a deletion. */
export function* finalizeOnBroker(
  snapshot: Snapshot<Referring>,
  options: Options,
  remove: (broker: Broker) => Reads<Removal>,
): Reads<Removal> {
  const { object } = snapshot;
  // A namespace's contents go in no order, so whether the broker could still be reached would be chance.
  if (!isBorrowed(object) && (yield* isNamespaceEnding(snapshot))) {
    return leaving('the namespace is being deleted, and the way to the broker with it');
  }
  function* look(): Reads<Removal> {
    const broker = yield* locateBroker(object, options);
    return yield* fromMajority(broker, () => confirmed(broker, remove), {
      hasConsequences: ({ verdict }) => verdict.state === 'ready',
      // An old copy would let the object go without its thing, or a vhost with a queue that it does not list.
      deservesPatience: (removal) => snapshot.existed && (removal === GONE || isA(object, VHOSTS)),
    });
  }
  try {
    return yield* withSteadyView(object, look());
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (error instanceof ClusterGone || !mayBeOnBroker(snapshot)) return GONE;
    if (error instanceof OutOfScope) return leaving(`it is out of scope. ${error.message}`);
    if (!(error instanceof AccessGone)) return { verdict: error.verdict };
    if (yield* isNamespaceEnding(snapshot)) {
      return leaving('the namespace is being deleted, and the way to the broker went first');
    }
    const message = `${error.message}. Without that the broker cannot be reached. Restore it, and the deletion goes on`;
    return { verdict: { ...error.verdict, message } };
  }
}

function* confirmed(broker: Broker, remove: (broker: Broker) => Reads<Removal>): Reads<Removal> {
  try {
    const removal = yield* remove(broker);
    if (removal !== GONE) return removal;
  } catch (error) {
    if (!(error instanceof ParentGone)) throw error;
  }
  yield* confirmApi(broker);
  return GONE;
}

/**
 * A first create that fails may have gone through, and then a deletion must wait out an outage. That is recorded
 * only afterwards, since a write to Kubernetes before every create would slow a large apply.
 */
export function leavingTrace<Status>(action: Action<Status>): Action<Status> {
  function* run(held: readonly Field[]): Script<ActionResult<Status> | void> {
    const result = yield* orProblem(action.run(held));
    if (!(result instanceof Problem)) return result;
    if (!(result instanceof Refusal && result.status < 500)) yield* remember({ facts: { sent: true } });
    throw result;
  }
  return { ...action, run };
}

/** What is remembered, such as a username, is remembered before it is sent, and that reply may have been lost. */
function mayBeOnBroker({ existed, memory }: Snapshot<unknown>): boolean {
  return existed || Object.keys({ ...memory.facts, ...memory.claims, ...memory.ledger }).length > 0;
}
