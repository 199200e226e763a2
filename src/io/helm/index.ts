import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAX_BYTES, objectIn, parseJson, textIn } from '../../data/json.ts';
import type {
  ChartRead,
  ChartReply,
  CrdRead,
  CrdReply,
  Helm,
  HelmRender,
  HelmReply,
  HelmWrite,
  RenderReply,
} from '../../sdk/helm/requests.ts';
import type { Dialer } from '../http/dialer.ts';
import { bytesUpTo } from '../text.ts';
import { sizeOf } from './chart-files.ts';
import { helmArguments, helmEnvironment } from './command.ts';
import { CrdLists, printedCrds, writeCrdChart } from './crds.ts';
import { Disk, type Space } from './disk.ts';
import { describe } from './faults.ts';
import { Allowance, LIMITS, type Limits } from './limits.ts';
import { pack } from './pack.ts';
import { ProgramFailed, runProgram, type ProgramOptions } from './program.ts';
import { Schemas } from './schemas.ts';
import { remove, Scratch } from './scratch.ts';
import { Sources } from './sources/index.ts';
import { withoutComputed } from './template-errors.ts';
import { valuesText } from './values.ts';

const SWEEP_EVERY = 10 * 60_000;
/** Helm's timeout holds for each step. This is how long past it the whole run may go. */
const OVERTIME = 10_000;
const CRD_LISTING_TIME = 60_000;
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
  readonly #crds: CrdLists;
  readonly #limits: Limits;
  readonly #closing = new AbortController();
  readonly #sweeper: NodeJS.Timeout;
  readonly #scratch: Scratch;
  readonly #disk: Disk;
  #rendering: Promise<unknown> = Promise.resolve();

  constructor(options: HelmOptions) {
    this.#options = options;
    this.#scratch = new Scratch(options.temporaryFolder ?? tmpdir());
    this.#limits = { ...LIMITS, ...options.limits };
    this.#disk = new Disk(this.#limits.diskBytes);
    this.#crds = new CrdLists((request) => this.#listCrds(request), options.patience);
    this.#sources = new Sources({
      ...options,
      limits: this.#limits,
      signal: this.#closing.signal,
      scratch: this.#scratch,
      disk: this.#disk,
    });
    const sweep = (): void => void Promise.allSettled([this.#sources.sweep(), this.#scratch.sweep()]);
    this.#sweeper = setInterval(sweep, SWEEP_EVERY).unref();
  }

  read(request: ChartRead): Promise<ChartReply> {
    return this.#sources.read(request);
  }

  readCrds(request: CrdRead): Promise<CrdReply> {
    return this.#crds.read(request);
  }

  /** One at a time, since a plan asks about all its charts at once. */
  render(request: HelmRender): Promise<RenderReply> {
    const reply = this.#rendering.then(async () => {
      let printed = '';
      const signal = AbortSignal.any([
        this.#closing.signal,
        AbortSignal.timeout(request.timeoutSeconds * 1000),
      ]);
      try {
        await this.#carryOut(request, signal, async (output) => {
          const bytes = await bytesUpTo(MAX_BYTES, output);
          if (!bytes) throw new Error('the rendered release is past the limit of 32 MiB');
          printed = bytes.toString();
        });
        return { ok: true, manifest: textIn(objectIn(parseJson(printed)).manifest) } as const;
      } catch (error) {
        return { ok: false, message: complaint(error) } as const;
      }
    });
    this.#rendering = reply;
    return reply;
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
      await this.#carryOut(request, AbortSignal.any([stopped, overtime.signal]));
      return { ok: true };
    } catch (error) {
      stopped.throwIfAborted();
      return { ok: false, message: complaint(error) };
    } finally {
      clearTimeout(timer);
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    this.#closing.abort(new Error('Hawser is stopping'));
    await this.#crds.close();
    await this.#sources.close();
    await this.#scratch.close();
  }

  #carryOut(
    request: HelmWrite | HelmRender,
    signal: AbortSignal,
    consume?: ProgramOptions['consume'],
  ): Promise<void> {
    return this.#inFolder(async (folder, { take }) => {
      const deploy = 'chart' in request ? request : undefined;
      // Whatever is written is there twice: as files, and in an archive.
      const allowance = new Allowance(this.#limits, (bytes) => take(2 * bytes));
      const schemas = new Schemas({ folder, dialer: this.#options.dialer, allowance, signal });
      if (deploy) {
        await this.#sources.assemble(deploy, join(folder, 'chart'), (chart, to) => {
          take(2 * sizeOf(chart));
          return pack(chart, to, (copy) => schemas.confine(copy));
        });
      }
      const input = deploy && valuesText(deploy.values);
      await this.#helm(helmArguments(request, './chart.tgz'), { cwd: folder, input, signal, consume }).catch(
        async (cause: unknown) => {
          if (!deploy || !(cause instanceof ProgramFailed)) throw cause;
          const fault =
            schemas.explain(cause.stderr) ?? (await withoutComputed(complaint(cause), folder, deploy));
          throw new Error(fault, { cause });
        },
      );
    });
  }

  #listCrds(request: CrdRead): Promise<string[]> {
    return this.#inFolder(async (folder, space) => {
      let documents: string[] = [];
      const hasCrds = await this.#sources.assemble(request, join(folder, 'chart'), (chart, to) =>
        writeCrdChart(chart, to, this.#limits, space),
      );
      if (!hasCrds) return documents;
      await this.#helm(['template', '--values=-', '--', 'crds', './chart'], {
        cwd: folder,
        input: valuesText(request.values),
        signal: AbortSignal.any([this.#closing.signal, AbortSignal.timeout(CRD_LISTING_TIME)]),
        consume: async (output) => void (documents = await printedCrds(output)),
      });
      return documents;
    }).catch((cause: unknown) => {
      throw new Error(complaint(cause), { cause });
    });
  }

  async #helm(args: string[], options: Omit<ProgramOptions, 'env'>): Promise<void> {
    const apiCache = await this.#scratch.pathOf('api');
    const env = await helmEnvironment(this.#options.env ?? process.env, options.cwd, apiCache);
    await runProgram('helm', args, { ...options, env });
  }

  async #inFolder<T>(work: (folder: string, space: Space) => Promise<T>): Promise<T> {
    const folder = await this.#scratch.newFolder('run');
    const space = this.#disk.space();
    try {
      return await work(folder, space);
    } finally {
      await remove(folder).finally(() => space.release());
    }
  }
}

/** Helm's log lines and warnings come first, and its verdict last. */
function complaint(error: unknown): string {
  if (!(error instanceof ProgramFailed)) return describe(error);
  const verdict = /^Error: (?:(?:UPGRADE|INSTALLATION) FAILED: )?([^]*)/m.exec(error.stderr)?.[1];
  return (verdict ?? error.stderr).trim() || 'Helm ended without saying why';
}
