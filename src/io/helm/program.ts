import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';

const KEPT_OF_STDERR = 16 * 1024;
const GRACE_SECONDS = 5;

/**
 * Ends a process group when its own standard input closes, which also happens when Hawser is killed.
 * Without it Helm would run on, with nobody renewing its Lease. A line of input dismisses it.
 */
const WATCHDOG = `read -r _ && exit
kill -s TERM -- "-$1"
for _ in $(seq ${GRACE_SECONDS}); do sleep 1; kill -s 0 -- "-$1" || exit; done
kill -s KILL -- "-$1"`;

export interface ProgramOptions {
  env: NodeJS.ProcessEnv;
  cwd: string;
  signal: AbortSignal;
  input?: string;
  /** Takes the standard output, which is otherwise dropped. If it throws, the program is ended. */
  consume?: (output: Readable) => Promise<void>;
}

export class ProgramFailed extends Error {
  readonly stderr: string;

  constructor(program: string, stderr: string) {
    super(`${program} failed`);
    this.stderr = stderr;
  }
}

/** Settles only once the program has ended, so that the caller may then give up its lock and its folder. */
export async function runProgram(program: string, args: string[], options: ProgramOptions): Promise<void> {
  const { env, cwd, signal, input, consume } = options;
  signal.throwIfAborted();
  const child = spawn(program, args, { env, cwd, detached: true });
  await once(child, 'spawn').catch((cause: unknown) => {
    throw new Error(`${program} could not be started: is it on Hawser's PATH?`, { cause });
  });
  const closed = new Promise<number | null>((resolve) => child.once('close', resolve));
  const watchdog = watch(String(child.pid));
  signal.addEventListener('abort', watchdog.end);
  if (signal.aborted) watchdog.end();

  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
    if (stderr.length < KEPT_OF_STDERR) stderr += chunk;
  });
  // A program that fails early does not read its input; its exit code tells the story.
  child.stdin.on('error', () => {}).end(input);

  let rejected: { error: unknown } | undefined;
  await consume?.(child.stdout).catch((error: unknown) => {
    rejected = { error };
    watchdog.end();
  });
  child.stdout.resume();
  const code = await closed;
  signal.removeEventListener('abort', watchdog.end);
  watchdog.dismiss();

  if (code !== 0) signal.throwIfAborted();
  if (rejected) throw rejected.error;
  if (code !== 0) throw new ProgramFailed(program, stderr);
}

export async function outputOf(program: string, args: string[], options: ProgramOptions): Promise<string> {
  let output = '';
  const consume = async (stream: Readable): Promise<void> => void (output = await text(stream));
  await runProgram(program, args, { ...options, consume });
  return output.trim();
}

function watch(group: string): { end: () => void; dismiss: () => void } {
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'watchdog', group], {
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: '/usr/bin:/bin' },
    detached: true,
  });
  watchdog.unref();
  watchdog.on('error', () => {});
  watchdog.stdin?.on('error', () => {});
  const close = (line?: string): void => {
    if (watchdog.stdin?.writableEnded === false) watchdog.stdin.end(line);
  };
  return { end: () => close(), dismiss: () => close('\n') };
}
