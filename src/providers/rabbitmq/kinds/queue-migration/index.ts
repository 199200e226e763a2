import { sameJson } from '../../../../data/json.ts';
import { deleting } from '../../../../resource/define.ts';
import { differences } from '../../../../sdk/fields.ts';
import { blocksNamespace, deletingFor, PATIENCE } from '../../../../sdk/guards.ts';
import type { AnyKind, Kind } from '../../../../sdk/kind.ts';
import { mayBePaused } from '../../../../sdk/object-options.ts';
import { emitEvent, orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Problem, ready, waiting } from '../../../../sdk/verdict.ts';
import { confirmApi } from '../../api.ts';
import { total } from '../../broker/contents.ts';
import { ClusterGone, locateBroker } from '../../broker/locate.ts';
import { isWhole } from '../../broker/nodes.ts';
import { inVhost, isGone } from '../../broker/prerequisites.ts';
import { leaving, mayBeAnothers } from '../../deletion.ts';
import type { BrokerSnapshot, Facts } from '../../facts.ts';
import { label } from '../../label.ts';
import type { KindFactory } from '../../parent.ts';
import type { Options } from '../../settings.ts';
import { conditionsOf, type Flags } from '../queue-guards.ts';
import { unlessMigrating } from './bystanders.ts';
import {
  declarationOf,
  wantedBy,
  type MigrationStatus,
  type QueueContext,
  type QueueSpec,
} from './declaration.ts';
import { partsOf } from './parts.ts';
import { migrationOf, recording, type Migration } from './record.ts';
import { editsIn, resume, start } from './start.ts';
import { nextStep } from './steps.ts';
import { surveyQueue } from './survey.ts';
import type { Step } from './turns.ts';

type QueueSnapshot = BrokerSnapshot<QueueSpec, MigrationStatus>;

/** Lets a migration stand in for the Queue's own checks and deletion while it runs. */
export function withMigration(queueKind: KindFactory): KindFactory {
  return (options) => {
    const plain = queueKind(options) as unknown as Required<Kind<QueueSpec, MigrationStatus, Facts>>;

    function* decide(snapshot: QueueSnapshot): Reads<Step> {
      const { object, memory } = snapshot;
      const migration = migrationOf(object);
      if (migration) return yield* goOn(snapshot, migration, options);
      const isAsked = object.spec.updateStrategy === 'Migrate';
      // A revert takes the opt-in away with the edit, so the spec before it has a say too.
      const mayMigrate = isAsked || memory.facts.mayMigrate === true;
      if (!mayMigrate && !memory.facts.migration) return yield* plain.decide(snapshot);

      const decision = yield* plain.decide(snapshot);
      if (decision.awaits?.length) return decision;
      const context = yield* contextOf(snapshot, options);
      const edits = mayMigrate && !decision.missing ? editsIn(context, decision.fields ?? []) : [];
      const step =
        (yield* resume(context)) ??
        (edits.length > 0 ? yield* start(context, decision.fields ?? [], edits) : undefined);
      const facts = {
        mayMigrate: isAsked || (mayMigrate && step !== undefined) || null,
        migration: null,
        ...(differences(decision.fields ?? []).length === 0 && { migrationRefused: null }),
        ...step?.remember?.facts,
      };
      const status = { ...decision.status, holdingQueue: undefined };
      return { ...(step ?? decision), provides: decision.provides, status, remember: { facts } };
    }

    function* finalize(snapshot: QueueSnapshot): Reads<Step> {
      const migration = migrationOf(snapshot.object);
      if (!migration)
        return yield* unlessMigrating(snapshot, snapshot.object.spec.name, options, plain.finalize);
      if (yield* blocksNamespace(snapshot))
        return abandoning(snapshot, migration, yield* plain.retain(snapshot));
      const step = yield* orProblem(goOn(snapshot, migration, options));
      if (step instanceof ClusterGone) return yield* plain.finalize(snapshot);
      if (step instanceof Problem) throw step;
      const held = { ...step, verdict: { ...step.verdict, isHeld: true } };
      return snapshot.dryRun
        ? yield* afterMigration(yield* contextOf(snapshot, options), migration, held)
        : held;
    }

    function* retain(...[snapshot, successor]: Parameters<typeof plain.retain>): Reads<Step> {
      const { object } = snapshot;
      const migration = migrationOf(object);
      if (!migration) return yield* plain.retain(snapshot, successor);
      if (deletingFor(snapshot) >= PATIENCE || mayBePaused(object))
        return abandoning(snapshot, migration, yield* plain.retain(snapshot, successor));
      return yield* goOn(snapshot, migration, options);
    }

    return { ...plain, decide, finalize, retain } as unknown as AnyKind;
  };
}

