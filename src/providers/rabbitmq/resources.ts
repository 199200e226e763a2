import { resourceOf, type Resource } from '../../sdk/kube/objects.ts';

const V1BETA1 = 'rabbitmq.com/v1beta1';

export const VHOSTS = resourceOf(V1BETA1, 'Vhost');
export const QUEUES = resourceOf(V1BETA1, 'Queue');
export const EXCHANGES = resourceOf(V1BETA1, 'Exchange');
export const BINDINGS = resourceOf(V1BETA1, 'Binding');
export const USERS = resourceOf(V1BETA1, 'User');
export const PERMISSIONS = resourceOf(V1BETA1, 'Permission');
export const TOPIC_PERMISSIONS = resourceOf(V1BETA1, 'TopicPermission');
export const POLICIES = resourceOf(V1BETA1, 'Policy', 'policies');
export const OPERATOR_POLICIES = resourceOf(V1BETA1, 'OperatorPolicy', 'operatorpolicies');
export const FEDERATIONS = resourceOf(V1BETA1, 'Federation');
export const SHOVELS = resourceOf(V1BETA1, 'Shovel');
export const SCHEMA_REPLICATIONS = resourceOf(V1BETA1, 'SchemaReplication');
export const SUPER_STREAMS = resourceOf('rabbitmq.com/v1alpha1', 'SuperStream');

/** The topology operator has no such kinds. */
export const OWN_API = 'hawser.dev/v1alpha1';
export const AUDITS = resourceOf(OWN_API, 'RabbitmqAudit');
export const UPSTREAM_SETS = resourceOf(OWN_API, 'FederationUpstreamSet');
export const GLOBAL_PARAMETERS = resourceOf(OWN_API, 'GlobalParameter');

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
  UPSTREAM_SETS,
  SHOVELS,
];

/** The cluster operator's kind, which Hawser only reads. */
export const CLUSTERS: Resource = { ...resourceOf(V1BETA1, 'RabbitmqCluster'), optional: true };

export const oldFinalizer = ({ plural }: Resource): string => `deletion.finalizers.${plural}.rabbitmq.com`;

/** From v1.20, the topology operator sees only the Secrets that have it. */
export const OPERATOR_LABEL = { 'rabbitmq.com/topology-operator': 'true' };
