import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ChartRead, ChartReply, Helm, HelmReply, HelmWrite } from '../../engine/helm.ts';
import { stringifyJson } from '../../engine/json.ts';
import type { Dialer } from '../dialer.ts';
import { helmArguments, helmEnvironment } from './command.ts';
import { LIMITS } from './limits.ts';
import type { Limits } from './limits.ts';
import { ProgramFailed, runProgram } from './program.ts';
import { remove, Scratch } from './scratch.ts';
import { describe, Sources } from './sources.ts';

const SWEEP_EVERY = 10 * 60_000;
/** Helm's timeout holds for each step. This is how long past it the whole run may go. */
const OVERTIME = 10_000;
const LONGEST_TIMER = 2 ** 31 - 1;

interface HelmOptions {
  dialer: Dialer;
  roots: string[];
  ssh: { keyFile?: string; knownHostsFile?: string };
  /** How long a read may wait for a fetch: a moment in a hook, `Infinity` in a command. */
  patience: number;
  env?: NodeJS.ProcessEnv;
  /** Where sources and runs get their folders. */
  temporaryFolder?: string;
  limits?: Partial<Limits>;
}

/** Fetches real sources, and runs the `helm` on PATH. */
export class RealHelm implements Helm {
  readonly #options: HelmOptions;
  readonly #sources: Sources;
  readonly #closing = new AbortController();
  readonly #sweeper: NodeJS.Timeout;
  readonly #scratch: Scratch;

  constructor(options: HelmOptions) {
    this.#options = options;
    this.#scratch = new Scratch(options.temporaryFolder ?? tmpdir());
    this.#sources = new Sources({
      ...options,
      limits: { ...LIMITS, ...options.limits },
      signal: this.#closing.signal,
      scratch: this.#scratch,
    });
    const sweep = (): void => void Promise.allSettled([this.#sources.forget(), this.#scratch.sweep()]);
    this.#sweeper = setInterval(sweep, SWEEP_EVERY).unref();
  }

  read(request: ChartRead): Promise<ChartReply> {
    return this.#sources.read(request);
  }

  /** Throws only the signal's reason, and only once Helm has ended. */
  async run(request: HelmWrite, signal?: AbortSignal): Promise<HelmReply> {
    const stopped = AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]);
    const overtime = new AbortController();
    const timer = setTimeout(
      () => overtime.abort(new Error(`Helm did not finish within ${request.timeoutSeconds} s`)),
      Math.min(request.timeoutSeconds * 1000 + OVERTIME, LONGEST_TIMER),
    );
    try {
      await this.#runInFolder(request, AbortSignal.any([stopped, overtime.signal]));
      return { ok: true };
    } catch (error) {
      stopped.throwIfAborted();
      return {
        ok: false,
        message: error instanceof ProgramFailed ? complaint(error.stderr) : describe(error),
      };
    } finally {
      clearTimeout(timer);
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    this.#closing.abort(new Error('Hawser is stopping'));
    await this.#sources.forget(Infinity);
    await this.#scratch.close();
  }

  async #runInFolder(request: HelmWrite, signal: AbortSignal): Promise<void> {
    const folder = await this.#scratch.newFolder('run');
    try {
      const chartFolder = join(folder, 'chart');
      const upgrade = request.command === 'upgrade' ? request : undefined;
      if (upgrade) await this.#sources.assemble(upgrade.chart, upgrade.digest, chartFolder);
      await runProgram('helm', helmArguments(request, './chart'), {
        cwd: folder,
        env: await helmEnvironment(
          this.#options.env ?? process.env,
          folder,
          await this.#scratch.pathOf('api'),
        ),
        input: upgrade && stringifyJson(upgrade.values),
        signal,
      });
    } finally {
      await remove(folder);
    }
  }
}

/** Helm's log lines and warnings come first, and its verdict last. */
function complaint(stderr: string): string {
  const verdict = /^Error: (?:(?:UPGRADE|INSTALLATION) FAILED: )?([^]*)/m.exec(stderr)?.[1];
  return (verdict ?? stderr).trim() || 'Helm ended without saying why';
}
