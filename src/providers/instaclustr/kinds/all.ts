import type { AnyKind } from '../../../sdk/kind.ts';
import type { Options } from '../settings.ts';
import { APPLICATIONS } from './applications/all.ts';
import { backupKind } from './backups/kind.ts';
import type { Extension } from './clusters/context.ts';
import { clusterKind } from './clusters/kind.ts';
import { CADENCE_EXTENSION } from './extensions/cadence.ts';
import { POSTGRESQL_EXTENSION } from './extensions/postgresql.ts';
import { maintenanceEventsKind } from './operations/maintenance-events.ts';
import { nodeReloadKind } from './operations/node-reload.ts';
import { COLLECTIONS } from './keyed/all.ts';
import { keyedKind } from './keyed/kind.ts';
import { aclKind } from './resources/acl.ts';
import { firewallRuleKind } from './resources/firewall-rule.ts';
import { topicKind } from './resources/topic.ts';
import { userKind } from './users/kind.ts';
import { USER_APIS } from './users/user-api.ts';

export const EXTENSIONS: Record<string, Extension> = {
  cadence: CADENCE_EXTENSION,
  postgresql: POSTGRESQL_EXTENSION,
};

export function kindsFor(options: Options): AnyKind[] {
  return [
    ...APPLICATIONS.map((app) => clusterKind(app, options, EXTENSIONS[app.name])),
    ...[maintenanceEventsKind, nodeReloadKind].map((kind) => kind(options)),
    ...USER_APIS.map((userApi) => userKind(userApi, options)),
    ...[topicKind, aclKind, firewallRuleKind, backupKind].map((kind) => kind(options)),
    ...COLLECTIONS.map((collection) => keyedKind(collection, options)),
  ];
}
