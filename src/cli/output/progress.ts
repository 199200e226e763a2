import type { Progress } from '../../commands/plan/objects.ts';

const PROGRESS_EVERY = { terminal: 500, log: 5000 };

/** Says nothing on a short run. On a terminal it keeps to one line, and clears that at the end. */
export function progress(
  stream: { isTTY?: boolean; write(text: string): unknown },
  now: () => number,
): Progress {
  const { isTTY } = stream;
  let [shownAt, isShown] = [now(), false];
  return (done, total) => {
    if (done === total && isTTY && isShown) stream.write('\x1b[K');
    if (done === total || now() - shownAt < PROGRESS_EVERY[isTTY ? 'terminal' : 'log']) return;
    [shownAt, isShown] = [now(), true];
    stream.write(`Checked ${done} of ${total} objects${isTTY ? '\r' : '\n'}`);
  };
}
