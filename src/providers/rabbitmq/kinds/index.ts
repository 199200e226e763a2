import type { AnyKind } from '../../../engine/kind.ts';
import type { Settings } from '../../../engine/provider.ts';
import { readOptions } from '../settings.ts';
import { binding } from './binding.ts';
import { exchange } from './exchange.ts';
import { federation } from './federation.ts';
import { permission, topicPermission } from './permission.ts';
import { operatorPolicy, policy } from './policy.ts';
import { queue } from './queue.ts';
import { schemaReplication } from './schema-replication.ts';
import { shovel } from './shovel.ts';
import { superStream } from './super-stream.ts';
import { user } from './user.ts';
import { vhost } from './vhost.ts';

const KINDS = [
  vhost,
  queue,
  exchange,
  binding,
  policy,
  operatorPolicy,
  user,
  permission,
  topicPermission,
  federation,
  shovel,
  schemaReplication,
  superStream,
];

export function kinds(settings: Settings): AnyKind[] {
  const options = readOptions(settings);
  return KINDS.map((kind) => kind(options));
}
