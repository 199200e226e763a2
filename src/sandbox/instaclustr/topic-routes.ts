import Type, { type Static } from 'typebox';
import type { JsonObject } from '../../data/json.ts';
import { found, type Call, type Routes } from './call.ts';
import type { SimulatedCluster, Topic } from './cluster.ts';
import { isKafka, racksOf } from './definition.ts';

const Configs = Type.Array(Type.Object({ key: Type.String(), value: Type.String() }));
const PartitionCount = Type.Integer({ minimum: 1 });
const NewTopic = Type.Object({
  clusterId: Type.String(),
  topic: Type.String({ pattern: '^[a-zA-Z0-9._-]{1,249}$' }),
  partitions: PartitionCount,
  replicationFactor: Type.Integer({ minimum: 1 }),
  configs: Type.Optional(Configs),
});

const DEFAULT_CONFIGS = new Map([
  ['cleanup.policy', 'delete'],
  ['compression.type', 'producer'],
  ['max.message.bytes', '1048588'],
  ['min.insync.replicas', '1'],
  ['retention.bytes', '-1'],
  ['retention.ms', '604800000'],
  ['segment.bytes', '1073741824'],
]);

export const topicRoutes: Routes = {
  'POST /resources/applications/kafka/topics/v2'(call) {
    const { clusterId, topic: name, partitions, replicationFactor, configs = [] } = call.body(NewTopic);
    const cluster = call.runningCluster(clusterId, 'kafka');
    if (cluster.topics.has(name)) throw call.badInput('The topic exists');
    if (replicationFactor > Math.max(cluster.nodes.length, racksOf(cluster.definition))) {
      throw call.badInput('The replication factor is larger than the number of brokers');
    }
    const topic = { partitions, replicationFactor, configs: new Map<string, string>() };
    cluster.topics.set(name, topic);
    if (call.io.behaviour.topicCreateTakesConfigs) configure(call, topic, configs);
    return [202, describe(call, cluster, name)];
  },

  'GET /resources/applications/kafka/topics/v2/*'(call, id) {
    const [cluster, name] = call.inCluster(id);
    return cluster.topics.has(name) ? [200, describe(call, cluster, name)] : call.notFound('Topic');
  },

  'PUT /operations/applications/kafka/topics/v2/*/modify-configs/v2'(call, id) {
    const [cluster, name] = call.inCluster(id);
    const { configs } = call.body(Type.Object({ configs: Configs }));
    configure(call, found(cluster.topics.get(name), 'Topic'), configs);
    return [call.io.behaviour.modifyConfigsStatus, describe(call, cluster, name)];
  },

  'PUT /resources/applications/kafka/topics/v3/*'(call, id) {
    const [cluster, name] = call.inCluster(id);
    const topic = found(cluster.topics.get(name), 'Topic');
    const { configs, partitions = topic.partitions } = call.body(
      Type.Object({ configs: Configs, partitions: Type.Optional(PartitionCount) }),
    );
    if (partitions < topic.partitions) throw call.badInput('Partitions cannot be removed');
    topic.partitions = partitions;
    configure(call, topic, configs);
    return [202, describe(call, cluster, name)];
  },

  'DELETE /resources/applications/kafka/topics/v2/*'(call, id) {
    const [cluster, name] = call.inCluster(id);
    if (isKafka(cluster.definition) && !cluster.definition.allowDeleteTopics) {
      throw call.badInput('Topic deletion is disabled');
    }
    return cluster.topics.delete(name) ? [204] : call.notFound('Topic');
  },

  'GET /data-sources/kafka_cluster/*/topics/v2'(call, clusterId) {
    return [200, [{ clusterId, topicNames: [...call.runningCluster(clusterId, 'kafka').topics.keys()] }]];
  },
};

function configure({ io }: Call, topic: Topic, configs: Static<typeof Configs>): void {
  if (io.behaviour.configWrite === 'replaces') topic.configs.clear();
  for (const { key, value } of configs) topic.configs.set(key, value);
}

function describe({ io }: Call, { id, topics }: SimulatedCluster, topic: string): JsonObject {
  const { configs, ...shape } = found(topics.get(topic), 'Topic');
  const shown = {
    'non-default': [...configs].filter(([key, value]) => DEFAULT_CONFIGS.get(key) !== value),
    set: [...configs],
    all: [...new Map([...DEFAULT_CONFIGS, ...configs])],
  }[io.behaviour.topicConfigsShown];
  const list = shown.map(([key, value]) => ({ key, value }));
  return { id: `${id}_${topic}`, clusterId: id, topic, ...shape, configs: list };
}
