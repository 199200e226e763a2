/** Manifests and assertions for the tests in memory and those against real programs. */

export const BY_SECRET = { connectionSecret: { name: 'rabbitmq' } };

const API_VERSIONS = {
  SuperStream: 'rabbitmq.com/v1alpha1',
  FederationUpstreamSet: 'hawser.dev/v1alpha1',
  GlobalParameter: 'hawser.dev/v1alpha1',
};

export function manifest(kind, name, spec = {}, metadata = {}) {
  return {
    apiVersion: API_VERSIONS[kind] ?? 'rabbitmq.com/v1beta1',
    kind,
    metadata: { name, ...metadata },
    spec: { rabbitmqClusterReference: BY_SECRET, ...spec },
  };
}

/** For the kinds whose name on the broker is `spec.name`. */
export const named = (kind, name, spec = {}, metadata = {}) =>
  manifest(kind, name, { name, ...spec }, metadata);

export const secret = (name, stringData = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, ...metadata },
  stringData,
});

export const edited = (object, spec) => ({ ...object, spec: { ...object.spec, ...spec } });

export const annotated = (object, key, value) => ({
  ...object,
  metadata: {
    ...object.metadata,
    annotations: { ...object.metadata.annotations, [`hawser.dev/${key}`]: value },
  },
});

export const decoded = ({ data }) =>
  Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));

export const conditionOf = (object, type) => object?.status?.conditions?.find((one) => one.type === type);

/** `Ready`, or the precise reason and the message. */
export function stateOf(object) {
  if (!object) return 'Gone';
  const ready = conditionOf(object, 'Ready');
  if (ready?.observedGeneration !== object.metadata.generation) return 'Unchecked';
  if (ready.status === 'True') return 'Ready';
  return `${(conditionOf(object, 'Stalled') ?? conditionOf(object, 'Reconciling')).reason}: ${ready.message}`;
}

/** A RabbitmqCluster as its operator leaves it, with its Service and its default user's Secret. */
export function provisionedCluster(
  name,
  namespace,
  { spec = {}, annotations, ports = { management: 15672 } } = {},
) {
  const reference = { name, namespace };
  return {
    cluster: {
      apiVersion: 'rabbitmq.com/v1beta1',
      kind: 'RabbitmqCluster',
      metadata: { ...reference, annotations },
      spec,
      status: {
        conditions: [],
        binding: { name: `${name}-default-user` },
        defaultUser: { serviceReference: reference },
      },
    },
    service: {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: reference,
      spec: { ports: Object.entries(ports).map(([port, number]) => ({ name: port, port: number })) },
    },
    login: secret(`${name}-default-user`, { username: 'guest', password: 'guest' }, { namespace }),
  };
}

export const message = (key, payload = 'hello') => ({
  routing_key: key,
  payload,
  payload_encoding: 'string',
  properties: {},
});

export const TAKE_ALL = { count: 100, ackmode: 'ack_requeue_false', encoding: 'auto' };
