import type { Provider } from '../../engine/provider.ts';
import { chartKind } from './chart/kind.ts';
import { importer } from './migration/importer.ts';
import { readOptions, SETTINGS } from './settings.ts';
import { groupKind, manifestKind } from './order/kinds.ts';
import { predecessor } from './migration/predecessor.ts';

export const armada: Provider = {
  name: 'armada',
  settings: SETTINGS,
  importer,
  predecessor,
  kinds(settings) {
    const options = readOptions(settings);
    return [manifestKind(options), groupKind(options), chartKind(options)];
  },
};
