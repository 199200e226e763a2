import type { Resource } from '../../sdk/kube/objects.ts';

export const CLUSTERS: Resource = {
  apiVersion: 'redpanda.vectorized.io/v1alpha1',
  kind: 'Cluster',
  plural: 'clusters',
  optional: true,
};

export const REDPANDA_CONFIGS: Resource = {
  apiVersion: 'hawser.dev/v1alpha1',
  kind: 'RedpandaConfig',
  plural: 'redpandaconfigs',
};
