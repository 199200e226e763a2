import { resourceOf, type Resource } from '../../sdk/kube/objects.ts';

export const CLUSTERS: Resource = {
  ...resourceOf('redpanda.vectorized.io/v1alpha1', 'Cluster'),
  optional: true,
};

export const REDPANDAS: Resource = {
  ...resourceOf('cluster.redpanda.com/v1alpha2', 'Redpanda'),
  optional: true,
};

export const REDPANDA_CONFIGS = resourceOf('hawser.dev/v1alpha1', 'RedpandaConfig');
