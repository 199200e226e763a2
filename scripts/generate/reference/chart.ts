import { parse } from 'yaml';
import { isObject } from '../../../src/data/json.ts';
import type { Provider } from '../../../src/sdk/provider.ts';
import type { Structural } from '../../../src/sdk/schema.ts';
import { valuesSchema } from '../chart-values.ts';
import { code, described, page, table } from './markdown.ts';

const AS_IN_A_POD = 'As in a Pod.';
const IN_THE_CONTAINER = "Added to Hawser's container.";

/** A path here stands for all that is below it too. */
const MEANINGS: Record<string, string> = {
  providers:
    'For each provider: `enabled`, and as `settings` its [flags](commands.md#hawser-serve) without the dashes. Set flags here and not in `extraArgs`, since some shape the roles and controllers. Read [Uninstall](/guides/uninstall.md) before you turn a provider off.',
  'image.repository': "Hawser's image.",
  'image.tag': "By default, the chart's version.",
  'image.digest': 'Wins over the tag.',
  'image.pullPolicy': AS_IN_A_POD,
  imagePullSecrets: AS_IN_A_POD,
  replicas: 'More than one brings a disruption budget.',
  intervalSeconds: 'The time between two checks of an object.',
  logLevel: '`debug`, `info`, `warn`, `error` or `silent`.',
  defaultDriftPolicy:
    "For objects that name none, in place of each kind's own. It reaches Instaclustr clusters too, which otherwise `block`.",
  defaultDeletionPolicy: '`guarded`, `delete` or `retain`, for objects that name none.',
  clusterDomain: "The cluster's DNS domain, if Services need it in their names.",
  caBundleConfigMap: 'A ConfigMap whose `ca.crt` has more CAs to trust for external systems.',
  'crds.install': 'Turn it off to apply `hawser manifests crds` yourself.',
  'controllers.install': 'Turn it off to apply `hawser manifests controllers` yourself.',
  'controllers.finalizers':
    "`false` takes Hawser's finalizers off every object. Deleting an object then leaves its external resource.",
  'controllers.finalizersAtAdmission':
    'Where the API server has MutatingAdmissionPolicy, new objects get their finalizer from it, which saves requests. For a few seconds after the first install, the API server then answers a create with a 503. It is not used with a selector or shards.',
  'controllers.selector':
    'A label selector, to try Hawser on some objects. Without one, the chart refuses to start serving a provider while the operator that it replaces is running, unless plain values of `OPERATOR_SCOPE_NAMESPACE` in `env` and in the operator give them different namespaces. An operator that runs still deletes without any guard.',
  'controllers.shards':
    'Label selectors by name, for [several Metacontrollers](/guides/scale.md#add-metacontrollers).',
  'hooks.url':
    'Where Metacontroller finds Hawser, by default at its Service. The generated certificate is for the host that this names at install.',
  'hooks.tokenSecret':
    "A Secret in Hawser's namespace with [your own](/guides/rotate.md#use-your-own-secrets) `token`.",
  'hooks.tlsSecret':
    "A Secret in Hawser's namespace with your own `tls.crt`, `tls.key` and `ca.crt`, for the host `hawser.<namespace>.svc`.",
  'hooks.revision': 'Raise it to make Metacontroller read those two Secrets again.',
  'rbac.create': 'Creates the roles of Hawser and Metacontroller.',
  'rbac.aggregate': "Adds Hawser's kinds to the built-in `view` and `edit` roles.",
  'metacontroller.bundled':
    "[Installs Metacontroller too](/guides/install.md), in Hawser's namespace. Its Pods share `imagePullSecrets`, `podSecurityContext`, `nodeSelector`, `tolerations` and `priorityClassName` with Hawser's.",
  'metacontroller.namespace': 'The namespace of your own Metacontroller.',
  'metacontroller.serviceAccount': 'Its ServiceAccount, which gets a role. If this is empty, nobody does.',
  'metacontroller.image': "The bundled one's image, with the same keys as `image`.",
  'metacontroller.replicas': "The bundled one's Pods, of which one leads.",
  'metacontroller.resources': "The bundled one's resources, as in a container.",
  'networkPolicy.enabled':
    "Lets only Metacontroller's namespace, or the bundled one's Pods, reach the hooks.",
  'serviceMonitor.enabled': 'Creates a ServiceMonitor for the Prometheus Operator.',
  'serviceMonitor.labels': 'The labels by which your Prometheus selects it.',
  'serviceMonitor.interval': 'The time between two scrapes.',
  'prometheusRule.enabled': 'Creates the [alerts](metrics.md#alerts), as a PrometheusRule.',
  'prometheusRule.labels': 'The labels by which your Prometheus selects it.',
  resources: "As in a container. The memory limit leaves room for Armada's Helm runs.",
  podSecurityContext:
    'The default meets the restricted Pod Security profile. On OpenShift, ids of 1000 are left out.',
  podAnnotations: AS_IN_A_POD,
  podLabels: AS_IN_A_POD,
  nodeSelector: AS_IN_A_POD,
  tolerations: AS_IN_A_POD,
  affinity: AS_IN_A_POD,
  priorityClassName: AS_IN_A_POD,
  env: IN_THE_CONTAINER,
  envFrom: IN_THE_CONTAINER,
  extraArgs: IN_THE_CONTAINER,
  extraVolumes: "Added to Hawser's Pods.",
  extraVolumeMounts: IN_THE_CONTAINER,
};

/** @param values the text of the chart's values.yaml. */
export function chartPage(providers: readonly Provider[], values: string): string {
  const defaults: unknown = parse(values);
  const defaultAt = (path: string): unknown =>
    path.split('.').reduce((value, key) => (isObject(value) ? value[key] : undefined), defaults);
  const meanings = described(pathsIn(valuesSchema(providers) as Structural, ''), MEANINGS);
  return page(
    'Chart values',
    'A misspelt key or value fails the install.',
    table(
      ['Value', 'Default', 'Meaning'],
      Object.entries(meanings).map(([path, text]) => [
        code(path),
        shown(defaultAt(path), '').join(', '),
        text,
      ]),
    ),
  );
}

function pathsIn({ properties = {} }: Structural, prefix: string): string[] {
  return Object.entries(properties).flatMap(([key, schema]) => {
    const path = prefix + key;
    // Helm adds `global`.
    if (key === 'global') return [];
    return path in MEANINGS || !schema.properties ? [path] : pathsIn(schema, `${path}.`);
  });
}

/** Each value that is not empty, with its path below the row's. */
function shown(value: unknown, path: string): string[] {
  if (isObject(value))
    return Object.entries(value).flatMap(([key, inner]) => shown(inner, path ? `${path}.${key}` : key));
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return !text || text === '[]' ? [] : [code(path ? `${path}: ${text}` : text)];
}
