import { createReadStream } from 'node:fs';
import { mkdir, mkdtemp, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { LRUCache } from 'lru-cache';
import { digest } from '../../data/digest.ts';
import { MAX_BYTES, parseJson, stringifyJson } from '../../data/json.ts';
import type { CrdRead, CrdReply } from '../../sdk/helm/requests.ts';
import { objectsIn } from '../../sdk/helm/yaml.ts';
import { endsWithin } from '../clock.ts';
import { bytesUpTo } from '../text.ts';
import {
  contentOf,
  copyFiles,
  PACKAGED_SUBCHART,
  readMetadata,
  scanChart,
  sizeOf,
  type ChartFiles,
} from './chart-files.ts';
import type { Space } from './disk.ts';
import { Allowance, tooLarge, WHILE_IN_USE, type Limits } from './limits.ts';
import { unpack } from './sources/unpack.ts';

const CRD_FILE = /^(charts\/[^/]+\/)*crds\//;
const DECIDING_FILE = /^(charts\/[^/]+\/)*(Chart|requirements|values)\.yaml$/;
const RETRY_AFTER = 5_000;

/** Prints each document under `crds/` as a comment of JSON, which is many times quicker to read than YAML. */
const TEMPLATE = `
{{- define "crds" }}
{{- range $path, $_ := .Files }}
{{- if regexMatch "^crds/.*[.](?i:ya?ml|json)$" $path }}
{{- range regexSplit "(?m)^---[ \\\\t]*(#.*)?\\\\r?$" ($.Files.Get $path) -1 }}
{{- $document := fromYaml . }}
{{- if $document.Error }}{{ fail (printf "%s: %s" $path $document.Error) }}{{ end }}
#crd {{ toJson $document | b64enc }}
{{- end }}
{{- end }}
{{- end }}
{{- range .Subcharts }}{{ include "crds" . }}{{ end }}
{{- end }}
{{- include "crds" . }}
`;

/**
 * Writes a chart whose only template prints the CRDs of this one. `helm show crds` would add those of
 * the subcharts that are off, and `helm template` fails for a chart that needs the cluster.
 * False when there are no CRDs, and so no need to run Helm.
 */
export async function writeCrdChart(
  chart: ChartFiles,
  folder: string,
  limits: Limits,
  { take }: Space,
): Promise<boolean> {
  // The chart itself is copied once at most, and a packaged subchart is unpacked and then copied.
  take(sizeOf(chart));
  const allowance = new Allowance(limits, (bytes) => take(2 * bytes));

  async function copyBare(from: ChartFiles, to: string): Promise<boolean> {
    const files = contentOf(from);
    await copyFiles(
      files.filter(([path]) => CRD_FILE.test(path) || DECIDING_FILE.test(path)),
      to,
    );
    let hasCrds = files.some(([path]) => CRD_FILE.test(path));
    for (const [path, { origin }] of files.filter(([one]) => PACKAGED_SUBCHART.test(one))) {
      const root = await mkdtemp(`${folder}-`);
      await unpack(createReadStream(origin), root, { allowance });
      const [top = ''] = (await readdir(root)).filter((name) => !name.startsWith('._'));
      const bounds = { root, rootName: 'the subchart', limits, isPackaged: true };
      if (await copyBare(await scanChart(join(root, top), bounds), join(to, `${path}.d`))) hasCrds = true;
    }
    return hasCrds;
  }

  if (!(await copyBare(chart, folder))) return false;
  // With no cluster, Helm would hold it against a version of its own choosing.
  const metadata = { ...(await readMetadata(chart.files)), kubeVersion: undefined };
  await writeFile(join(folder, 'Chart.yaml'), stringifyJson(metadata));
  await mkdir(join(folder, 'templates'));
  await writeFile(join(folder, 'templates/crds.yaml'), TEMPLATE);
  return true;
}

/** The documents that such a chart prints, each as JSON. */
export async function printedCrds(output: Readable): Promise<string[]> {
  const bytes = await bytesUpTo(MAX_BYTES, output);
  if (!bytes) throw tooLarge(MAX_BYTES, 'of CRDs');
  return [...bytes.toString().matchAll(/^#crd (\S+)/gm)].map(([, encoded = '']) =>
    Buffer.from(encoded, 'base64').toString(),
  );
}

type Outcome = { documents: string[] } | { message: string; at: number };

interface Answer {
  inputs: string;
  begunAt: number;
  done: Promise<unknown>;
  outcome?: Outcome;
}

/** The CRDs of each release's chart. It is only a cache, and runs one Helm at a time. */
export class CrdLists {
  readonly #answers = new LRUCache<string, Answer>(WHILE_IN_USE);
  readonly #list: (request: CrdRead) => Promise<string[]>;
  readonly #patience: number;
  #queue: Promise<unknown> = Promise.resolve();

  /** @param list throws an error whose message may be shown. */
  constructor(list: (request: CrdRead) => Promise<string[]>, patience: number) {
    this.#list = list;
    this.#patience = patience;
  }

  async read(request: CrdRead): Promise<CrdReply> {
    const inputs = digest([request.digest, request.values]);
    const known = this.#answers.get(request.asker);
    const isDue = known?.outcome && 'at' in known.outcome && Date.now() - known.outcome.at > RETRY_AFTER;
    const answer = known?.inputs === inputs && !isDue ? known : this.#begin(request, inputs);
    await endsWithin(answer.done, answer.begunAt + this.#patience - Date.now());
    const { outcome } = answer;
    if (!outcome) return { state: 'fetching' };
    if ('message' in outcome) return { state: 'unavailable', message: outcome.message };
    return { state: 'ready', objects: outcome.documents.flatMap((text) => objectsIn(parseJson(text))) };
  }

  /** Waits for the work under way to end. */
  async close(): Promise<void> {
    this.#answers.clear();
    await this.#queue;
  }

  #begin(request: CrdRead, inputs: string): Answer {
    this.#queue = this.#queue
      .then(() => this.#list(request))
      .then(
        (documents) => (answer.outcome = { documents }),
        (error: Error) => (answer.outcome = { message: error.message, at: Date.now() }),
      );
    const answer: Answer = { inputs, begunAt: Date.now(), done: this.#queue };
    this.#answers.set(request.asker, answer);
    return answer;
  }
}
