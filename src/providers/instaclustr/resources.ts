import { resourceOf, type Resource } from '../../sdk/kube/objects.ts';

export const inGroup = (group: string, kind: string, plural: string): Resource => ({
  apiVersion: `${group}.instaclustr.com/v1beta1`,
  kind,
  plural,
});

export const CADENCES = inGroup('clusters', 'Cadence', 'cadences');
export const CASSANDRAS = inGroup('clusters', 'Cassandra', 'cassandras');
export const KAFKA_CONNECTS = inGroup('clusters', 'KafkaConnect', 'kafkaconnects');
export const POSTGRESQLS = inGroup('clusters', 'PostgreSQL', 'postgresqls');
export const REDISES = inGroup('clusters', 'Redis', 'redis');
export const ZOOKEEPERS = inGroup('clusters', 'Zookeeper', 'zookeepers');
export const KAFKAS = inGroup('clusters', 'Kafka', 'kafkas');
export const OPENSEARCHES = inGroup('clusters', 'OpenSearch', 'opensearches');
export const KAFKA_USERS = inGroup('kafkamanagement', 'KafkaUser', 'kafkausers');
export const TOPICS = inGroup('kafkamanagement', 'Topic', 'topics');
export const KAFKA_ACLS = inGroup('kafkamanagement', 'KafkaACL', 'kafkaacls');
export const OPENSEARCH_USERS = inGroup('clusterresources', 'OpenSearchUser', 'opensearchusers');
export const CASSANDRA_USERS = inGroup('clusterresources', 'CassandraUser', 'cassandrausers');
export const REDIS_USERS = inGroup('clusterresources', 'RedisUser', 'redisusers');
export const BACKUPS = inGroup('clusterresources', 'ClusterBackup', 'clusterbackups');
export const MAINTENANCE_EVENTS = inGroup('clusterresources', 'MaintenanceEvents', 'maintenanceevents');
/** Hawser does not serve it. */
export const POSTGRESQL_USERS = inGroup('clusterresources', 'PostgreSQLUser', 'postgresqlusers');
export const NODE_RELOADS = inGroup('clusterresources', 'NodeReload', 'nodereloads');
export const FIREWALL_RULES = inGroup(
  'clusterresources',
  'ClusterNetworkFirewallRule',
  'clusternetworkfirewallrules',
);

export const ENDPOINTS = resourceOf('v1', 'Endpoints', 'endpoints');
export const DATA_VOLUMES = resourceOf('cdi.kubevirt.io/v1beta1', 'DataVolume');
export const MACHINES = resourceOf('kubevirt.io/v1', 'VirtualMachine');
export const INSTANCES = resourceOf('kubevirt.io/v1', 'VirtualMachineInstance');

/** The keys of the replaced operator. Stored objects carry them, and users select by them. */
export const CLUSTER_ID_LABEL = 'instaclustr.com/clusterID';
export const CLUSTER_NAME_LABEL = 'instaclustr.com/clusterName';
export const CONTROLLED_BY_LABEL = 'instaclustr.com/controlledBy';
export const OLD_FINALIZER = 'instaclustr.com/deletionFinalizer';

/** A user's has its namespace and name appended. */
export const isOldFinalizer = (name: string): boolean => name.startsWith(OLD_FINALIZER);
