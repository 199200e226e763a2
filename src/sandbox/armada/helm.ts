import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { parseJson, stringifyJson, type JsonObject } from '../../data/json.ts';
import type { Artifact, ChartTree } from '../../sdk/helm/chart-source.ts';
import type {
  ChartRead,
  ChartReply,
  CrdRead,
  CrdReply,
  Helm,
  HelmDeploy,
  HelmRender,
  HelmReply,
  HelmRollback,
  HelmWrite,
  RenderReply,
} from '../../sdk/helm/requests.ts';
import {
  nameOf,
  SECRETS,
  secretValue,
  type AnyObject,
  type Manifest,
  type Secret,
} from '../../sdk/kube/objects.ts';
import type { Ref, SimulatedCluster } from '../kubernetes/cluster.ts';

const RELEASE_ANNOTATION = 'meta.helm.sh/release-name';
/** The one template, which holds the chart's `version`. */
const TEMPLATE = 'templates/all.yaml';
const POLICY = 'helm.sh/resource-policy';

/** Stands for a chart's files. */
export interface SimulatedChart {
  /** Changing it is changing a file. */
  version: string;
  /** For a `git` source. */
  commit?: string;
  /** For a `helm` or an `oci` source. */
  artifact?: Artifact;
  /** Its server wants this. */
  password?: string;
  /** What is under `crds/`. */
  crds?: Manifest[];
  /** Throwing is a template's `fail`. Objects annotated `helm.sh/hook` are its hooks and tests. */
  render(values: JsonObject, release: string, lookup: (ref: Ref) => AnyObject | undefined): Manifest[];
}

interface Payload {
  version: number;
  info: { status: string; last_deployed: string; deleted?: string; description?: string };
  manifest: string;
  config: JsonObject;
  chart: { templates: { name: string; data: string }[] };
  apply_method: 'ssa' | 'csa';
  hooks: { events: string[]; manifest: string; last_run?: { phase: string } }[];
}

type Target = Pick<HelmWrite, 'release' | 'namespace'>;

/** Helm as far as its records and objects show: revisions in Secrets, inherited labels, a pending lock. */
export class SimulatedHelm implements Helm {
  /** By `source.location`. Any other is unavailable. */
  readonly charts = new Map<string, SimulatedChart>();
  /** While true, no fetch ends. */
  isFetching = false;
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

  read({ chart, withTemplates }: ChartRead): Promise<ChartReply> {
    if (this.isFetching) return Promise.resolve({ state: 'fetching' });
    const versions = (tree: ChartTree): (string | undefined)[] => [
      this.charts.get(tree.source.location)?.version,
      ...tree.subcharts.flatMap(versions),
    ];
    const { source } = chart;
    const { commit, artifact, password, version = '' } = this.charts.get(source.location) ?? {};
    if (password && (source.type === 'local' || source.credentials?.password !== password))
      return Promise.resolve({ state: 'unauthorized', message: 'the server answered 401' });
    const templates = withTemplates
      ? { [TEMPLATE]: createHash('sha256').update(version).digest('hex') }
      : undefined;
    const all = versions(chart);
    const digest = createHash('sha256').update(all.join()).digest('hex');
    return Promise.resolve(
      all.includes(undefined)
        ? { state: 'unavailable', message: 'the server answered 404' }
        : { state: 'ready', digest, commit, artifact, templates },
    );
  }

  readCrds({ chart }: CrdRead): Promise<CrdReply> {
    return Promise.resolve({ state: 'ready', objects: this.charts.get(chart.source.location)?.crds ?? [] });
  }

  render(request: HelmRender): Promise<RenderReply> {
    try {
      const rendered = this.#render(request, request.lookups);
      return Promise.resolve({ ok: true, manifest: manifestOf(rendered.filter((one) => !isHook(one))) });
    } catch (error) {
      return Promise.resolve({ ok: false, message: (error as Error).message });
    }
  }

