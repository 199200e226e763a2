import type { Field } from '../sdk/fields.ts';
import type { Action, ActionResult } from '../sdk/kind.ts';
import type { Event } from '../sdk/requests.ts';
import type { Postponed, Verdict } from '../sdk/verdict.ts';
import type { BackgroundRuns } from './background.ts';
import { claimState, runClaimed } from './claims.ts';
import { interrupted } from './outcome.ts';
import type { Reconciliation } from './reconciliation.ts';

export interface Acted {
  done: Action<object>[];
  /** Those that tell of an action's success name it, since a read may yet prove it empty. */
  events: (Event & { action?: Action<object> })[];
  status?: object;
  /** That of the first action that failed, or else the first that is not ready, or else the last. */
  verdict?: Verdict;
  postponed?: Postponed;
}

/** Runs actions in order, until one that is not `independent` fails or has to wait. */
export async function act(
  check: Reconciliation,
  background: BackgroundRuns,
  actions: readonly Action<object>[],
  held: readonly Field[] = [],
): Promise<Acted> {
  const acted: Acted = { done: [], events: [] };
  const onEvent = (event: Event): void => void acted.events.push(event);
  const run = async (action: Action<object>): Promise<ActionResult<object> | void> => {
    check.confirmNotOvertaken();
    // First, since their calls may come before the action has ended.
    if (action.wakes) check.onWake?.(action.wakes);
    const script = action.run(held);
    if (action.once) return runClaimed(check, action.once, script, onEvent);
    if (action.background) return background.launch(check, action.summary, script, action.background);
    return check.run(script, { onEvent });
  };
  const noteStatus = (status?: object): unknown => status && (acted.status = { ...acted.status, ...status });

  let failure: Verdict | undefined;
  for (const action of dueActions(check, actions, (holdUp) => (failure ??= holdUp))) {
    try {
      const { status, verdict } = (await run(action)) ?? {};
      noteStatus(status);
      if (!acted.verdict || acted.verdict.state === 'ready') acted.verdict = verdict ?? acted.verdict;
    } catch (error) {
      const { status, verdict, postponed } = interrupted(check, error);
      if (postponed) return { ...acted, postponed };
      noteStatus(status);
      failure ??= verdict;
      if (action.independent) continue;
      break;
    }
    acted.done.push(action);
    const message = `${action.background && !action.event ? 'Begun' : 'Done'}: ${action.summary}`;
    if (action.event) acted.events.push({ type: 'Normal', reason: action.event, message, action });
    else check.log('info', message);
  }
  return { ...acted, verdict: failure ?? acted.verdict };
}

/**
 * The actions that their claims let run, for `serve` and `plan` alike. Each is judged only when it is asked
 * for, since the one before may have changed the memory.
 */
export function* dueActions(
  check: Reconciliation,
  actions: readonly Action<object>[],
  onHoldUp: (verdict: Verdict) => void,
): Generator<Action<object>> {
  for (const action of actions) {
    const claim = action.once ? claimState(action.once, check.memory, check.now) : 'free';
    if (claim === 'free') yield action;
    else if (claim !== 'done') {
      onHoldUp(claim);
      if (!action.independent) return;
    }
  }
}
