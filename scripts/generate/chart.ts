import { sameJson } from '../../src/data/json.ts';
import { DELETION_POLICIES } from '../../src/sdk/object-options.ts';
import { kindsOf, type Provider, type Setting } from '../../src/sdk/provider.ts';
import { readSettings, type SettingValue } from '../../src/sdk/settings.ts';
import { controllers, DEFAULT_HOOK_URL } from '../../src/manifests/controllers.ts';
import { crds } from '../../src/manifests/crds.ts';
import { metacontrollerRules, serviceRules, tenantRules } from '../../src/manifests/rbac.ts';

/**
 * What the chart's templates build a provider's objects from, by file name. A setting that shapes the
 * manifests makes a second file if it is a switch, and stands as `value-of-<name>` if it is text.
 */
export function chartData(provider: Provider): Record<string, object> {
  const shaping = provider.settings.filter(({ shapesManifests }) => shapesManifests);
  const placeholders = Object.fromEntries(
    shaping.filter(({ type }) => type === 'text').map(({ name }) => [name, `value-of-${name}`]),
  );
  const kindsWith = (flags: Record<string, SettingValue>): ReturnType<typeof kindsOf> =>
    kindsOf([provider], readSettings(provider.settings, { ...placeholders, ...flags }));
  const dataFor = (flags: Record<string, SettingValue>): object => {
    const kinds = kindsWith(flags);
    return {
      controllers: controllers(kinds, { hookUrl: DEFAULT_HOOK_URL, interval: 60_000 }),
      rules: {
        ...serviceRules(kinds),
        metacontroller: metacontrollerRules(kinds),
        view: tenantRules(kinds, 'view'),
        edit: tenantRules(kinds, 'edit'),
      },
    };
  };
  const switches = shaping.filter(({ type }) => type === 'switch');
  if (switches.length > 1) throw new Error(`The chart can vary ${provider.name} by one switch only`);
  return {
    [`${provider.name}.crds`]: { crds: crds(kindsWith({})) },
    ...Object.fromEntries(
      switches
        .map(
          ({ name }) =>
            [`${provider.name}.${name}.crds`, { crds: crds(kindsWith({ [name]: true })) }] as const,
        )
        .filter(([, varied]) => !sameJson(varied.crds, crds(kindsWith({})))),
    ),
    [provider.name]: dataFor({}),
    ...Object.fromEntries(
      switches.map(({ name }) => [`${provider.name}.${name}`, dataFor({ [name]: true })]),
    ),
  };
}

const text = { type: 'string' };
const flag = { type: 'boolean' };
const map = { type: 'object' };
const list = { type: 'array' };
const duration = { type: 'string', pattern: '^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$' };
const closed = (properties: object): object => ({ type: 'object', additionalProperties: false, properties });
const count = { type: 'integer', minimum: 0 };
const textMap = { ...map, additionalProperties: text };
const objectName = { type: 'string', pattern: '^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$' };
const resources = closed({ requests: map, limits: map, claims: list });
const image = {
  ...closed({
    repository: { type: 'string', pattern: '^\\S+$' },
    tag: text,
    digest: { type: 'string', pattern: '^([a-z0-9]+:[0-9a-f]{32,})?$' },
    pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never'] },
  }),
  required: ['repository'],
};
// The API server would drop any other key, and what was left would select every object.
const selector = closed({ matchLabels: map, matchExpressions: list });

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
      imagePullSecrets: list,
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
      serviceMonitor: closed({ enabled: flag, labels: map, interval: duration }),
      prometheusRule: closed({ enabled: flag, labels: map }),
      resources,
      podSecurityContext: map,
      podAnnotations: textMap,
      podLabels: textMap,
      nodeSelector: textMap,
      tolerations: list,
      affinity: map,
      priorityClassName: objectName,
      env: list,
      envFrom: list,
      extraArgs: { ...list, items: text },
      extraVolumes: list,
      extraVolumeMounts: list,
    }),
  };
}

function settingSchema({ name, type, description }: Setting): [string, object] {
  const shapes = {
    switch: flag,
    list: { ...list, items: text },
    duration,
    text: { type: ['string', 'number'] },
    secret: text,
  };
  return [name, { ...shapes[type], description }];
}
