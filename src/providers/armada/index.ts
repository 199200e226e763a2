import type { Provider } from '../../engine/provider.ts';
import { chartKind } from './chart/kind.ts';
import { importer } from './importer.ts';
import { readOptions, SETTINGS } from './options.ts';
import { groupKind, manifestKind } from './order/kinds.ts';
import { predecessor } from './predecessor.ts';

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
