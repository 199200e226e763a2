import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import {
  conditionOf,
  CONFIGURED,
  configuredOf,
  podManifest,
  podStatus,
  record,
  secretManifest,
  templateBaseline,
} from '../../providers/redpanda/fixtures.ts';
import { asTemplate } from '../../providers/redpanda/spellings.ts';
import { createAuthority } from '../../support/certificates.ts';
import { readManifests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, ROOT, upstream } from '../../support/needs.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import {
  CRD_TODAY,
  expectSignalOnDrift,
  expectSilenceInEverySpelling,
  moreChecks,
  startSite,
} from './site.ts';

const POOLS = ['nodepool1', 'nodepool2'].flatMap((pool) => [0, 1, 2].map((index) => `${pool}-${index}`));

/** What the operator would make of each of its samples. `pods` follow the Cluster's name. */
const EXAMPLES = [
  { file: 'additional_configuration.yaml', name: 'additional-configuration', pods: ['0'] },
  { file: 'cluster_configuration.yaml', name: 'centralized-configuration', pods: ['0', '1'], sasl: true },
  { file: 'external_connectivity.yaml', name: 'external-connectivity', pods: ['0', '1', '2'] },
  { file: 'mtls.yaml', name: 'cluster-sample-mtls', pods: ['0'], tls: 'mutual' },
  { file: 'node_pools.yaml', name: 'nodepool-cluster', pods: POOLS },
  { file: 'one_node_cluster.yaml', name: 'one-node-cluster', pods: ['0'] },
  { file: 'sasl.yaml', name: 'cluster-sample-sasl', pods: ['0'], sasl: true },
  { file: 'tls.yaml', name: 'cluster-sample-tls', pods: ['0'], tls: 'server' },
];

const SIZE = { log_segment_size: '536870912' };
const RPK = { username: 'rpk_client', password: 'rpk-password' };

/** Each has its own port and authority, and lets in only the right kind of client. */
async function serveExample({ name, pods, tls, sasl }) {
  const domain = `${name}.samples.svc.cluster.local`;
  const hosts = pods.map((pod) => `${name}-${pod}.${domain}.`);
  const values = sasl ? { admin_api_require_auth: true, superusers: [RPK.username] } : {};
  const redpanda = new RedpandaSimulator({ hosts, values, users: { [RPK.username]: RPK.password } });
  // So that finding the leader takes every address.
  redpanda.leaderId = hosts.length - 1;

  const secrets = sasl ? [secretManifest('samples', `${name}-rpk-sasl`, RPK)] : [];
  const serverNames = new Set();
  let options;
  if (tls) {
    const authority = await createAuthority(name);
    const [{ cert, key }, client] = [
      await authority.server([domain, `*.${domain}`]),
      await authority.client(),
    ];
    const SNICallback = (serverName, done) => (serverNames.add(serverName), done(null));
    options = { cert, key, ca: authority.cert, requestCert: tls === 'mutual', SNICallback };
    secrets.push(
      secretManifest('samples', `${name}-admin-api-node`, { 'ca.crt': authority.cert }),
      secretManifest('samples', `${name}-admin-api-client`, {
        'tls.crt': client.cert,
        'tls.key': client.key,
      }),
    );
  }
  const server = await serveSimulator(redpanda, { tls: options });
  return {
    ...record(redpanda),
    hosts,
    secrets,
    serverNames,
    server,
    rule: `*.${domain}:9644:127.0.0.1:${server.port}`,
  };
}

