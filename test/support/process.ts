import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { eventually, Hopeless } from './eventually.ts';

/** This machine's own proxy settings. A program under test gets them only if they are passed in `env`. */
export const OWN_PROXIES = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(https?|no)_proxy$/i.test(name)),
);

const inherited = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !(name in OWN_PROXIES)));

/**
 * Starts a long-running program in a process group of its own. `env` adds to this process's.
 * `user` is `{ uid, gid }`. The group ends with this process, however that ends.
 */
export function startProcess(
  command,
  args = [],
  { env = {}, cwd = process.cwd(), name = basename(command), user = {} } = {},
) {
  const child = spawn(command, args, {
    cwd,
    ...user,
    env: { ...inherited(), ...env },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let log = '';
  let running = true;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (chunk) => (log += chunk));
  }
  child.on('error', (error) => (log += `${error.message}\n`));

  const signalGroup = (signal) => {
    try {
      if (running && child.pid) process.kill(-child.pid, signal);
    } catch {
      // The group is already empty.
    }
  };
  const cancelCleanup = child.pid ? whenThisProcessEnds('kill -s KILL -- "-$1"', child.pid) : () => {};
  // What it started would otherwise live on, and hold the pipes open.
  child.on('exit', () => signalGroup('SIGKILL'));
  const exited = new Promise((resolve) => {
    child.on('close', (code, signal) => {
      running = false;
      cancelCleanup();
      resolve({ code, signal });
    });
  });

  const program = {
    name,
    pid: child.pid,
    /** Resolves to `{ code, signal }`. */
    exited,
    running: () => running,
    /** Standard output and error so far, interleaved. */
    log: () => log,
    /** Like `eventually`, but gives up as soon as the program exits, and shows the end of its log. */
    async until(check, options = {}) {
      try {
        return await eventually(() => {
          if (!running) throw new Hopeless('it exited');
          return check();
        }, options);
      } catch (cause) {
        await program.kill();
        throw new Error(`${name} did not come up: ${cause.message}\n${tail(log)}`, { cause });
      }
    },
    /** SIGTERM, then SIGKILL if that is not enough. */
    async stop(graceMs = 10_000) {
      child.kill('SIGTERM');
      const timer = setTimeout(() => signalGroup('SIGKILL'), graceMs);
      return exited.finally(() => clearTimeout(timer));
    },
    /** SIGKILL to it and all that it started, as when a Pod dies. */
    async kill() {
      signalGroup('SIGKILL');
      return exited;
    },
  };
  return program;
}

/** Runs a program to its end: `{ code, stdout, stderr }`, whatever the code. */
export async function run(
  command,
  args = [],
  { input = '', env = {}, cwd = process.cwd(), user = {}, timeout = 200_000 } = {},
) {
  const child = spawn(command, args, { ...user, cwd, env: { ...inherited(), ...env }, timeout });
  // A program may exit without reading its input; its exit code tells the story.
  child.stdin.on('error', () => {}).end(input);
  const [[code], stdout, stderr] = await Promise.all([
    once(child, 'close'),
    text(child.stdout),
    text(child.stderr),
  ]);
  return { code, stdout, stderr };
}

/** The standard output of a program that must succeed. */
export async function output(command, args = [], options = {}) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${basename(command)} ${args.join(' ')} exited with ${code}: ${stderr}`);
  return stdout;
}

/**
 * A loopback port that stays ours while nothing listens on it, so a program can be restarted there.
 * It lies below the range that the kernel hands out, and other test runs keep off it because this
 * process holds the UDP port of the same number.
 */
export async function freePort() {
  for (let attempt = 0; attempt < 1000; attempt++) {
    const port = randomInt(16_000, 25_000);
    const claim = createSocket('udp4').unref();
    try {
      await once(claim.bind(port, '127.0.0.1'), 'listening');
      const probe = createServer();
      await once(probe.listen(port, '127.0.0.1'), 'listening');
      await once(probe.close(), 'close');
      return port;
    } catch {
      claim.close();
    }
  }
  throw new Error('No free port on 127.0.0.1');
}

let scratch;

/** A new folder, removed when this process ends. */
export function temporaryFolder(prefix = 'test') {
  if (!scratch) {
    scratch = mkdtempSync(join(tmpdir(), 'hawser-'));
    // A program that is being killed at the same moment can still add a file.
    whenThisProcessEnds('rm -rf -- "$1" || { sleep 2; rm -rf -- "$1"; }', scratch);
  }
  return mkdtempSync(join(scratch, `${prefix}-`));
}

export const tail = (log, lines = 40) => log.trimEnd().split('\n').slice(-lines).join('\n');

/** An exit handler misses SIGKILL, which is how a test runner ends a worker. A closing pipe does not. */
function whenThisProcessEnds(script, argument) {
  const guard = spawn('/bin/sh', ['-c', `read -r _ || { ${script}; }`, 'guard', String(argument)], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  guard.unref();
  guard.stdin.on('error', () => {}).unref();
  return () => guard.stdin.end('cancel\n');
}
