import type { Setting, Settings } from '../../engine/provider.ts';

export interface Options {
  clusterDomain: string;
  /** Milliseconds; the interval when absent. */
  settle: number | undefined;
}

export const SETTINGS: Setting[] = [
  {
    name: 'redpanda-settle',
    type: 'duration',
    description: 'how long to wait after ClusterConfigured last moved before a check (default: the interval)',
  },
];

export function readOptions(settings: Settings): Options {
  return {
    clusterDomain: settings.text('cluster-domain') ?? 'cluster.local',
    settle: settings.duration('redpanda-settle'),
  };
}