describe.skipIf(lacks(...STACK_NEEDS, 'openssl'))("Clusters under today's CRD", () => {
  let site;
  let served = [];

  beforeAll(async () => {
    served = await Promise.all(EXAMPLES.map(serveExample));
    site = await startSite({ crd: CRD_TODAY, connectTo: served.map(({ rule }) => rule) });
    await site.api.createNamespace('samples');
  });
  afterAll(() => Promise.all([site?.stop(), ...served.map(({ server }) => server.close())]));

  test('every sample of the operator is covered', () => {
    expect(EXAMPLES.map(({ file }) => file)).toEqual(readdirSync(upstream('redpanda', 'examples')).sort());
  });

  test.concurrent.each(EXAMPLES)('$file reaches the right address with the right TLS', async (example) => {
    const { hosts, secrets, serverNames, requests } = served[EXAMPLES.indexOf(example)];
    const [object] = readManifests(upstream('redpanda', 'examples', example.file));
    object.metadata.namespace = 'samples';
    const pods = example.pods.map((pod) => podManifest(object, `${example.name}-${pod}`));
    await site.api.apply([...secrets, ...pods, templateBaseline(object, SIZE), object]);
    for (const pod of pods) await site.api.patchStatus(pod, podStatus());
    await site.api.patchStatus(object, { conditions: [CONFIGURED] });

    await eventually(async () => expect(configuredOf(await site.api.get(object)).reason).toBe('Drift'));
    expect([...new Set(requests.map(({ headers }) => headers.host))]).toEqual(
      hosts.map((host) => `${host}:9644`),
    );
    expect([...serverNames]).toEqual(example.tls ? [hosts[0].slice(0, -1)] : []);
    expect(requests.some(({ headers }) => headers.authorization)).toBe(example.sasl ?? false);
    expect(await site.output(object)).not.toMatch(/rpk-password|PRIVATE KEY/);
  });

  test.concurrent('a changed property is signalled and named, and the rest of the status stays', async () => {
    const quiescent = { ...CONFIGURED, type: 'OperatorQuiescent' };
    const status = {
      replicas: 1,
      version: 'v24.3.1',
      observedGeneration: 1,
      conditions: [CONFIGURED, quiescent],
    };
    await expectSignalOnDrift(site, (object) => templateBaseline(object, SIZE), status);
  });

  test.concurrent('superusers that a fixup completes are never written', async () => {
    const baseline = (object) =>
      templateBaseline(object, { ...SIZE, superusers: '["admin"]' }, ['superusers']);
    const cluster = await site.operated('incomplete', baseline, {
      annotations: { 'hawser.dev/drift-policy': 'correct' },
      values: { superusers: ['admin', 'rpk_client'] },
    });
    await cluster.markConfigured();
    await moreChecks(cluster);
    expect(cluster.writes()).toEqual([{ upsert: { log_segment_size: 536870912 }, remove: [] }]);
    expect(conditionOf(await site.api.get(cluster.object), 'Unverifiable').message).toContain('superusers');
  });

  test.concurrent("Hawser's own example is accepted", async () => {
    const [object] = await site.api.apply(readManifests(`${ROOT}/examples/redpanda/cluster.yaml`));
    await eventually(async () =>
      expect(conditionOf(await site.api.get(object)).reason).toBe('AwaitingOperator'),
    );
  });

  test.each([
    [
      'a certificate from another authority',
      'tls',
      'node',
      ({ cert }) => ({ 'ca.crt': cert }),
      /not trusted/,
    ],
    ['a broken key pair', 'mtls', 'client', ({ cert }) => ({ 'tls.crt': cert, 'tls.key': 'no key' }), /TLS/],
  ])('%s fails the check, and leaves the condition alone', async (_, sample, secret, data, message) => {
    const name = `cluster-sample-${sample}`;
    const object = {
      apiVersion: 'redpanda.vectorized.io/v1alpha1',
      kind: 'Cluster',
      metadata: { name, namespace: 'samples' },
    };
    await site.api.apply(
      secretManifest('samples', `${name}-admin-api-${secret}`, data(await createAuthority())),
    );
    await site.api.patchStatus(object, { conditions: [CONFIGURED] });
    await eventually(async () => expect(conditionOf(await site.api.get(object)).message).toMatch(message));
    expect(configuredOf(await site.api.get(object))).toEqual(CONFIGURED);
  });

  test('a template of all 577 properties, in each spelling, gives no signal and no write', async () => {
    await expectSilenceInEverySpelling(site, (object, values) =>
      templateBaseline(object, asTemplate(values)),
    );
  });
});
