import type { Provider } from '../../engine/provider.ts';
import { clusterKind } from './cluster/kind.ts';
import { configKind } from './config/kind.ts';
import { importer } from './importer.ts';

export const redpanda: Provider = {
  name: 'redpanda',
  settings: [
    {
      name: 'redpanda-settle',
      type: 'duration',
      description:
        'how long to wait after ClusterConfigured last moved before a check (default: the interval)',
    },
  ],
  kinds: (settings) => [
    clusterKind({
      clusterDomain: settings.text('cluster-domain') ?? 'cluster.local',
      settle: settings.duration('redpanda-settle'),
    }),
    configKind,
  ],
  importer,
};
