import type { ChartTree } from './chart-source.ts';
import type { JsonObject } from './json.ts';

/** What do this chart's sources hold? Starts a fetch if need be, and does not wait long for it. */
export interface ChartRead {
  type: 'chart';
  chart: ChartTree;
  /** Any text. The answer comes from a fetch begun after this text was first seen. */
  occasion: string;
  /** Older sources are fetched again, while the last answer still stands. */
  maxAge: number;
}

export type ChartReply =
  | { state: 'fetching' }
  /** The digest covers the paths and contents of every file, subcharts included. */
  | { state: 'ready'; digest: string; commit?: string }
  /** A refusal needs a change to the source; what is unavailable may come back. */
  | { state: 'refused' | 'unavailable'; message: string };

interface HelmTarget {
  release: string;
  namespace: string;
  /** The user that Helm impersonates. */
  as: string | undefined;
  timeoutSeconds: number;
}

export interface HelmUpgrade {
  command: 'upgrade';
  chart: ChartTree;
  /** From a `ChartRead`. Helm is not run on files that have changed since. */
  digest: string;
  values: JsonObject;
  labels: Record<string, string>;
  historyMax: number;
  wait: boolean;
  hooks: boolean;
  replace: boolean;
  takeOwnership: boolean;
}

/** An uninstall keeps the history, which tells what objects are still to go. */
export type HelmCommand = HelmUpgrade | { command: 'uninstall' } | { command: 'test' };
export type HelmWrite = { type: 'helm' } & HelmTarget & HelmCommand;

/** The message is Helm's own, and may quote values. */
export type HelmReply = { ok: true } | { ok: false; message: string };

/** Carries out both requests: with the real programs, or in a simulation. */
export interface Helm {
  read(request: ChartRead): Promise<ChartReply>;
  run(request: HelmWrite, signal?: AbortSignal): Promise<HelmReply>;
}

export function* readChart(request: Omit<ChartRead, 'type'>): Generator<ChartRead, ChartReply> {
  return (yield { type: 'chart', ...request }) as ChartReply;
}

export function* runHelm(target: HelmTarget, command: HelmCommand): Generator<HelmWrite, HelmReply> {
  return (yield { type: 'helm', ...target, ...command }) as HelmReply;
}
