import { runClaimed, standing } from './claims.ts';
import type { Field } from './fields.ts';
import type { Action, ActionResult } from './kind.ts';
import type { Pass } from './pass.ts';
import type { Verdict } from './verdict.ts';

export interface Acted {
  done: Action<object>[];
  status?: object;
  /** That of the action that failed, or else the last one that an action returned. */
  verdict?: Verdict;
}

/** Runs actions in order, until one fails or has to wait. */
export async function act(
  pass: Pass,
  actions: readonly Action<object>[],
  held: readonly Field[],
): Promise<Acted> {
  const acted: Acted = { done: [] };
  for (const action of actions) {
    const { once, background, summary, event } = action;
    const claim = once ? standing(once, pass.memory, pass.now) : 'free';
    if (claim === 'done') continue;
    if (claim !== 'free') return { ...acted, verdict: claim };
    try {
      const result = await run(pass, action, held);
      if (result?.status) acted.status = { ...acted.status, ...result.status };
      acted.verdict = result?.verdict ?? acted.verdict;
      if (result?.failed) return acted;
    } catch (error) {
      return { ...acted, verdict: pass.verdictFor(error) };
    }
    acted.done.push(action);
    if (event) pass.events.push({ type: 'Normal', reason: event, message: `Done: ${summary}` });
    else pass.log('info', `${background ? 'Begun' : 'Done'}: ${summary}`);
  }
  return acted;
}

function run(
  pass: Pass,
  action: Action<object>,
  held: readonly Field[],
): Promise<ActionResult<object> | void> {
  const { once, background, summary } = action;
  const script = action.run(held);
  if (once) return runClaimed(pass, once, script);
  if (!background) return pass.run(script);
  if (!pass.launcher) throw new Error(`This call cannot ${summary} in the background`);
  return pass.launcher.launch(pass, summary, script, background);
}
