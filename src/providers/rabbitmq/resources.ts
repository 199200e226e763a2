import type { Resource } from '../../sdk/kube/objects.ts';

const resource = (kind: string, plural: string): Resource => ({
  apiVersion: 'rabbitmq.com/v1beta1',
  kind,
  plural,
});

export const VHOSTS = resource('Vhost', 'vhosts');
export const QUEUES = resource('Queue', 'queues');
export const EXCHANGES = resource('Exchange', 'exchanges');
export const BINDINGS = resource('Binding', 'bindings');
export const USERS = resource('User', 'users');
export const PERMISSIONS = resource('Permission', 'permissions');
export const TOPIC_PERMISSIONS = resource('TopicPermission', 'topicpermissions');
export const POLICIES = resource('Policy', 'policies');
export const OPERATOR_POLICIES = resource('OperatorPolicy', 'operatorpolicies');
export const FEDERATIONS = resource('Federation', 'federations');
export const SHOVELS = resource('Shovel', 'shovels');
export const SCHEMA_REPLICATIONS = resource('SchemaReplication', 'schemareplications');
export const SUPER_STREAMS = {
  ...resource('SuperStream', 'superstreams'),
  apiVersion: 'rabbitmq.com/v1alpha1',
};

/** What is written over a channel, and so takes a permission even of an administrator, and a vhost that runs. */
export const CHANNEL_KINDS = [QUEUES, EXCHANGES, BINDINGS];

/** The kinds that stand for something in a vhost, which their `spec.vhost` names. */
export const IN_A_VHOST = [
  ...CHANNEL_KINDS,
  POLICIES,
  OPERATOR_POLICIES,
  PERMISSIONS,
  TOPIC_PERMISSIONS,
  FEDERATIONS,
  SHOVELS,
];

/** The cluster operator's kind, which Hawser only reads. */
export const CLUSTERS: Resource = { ...resource('RabbitmqCluster', 'rabbitmqclusters'), optional: true };

export const oldFinalizer = ({ plural }: Resource): string => `deletion.finalizers.${plural}.rabbitmq.com`;

/** From v1.20, the topology operator sees only the Secrets that have it. */
export const OPERATOR_LABEL = { 'rabbitmq.com/topology-operator': 'true' };