function* contextOf(snapshot: QueueSnapshot, options: Options): Reads<QueueContext> {
  const { spec } = snapshot.object;
  const broker = { ...(yield* locateBroker(snapshot.object, options)), vhost: spec.vhost };
  return { ...snapshot, spec, broker, options };
}

function* goOn(snapshot: QueueSnapshot, migration: Migration, options: Options): Reads<Step> {
  const context = yield* contextOf(snapshot, options);
  const step = yield* orProblem(nextStep({ ...context, migration }));
  // Only a failure leads to the question, since a node that is catching up may not know the vhost either.
  const hasFailed =
    step instanceof Problem || (migration.failure !== undefined && step.actions !== undefined);
  if (
    hasFailed &&
    (yield* isWhole(context.broker)) &&
    (yield* isGone(context.broker, inVhost(context.spec.vhost)))
  ) {
    yield* confirmApi(context.broker);
    const verdict = waiting('WaitingForDependency', `Waiting for ${label('vhost', context.spec.vhost)}`);
    return { verdict, remember: recording(null), status: { holdingQueue: undefined } };
  }
  if (step instanceof Problem) throw step;
  return step;
}

/** For `plan`. The migration ends by itself, and the Queue's own deletion then meets what it has left. */
function* afterMigration(context: QueueContext, migration: Migration, held: Step): Reads<Step> {
  const { spec, objectOptions } = context;
  const own = yield* surveyQueue(context, spec.name);
  const found = [own, yield* surveyQueue(context, partsOf(spec.name).holding)];
  const queues = found.filter((queue) => queue !== undefined);
  const bindings = Math.max(0, ...queues.map((queue) => queue.bindings.length));
  const { count } = total('messages', queues);
  // The counters lag behind the shovel, so both queues may look empty.
  const messages = count === undefined ? undefined : Math.max(count, migration.messages);
  const destroys = [
    { what: 'messages', count: messages },
    { what: 'bindings', count: bindings },
  ];
  const what = label('queue', spec.name, spec.vhost);
  // The messages return to the old queue if it is still there.
  const last = own ? declarationOf(own) : migration.target;
  if (!sameJson(last, wantedBy(context, last)) && (messages !== 0 || mayBeAnothers(context)))
    return leaving(`${what} keeps its earlier settings, so it is not the one that this object describes`);

  const { ifEmpty, ifUnused } = conditionsOf(spec as Flags, objectOptions.deletionPolicy);
  // Only the queue that is being emptied has the shovel among its consumers.
  const isUsed = migration.stage === 'back' && own?.consumers;
  if ((ifEmpty && messages !== 0) || (ifUnused && isUsed)) return { ...held, destroys };
  return { ...deleting(`${what}, once its migration has ended`, function* () {}), destroys };
}

function abandoning({ object: { spec } }: QueueSnapshot, { stage }: Migration, retention: Step): Step {
  if (stage === 'trial') return retention;
  const message =
    `The object went in mid-migration, so messages and bindings may be left on ${label('queue', partsOf(spec.name).holding, spec.vhost)}. ` +
    'Apply the Queue again with spec.updateStrategy: Migrate, and they are brought back';
  const event = { type: 'Warning', reason: 'MigrationAbandoned', message } as const;
  const warn = { summary: 'leave the holding queue on the broker', run: () => emitEvent(event) };
  return { verdict: ready(), actions: [...(retention.actions ?? []), warn] };
}
