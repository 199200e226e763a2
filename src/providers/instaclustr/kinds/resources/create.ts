import type { Action, Decision, Snapshot } from '../../../../sdk/kind.ts';
import { remember } from '../../../../sdk/requests.ts';
import { Problem, Unreachable, waiting } from '../../../../sdk/verdict.ts';
import { ApiRefusal, unconfirmed } from '../../api.ts';
import { factsOf, unmatched, type Member, type Seen } from './member.ts';

/** One that is still missing by then is asked for again. */
const CREATE_SHOWS_WITHIN = 30_000;

/** A 202 means "requested", so a create has succeeded only once a read shows the thing. */
export function confirmingCreate<Spec, Status extends object, Remote>(
  member: Member<Spec, Status, Remote>,
  snapshot: Snapshot<Spec, Status>,
  seen: Seen<Remote>,
  decision: Decision<Status>,
): Decision<Status> {
  const { object, objectOptions, now } = snapshot;
  const { createSentAt } = factsOf(snapshot);
  const key = member.keyOf(object.spec);
  const pending = unconfirmed(`create ${member.describe(key)}`);
  if (createSentAt && now < createSentAt + Math.min(CREATE_SHOWS_WITHIN, objectOptions.interval))
    return { ...decision, verdict: pending, actions: [] };

  const confirming = (create: Action<Status>): Action<Status> => ({
    ...create,
    *run(held) {
      try {
        yield* create.run(held);
      } catch (error) {
        // Whatever turns up under the name is then someone else's, unless an earlier create made it.
        if (member.holdsData && didNothing(error) && !createSentAt)
          yield* remember({ facts: { origin: 'found' } });
        throw error;
      }
      if (member.holdsData) yield* remember({ facts: { origin: 'created' } });
      const remote = yield* member.read(seen.parent, key);
      if (!remote) {
        yield* remember({ facts: { createSentAt: now } });
        throw new Problem(pending);
      }
      const after = member.decide(snapshot, { ...seen, remote });
      const incomplete = waiting('Creating', `The ${member.describe(key)} is being set up`);
      return {
        status: after.status,
        verdict: unmatched(snapshot, after).length > 0 ? incomplete : after.verdict,
      };
    },
  });
  return { ...decision, actions: decision.actions?.map(confirming) };
}

function didNothing(error: unknown): boolean {
  if (error instanceof ApiRefusal) return error.status < 500 && error.status !== 408;
  return error instanceof Unreachable && !error.mayHaveActed;
}
