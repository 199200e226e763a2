import type { Provider } from '../../sdk/provider.ts';
import { APPLICATIONS } from './kinds/applications/all.ts';
import { backupKind } from './kinds/backups/kind.ts';
import { clusterKind } from './kinds/clusters/kind.ts';
import { aclKind } from './kinds/resources/acl.ts';
import { firewallRuleKind } from './kinds/resources/firewall-rule.ts';
import { topicKind } from './kinds/resources/topic.ts';
import { userKind } from './kinds/users/kind.ts';
import { KAFKA_USER_API, OPENSEARCH_USER_API } from './kinds/users/user-api.ts';
import { examineAccess } from './migration/access-findings.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { readOptions, SETTINGS } from './settings.ts';
import { reasons } from './reasons.ts';

export const instaclustr: Provider = {
  name: 'instaclustr',
  reasons,
  settings: SETTINGS,
  scheduling: () => ({ skipsEarlyPolls: true }),
  importer,
  predecessor,
  examine: examineAccess,
  kinds(settings) {
    const options = readOptions(settings);
    return [
      ...APPLICATIONS.map((app) => clusterKind(app, options)),
      ...[KAFKA_USER_API, OPENSEARCH_USER_API].map((userApi) => userKind(userApi, options)),
      ...[topicKind, aclKind, firewallRuleKind, backupKind].map((kind) => kind(options)),
    ];
  },
};
