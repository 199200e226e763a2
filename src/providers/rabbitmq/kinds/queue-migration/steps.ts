import { digest } from '../../../../data/digest.ts';
import { sameJson } from '../../../../data/json.ts';
import { listSome } from '../../../../data/words.ts';
import { emitEvent, remember, type Reads, type Script } from '../../../../sdk/requests.ts';
import { waiting } from '../../../../sdk/verdict.ts';
import { erase } from '../../api.ts';
import { wouldDrop } from '../../broker/queue-limits.ts';
import { label } from '../../label.ts';
import { declarationOf, isDeclaredAs, wantedBy, type Declaration } from './declaration.ts';
import { drain } from './drain.ts';
import { forecast, harmfulLimits, holdingFault, withLengthsOf } from './limits.ts';
import { usersByName } from './obstacles.ts';
import { partsOf, type Leg } from './parts.ts';
import { recording, type Migration } from './record.ts';
import { brokerTrouble, readShovels, surveyQueue, unknownPolicies, type Surveyed } from './survey.ts';
import { awaitTurn, heldBy, inTurn, migrating, noting, type Run, type Step } from './turns.ts';
import {
  clearTrial,
  declare,
  declareHolding,
  declareRoutes,
  deleteDrained,
  readRemains,
  removeShovel,
  tryOut,
} from './writes.ts';

/** The next step of a migration that has begun, from what the broker has and the stage that is remembered. */
export function* nextStep(run: Run): Reads<Step> {
  const step = awaitTurn(run) ?? (yield* derive(run));
  const holdingQueue = run.migration.stage === 'trial' ? undefined : partsOf(run.spec.name).holding;
  return { status: { holdingQueue }, ...step };
}

function* derive(run: Run): Reads<Step> {
  const { spec, migration } = run;
  const { stage } = migration;
  if (stage === 'trial') {
    // The call that was trying them has gone, so the migration begins again.
    const verdict = migrating(run, 'Trying the new settings');
    return inTurn(run, verdict, 'delete the scratch queue', function* () {
      yield* clearTrial(run);
      return { verdict };
    });
  }
  const parts = partsOf(spec.name);
  const queue = yield* surveyQueue(run, spec.name);
  const holding = yield* surveyQueue(run, parts.holding);
  const shovels = yield* readShovels(run);
  const destination = stage === 'out' ? holding : queue;
  const fault = queue && holding && (yield* limitFault(run, queue, holding));

  // Removing a shovel loses nothing, whoever does it and however late, so it takes no turn and waits for nothing.
  const isSafe = queue && holding && destination?.hasRoute && !destination.isDown && !fault;
  const unsafe = shovels.filter((name) => name !== parts[stage] || !isSafe);
  if (unsafe.length > 0) {
    const actions = unsafe.map((name) => ({
      summary: `remove ${label('shovel', name)}`,
      run: () => removeShovel(run, name),
    }));
    return { ...noting(run, migrating(run, 'Removing a shovel'), { emptySince: undefined }), actions };
  }
  const trouble = yield* brokerTrouble(run, [queue, holding]);
  if (trouble) return noting(run, heldBy(run, trouble), { emptySince: undefined, backlog: undefined });
  const doubt = unknownPolicies([queue, holding]);
  if (doubt) return { verdict: migrating(run, `Waiting, since ${doubt}`) };

  const change = yield* changeOfCourse(run, queue, holding, fault !== undefined);
  if (change) return change;
  const what = label('queue', spec.name, spec.vhost);
  if (!queue) {
    const verdict = migrating(run, 'Declaring the queue anew');
    return inTurn(run, verdict, `declare ${what}`, () => declare(run, spec.name, migration.target));
  }
  if (!holding && stage === 'back') return yield* finish(run);
  if (!holding || !holding.hasRoute || !queue.hasRoute) {
    const summary = `declare ${holding ? 'the exchanges of ' : ''}${label('queue', parts.holding)}`;
    return inTurn(run, migrating(run, 'Preparing the way for the messages'), summary, function* () {
      if (!holding) yield* declareHolding(run, queue);
      if (!holding && queue.hasRoute) {
        const message = `Someone deleted ${label('queue', parts.holding)}, with whatever messages and bindings it had`;
        yield* emitEvent({ type: 'Warning', reason: 'HoldingQueueLost', message });
      }
      yield* declareRoutes(run);
    });
  }
  if (fault) return noting(run, heldBy(run, fault), { emptySince: undefined, backlog: undefined });

  const hasShovel = shovels.length > 0;
  if (stage === 'back') {
    const verdict = migrating(run, 'Deleting the holding queue');
    return (
      (yield* drain(run, { leg: stage, source: holding, destination: queue, hasShovel })) ??
      inTurn(run, verdict, `delete ${label('queue', parts.holding)}`, () => deleteDrained(run, holding))
    );
  }
  const step = yield* drain(run, { leg: stage, source: queue, destination: holding, hasShovel });
  if (step) return step;
  const users = yield* usersByName(run);
  if (users.length > 0) return { verdict: heldBy(run, listSome(users)) };
  return inTurn(
    run,
    migrating(run, 'Declaring the queue anew'),
    `delete ${what}, and declare it anew`,
    function* () {
      yield* deleteDrained(run, queue);
      yield* declare(run, spec.name, migration.target);
    },
  );
}

