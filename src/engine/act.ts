import type { Field } from '../sdk/fields.ts';
import type { Action, ActionResult } from '../sdk/kind.ts';
import { failed, type Verdict } from '../sdk/verdict.ts';
import { runClaimed, claimState } from './claims.ts';
import type { Reconciliation } from './reconciliation.ts';

export interface Acted {
  done: Action<object>[];
  status?: object;
  /** That of the first action that failed, or else the first that is not ready, or else the last. */
  verdict?: Verdict;
}

/** Runs actions in order, until one that is not `independent` fails or has to wait. */
export async function act(
  reconciliation: Reconciliation,
  actions: readonly Action<object>[],
  held: readonly Field[],
): Promise<Acted> {
  const acted: Acted = { done: [] };
  let setback: Verdict | undefined;
  for (const action of dueActions(reconciliation, actions, (holdUp) => (setback ??= holdUp))) {
    const { background, summary, event } = action;
    const result: ActionResult<object> =
      (await run(reconciliation, action, held).catch((error: unknown) => ({
        verdict: reconciliation.verdictFor(error),
        failed: true,
      }))) ?? {};
    if (result.status) acted.status = { ...acted.status, ...result.status };
    if (result.failed) {
      setback ??= result.verdict ?? failed('ActionFailed', `Could not ${summary}`);
      if (action.independent) continue;
      break;
    }
    if (!acted.verdict || acted.verdict.state === 'ready') acted.verdict = result.verdict ?? acted.verdict;
    acted.done.push(action);
    if (event) reconciliation.events.push({ type: 'Normal', reason: event, message: doneMessage(action) });
    else reconciliation.log('info', `${background ? 'Begun' : 'Done'}: ${summary}`);
  }
  return { ...acted, verdict: setback ?? acted.verdict };
}

/**
 * The actions that their claims let run, for `serve` and `plan` alike. Each is judged only when it is asked
 * for, since the one before may have changed the memory.
 */
export function* dueActions(
  reconciliation: Reconciliation,
  actions: readonly Action<object>[],
  onHoldUp: (verdict: Verdict) => void,
): Generator<Action<object>> {
  for (const action of actions) {
    const claim = action.once ? claimState(action.once, reconciliation.memory, reconciliation.now) : 'free';
    if (claim === 'free') yield action;
    else if (claim !== 'done') {
      onHoldUp(claim);
      if (!action.independent) return;
    }
  }
}

/** Takes back the event of an action that proves to have done nothing. */
export function retract({ events }: Reconciliation, action: Action<object>): void {
  const at = events.findIndex(({ message }) => message === doneMessage(action));
  if (at >= 0) events.splice(at, 1);
}

const doneMessage = ({ summary }: Action<object>): string => `Done: ${summary}`;

async function run(
  reconciliation: Reconciliation,
  action: Action<object>,
  held: readonly Field[],
): Promise<ActionResult<object> | void> {
  const { once, background, summary } = action;
  reconciliation.confirmNotOvertaken();
  const script = action.run(held);
  if (once) return runClaimed(reconciliation, once, script);
  if (!background) return reconciliation.run(script);
  if (!reconciliation.launcher) throw new Error(`This call cannot ${summary} in the background`);
  return reconciliation.launcher.launch(reconciliation, summary, script, background);
}
