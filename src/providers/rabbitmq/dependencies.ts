import type { Action } from '../../sdk/kind.ts';
import { findCondition } from '../../sdk/kube/conditions.ts';
import { nameOf, type KubeObject } from '../../sdk/kube/objects.ts';
import { orProblem, type Read, type Reads } from '../../sdk/requests.ts';
import { storedVerdict, type Report } from '../../sdk/status.ts';
import { Problem, waitingFor } from '../../sdk/verdict.ts';
import { Refusal } from './api.ts';
import { isGone, type Need } from './broker/prerequisites.ts';
import { label } from './label.ts';
import { neighbours } from './neighbours.ts';
import type { Context } from './parent.ts';
import { PERMISSIONS, VHOSTS } from './resources.ts';
import type { Referring } from './schema.ts';

// For a thing whose vhost is gone, some brokers answer 500. And since a vhost and its creator's permission
// neither come nor go in one step, all of them refuse access in between. Neither is a fault of the thing's.

type Grantor = KubeObject<Referring & { user?: string }, Report>;

/** Longer than a refusal takes to be looked into. */
const JUST_READY = 5000;

/** What the thing would be in does not exist, and so neither does the thing. */
export class ParentGone extends Problem {}

/** Runs the reads, and later the actions that they decide on, with each failure put down to its cause. */
export function* blamingParents<Status, T extends { actions?: Action<Status>[] }>(
  context: Context<Referring>,
  parents: Need[],
  reads: Reads<T>,
): Reads<T> {
  function* blaming<Request, Result>(
    steps: Generator<Request, Result, unknown>,
  ): Generator<Request | Read, Result, unknown> {
    try {
      return yield* steps;
    } catch (error) {
      return yield* blame(context, parents, error);
    }
  }
  const decision = yield* blaming(reads);
  const actions = decision.actions?.map((action): Action<Status> => ({
    ...action,
    run: (held) => blaming(action.run(held)),
  }));
  return actions ? { ...decision, actions } : decision;
}

/** Throws what lies behind a failure, if that is one of the thing's `parents`, and else the failure. */
function* blame(context: Context<Referring>, parents: Need[], error: unknown): Reads<never> {
  if (!(error instanceof Refusal) || !(error.status >= 500 || error.isAboutAccess)) throw error;
  for (const parent of parents) {
    if ((yield* orProblem(isGone(context.broker, parent))) !== true) continue;
    throw new ParentGone(waitingFor(label(parent.type, parent.name, parent.vhost)));
  }
  const vhost = parents.find(({ type }) => type === 'vhost');
  const awaited = vhost && (yield* unsettledGrantor(context, vhost.name));
  if (!awaited) throw error;
  throw new Problem(waitingFor(`${nameOf(awaited)} to be done with the vhost. ${error.message}`));
}

/** An object that is about to give the login its permission in the vhost, or to take the vhost away. */
function* unsettledGrantor(context: Context<Referring>, vhost: string): Reads<KubeObject | undefined> {
  const { object, broker, now } = context;
  const vhosts = yield* neighbours<Grantor>(context, VHOSTS, { 'spec.name': vhost });
  const permissions = (yield* neighbours<Grantor>(context, PERMISSIONS, { 'spec.vhost': vhost })).filter(
    ({ metadata, spec }) => spec.user === broker.username && metadata.uid !== object.metadata.uid,
  );
  return (
    vhosts.find(({ metadata }) => metadata.deletionTimestamp) ??
    [...vhosts, ...permissions].find((one) => isOnItsWay(one, now))
  );
}

function isOnItsWay({ status = {} }: Grantor, now: number): boolean {
  const verdict = storedVerdict(status);
  if (verdict?.state !== 'ready') return !verdict || verdict.reason === 'WaitingForDependency';
  return now - Date.parse(findCondition(status, 'Ready')?.lastTransitionTime ?? '') < JUST_READY;
}