  async run(request: HelmWrite, signal?: AbortSignal): Promise<HelmReply> {
    this.runs.push(request);
    const stopped = new Promise<never>((_, reject) =>
      signal?.addEventListener('abort', () => reject(new Error('context canceled'))),
    );
    stopped.catch(() => {});
    const hook = async (): Promise<void> => Promise.race([this.hook(request), stopped]);
    try {
      if ('chart' in request) await this.#deploy(request, hook);
      else if (request.command === 'rollback') await this.#rollBack(request, hook);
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

  #render({ chart, values, release }: HelmRender | (Target & HelmDeploy), lookups = true): Manifest[] {
    const lookup = (ref: Ref): AnyObject | undefined => (lookups ? this.#cluster.find(ref) : undefined);
    return this.charts.get(chart.source.location)?.render(values, release, lookup) ?? [];
  }

  async #deploy(request: Target & HelmDeploy, hook: () => Promise<void>): Promise<void> {
    const { release, namespace } = request;
    const history = this.history(request);
    const [last] = history;
    const status = last && payloadOf(last).info.status;
    const isInstall = request.command === 'install';
    if (isInstall && status && !['failed', 'uninstalled'].includes(status))
      throw new Error('cannot reuse a name that is still in use');
    if (!isInstall && (!status || status === 'uninstalled'))
      throw new Error(`"${release}" has no deployed releases`);
    if (status?.startsWith('pending')) {
      throw new Error('another operation (install/upgrade/rollback) is in progress');
    }
    const rendered = this.#render(request);
    const objects = rendered.filter((one) => !isHook(one));
    // An upgrade looks only at the deployed revision: for what is new, and for what is to go.
    const deployed = isInstall
      ? undefined
      : history.map(payloadOf).find(({ info }) => info.status === 'deployed');
    const former = deployed ? objectsOf(deployed) : [];
    for (const live of request.takeOwnership ? [] : this.#live(without(objects, former), namespace)) {
      if (live.metadata.annotations?.[RELEASE_ANNOTATION] === release) continue;
      throw new Error(`${nameOf(live)} exists and cannot be imported into the current release`);
    }

    const payload: Payload = {
      version: last ? payloadOf(last).version + 1 : 1,
      info: { status: '', last_deployed: new Date(this.#now()).toISOString() },
      manifest: manifestOf(objects),
      config: request.values,
      chart: {
        templates: [
          { name: TEMPLATE, data: btoa(this.charts.get(request.chart.source.location)?.version ?? '') },
        ],
      },
      apply_method: request.serverSide ? 'ssa' : 'csa',
      hooks: rendered
        .filter((one) => !objects.includes(one))
        .map((one) => ({
          events: [one.metadata.annotations?.['helm.sh/hook'] ?? ''],
          manifest: stringifyJson(one),
        })),
    };
    if (last && status === 'uninstalled') this.#store(request, payloadOf(last), 'superseded');
    const labels = { ...(!isInstall && last?.metadata.labels), ...request.labels };
    this.#store(request, payload, `pending-${request.command}`, labels);
    await this.#apply(request, payload, former, hook);
  }

  /** The new revision is a copy of the old one, labels included. Only what the latest lists can go. */
  async #rollBack(request: Target & HelmRollback, hook: () => Promise<void>): Promise<void> {
    const latest = this.#latest(request);
    const target = this.history(request).find((one) => payloadOf(one).version === request.revision);
    if (!target) throw new Error(`release has no ${request.revision} version`);
    const info = { status: '', last_deployed: new Date(this.#now()).toISOString() };
    const payload = { ...payloadOf(target), version: latest.version + 1, info };
    this.#store(request, payload, 'pending-rollback', target.metadata.labels);
    await this.#apply(request, payload, objectsOf(latest), async () => {
      await hook();
      const [unlisted] = this.#live(without(objectsOf(payload), objectsOf(latest)), request.namespace);
      if (unlisted) throw new Error(`original object ${nameOf(unlisted)} not found`);
    });
  }

  async #apply(
    request: Target,
    payload: Payload,
    former: Manifest[],
    hook: () => Promise<void>,
  ): Promise<void> {
    const { release, namespace } = request;
    const objects = objectsOf(payload);
    try {
      await hook();
    } catch (error) {
      const info = { ...payload.info, description: `failed: ${(error as Error).message}` };
      this.#store(request, { ...payload, info }, 'failed');
      throw error;
    }

    const ownership = { [RELEASE_ANNOTATION]: release, 'meta.helm.sh/release-namespace': namespace };
    for (const { metadata, ...object } of objects) {
      const labels = { ...metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' };
      const annotations = { ...metadata.annotations, ...ownership };
      this.#cluster.apply({ ...object, metadata: { ...metadata, namespace, labels, annotations } });
    }
    for (const live of this.#live(without(former, objects), namespace))
      if (live.metadata.annotations?.[POLICY] !== 'keep') this.#cluster.delete(live);
    for (const one of this.history(request).map(payloadOf))
      if (one.info.status === 'deployed') this.#store(request, one, 'superseded');
    this.#store(request, payload, 'deployed');
  }

  async #test(target: Target, hook: () => Promise<void>): Promise<void> {
    const payload = this.#latest(target);
    let phase = 'Failed';
    for (const { manifest } of payload.hooks.filter(({ events }) => events.includes('test'))) {
      const pod = parseJson(manifest) as unknown as Manifest;
      this.#cluster.create({ ...pod, metadata: { ...pod.metadata, namespace: target.namespace } });
    }
    try {
      await hook();
      phase = 'Succeeded';
    } finally {
      this.#store(target, afterHooks(payload, 'test', phase), payload.info.status);
    }
  }

  async #uninstall(target: Target, hook: () => Promise<void>): Promise<void> {
    const latest = this.#latest(target);
    const payload = { ...latest, info: { ...latest.info, deleted: new Date(this.#now()).toISOString() } };
    this.#store(target, payload, 'uninstalling');
    await hook();
    const unkept = objectsOf(payload).filter(({ metadata }) => metadata.annotations?.[POLICY] === undefined);
    for (const live of this.#live(unkept, target.namespace)) this.#cluster.delete(live);
    this.#store(target, afterHooks(payload, 'post-delete', 'Succeeded'), 'uninstalled');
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

function isHook({ metadata }: Manifest): boolean {
  return metadata.annotations?.['helm.sh/hook'] !== undefined;
}

function manifestOf(objects: Manifest[]): string {
  return objects.map((object) => `---\n${stringifyJson(object)}\n`).join('');
}

function objectsOf({ manifest }: Payload): Manifest[] {
  return manifest
    .split('---\n')
    .slice(1)
    .map((text) => parseJson(text) as unknown as Manifest);
}

function without(objects: Manifest[], others: Manifest[]): Manifest[] {
  return objects.filter((object) => !others.some((other) => nameOf(other) === nameOf(object)));
}

function afterHooks(payload: Payload, event: string, phase: string): Payload {
  const hooks = payload.hooks.map((one) =>
    one.events.includes(event) ? { ...one, last_run: { phase } } : one,
  );
  return { ...payload, hooks };
}
