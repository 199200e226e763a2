import type { Provider } from '../../sdk/provider.ts';
import { backupKind } from './kinds/backups/kind.ts';
import { APPLICATIONS } from './kinds/clusters/applications.ts';
import { clusterKind } from './kinds/clusters/kind.ts';
import { aclKind } from './kinds/members/acl.ts';
import { firewallRuleKind } from './kinds/members/firewall-rule.ts';
import { topicKind } from './kinds/members/topic.ts';
import { userKind } from './kinds/users/kind.ts';
import { KAFKA_DIRECTORY, OPENSEARCH_DIRECTORY } from './kinds/users/user-apis.ts';
import { examineAccess } from './migration/access-findings.ts';
import { importer } from './migration/importer.ts';
import { predecessor } from './migration/predecessor.ts';
import { readOptions, SETTINGS } from './settings.ts';

export const instaclustr: Provider = {
  name: 'instaclustr',
  settings: SETTINGS,
  scheduling: () => ({ skipsEarlyPolls: true }),
  importer,
  predecessor,
  examine: examineAccess,
  kinds(settings) {
    const options = readOptions(settings);
    return [
      ...APPLICATIONS.map((app) => clusterKind(app, options)),
      ...[KAFKA_DIRECTORY, OPENSEARCH_DIRECTORY].map((userApi) => userKind(userApi, options)),
      ...[topicKind, aclKind, firewallRuleKind, backupKind].map((kind) => kind(options)),
    ];
  },
};
