import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { ChartTree } from '../../engine/chart-source.ts';
import type { ChartRead, ChartReply, Helm, HelmReply, HelmUpgrade, HelmWrite } from '../../engine/helm.ts';
import { parseJson, stringifyJson } from '../../engine/json.ts';
import type { JsonObject } from '../../engine/json.ts';
import { nameOf, SECRETS, secretValue } from '../../engine/objects.ts';
import type { AnyObject, Manifest, Secret } from '../../engine/objects.ts';
import type { SimulatedCluster } from '../kubernetes/cluster.ts';

const RELEASE_ANNOTATION = 'meta.helm.sh/release-name';

/** Stands for a chart's files. */
export interface SimulatedChart {
  /** Changing it is changing a file. */
  version: string;
  /** Throwing is a template's `fail`. Objects annotated `helm.sh/hook: test` are its tests. */
  render(values: JsonObject, release: string): Manifest[];
}

interface Payload {
  version: number;
  info: { status: string; last_deployed: string; deleted?: string };
  manifest: string;
  hooks: { events: string[]; manifest: string; last_run?: { phase: string } }[];
}

type Target = Pick<HelmWrite, 'release' | 'namespace'>;

/** Helm as far as its records and objects show: revisions in Secrets, inherited labels, a pending lock. */
export class SimulatedHelm implements Helm {
  /** By `source.location`. Any other is unavailable. */
  readonly charts = new Map<string, SimulatedChart>();
  /** Every run, oldest first. */
  readonly runs: HelmWrite[] = [];
  /** The place of hooks and tests: it runs once a revision is pending. Throwing fails the run. */
  hook: (request: HelmWrite) => Promise<void> | void = () => {};

  readonly #cluster: SimulatedCluster;
  readonly #now: () => number;

  constructor(cluster: SimulatedCluster, now: () => number) {
    this.#cluster = cluster;
    this.#now = now;
  }

  read({ chart }: ChartRead): Promise<ChartReply> {
    const versions = (tree: ChartTree): (string | undefined)[] => [
      this.charts.get(tree.source.location)?.version,
      ...tree.subcharts.flatMap(versions),
    ];
    const all = versions(chart);
    const digest = createHash('sha256').update(all.join()).digest('hex');
    return Promise.resolve(
      all.includes(undefined)
        ? { state: 'unavailable', message: 'the server answered 404' }
        : { state: 'ready', digest },
    );
  }

  async run(request: HelmWrite, signal?: AbortSignal): Promise<HelmReply> {
    this.runs.push(request);
    const stopped = new Promise<never>((_, reject) =>
      signal?.addEventListener('abort', () => reject(signal.reason)),
    );
    stopped.catch(() => {});
    const hook = async (): Promise<void> => Promise.race([this.hook(request), stopped]);
    try {
      if (request.command === 'upgrade') await this.#upgrade(request, hook);
      else if (request.command === 'test') await this.#test(request, hook);
      else await this.#uninstall(request, hook);
      return { ok: true };
    } catch (error) {
      signal?.throwIfAborted();
      return { ok: false, message: (error as Error).message };
    }
  }

  /** Latest first. */
  history({ release, namespace }: Target): Secret[] {
    return this.#cluster
      .list(SECRETS, namespace)
      .filter(({ metadata }) => metadata.labels?.owner === 'helm' && metadata.labels.name === release)
      .sort((a, b) => payloadOf(b).version - payloadOf(a).version);
  }

  async #upgrade(request: Target & HelmUpgrade, hook: () => Promise<void>): Promise<void> {
    const { release, namespace } = request;
    const history = this.history(request);
    const [last] = history;
    if (last && payloadOf(last).info.status.startsWith('pending')) {
      throw new Error('another operation (install/upgrade/rollback) is in progress');
    }
    const rendered = this.charts.get(request.chart.source.location)?.render(request.values, release) ?? [];
    const objects = rendered.filter(({ metadata }) => !metadata.annotations?.['helm.sh/hook']);
    for (const live of request.takeOwnership ? [] : this.#live(objects, namespace)) {
      if (live.metadata.annotations?.[RELEASE_ANNOTATION] === release) continue;
      throw new Error(`${nameOf(live)} exists and cannot be imported into the current release`);
    }

