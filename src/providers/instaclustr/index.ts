import type { Provider } from '../../engine/provider.ts';
import { backupKind } from './backups/kind.ts';
import { APPLICATIONS } from './clusters/applications.ts';
import { clusterKind } from './clusters/kind.ts';
import { examineAccess } from './migration/access-findings.ts';
import { importer } from './migration/importer.ts';
import { aclKind } from './members/acl.ts';
import { firewallRuleKind } from './members/firewall-rule.ts';
import { topicKind } from './members/topic.ts';
import { predecessor } from './migration/predecessor.ts';
import { readOptions, SETTINGS } from './settings.ts';
import { KAFKA_DIRECTORY, OPENSEARCH_DIRECTORY } from './users/directories.ts';
import { userKind } from './users/kind.ts';

export const instaclustr: Provider = {
  name: 'instaclustr',
  settings: SETTINGS,
  importer,
  predecessor,
  examine: examineAccess,
  kinds(settings) {
    const options = readOptions(settings);
    return [
      ...APPLICATIONS.map((app) => clusterKind(app, options)),
      ...[KAFKA_DIRECTORY, OPENSEARCH_DIRECTORY].map((directory) => userKind(directory, options)),
      ...[topicKind, aclKind, firewallRuleKind, backupKind].map((kind) => kind(options)),
    ];
  },
};
