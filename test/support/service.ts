import { tail } from './process.ts';

const watched = new Set();

/** Prints the end of a program's log whenever a test fails, until the returned function is called. */
function showLogOnFailure(program) {
  watched.add(program);
  return () => watched.delete(program);
}

// Benchmarks start the same programs with no test runner.
if (process.env.VITEST) {
  const { beforeEach } = await import('vitest');
  beforeEach(({ onTestFailed, task }) => {
    onTestFailed(() => {
      for (const program of watched) {
        const state = program.running() ? 'running' : 'ended';
        const log = tail(program.log(), 30).replace(/^(.{500}).+$/gm, '$1...');
        process.stderr.write(`\n--- ${program.name} (${state}) after "${task.name}" failed\n${log}\n`);
      }
    });
  });
}

/**
 * A program that can be stopped and started again, with one log across its lives.
 * `launch(overrides)` returns a `startProcess`; `check` throws until it is up.
 */
export function restartable(name, launch, check) {
  const lives = [];
  let hideLog = () => {};
  const service = {
    name,
    pid: () => lives.at(-1)?.pid,
    running: () => lives.at(-1)?.running() ?? false,
    log: () => lives.map((life) => life.log()).join(''),
    /** `overrides` (`args`, `env`) hold for this life only. */
    async start(overrides = {}) {
      if (service.running()) throw new Error(`${name} is already running`);
      hideLog = showLogOnFailure(service);
      lives.push(launch(overrides));
      await lives.at(-1).until(check, { timeout: 180_000 });
      return service;
    },
    stop: async () => lives.at(-1)?.stop(),
    kill: async () => lives.at(-1)?.kill(),
    /** SIGKILL, then start. */
    async restart(overrides = {}) {
      await service.kill();
      return service.start(overrides);
    },
    async dispose() {
      hideLog();
      await service.kill();
    },
  };
  return service;
}

export async function answersOk(url) {
  const reply = await fetch(url, { signal: AbortSignal.timeout(10_000) });
  await reply.arrayBuffer();
  if (!reply.ok) throw new Error(`${url} answered ${reply.status}`);
}
