import type { Provider } from '../../engine/provider.ts';
import { backupKind } from './backups/kind.ts';
import { APPLICATIONS } from './clusters/applications.ts';
import { clusterKind } from './clusters/kind.ts';
import { importer } from './importer.ts';
import { aclKind } from './members/acl.ts';
import { firewallRuleKind } from './members/firewall-rule.ts';
import { topicKind } from './members/topic.ts';
import { predecessor } from './predecessor.ts';
import { readConfig, SETTINGS } from './settings.ts';
import { KAFKA_DIRECTORY, OPENSEARCH_DIRECTORY } from './users/directories.ts';
import { userKind } from './users/kind.ts';

export const instaclustr: Provider = {
  name: 'instaclustr',
  settings: SETTINGS,
  importer,
  predecessor,
  kinds(settings) {
    const config = readConfig(settings);
    return [
      ...APPLICATIONS.map((app) => clusterKind(app, config)),
      ...[KAFKA_DIRECTORY, OPENSEARCH_DIRECTORY].map((directory) => userKind(directory, config)),
      ...[topicKind, aclKind, firewallRuleKind, backupKind].map((kind) => kind(config)),
    ];
  },
};
