import { stringify } from 'yaml';
import { parseJson, stringifyJson } from '../../../src/data/json.ts';
import { findCondition } from '../../../src/sdk/kube/conditions.ts';

const LONG_AGO = '2020-01-01T00:00:00Z';
export const CONFIGURED = { type: 'ClusterConfigured', status: 'True', lastTransitionTime: LONG_AGO };

export const clusterManifest = (namespace, name, spec = {}, annotations = {}) => ({
  apiVersion: 'redpanda.vectorized.io/v1alpha1',
  kind: 'Cluster',
  metadata: { name, namespace, annotations },
  spec: {
    version: 'v24.3.1',
    replicas: 1,
    resources: {},
    configuration: { adminApi: [{ port: 9644 }] },
    ...spec,
  },
});

export const configManifest = (namespace, name, spec, annotations = {}) => ({
  apiVersion: 'hawser.dev/v1alpha1',
  kind: 'RedpandaConfig',
  metadata: { name, namespace, annotations },
  spec,
});

const base = ({ metadata: { name, namespace } }) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: `${name}-base`, namespace },
});

/** The ConfigMap that an operator of 2022 keeps. */
export function annotationBaseline(cluster, values) {
  const configMap = base(cluster);
  const text = typeof values === 'string' ? values : stringifyJson(values);
  configMap.metadata.annotations = { 'redpanda.vectorized.io/last-applied-configuration': text };
  return configMap;
}

/** The ConfigMap that today's operator keeps. `texts` are YAML. */
export function templateBaseline(cluster, texts, fixedFields = []) {
  const fixups = fixedFields.map((field) => ({ field, cel: 'repr(envString("FROM_A_SECRET"))' }));
  const data = {
    '.bootstrap.json.in': JSON.stringify(texts),
    'bootstrap.yaml.fixups': fixups.length > 0 ? JSON.stringify(fixups) : 'null',
  };
  return { ...base(cluster), data };
}

export const redpandaManifest = (namespace, name, clusterSpec, annotations = {}) => ({
  apiVersion: 'cluster.redpanda.com/v1alpha2',
  kind: 'Redpanda',
  metadata: { name, namespace, annotations },
  spec: { clusterSpec },
});

/** The operator's word that it has applied that generation. */
export const applied = (observedGeneration = 1, status = 'True') => ({
  conditions: [
    {
      type: 'ConfigurationApplied',
      status,
      reason: 'Applied',
      message: '',
      observedGeneration,
      lastTransitionTime: LONG_AGO,
    },
  ],
});

/** The ConfigMap that Redpanda's chart renders. `adminApi` is what it tells `rpk`. */
export function chartConfigMap(namespace, name, texts, adminApi, fixedFields = []) {
  const metadata = { name, namespace };
  const { data, ...configMap } = templateBaseline({ metadata }, texts, fixedFields);
  return {
    ...configMap,
    metadata,
    data: { ...data, 'redpanda.yaml': stringify({ rpk: { admin_api: adminApi } }) },
  };
}

export function secretManifest(namespace, name, values) {
  const data = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace }, data: Object.fromEntries(data) };
}

export function podManifest({ metadata }, name, labels = {}) {
  const usual = {
    'app.kubernetes.io/name': 'redpanda',
    'app.kubernetes.io/instance': metadata.name,
    'app.kubernetes.io/component': 'redpanda',
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: metadata.namespace, labels: { ...usual, ...labels } },
    spec: { containers: [{ name: 'redpanda', image: 'redpanda' }] },
  };
}

export const podStatus = (status = 'True') => ({ conditions: [{ type: 'Ready', status }] });

/** What Hawser says of an object: a RedpandaConfig's status, or the annotation on an operator's object. */
export function reportOf(object) {
  if (object.kind === 'RedpandaConfig') return object.status ?? {};
  return parseJson(object.metadata.annotations?.['state.hawser.dev/drift'] ?? '{}');
}

export const conditionOf = (object, type = 'Ready') => findCondition(reportOf(object), type);
export const configuredOf = (cluster) => findCondition(cluster.status, 'ClusterConfigured');

/** Keeps what reaches a simulated cluster. A check is a read of the whole configuration. */
export function record(redpanda) {
  const requests = [];
  redpanda.onRequest = (request, broker) => requests.push({ ...request, node: broker.id });
  return {
    requests,
    checks: () =>
      requests.filter(({ method, path }) => `${method} ${path}` === 'GET /v1/cluster_config').length,
    writes: () => requests.filter(({ method }) => method !== 'GET').map(({ body }) => parseJson(body)),
  };
}
