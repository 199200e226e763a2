import type { JsonObject } from '../../data/json.ts';
import type { Manifest } from '../kube/objects.ts';
import type { Artifact, ChartTree } from './chart-source.ts';

/** What do this chart's sources hold? Starts a fetch if need be, and does not wait long for it. */
export interface ChartRead {
  type: 'chart';
  chart: ChartTree;
  /** Any text. The answer comes from a fetch begun after this text was first seen. */
  dedupeKey: string;
  /** Older sources are fetched again, while the last answer still stands. */
  maxAge: number;
  /** Also tell the templates, by which a release that Hawser did not make can be recognised. */
  withTemplates?: boolean;
}

/** The sha256 of each file under the chart's own `templates/`, by its path. */
export type Templates = Record<string, string>;

export type ChartReply =
  | { state: 'fetching' }
  /** The digest covers the paths and contents of every file, subcharts included. */
  | { state: 'ready'; digest: string; commit?: string; artifact?: Artifact; templates?: Templates }
  /** A refusal needs a change to the source; what is unavailable may come back. */
  | { state: 'refused' | 'unavailable' | 'unauthorized' | 'no-such-version'; message: string };

/** What is under `crds/`, in the chart and in the subcharts that these values leave on? It does not wait long. */
export interface CrdRead extends Pick<HelmDeploy, 'chart' | 'digest' | 'values'> {
  type: 'chart-crds';
  /** Who asks. One answer is kept for each. */
  asker: string;
}

/** The message is Helm's own, and may quote values. */
export type CrdReply =
  | { state: 'fetching' }
  | { state: 'ready'; objects: Manifest[] }
  | { state: 'unavailable'; message: string };

interface HelmTarget {
  release: string;
  namespace: string;
  /** The user that Helm impersonates. */
  as: string | undefined;
  timeoutSeconds: number;
}

/** An install goes over a failed or uninstalled revision too. Neither command touches what is under `crds/`. */
export interface HelmDeploy {
  command: 'install' | 'upgrade';
  chart: ChartTree;
  /** From a `ChartRead`. Helm is not run on files that have changed since. */
  digest: string;
  values: JsonObject;
  labels: Record<string, string>;
  /** Helm prunes only in an upgrade. Zero keeps all. */
  historyMax: number;
  serverSide: boolean;
  wait: boolean;
  hooks: boolean;
  /** Only for a client-side upgrade. */
  replace: boolean;
  takeOwnership: boolean;
}

export interface HelmRollback extends Pick<HelmDeploy, 'serverSide' | 'hooks' | 'replace'> {
  command: 'rollback';
  revision: number;
}

/** An uninstall keeps the history, which tells what objects are still to go. */
export type HelmCommand = HelmDeploy | HelmRollback | { command: 'uninstall' } | { command: 'test' };
export type HelmWrite = { type: 'helm' } & HelmTarget & HelmCommand;

/** The message is Helm's own, and may quote values. */
export type HelmReply = { ok: true } | { ok: false; message: string };

/** Whether a template has stopped while it ran. A reply then holds no word that the template has computed. */
export function isTemplateError(message: string): boolean {
  return /^(execution error |template: |[^\s:]{1,256}\/templates\/[^:\n]+:\d)/.test(message);
}

/** What would this command apply? It reads the cluster as the command would, and waits for Helm, so it is for a plan or a run. */
export type HelmRender = { type: 'chart-render' } & HelmTarget &
  Pick<HelmDeploy, 'command' | 'chart' | 'digest' | 'values'> & {
    /** Otherwise a template's `lookup` finds nothing. */
    lookups: boolean;
  };

export type RenderReply = { ok: true; manifest: string } | { ok: false; message: string };

/** Carries out these requests: with the real programs, or in a simulation. */
export interface Helm {
  read(request: ChartRead): Promise<ChartReply>;
  readCrds(request: CrdRead): Promise<CrdReply>;
  render(request: HelmRender): Promise<RenderReply>;
  run(request: HelmWrite, signal?: AbortSignal): Promise<HelmReply>;
}

export function* readChart(request: Omit<ChartRead, 'type'>): Generator<ChartRead, ChartReply> {
  return (yield { type: 'chart', ...request }) as ChartReply;
}

export function* readCrds(request: Omit<CrdRead, 'type'>): Generator<CrdRead, CrdReply> {
  return (yield { type: 'chart-crds', ...request }) as CrdReply;
}

export function* render(request: Omit<HelmRender, 'type'>): Generator<HelmRender, RenderReply> {
  return (yield { type: 'chart-render', ...request }) as RenderReply;
}

export function* runHelm(target: HelmTarget, command: HelmCommand): Generator<HelmWrite, HelmReply> {
  return (yield { type: 'helm', ...target, ...command }) as HelmReply;
}
