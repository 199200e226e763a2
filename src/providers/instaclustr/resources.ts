import type { Resource } from '../../sdk/kube/objects.ts';

const inGroup = (group: string, kind: string, plural: string): Resource => ({
  apiVersion: `${group}.instaclustr.com/v1beta1`,
  kind,
  plural,
});

export const KAFKAS = inGroup('clusters', 'Kafka', 'kafkas');
export const OPENSEARCHES = inGroup('clusters', 'OpenSearch', 'opensearches');
export const KAFKA_USERS = inGroup('kafkamanagement', 'KafkaUser', 'kafkausers');
export const TOPICS = inGroup('kafkamanagement', 'Topic', 'topics');
export const KAFKA_ACLS = inGroup('kafkamanagement', 'KafkaACL', 'kafkaacls');
export const OPENSEARCH_USERS = inGroup('clusterresources', 'OpenSearchUser', 'opensearchusers');
export const BACKUPS = inGroup('clusterresources', 'ClusterBackup', 'clusterbackups');
export const FIREWALL_RULES = inGroup(
  'clusterresources',
  'ClusterNetworkFirewallRule',
  'clusternetworkfirewallrules',
);

export const ENDPOINTS: Resource = { apiVersion: 'v1', kind: 'Endpoints', plural: 'endpoints' };

export const DATA_VOLUMES: Resource = {
  apiVersion: 'cdi.kubevirt.io/v1beta1',
  kind: 'DataVolume',
  plural: 'datavolumes',
};

export const MACHINES: Resource = {
  apiVersion: 'kubevirt.io/v1',
  kind: 'VirtualMachine',
  plural: 'virtualmachines',
};

export const INSTANCES: Resource = {
  apiVersion: 'kubevirt.io/v1',
  kind: 'VirtualMachineInstance',
  plural: 'virtualmachineinstances',
};

/** The keys of the replaced operator. Stored objects carry them, and users select by them. */
export const CLUSTER_ID_LABEL = 'instaclustr.com/clusterID';
export const CLUSTER_NAME_LABEL = 'instaclustr.com/clusterName';
export const OLD_FINALIZER = 'instaclustr.com/deletionFinalizer';

/** A user's has its namespace and name appended. */
export const isOldFinalizer = (name: string): boolean => name.startsWith(OLD_FINALIZER);
