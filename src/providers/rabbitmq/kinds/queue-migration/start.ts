import { digest } from '../../../../data/digest.ts';
import { sameJson } from '../../../../data/json.ts';
import { counted, listSome } from '../../../../data/words.ts';
import { differences, type Field } from '../../../../sdk/fields.ts';
import type { Action } from '../../../../sdk/kind.ts';
import { isOlder, nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import { emitEvent, type Reads, type Script } from '../../../../sdk/requests.ts';
import { appliedGeneration } from '../../../../sdk/status.ts';
import { Postponed, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { keepsStatistics } from '../../broker/occupancy.ts';
import { matchPolicies } from '../../broker/policies.ts';
import {
  allLimits,
  droppingLimits,
  limitIn,
  roughly,
  wouldDrop,
  type Settings,
} from '../../broker/queue-limits.ts';
import { label } from '../../label.ts';
import { neighbours } from '../../neighbours.ts';
import { OLD_STATUS } from '../../old-status.ts';
import { QUEUES } from '../../resources.ts';
import {
  declarationOf,
  wantedBy,
  type Declaration,
  type MigrationStatus,
  type QueueContext,
  type QueueSpec,
} from './declaration.ts';
import { forecast, toleratedLimits } from './limits.ts';
import { bindingFault, usersByName } from './obstacles.ts';
import { partsOf } from './parts.ts';
import { migrationOf, recording, type Migration } from './record.ts';
import { brokerTrouble, readQueue, surveyQueue, unknownPolicies, type Surveyed } from './survey.ts';
import { inTurn, migrating, type Ended, type Run, type Step } from './turns.ts';
import { tryBinding, tryOut } from './writes.ts';

/** A shovel that is interrupted puts back what it has in hand, and a node's restart may do that twice. */
const SAFE_DELIVERY_LIMIT = 3;
/** Until the broker is asked again about settings that it has refused. */
const REFUSAL_TIME = 2 * 60_000;

const CANNOT = 'CannotMigrate';

/** The differences that a migration is to remove: none if they are drift, or it could not remove them all. */
export function editsIn({ object, objectOptions, spec }: QueueContext, fields: Field[]): Field[] {
  const { metadata, status = {} } = object;
  const differing = differences(fields).filter(({ path }) => !isIgnored(objectOptions, path));
  const isReported = ({ path }: Field): boolean => status.drift?.some((one) => one.path === path) ?? false;
  const mayUndoDrift = spec.updateStrategy === 'Migrate' && objectOptions.driftPolicy === 'correct';
  const isEdit =
    (appliedGeneration(status, OLD_STATUS) ?? Infinity) < (metadata.generation ?? 0) &&
    differing.every(({ path }) => /^spec\.(type$|arguments\b)/.test(path)) &&
    (mayUndoDrift || !differing.some(isReported));
  return isEdit ? differing : [];
}

/** Begins a migration, or says what keeps it from beginning. */
export function* start(context: QueueContext, compared: Field[], edits: Field[]): Reads<Step> {
  const queue = yield* surveyQueue(context, context.spec.name);
  if (!queue) throw new Postponed('the queue has just gone');
  const target = wantedBy(context, declarationOf(queue));
  const next = yield* forecast(context, target);
  const stall = yield* stallOf(context, queue, target);
  const forbidden = stall ?? (yield* holdOf(context, queue, target.type, next));
  const fields = compared.map((one) => (edits.includes(one) ? { ...one, edited: true, forbidden } : one));
  const later = context.dryRun && !stall ? preview(context, queue, target) : [];
  if (forbidden) return { verdict: forbidden, fields, actions: later };

  const migration: Migration = {
    by: context.object.metadata.uid,
    stage: 'trial',
    target,
    tolerated: toleratedLimits(queue, next),
    messages: queue.messages ?? 0,
  };
  const { verdict, actions = [] } = trial({ ...context, migration });
  return { verdict, fields, actions: [...actions.map((one) => ({ ...one, fixes: edits })), ...later] };
}

function trial(run: Run): Step {
  const {
    spec,
    now,
    migration: { target },
  } = run;
  const summary = 'try the new settings under a scratch name';
  return inTurn(run, migrating(run, 'Trying the new settings'), summary, function* (): Script<
    Partial<Migration> | Ended
  > {
    const refusal = (yield* tryBinding(run)) ?? (yield* tryOut(run, target));
    if (refusal) {
      const verdict = cannot(
        `a trial under another name failed. ${refusal.message}. Hawser tries again every two minutes`,
      );
      return {
        verdict,
        facts: { migrationRefused: { target: attempt(run, target), message: verdict.message, at: now } },
      };
    }
    const message = `The ${label('queue', spec.name, spec.vhost)} is being replaced by a ${target.type} queue with the new settings`;
    yield* emitEvent({ type: 'Normal', reason: 'MigrationStarted', message });
    return { stage: 'out' };
  });
}

/** A refusal stands only for the same settings, and only until someone asks for a check. */
const attempt = ({ objectOptions }: QueueContext, target: Declaration): string =>
  digest([target, objectOptions.reconcileRequestedAt]);

const cannot = (why: string): Verdict => stalled(CANNOT, `The queue cannot be migrated: ${why}`);

function* stallOf(context: QueueContext, queue: Surveyed, target: Declaration): Reads<Verdict | undefined> {
  if ([queue.type, target.type].includes('stream'))
    return cannot('reading does not empty a stream, so its messages can be moved neither from nor to one');
  if (queue.auto_delete) return cannot('an auto-delete queue would go with the shovel that empties it');
  const fault = yield* bindingFault(context, queue.bindings);
  if (fault) return cannot(fault);

  for (const other of yield* namesakes(context)) {
    if (migrationOf(other)) return waiting('MigrationHeld', `${nameOf(other)} is migrating this queue`);
    if (other.metadata.deletionTimestamp) continue;
    if (!sameJson(wantedBy({ ...context, spec: other.spec }, target), target))
      return cannot(`${nameOf(other)} names it with other settings`);
  }
  const { migrationRefused: refused } = context.memory.facts;
  const isStanding = refused?.target === attempt(context, target) && context.now < refused.at + REFUSAL_TIME;
  return isStanding ? stalled(CANNOT, refused.message) : undefined;
}

function* holdOf(
  context: QueueContext,
  queue: Surveyed,
  type: string,
  next: Settings,
): Reads<Verdict | undefined> {
  const trouble = yield* brokerTrouble(context, [queue]);
  const isUncounted =
    queue.messages === undefined || (!queue.hasStatistics && (yield* keepsStatistics(context.broker)));
  const { broker, spec } = context;
  const isBlind =
    !(yield* keepsStatistics(broker)) &&
    (yield* readQueue(context, spec.name))?.effective_policy_definition === undefined;
  // Such a broker would never say it of the new queue either, and by then the messages would have moved.
  const isNextUnknown = isBlind && !(yield* matchPolicies({ broker, ...spec, type })).isSure;
  const doubt = isNextUnknown
    ? "this broker does not say which policies apply to a queue, and a policy's pattern is one that only it can judge"
    : unknownPolicies([queue]);
  const deliveries = queue.type === 'quorum' && queue.messages ? limitIn(queue, 'delivery-limit') : undefined;
  const causes = [
    trouble ?? (isUncounted ? 'the broker has not counted its messages and consumers yet' : doubt),
    queue.consumers && 'it has consumers, which would be cancelled and might declare it again as it was',
    ...(yield* usersByName(context)),
    // A limit at which the new queue refuses counts too, since the migration could not end.
    yield* wouldDrop(context, allLimits(next), droppingLimits(queue), [queue]),
    (deliveries ?? Infinity) < SAFE_DELIVERY_LIMIT &&
      `with a delivery limit of ${deliveries}, an interrupted move could drop some of its ${roughly(queue.messages ?? 0)} messages`,
  ].filter((cause) => typeof cause === 'string');
  if (causes.length === 0) return undefined;
  return waiting('MigrationHeld', `The migration has not begun, because ${listSome(causes)}`);
}

/** The steps after the first, for `plan`. */
function preview({ spec }: QueueContext, queue: Surveyed, target: Declaration): Action<MigrationStatus>[] {
  const [own, holding] = [label('queue', spec.name), label('queue', partsOf(spec.name).holding)];
  const contents = `${queue.messages === undefined ? 'the messages' : counted(queue.messages, 'message')} and ${counted(queue.bindings.length, 'binding')}`;
  return [
    `declare ${holding}, with a policy and two exchanges`,
    `move ${contents} from ${own} to it`,
    `delete ${own} once it stays empty, and declare it anew as a ${target.type} queue. What is published to it by name meanwhile can be lost`,
    'move the messages and bindings back',
    `delete ${holding} once it stays empty, and its policy and exchanges`,
  ].map((summary) => ({ summary, isDestructive: true, *run(): Script<void> {} }));
}

/** Takes up the holding queue that an earlier object left, unless another object will. */
export function* resume(context: QueueContext): Reads<Step | undefined> {
  const { object, spec } = context;
  const holding = yield* readQueue(context, partsOf(spec.name).holding);
  if (!holding) return undefined;
  const other = (yield* namesakes(context)).find(
    (one) =>
      migrationOf(one) ??
      (one.spec.updateStrategy === 'Migrate' && !one.metadata.deletionTimestamp && isOlder(one, object)),
  );
  if (other) return { verdict: waiting('MigrationHeld', `${nameOf(other)} is migrating this queue`) };

  const queue = yield* surveyQueue(context, spec.name);
  const doubt = unknownPolicies([queue]);
  if (doubt) return { verdict: waiting('MigrationHeld', `The migration waits, because ${doubt}`) };
  const migration: Migration = {
    by: object.metadata.uid,
    stage: 'back',
    target: wantedBy(context, declarationOf(queue ?? { type: 'quorum', durable: true })),
    // Its times to live are either the old ones, or were found to be harmless when the migration began.
    tolerated: toleratedLimits({}, queue ?? {}),
    messages: (yield* surveyQueue(context, holding.name))?.messages ?? 0,
    // The earlier object's last call may still be writing.
    turn: { nonce: '', at: context.now },
  };
  return {
    verdict: migrating({ ...context, migration }, 'Bringing the messages back'),
    remember: recording(migration),
  };
}

function* namesakes(context: QueueContext): Reads<KubeObject<QueueSpec>[]> {
  const { object, spec } = context;
  const values = { 'spec.name': spec.name, 'spec.vhost': spec.vhost };
  const named = yield* neighbours<KubeObject<QueueSpec>>(context, QUEUES, values);
  return named.filter(({ metadata }) => metadata.uid !== object.metadata.uid);
}
