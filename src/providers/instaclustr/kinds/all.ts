import type { AnyKind } from '../../../sdk/kind.ts';
import type { Options } from '../settings.ts';
import { APPLICATIONS } from './applications/all.ts';
import { backupKind } from './backups/kind.ts';
import { clusterKind } from './clusters/kind.ts';
import { aclKind } from './resources/acl.ts';
import { firewallRuleKind } from './resources/firewall-rule.ts';
import { topicKind } from './resources/topic.ts';
import { userKind } from './users/kind.ts';
import { KAFKA_USER_API, OPENSEARCH_USER_API } from './users/user-api.ts';

export function kindsFor(options: Options): AnyKind[] {
  return [
    ...APPLICATIONS.map((app) => clusterKind(app, options)),
    ...[KAFKA_USER_API, OPENSEARCH_USER_API].map((userApi) => userKind(userApi, options)),
    ...[topicKind, aclKind, firewallRuleKind, backupKind].map((kind) => kind(options)),
  ];
}
