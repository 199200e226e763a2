import { join } from 'node:path';
import { expect } from 'vitest';
import { makeAudit } from '../../src/commands/audit.ts';
import { readInputs } from '../../src/commands/files/inputs.ts';
import { handBack } from '../../src/commands/hand-back.ts';
import { makePlan } from '../../src/commands/plan/plan.ts';
import { controllerResource } from '../../src/engine/controller.ts';
import { parseDocuments } from '../../src/io/yaml/documents.ts';
import { controllers, DEFAULT_HOOK_URL } from '../../src/manifests/controllers.ts';
import { crds } from '../../src/manifests/crds.ts';
import { toYamlStream } from '../../src/manifests/yaml.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { CRDS } from '../../src/sdk/kube/objects.ts';
import { readSettings } from '../../src/sdk/settings.ts';
import { folderWith } from '../support/cli.ts';
import { onLoopback } from '../support/loopback.ts';
import { readingWith } from './validate/support.ts';

export const titleOf = ({ kind, name, metadata }) => `${kind} ${name ?? metadata.name}`;

const { kinds: EVERY_KIND, defaults: DEFAULTS } = await readingWith();

/** Without a bed, as the command reads it by default. */
export function inputsOf(text, { kinds = EVERY_KIND, runtime = { defaults: DEFAULTS } } = {}) {
  const { documents, faults } = parseDocuments(text, 'f');
  const read = readInputs(documents, { kinds, defaults: runtime.defaults, namespace: 'default' });
  return { inputs: read.inputs, faults: [...faults, ...read.faults] };
}

function filed(bed, manifests) {
  if (!manifests) return undefined;
  const { inputs, faults } = inputsOf(toYamlStream(manifests), bed);
  expect(faults).toEqual([]);
  return inputs;
}

const providerOf = ({ kinds }) => PROVIDERS.find(({ name }) => name === kinds[0].provider);

async function changingNothing(bed, run) {
  const [{ intercept }, { version }, writes] = [bed, bed.cluster, []];
  bed.intercept = (request, deliver) => {
    const { method, path } = request;
    if (method !== 'GET' && !path.includes('dryRun=All')) writes.push(`${method} ${path}`);
    return intercept(request, deliver);
  };
  const result = await run().finally(() => (bed.intercept = intercept));
  expect({ writes, version: bed.cluster.version }).toEqual({ writes: [], version });
  return result;
}

/** Plans these manifests, or the cluster's own objects, and holds the plan to changing nothing. */
export function plan(bed, manifests, { hasCluster = true, base, prune } = {}) {
  const { kinds, runtime } = bed;
  const request = {
    kinds,
    runtime,
    inputs: filed(bed, manifests),
    base: filed(bed, base),
    hasCluster,
    prune,
  };
  return changingNothing(bed, () => makePlan(request));
}

/** The same for an audit. */
export function audit(bed, manifests, { hasCluster = true } = {}) {
  const { settings, runtime } = bed;
  const request = {
    providers: [providerOf(bed)],
    settings,
    io: runtime.io,
    inputs: filed(bed, manifests),
    hasCluster,
  };
  return changingNothing(bed, () => makeAudit(request));
}

/** Imports these documents, or else from the upstream. Without flags, the importer has the bed's settings. */
export function importing(bed, { flags, values = [], includeSecrets = false } = {}) {
  const { importer } = providerOf(bed);
  const settings = flags ? readSettings(importer.settings, flags) : bed.settings;
  const documents = values.map((value, index) => ({ value, origin: `file:${index}` }));
  return changingNothing(bed, () => bed.run(importer.run({ settings, documents, includeSecrets })));
}

export function handingBack({ kinds, settings, runtime }, dryRun = false) {
  return handBack({ kinds, predecessor: kinds[0].predecessor, settings, io: runtime.io, dryRun });
}

export const entryOf = ({ objects }, title) => objects.find((entry) => titleOf(entry) === title);

/** What is not in sync, as `{ 'Queue orders': 'create' }`. */
export const actionsIn = ({ objects }) =>
  Object.fromEntries(
    objects.filter(({ action }) => action !== 'none').map((entry) => [titleOf(entry), entry.action]),
  );

/** The environment in which a command finds this simulated API server. */
export async function kubeconfigOf(api, namespace) {
  const config = {
    clusters: [{ name: 'test', cluster: { server: (await onLoopback(api)).url } }],
    contexts: [{ name: 'test', context: { cluster: 'test', namespace } }],
    'current-context': 'test',
  };
  return { KUBECONFIG: join(folderWith({ config: JSON.stringify(config) }), 'config') };
}

/** Makes the API server refuse the requests whose `METHOD path` matches. */
export function refuse(bed, pattern, message = 'forbidden') {
  bed.intercept = async ({ method, path }, deliver) =>
    pattern.test(`${method} ${path}`)
      ? { status: 403, headers: {}, body: JSON.stringify({ message }) }
      : deliver();
}

const clusterWide = (apiVersion, kind, plural = `${kind.toLowerCase()}s`) => ({
  apiVersion,
  kind,
  plural,
  clusterScoped: true,
});
export const ADMISSION = 'admissionregistration.k8s.io/v1';
export const objectOf = ({ apiVersion, kind }, name, more = {}) => ({
  apiVersion,
  kind,
  metadata: { name },
  ...more,
});
export const METACONTROLLER_CRD = objectOf(CRDS, 'decoratorcontrollers.metacontroller.k8s.io', {
  spec: { properties: { endpointConfigs: {} } },
});

export const workload = (name, image, { args, replicas = 1, kind = 'Deployment' } = {}) =>
  objectOf({ apiVersion: 'apps/v1', kind }, name, {
    spec: { replicas, template: { spec: { containers: [{ image, args }] } } },
  });

/** Adds what a sound installation has around the objects: Metacontroller, and Hawser's CRDs and controllers. */
export function install({ cluster, kinds }) {
  cluster.install(
    ...['CompositeController', 'DecoratorController'].map(controllerResource),
    ...['Deployment', 'StatefulSet'].map((kind) => ({
      ...clusterWide('apps/v1', kind),
      clusterScoped: false,
    })),
    ...[
      'ValidatingWebhookConfiguration',
      'MutatingWebhookConfiguration',
      'MutatingAdmissionPolicyBinding',
    ].map((kind) => clusterWide(ADMISSION, kind)),
    clusterWide(ADMISSION, 'MutatingAdmissionPolicy', 'mutatingadmissionpolicies'),
  );
  const manifests = [
    METACONTROLLER_CRD,
    workload('metacontroller', 'metacontroller:v4.17.2', {
      kind: 'StatefulSet',
      args: ['--client-go-qps=2000'],
    }),
    ...crds(kinds),
    ...controllers(kinds, { hookUrl: DEFAULT_HOOK_URL, interval: 60_000 }),
  ];
  for (const manifest of manifests) cluster.apply(manifest);
}
