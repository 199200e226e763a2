import type { Provider } from '../../sdk/provider.ts';
import { auditReleases } from './audit.ts';
import { allKinds } from './kinds/index.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { reasons } from './reasons.ts';
import { reviewer } from './review.ts';
import { readOptions, SETTINGS } from './settings.ts';

export const armada: Provider = {
  name: 'armada',
  reasons,
  settings: SETTINGS,
  kinds: allKinds,
  reviewer: (settings) => reviewer(readOptions(settings)),
  importer,
  audit: auditReleases,
  predecessor,
};
