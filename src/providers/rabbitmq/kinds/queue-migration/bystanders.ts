import { GONE } from '../../../../resource/define.ts';
import { held } from '../../../../sdk/guards.ts';
import type { AnyKind, Decision, Kind } from '../../../../sdk/kind.ts';
import { orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Problem, waiting } from '../../../../sdk/verdict.ts';
import { locateBroker } from '../../broker/locate.ts';
import type { BrokerSnapshot, Facts } from '../../facts.ts';
import { label } from '../../label.ts';
import type { KindFactory } from '../../parent.ts';
import type { InVhost } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { partsOf } from './parts.ts';
import { hasHoldingQueue } from './survey.ts';

// What other objects do about a migration. They know of it from the broker: it runs while its holding queue exists.

interface BindingSpec extends InVhost {
  destination?: string;
  destinationType?: string;
}

/** Makes a Binding wait while its queue's bindings may be on the holding queue. It would undo that, or be undone. */
export function awaitingMigration(bindingKind: KindFactory): KindFactory {
  return (options) => {
    const plain = bindingKind(options) as unknown as Required<Kind<BindingSpec, object, Facts>>;
    const queueOf = ({ object: { spec } }: BrokerSnapshot<BindingSpec>): string | undefined =>
      spec.destinationType === 'queue' ? spec.destination : undefined;

    function* decide(snapshot: BrokerSnapshot<BindingSpec>): Reads<Decision<object>> {
      const decision = yield* plain.decide(snapshot);
      const queue = queueOf(snapshot);
      const isVhostMissing = decision.awaits?.some(({ name }) => name.startsWith('vhost'));
      if (!decision.missing || !queue || isVhostMissing) return decision;
      if (!(yield* isBeingMigrated(snapshot, queue, options))) return decision;
      return { verdict: waiting('WaitingForDependency', `Waiting for ${migrationOfQueue(queue)} to end`) };
    }
    const finalize = (snapshot: BrokerSnapshot<BindingSpec>): Reads<Decision<object>> =>
      unlessMigrating(snapshot, queueOf(snapshot), options, plain.finalize);
    return { ...plain, decide, finalize } as unknown as AnyKind;
  };
}

const migrationOfQueue = (name: string): string => `the migration of ${label('queue', name)}`;

function* isBeingMigrated(
  { object }: BrokerSnapshot<InVhost>,
  name: string,
  options: Options,
): Reads<boolean> {
  const { vhost } = object.spec;
  const broker = { ...(yield* locateBroker(object, options)), vhost };
  return yield* hasHoldingQueue({ broker, spec: { name, vhost } });
}

/** Holds a deletion while the queue has a holding queue, whose contents belong to it. */
export function* unlessMigrating<Spec extends InVhost, Status extends object>(
  snapshot: BrokerSnapshot<Spec, Status>,
  queue: string | undefined,
  options: Options,
  finalize: (snapshot: BrokerSnapshot<Spec, Status>) => Reads<Decision<Status>>,
): Reads<Decision<Status>> {
  const decision = yield* finalize(snapshot);
  const deletes = decision.actions?.some(({ event }) => event === 'Deleted');
  if (!queue || !(deletes || (decision === GONE && snapshot.existed))) return decision;
  const isMigrating = yield* orProblem(isBeingMigrated(snapshot, queue, options));
  // Otherwise the kind has found the broker or the vhost gone.
  if (isMigrating instanceof Problem && deletes) throw isMigrating;
  if (isMigrating !== true) return decision;
  const holding = label('queue', partsOf(queue).holding);
  return held(
    `Messages and bindings of ${label('queue', queue)} may be on ${holding}`,
    `let ${migrationOfQueue(queue)} end`,
  );
}
