import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parseDocuments } from '../../src/io/documents.ts';
import { toYamlStream } from '../../src/manifests/yaml.ts';
import { readInputs } from '../../src/migration/inputs.ts';
import { makePlan } from '../../src/migration/plan.ts';
import { serveSimulator } from '../../src/sandbox/simulator.ts';
import { folderWith } from '../support/cli.ts';

export const titleOf = ({ kind, name, metadata }) => `${kind} ${name ?? metadata.name}`;

export function inputsOf({ kinds, runtime }, text) {
  const { documents, faults } = parseDocuments(text, 'f');
  const read = readInputs(documents, { kinds, defaults: runtime.defaults, namespace: 'default' });
  return { inputs: read.inputs, faults: [...faults, ...read.faults] };
}

/** Plans these manifests, or the cluster's own objects, and holds the plan to changing nothing. */
export async function plan(rig, manifests, { hasCluster = true } = {}) {
  const { inputs, faults = [] } = manifests ? inputsOf(rig, toYamlStream(manifests)) : {};
  const { intercept } = rig;
  const writes = [];
  rig.intercept = (request, deliver) => {
    const { method, path } = request;
    if (method !== 'GET' && !path.includes('dryRun=All')) writes.push(`${method} ${path}`);
    return intercept(request, deliver);
  };
  const version = rig.cluster.version;
  const result = await makePlan({ kinds: rig.kinds, runtime: rig.runtime, inputs, hasCluster });
  rig.intercept = intercept;
  const errors = rig.logs.filter(({ level }) => level === 'error');
  expect({ faults, writes, errors, version: rig.cluster.version }).toEqual({ faults: [], writes: [], errors: [], version });
  return result;
}

/** What is not in step, as `{ 'Queue orders': 'create' }`. */
export const actionsIn = ({ objects }) =>
  Object.fromEntries(objects.filter(({ action }) => action !== 'none').map((entry) => [titleOf(entry), entry.action]));

export async function onLoopback(simulator) {
  const served = await serveSimulator(simulator);
  onTestFinished(() => served.close());
  return served;
}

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
export function refuse(rig, pattern, message = 'forbidden') {
  rig.intercept = async ({ method, path }, deliver) =>
    pattern.test(`${method} ${path}`) ? { status: 403, headers: {}, body: JSON.stringify({ message }) } : deliver();
}
