import { createReadStream, existsSync } from 'node:fs';
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { join, posix, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { countValues, stringifyJson, tryParseJson, type Json } from '../../data/json.ts';
import type { Dialer } from '../http/dialer.ts';
import { bytesUpTo } from '../text.ts';
import { PACKAGED_SUBCHART } from './chart-files.ts';
import { describe, quoted, Refusal } from './faults.ts';
import { MIB, type Allowance } from './limits.ts';
import { archive } from './pack.ts';
import { CHART_SCHEMA, redirectReferences } from './schema-references.ts';
import { download } from './sources/download.ts';
import { unpack } from './sources/unpack.ts';

const SCHEMA_FILE = /^(charts\/[^/]+\/)*values\.schema\.json$/;
const MAX_SCHEMA_BYTES = 5 * MIB;
const MAX_SCHEMA_VALUES = 200_000;
const MAX_FETCHED = 100;
const FETCH_TIME = 15_000;

interface SchemaOptions {
  /** The run's own. */
  folder: string;
  dialer: Dialer;
  allowance: Allowance;
  signal: AbortSignal;
}

/**
 * Helm would open any file and any URL that a values schema refers to. So Hawser fetches what may be fetched,
 * and points every reference at a file in the run's folder. For a refused one there is no such file, which
 * fails the run only if Helm needs it: a subchart that is off does no harm.
 */
export class Schemas {
  readonly #options: SchemaOptions;
  /** The name of the file for each URL. */
  readonly #files = new Map<string, string>();
  readonly #faults = new Map<string, string>();
  readonly #unfetched: string[] = [];
  #names = 0;

  constructor(options: SchemaOptions) {
    this.#options = options;
  }

  /** Rewrites the schemas of the chart in `chart`, and of all its subcharts. */
  async confine(chart: string): Promise<void> {
    for (const entry of await readdir(chart, { recursive: true, withFileTypes: true })) {
      if (!entry.isFile()) continue;
      const file = join(entry.parentPath, entry.name);
      const name = asHelmNames(relative(chart, file));
      if (SCHEMA_FILE.test(name)) await this.#confineFile(file);
      if (PACKAGED_SUBCHART.test(name)) await this.#confineArchive(file);
    }
    for (let url; (url = this.#unfetched.shift());) await this.#fetch(url);
  }

  /** Why Helm could not load a schema, if that is what its words say. */
  explain(words: string): string | undefined {
    const name = /failing loading "[^"]*\/(schema-\d+\.json)"/.exec(words)?.[1];
    return (
      name && `values.schema.json ${this.#faults.get(name) ?? 'refers to an $id that Helm does not see'}`
    );
  }

  async #confineFile(file: string): Promise<void> {
    const schema = await readSchema(createReadStream(file)).then(
      (read) => this.#redirect(read, CHART_SCHEMA, CHART_SCHEMA),
      (error: unknown) => ({ $ref: this.#urlOf(this.#refuse(`cannot be used: ${describe(error)}`)) }),
    );
    await this.#write(file, schema);
  }

  /** Packed anew in any case, so that Helm finds nothing in it that Hawser did not. */
  async #confineArchive(file: string): Promise<void> {
    const { folder, allowance } = this.#options;
    const root = await mkdtemp(join(folder, 'subchart-'));
    await unpack(createReadStream(file), root, { allowance });
    const top = (await readdir(root, { withFileTypes: true })).find((entry) => entry.isDirectory());
    const chart = top && !existsSync(join(root, 'Chart.yaml')) ? join(root, top.name) : root;
    await this.confine(chart);
    await rm(file);
    await archive(chart, file);
  }

  #redirect(schema: Json, url: string, own: string): Json {
    redirectReferences(schema, url, {
      own,
      of: (target) => this.#urlOf(this.#fileFor(target)),
      unused: () => this.#urlOf(this.#newName()),
    });
    return schema;
  }

  #fileFor(url: string): string {
    const known = this.#files.get(url);
    if (known) return known;
    if (!/^https?:/.test(url))
      return this.#refuse('refers to a file, which is refused: only http and https are followed');
    if (this.#files.size === MAX_FETCHED)
      return this.#refuse(`refers to more than the limit of ${MAX_FETCHED} URLs`);
    const name = this.#newName();
    this.#files.set(url, name);
    this.#unfetched.push(url);
    return name;
  }

  async #fetch(url: string): Promise<void> {
    const { folder, dialer } = this.#options;
    const name = this.#fileFor(url);
    const signal = AbortSignal.any([this.#options.signal, AbortSignal.timeout(FETCH_TIME)]);
    try {
      const { statusCode, body } = await download(dialer, { url: new URL(url), proxy: undefined, signal });
      if (statusCode !== 200) {
        body.destroy();
        throw new Error(`the server answered ${statusCode}`);
      }
      await this.#write(join(folder, name), this.#redirect(await readSchema(body), url, this.#urlOf(name)));
    } catch (error) {
      this.#options.signal.throwIfAborted();
      this.#faults.set(name, `refers to the host ${quoted(new URL(url).host)}: ${describe(error)}`);
    }
  }

  async #write(file: string, schema: Json): Promise<void> {
    const text = stringifyJson(schema);
    this.#options.allowance.unpacked(text.length);
    // It may be read-only, or a hard link.
    await rm(file, { force: true });
    await writeFile(file, text);
  }

  #refuse(why: string): string {
    const name = this.#newName();
    this.#faults.set(name, why);
    return name;
  }

  #newName(): string {
    return `schema-${++this.#names}.json`;
  }

  #urlOf(name: string): string {
    return pathToFileURL(join(this.#options.folder, name)).href;
  }
}

async function readSchema(chunks: AsyncIterable<Buffer>): Promise<Json> {
  const bytes = await bytesUpTo(MAX_SCHEMA_BYTES, chunks);
  if (!bytes) throw new Refusal(`it is past the limit of ${MAX_SCHEMA_BYTES / MIB} MiB`);
  const text = legacyHookDecode(bytes);
  if (countValues(text) > MAX_SCHEMA_VALUES)
    throw new Refusal(`it is past the limit of ${MAX_SCHEMA_VALUES} values`);
  const schema = tryParseJson(text);
  if (schema === undefined) throw new Refusal('it is not valid JSON');
  return schema;
}

/** Helm takes an entry with a backslash for one that was packed on Windows, whose first part is the chart's folder. */
function asHelmNames(path: string): string {
  if (!path.includes('\\')) return path;
  return posix.normalize(path.split('\\').slice(1).join('/')).replace(/\/$/, '');
}