/** How the destination of this leg would lose messages, by the policies that apply to it now. */
function* limitFault(run: Run, queue: Surveyed, holding: Surveyed): Reads<string | undefined> {
  const { stage, target, tolerated } = run.migration;
  if (stage === 'out') {
    if (!holdingFault(holding, tolerated)) return undefined;
    // A cap on all quorum queues is the new queue's too, and harms nothing while the messages fit under it.
    return (
      holdingFault(holding, withLengthsOf(yield* forecast(run, target), tolerated)) ??
      (yield* wouldDrop(run, harmfulLimits(holding), tolerated, [queue, holding]))
    );
  }
  // A queue that refuses loses nothing: the holding queue has no delivery limit, and offers the message again.
  if (holding.messages === 0 && holding.bindings.length === 0) return undefined;
  return yield* wouldDrop(run, harmfulLimits(queue), tolerated, [queue, holding]);
}

/** Turns to the other leg, or takes up an edit that was made meanwhile. */
function* changeOfCourse(
  run: Run,
  queue: Surveyed | undefined,
  holding: Surveyed | undefined,
  isHeldByLimit: boolean,
): Reads<Step | undefined> {
  const { stage, target, refused, tolerated } = run.migration;
  const isDeleted = run.object.metadata.deletionTimestamp !== undefined;
  const wanted = wantedBy(run, queue ? declarationOf(queue) : target);
  const isEdited =
    !isDeleted && !sameJson(wanted, target) && digest(wanted) !== refused && wanted.type !== 'stream';

  if (stage === 'out' && queue && (isDeleted || isDeclaredAs(queue, wanted) || isDeclaredAs(queue, target))) {
    const messages = Math.max(run.migration.messages, holding?.messages ?? 0);
    const change = { ...startOf('back'), target: declarationOf(queue), messages };
    return noting(run, migrating(run, 'Bringing the messages back'), change);
  }
  // Once the messages are on their way back an edit waits for the end, unless it is what lets them go on.
  if (!isEdited || (stage === 'back' && !isHeldByLimit)) return undefined;
  const present = [queue ?? [], holding ?? []].flat();
  if (yield* wouldDrop(run, harmfulLimits(yield* forecast(run, wanted)), tolerated, present))
    return undefined;
  return retarget(run, wanted);
}

function retarget(run: Run, target: Declaration): Step {
  const summary = 'try the edited settings under a scratch name';
  return inTurn(run, migrating(run, 'Trying the new settings'), summary, function* (): Script<
    Partial<Migration>
  > {
    if (yield* tryOut(run, target)) return { refused: digest(target) };
    return { ...(run.migration.stage === 'back' && startOf('out')), target };
  });
}

function startOf(stage: Leg): Partial<Migration> {
  const none = undefined;
  return {
    stage,
    emptySince: none,
    backlog: none,
    isDrained: none,
    refills: none,
    hadConsumers: none,
    deaths: none,
  };
}

function* finish(run: Run): Reads<Step> {
  const remains = yield* readRemains(run);
  if (remains.length > 0) {
    return inTurn(
      run,
      migrating(run, 'Cleaning up'),
      "delete the migration's exchanges and policy",
      function* () {
        for (const at of remains) yield* erase(run.broker, at);
      },
    );
  }
  const what = label('queue', run.spec.name, run.spec.vhost);
  const message = `The migration of ${what} is over, with ${run.migration.messages} messages moved`;
  function* end(): Script<void> {
    yield* remember(recording(null));
    yield* emitEvent({ type: 'Normal', reason: 'MigrationFinished', message });
  }
  return {
    verdict: waiting('Migrating', 'All messages are in this queue again', 1000),
    status: { holdingQueue: undefined },
    actions: [{ summary: 'end the migration', run: end }],
  };
}
