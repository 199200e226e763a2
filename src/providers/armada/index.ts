import type { Provider } from '../../sdk/provider.ts';
import { allKinds } from './kinds/index.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { SETTINGS } from './settings.ts';

export const armada: Provider = {
  name: 'armada',
  settings: SETTINGS,
  kinds: allKinds,
  importer,
  predecessor,
};
