import { showLogOnFailure } from './failure-logs.ts';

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
