import { Redactor } from '../sdk/redaction.ts';
import { drive, pause, type HttpReply, type Script } from '../sdk/requests.ts';
import { Postponed, Problem } from '../sdk/verdict.ts';
import type { Io } from './io.ts';

const REQUEST_TIME = 60_000;

/**
 * Runs a script that belongs to no hook call, as the commands do. What it throws is redacted.
 * @param redacted does the same for a result that holds the words of a `Problem`.
 */
export async function runScript<T>(
  script: Script<T>,
  io: Io,
  provider = 'hawser',
  redacted?: (result: T, redact: (text: string) => string) => T,
): Promise<T> {
  const redactor = new Redactor();
  try {
    const result = await drive(script, async (request) => {
      redactor.noteRequest(request);
      if (request.type === 'mark-secret') return undefined;
      if (request.type === 'remember' || request.type === 'emit-event' || request.type === 'concurrently') {
        throw new Error(`A script without an object cannot ask for ${request.type}`);
      }
      const perform = (): Promise<unknown> =>
        io.perform(request, { provider, deadline: io.now() + REQUEST_TIME });
      const reply = await retryPostponed(perform, io);
      if (request.type === 'kube-read') redactor.noteReply(request, reply as HttpReply);
      return reply;
    });
    return redacted ? redacted(result, redactor.redact) : result;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new Problem({ ...error.verdict, message: redactor.redact(error.message) });
  }
}

/** With no hook to answer, a spent request budget is simply waited out. */
export async function retryPostponed<T>(attempt: () => Promise<T>, io: Io, tries = 100): Promise<T> {
  try {
    return await attempt();
  } catch (error) {
    if (!(error instanceof Postponed) || tries <= 1) throw error;
    await runScript(pause(error.retryAfter), io);
    return retryPostponed(attempt, io, tries - 1);
  }
}
