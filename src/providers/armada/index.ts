import type { Provider } from '../../sdk/provider.ts';
import { allKinds } from './kinds/index.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { SETTINGS } from './settings.ts';
import { reasons } from './reasons.ts';

export const armada: Provider = {
  name: 'armada',
  reasons,
  settings: SETTINGS,
  kinds: allKinds,
  importer,
  predecessor,
};
