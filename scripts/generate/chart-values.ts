import { DELETION_POLICIES } from '../../src/sdk/object-options.ts';
import type { Provider, Setting } from '../../src/sdk/provider.ts';

const text = { type: 'string' };
const flag = { type: 'boolean' };
const map = { type: 'object' };
const list = { type: 'array' };
const duration = { type: 'string', pattern: '^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$' };
const closed = (properties: object): object => ({ type: 'object', additionalProperties: false, properties });
const count = { type: 'integer', minimum: 0 };
const textMap = { ...map, additionalProperties: text };
const objectName = { type: 'string', pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$' };
const listOf = (items: object): object => ({ ...list, items });
/** Kubernetes checks what these hold, but may drop a key that it does not know with only a warning. */
const keys = (...names: string[]): Record<string, true> =>
  Object.fromEntries(names.map((name) => [name, true]));

const quantityIn = (units: string): object => ({
  type: ['string', 'number', 'null'],
  pattern: `^[0-9.]+(${units}|[eE][-+]?[0-9]+)?$`,
});
const quantity = quantityIn('[numkMGTPE]|[KMGTPE]i');
// Kubernetes takes 512m for half a byte and 512 for as many bytes, and the container never starts.
const bytes = { ...quantityIn('[kMGTPE]|[KMGTPE]i'), anyOf: [{ minimum: 1e6 }, { const: 0 }] };
const amounts = {
  ...closed({ cpu: quantity, memory: bytes, 'ephemeral-storage': bytes }),
  patternProperties: { '^hugepages-|/': quantity },
};
const resources = closed({ requests: amounts, limits: amounts, claims: list });

const DIGEST = '[a-z0-9]+:[0-9a-f]{32,}';
const image = {
  ...closed({
    repository: { type: 'string', pattern: '^\\S+$' },
    tag: { type: 'string', pattern: `^([\\w.-]+(@${DIGEST})?)?$` },
    digest: { type: 'string', pattern: `^(${DIGEST})?$` },
    pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never'] },
  }),
  required: ['repository'],
  // The tag is put after it, so it has none of its own.
  if: { properties: { digest: { minLength: 1 } }, required: ['digest'] },
  else: { properties: { repository: { pattern: '^([^/]+/)?[a-z0-9][a-z0-9._/-]*(@sha256)?$' } } },
};

// The API server would drop any other key, and what was left would select every object.
const selector = closed({
  matchLabels: textMap,
  matchExpressions: listOf({
    ...closed({
      key: text,
      operator: { enum: ['In', 'NotIn', 'Exists', 'DoesNotExist'] },
      values: listOf(text),
    }),
    required: ['key', 'operator'],
  }),
});

const podSecurityContext = closed(
  keys(
    'appArmorProfile',
    'fsGroup',
    'fsGroupChangePolicy',
    'runAsGroup',
    'runAsNonRoot',
    'runAsUser',
    'seLinuxChangePolicy',
    'seLinuxOptions',
    'seccompProfile',
    'supplementalGroups',
    'supplementalGroupsPolicy',
    'sysctls',
    'windowsOptions',
  ),
);
const volumeMount = closed(
  keys('mountPath', 'mountPropagation', 'name', 'readOnly', 'recursiveReadOnly', 'subPath', 'subPathExpr'),
);

/** `values.schema.json`. It refuses unknown keys, since a misspelt one would quietly leave a default. */
export function valuesSchema(providers: readonly Provider[]): object {
  const provider = ({ name, settings }: Provider): [string, object] => {
    const flags = settings.filter(({ type }) => type !== 'secret');
    return [name, closed({ enabled: flag, settings: closed(Object.fromEntries(flags.map(settingSchema))) })];
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...closed({
      global: map,
      providers: closed(Object.fromEntries(providers.map(provider))),
      image,
      imagePullSecrets: listOf(closed({ name: text })),
      replicas: count,
      intervalSeconds: { type: 'integer', minimum: 1 },
      logLevel: { enum: ['debug', 'info', 'warn', 'error', 'silent'] },
      defaultDriftPolicy: { enum: ['', 'correct', 'report', 'block'] },
      defaultDeletionPolicy: { enum: DELETION_POLICIES },
      clusterDomain: text,
      caBundleConfigMap: objectName,
      crds: closed({ install: flag }),
      controllers: closed({
        install: flag,
        finalizers: flag,
        finalizersAtAdmission: flag,
        selector,
        shards: {
          type: 'object',
          propertyNames: { pattern: '^[a-z0-9]{1,8}$' },
          additionalProperties: { ...selector, minProperties: 1 },
        },
      }),
      hooks: closed({
        url: { type: 'string', pattern: '^(https://[^/?#]+)?$' },
        tokenSecret: objectName,
        tlsSecret: objectName,
        revision: count,
      }),
      rbac: closed({ create: flag, aggregate: flag }),
      metacontroller: closed({
        // Helm puts it among a subchart's values.
        global: map,
        bundled: flag,
        namespace: objectName,
        serviceAccount: objectName,
        image,
        replicas: count,
        resources,
      }),
      networkPolicy: closed({ enabled: flag }),
      serviceMonitor: closed({ enabled: flag, labels: textMap, interval: duration }),
      prometheusRule: closed({ enabled: flag, labels: textMap }),
      resources,
      podSecurityContext,
      podAnnotations: textMap,
      podLabels: textMap,
      nodeSelector: textMap,
      tolerations: listOf(closed(keys('effect', 'key', 'operator', 'tolerationSeconds', 'value'))),
      affinity: closed(keys('nodeAffinity', 'podAffinity', 'podAntiAffinity')),
      priorityClassName: objectName,
      env: listOf(closed({ name: text, value: { type: ['string', 'null'] }, valueFrom: map })),
      envFrom: listOf(closed(keys('configMapRef', 'prefix', 'secretRef'))),
      extraArgs: listOf(text),
      extraVolumes: list,
      extraVolumeMounts: listOf(volumeMount),
    }),
  };
}

function settingSchema({ name, type, description, default: usual }: Setting): [string, object] {
  const shapes = {
    switch: flag,
    list: listOf(text),
    duration,
    text: {
      type: ['string', 'number'],
      ...(Number(usual) > 0 && { pattern: '^[0-9.]+$', exclusiveMinimum: 0 }),
    },
    secret: text,
  };
  return [name, { ...shapes[type], description }];
}
