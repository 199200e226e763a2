import type { Provider } from '../../sdk/provider.ts';
import { kinds } from './kinds/index.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { reasons } from './reasons.ts';
import { readOptions, SETTINGS } from './settings.ts';

export const rabbitmq: Provider = {
  name: 'rabbitmq',
  reasons,
  settings: SETTINGS,
  kinds,
  importer,
  predecessor,
  scheduling(settings) {
    const { namespaces, interval } = readOptions(settings);
    return {
      interval,
      ignores: ({ metadata }) => namespaces.length > 0 && !namespaces.includes(metadata.namespace),
    };
  },
};
