import type { Provider } from '../../sdk/provider.ts';
import { chartKind } from './kinds/chart/kind.ts';
import { groupKind, manifestKind } from './kinds/order/kinds.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { readOptions, SETTINGS } from './settings.ts';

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
