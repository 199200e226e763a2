import { counted } from '../../../../data/words.ts';
import type { Reads, Script } from '../../../../sdk/requests.ts';
import type { Verdict } from '../../../../sdk/verdict.ts';
import { keepsStatistics } from '../../broker/occupancy.ts';
import { label } from '../../label.ts';
import { SETTLE_TIME } from '../queue-guards.ts';
import { bindingFault } from './obstacles.ts';
import { partsOf, type Leg } from './parts.ts';
import type { Migration } from './record.ts';
import type { Surveyed } from './survey.ts';
import { heldBy, inTurn, migrating, noting, type Run, type Step } from './turns.ts';
import { moveBindings, putShovel, removeShovel } from './writes.ts';

/** What is left in the source at the switch is overtaken by newer messages. */
const SMALL_BACKLOG = 1000;
/** A backlog that has not shrunk in this time will not. */
const PATIENCE = 60_000;
/** One refill may be a count that lagged, or a publish that was under way. */
const SUSPICIOUS_REFILLS = 2;
const MOST_DEATHS = 3;
const BINDINGS_PER_TURN = 50;

const KEEPS_DYING =
  "its shovel keeps failing, and the broker's log says why. To try again, set hawser.dev/reconcile-requested-at";
const BY_NAME =
  'messages keep coming although the queue has no binding. Stop whatever publishes to it by name, through the default exchange';

interface Route {
  leg: Leg;
  source: Surveyed;
  destination: Surveyed;
  hasShovel: boolean;
}

/** The next step in emptying one queue into the other. Undefined once the source is proven to stay empty. */
export function* drain(run: Run, route: Route): Reads<Step | undefined> {
  const { leg, source, destination, hasShovel } = route;
  const { refills = 0 } = run.migration;
  const [from, to] = [label('queue', source.name), label('queue', destination.name)];
  const doing = (step: string, retryAfter?: number): Verdict =>
    refills >= SUSPICIOUS_REFILLS ? heldBy(run, BY_NAME) : migrating(run, step, retryAfter);
  const moving = doing(`Moving the messages to ${to}`);
  const isBound = source.bindings.length > 0;
  const shovel = partsOf(run.spec.name)[leg];
  // Each death of a shovel uses up a delivery of the messages in its hands, so it must not be restarted blindly.
  const countsDeliveries = leg === 'out' && source.type === 'quorum';
  const request = run.objectOptions.reconcileRequestedAt ?? '';
  const deaths = run.migration.deaths?.request === request ? run.migration.deaths.count : 0;

  if (!hasShovel) {
    if (!isBound && !source.messages) return yield* proveEmpty(run, source, doing);
    if (countsDeliveries && deaths >= MOST_DEATHS) return { verdict: heldBy(run, KEEPS_DYING) };
    const isRefill = !isBound && (run.migration.isDrained ?? false);
    return inTurn(run, moving, `shovel ${from} into ${to}`, function* (): Script<Partial<Migration>> {
      yield* putShovel(run, shovel, source.name, !countsDeliveries);
      return { isDrained: undefined, refills: refills + Number(isRefill) };
    });
  }

  const stop = (outcome: Partial<Migration>): Step =>
    inTurn(run, moving, `remove the shovel from ${from}`, function* (): Script<Partial<Migration>> {
      yield* removeShovel(run, shovel);
      return outcome;
    });
  const { messages } = source;
  if (messages === undefined) return { verdict: moving };
  if (!isBound && messages === 0) return stop({ isDrained: true });

  const { backlog } = run.migration;
  const isDue = backlog !== undefined && run.now >= backlog.at + PATIENCE;
  const isStuck = isDue && messages >= backlog.messages;
  // Where consumers are not counted, a bound queue may just be filling up as fast as it is emptied.
  const isDead = isStuck && (source.consumers === 0 || (source.consumers === undefined && !isBound));
  if (isDead) return stop({ deaths: { count: deaths + 1, request } });
  if (isBound && (messages <= SMALL_BACKLOG || isStuck)) {
    const fault = yield* bindingFault(run, source.bindings);
    if (fault) return { verdict: heldBy(run, fault) };
    const some = { ...source, bindings: source.bindings.slice(0, BINDINGS_PER_TURN) };
    const summary = `move ${counted(source.bindings.length, 'binding')} of ${from} to ${to}`;
    return inTurn(run, doing(`Moving the bindings to ${to}`), summary, () =>
      moveBindings(run, some, destination),
    );
  }
  // One of them is the shovel.
  const inUse = (source.consumers ?? 0) > 1 ? heldBy(run, `${from} has consumers`) : undefined;
  if (isStuck)
    return { verdict: inUse ?? heldBy(run, leg === 'out' ? BY_NAME : `${to} takes no more messages`) };
  const verdict = inUse ?? moving;
  return backlog && !isDue ? { verdict } : noting(run, verdict, { backlog: { messages, at: run.now } });
}

/** The proof that the deletion policy `guarded` asks for, counted from when nothing led to the queue any more. */
function* proveEmpty(
  run: Run,
  source: Surveyed,
  doing: (step: string, retryAfter?: number) => Verdict,
): Reads<Step | undefined> {
  const { emptySince, refills = 0 } = run.migration;
  const step = `Making sure that ${label('queue', source.name)} stays empty`;
  const time = refills >= SUSPICIOUS_REFILLS ? PATIENCE : SETTLE_TIME;
  if (emptySince === undefined) return noting(run, doing(step), { emptySince: run.now });
  if (run.now < emptySince + time) return { verdict: doing(step, emptySince + time - run.now) };

  // Until now the shovel itself may have been counted.
  if (source.consumers) {
    const verdict = heldBy(run, `${label('queue', source.name)} has consumers`);
    return run.migration.hadConsumers ? { verdict } : noting(run, verdict, { hadConsumers: true });
  }
  // What they had not acknowledged comes back, and is counted late.
  if (run.migration.hadConsumers)
    return noting(run, doing(step), { hadConsumers: undefined, emptySince: run.now });
  const isCounted = source.messages === 0 && (source.hasStatistics || !(yield* keepsStatistics(run.broker)));
  return isCounted ? undefined : { verdict: doing(step) };
}
