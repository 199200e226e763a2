import type { Provider } from '../../sdk/provider.ts';
import { auditClusters } from './audit.ts';
import { clusterKind } from './kinds/cluster/kind.ts';
import { configKind } from './kinds/config/kind.ts';
import { redpandaKind } from './kinds/redpanda/kind.ts';
import { examineRedpandas, examineWriters } from './migration/chart-findings.ts';
import { examineHosts } from './migration/host-findings.ts';
import { importer } from './migration/importer.ts';
import { reasons } from './reasons.ts';
import { reviewer } from './review.ts';
import { readOptions, SETTINGS } from './settings.ts';

export const redpanda: Provider = {
  name: 'redpanda',
  reasons,
  settings: SETTINGS,
  kinds: (settings) => [clusterKind, redpandaKind, configKind].map((kind) => kind(readOptions(settings))),
  reviewer: () => reviewer,
  *examine(settings) {
    return [
      ...(yield* examineHosts(settings)),
      ...(yield* examineWriters(settings)),
      ...(yield* examineRedpandas(settings)),
    ];
  },
  importer,
  audit: auditClusters,
};
