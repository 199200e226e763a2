import type { Provider } from '../../sdk/provider.ts';
import { auditBrokers } from './audit/command.ts';
import { auditKind } from './audit/kind.ts';
import { kinds } from './kinds/index.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { reasons } from './reasons.ts';
import { reviewer } from './review/index.ts';
import { readOptions, SETTINGS } from './settings.ts';

export const rabbitmq: Provider = {
  name: 'rabbitmq',
  reasons,
  settings: SETTINGS,
  kinds(settings) {
    const topology = kinds(settings);
    return [...topology, auditKind(topology, settings)];
  },
  reviewer: () => reviewer,
  importer,
  audit: auditBrokers,
  predecessor,
  scheduling(settings) {
    const { namespaces, interval } = readOptions(settings);
    return {
      interval,
      ignoresStatusChanges: true,
      ignores: ({ metadata }) => namespaces.length > 0 && !namespaces.includes(metadata.namespace),
    };
  },
};