    const payload: Payload = {
      version: last ? payloadOf(last).version + 1 : 1,
      info: { status: '', last_deployed: new Date(this.#now()).toISOString() },
      manifest: objects.map((object) => `---\n${stringifyJson(object)}\n`).join(''),
      hooks: rendered
        .filter((one) => !objects.includes(one))
        .map((one) => ({ events: ['test'], manifest: stringifyJson(one) })),
    };
    const labels = { ...last?.metadata.labels, ...request.labels };
    this.#store(request, payload, last ? 'pending-upgrade' : 'pending-install', labels);
    try {
      await hook();
    } catch (error) {
      this.#store(request, payload, 'failed');
      throw error;
    }

    const ownership = { [RELEASE_ANNOTATION]: release, 'meta.helm.sh/release-namespace': namespace };
    for (const { metadata, ...object } of objects) {
      const labels = { ...metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' };
      const annotations = { ...metadata.annotations, ...ownership };
      this.#cluster.apply({ ...object, metadata: { ...metadata, namespace, labels, annotations } });
    }
    for (const earlier of history.map(payloadOf).filter(({ info }) => info.status === 'deployed')) {
      this.#deleteAll(
        objectsOf(earlier).filter((old) => !objects.some((one) => nameOf(one) === nameOf(old))),
        namespace,
      );
      this.#store(request, earlier, 'superseded');
    }
    this.#store(request, payload, 'deployed');
  }

  async #test(target: Target, hook: () => Promise<void>): Promise<void> {
    const payload = this.#latest(target);
    let phase = 'Failed';
    for (const { manifest } of payload.hooks) {
      const pod = parseJson(manifest) as unknown as Manifest;
      this.#cluster.create({ ...pod, metadata: { ...pod.metadata, namespace: target.namespace } });
    }
    try {
      await hook();
      phase = 'Succeeded';
    } finally {
      const hooks = payload.hooks.map((one) => ({ ...one, last_run: { phase } }));
      this.#store(target, { ...payload, hooks }, payload.info.status);
    }
  }

  async #uninstall(target: Target, hook: () => Promise<void>): Promise<void> {
    const latest = this.#latest(target);
    const payload = { ...latest, info: { ...latest.info, deleted: new Date(this.#now()).toISOString() } };
    this.#store(target, payload, 'uninstalling');
    await hook();
    this.#deleteAll(objectsOf(payload), target.namespace);
    this.#store(target, payload, 'uninstalled');
  }

  #latest(target: Target): Payload {
    const [last] = this.history(target);
    if (!last) throw new Error('release: not found');
    return payloadOf(last);
  }

  #live(objects: Manifest[], namespace: string): AnyObject[] {
    return objects.flatMap(
      (one) => this.#cluster.find({ ...one, metadata: { ...one.metadata, namespace } }) ?? [],
    );
  }

  #deleteAll(objects: Manifest[], namespace: string): void {
    const unkept = objects.filter(
      ({ metadata }) => metadata.annotations?.['helm.sh/resource-policy'] !== 'keep',
    );
    for (const live of this.#live(unkept, namespace)) this.#cluster.delete(live);
  }

  #store({ release, namespace }: Target, payload: Payload, status: string, labels = {}): void {
    const zipped = gzipSync(stringifyJson({ ...payload, info: { ...payload.info, status } }));
    this.#cluster.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'helm.sh/release.v1',
      metadata: {
        name: `sh.helm.release.v1.${release}.v${payload.version}`,
        namespace,
        labels: { ...labels, owner: 'helm', name: release, version: String(payload.version), status },
      },
      stringData: { release: zipped.toString('base64') },
    });
  }
}

function payloadOf(secret: Secret): Payload {
  const zipped = Buffer.from(secretValue(secret, 'release') ?? '', 'base64');
  return parseJson(gunzipSync(zipped).toString()) as unknown as Payload;
}

function objectsOf({ manifest }: Payload): Manifest[] {
  return manifest
    .split('---\n')
    .slice(1)
    .map((text) => parseJson(text) as unknown as Manifest);
}
