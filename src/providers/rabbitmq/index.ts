import type { Provider } from '../../engine/provider.ts';
import { binding } from './kinds/binding.ts';
import { exchange } from './kinds/exchange.ts';
import { federation } from './kinds/federation.ts';
import { permission, topicPermission } from './kinds/permission.ts';
import { operatorPolicy, policy } from './kinds/policy.ts';
import { queue } from './kinds/queue.ts';
import { schemaReplication } from './kinds/schema-replication.ts';
import { shovel } from './kinds/shovel.ts';
import { superStream } from './kinds/super-stream.ts';
import { user } from './kinds/user.ts';
import { vhost } from './kinds/vhost.ts';
import { readOptions, SETTINGS } from './settings.ts';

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

export const rabbitmq: Provider = {
  name: 'rabbitmq',
  settings: SETTINGS,
  kinds(settings) {
    const options = readOptions(settings);
    return KINDS.map((kind) => kind(options));
  },
};
