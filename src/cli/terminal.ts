import type { Progress } from '../commands/plan/objects.ts';

const CODES = { bold: 1, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36, gray: 90 };
const PROGRESS_EVERY = { terminal: 500, log: 5000 };

export type Colour = keyof typeof CODES;
export type Paint = (colour: Colour, text: string) => string;

export function painter(stream: { isTTY?: boolean }, environment: Record<string, string | undefined>): Paint {
  const isWanted = stream.isTTY && !environment.NO_COLOR && environment.TERM !== 'dumb';
  return (colour, text) => (isWanted ? `\x1b[${CODES[colour]}m${text}\x1b[0m` : text);
}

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
