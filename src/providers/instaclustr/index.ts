import type { Provider } from '../../sdk/provider.ts';
import { auditAccounts } from './audit.ts';
import { kindsFor } from './kinds/all.ts';
import { examineAccess } from './migration/access-findings.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { reasons } from './reasons.ts';
import { reviewer } from './review.ts';
import { readOptions, SETTINGS } from './settings.ts';

export const instaclustr: Provider = {
  name: 'instaclustr',
  reasons,
  settings: SETTINGS,
  reviewer: () => reviewer,
  importer,
  audit: auditAccounts,
  predecessor,
  examine: examineAccess,
  kinds: (settings) => kindsFor(readOptions(settings)),
};
