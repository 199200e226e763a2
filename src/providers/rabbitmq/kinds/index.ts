import type { AnyKind } from '../../../sdk/kind.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { readOptions } from '../settings.ts';
import { binding } from './binding.ts';
import { exchange } from './exchange.ts';
import { globalParameter } from './global-parameter.ts';
import { federation } from './links/federation.ts';
import { shovel } from './links/shovel.ts';
import { upstreamSet } from './links/upstream-set.ts';
import { operatorPolicy } from './operator-policy.ts';
import { policy } from './policy.ts';
import { queue } from './queue.ts';
import { awaitingMigration } from './queue-migration/bystanders.ts';
import { withMigration } from './queue-migration/index.ts';
import { schemaReplication } from './schema-replication.ts';
import { superStream } from './super-stream/kind.ts';
import { permission, topicPermission } from './users/permission.ts';
import { user } from './users/user.ts';
import { vhost } from './vhost.ts';

const KINDS = [
  vhost,
  withMigration(queue),
  exchange,
  awaitingMigration(binding),
  policy,
  operatorPolicy,
  user,
  permission,
  topicPermission,
  federation,
  shovel,
  schemaReplication,
  superStream,
  upstreamSet,
  globalParameter,
];

export function kinds(settings: Settings): AnyKind[] {
  const options = readOptions(settings);
  return KINDS.map((kind) => kind(options));
}
