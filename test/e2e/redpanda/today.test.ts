import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseJson } from '../../../src/data/json.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import { applied, conditionOf, record, reportOf, secretManifest } from '../../providers/redpanda/fixtures.ts';
import { publishedProperties } from '../../sandbox/redpanda/published-properties.ts';
import { createAuthority } from '../../support/certificates.ts';
import { parseManifests, readManifests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, ROOT, upstream } from '../../support/needs.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import { expectRest, moreChecks, startSite } from './site.ts';

const today = (file) => upstream('redpanda', 'today', file);
const example = (name) => readManifests(`${ROOT}/examples/redpanda/${name}.yaml`)[0];
const USERS = { 'kubernetes-controller': 'bootstrap-password' };
const GUARDED = { admin_api_require_auth: true, superusers: [...Object.keys(USERS), 'from-a-secret'] };

/** What the chart makes of a sample: brokers that hold the rendered values, behind TLS, and their Secrets. */
async function install(
  sample,
  { name = sample, namespace = 'default', values = {}, mutual = false, hasCa = true } = {},
) {
  const [rendered] = readManifests(today(`${sample}.configmap.yaml`));
  const template = Object.entries(parseJson(rendered.data['.bootstrap.json.in']));
  const domain = `${name}.${namespace}.svc.cluster.local`;
  const redpanda = new RedpandaSimulator({
    properties: publishedProperties(),
    hosts: [`${name}-0.${domain}`],
    users: USERS,
    values: { ...Object.fromEntries(template.map(([key, text]) => [key, parse(text)])), ...values },
  });
  const authority = await createAuthority(name);
  const [{ cert, key }, client] = [await authority.server([`*.${domain}`]), await authority.client()];
  const server = await serveSimulator(redpanda, {
    tls: { cert, key, ca: authority.cert, requestCert: mutual },
  });
  const secret = (suffix, data) => secretManifest(namespace, `${name}-${suffix}`, data);
  return {
    redpanda,
    ...record(redpanda),
    server,
    rule: `*.${domain}:9644:127.0.0.1:${server.port}`,
    manifests: [
      mergePatch(rendered, { metadata: { name, namespace } }),
      secret('default-cert', { 'tls.crt': cert, 'tls.key': key, ...(hasCa && { 'ca.crt': authority.cert }) }),
      secret('default-client-cert', { 'tls.crt': client.cert, 'tls.key': client.key }),
      secret('bootstrap-user', { password: USERS['kubernetes-controller'] }),
    ],
  };
}

describe.skipIf(lacks(...STACK_NEEDS, 'openssl'))("today's Redpanda kind, and the chart alone", () => {
  let site;
  const installs = {};

  beforeAll(async () => {
    installs.basic = await install('basic', { hasCa: false });
    installs.sasl = await install('sasl', { values: GUARDED });
    installs.tuned = await install('tuned', {
      mutual: true,
      values: {
        kafka_noproduce_topics: ['frozen', 'archive'],
        iceberg_rest_catalog_client_secret: 'catalog-password',
      },
    });
    installs.chart = await install('sasl', { name: 'redpanda', namespace: 'streaming', values: GUARDED });
    const crds = parseManifests(
      gunzipSync(readFileSync(today('cluster.redpanda.com_redpandas.yaml.gz'))).toString(),
    );
    site = await startSite({ crds, connectTo: Object.values(installs).map(({ rule }) => rule) });
    await site.api.createNamespace('streaming');
    await site.api.apply(Object.values(installs).flatMap(({ manifests }) => manifests));
  });
  afterAll(() => Promise.all([site?.stop(), ...Object.values(installs).map(({ server }) => server.close())]));

  const said = async (object, type = 'Ready') => conditionOf(await site.api.get(object), type);

  /** Applies a sample unchanged, and plays the operator. */
  async function operate(name) {
    const [object] = await site.api.apply(readManifests(today(`${name}.yaml`)));
    await eventually(async () => expect((await said(object)).reason).toBe('AwaitingOperator'));
    expect(installs[name].requests).toEqual([]);
    await site.api.patchStatus(object, applied());
    await eventually(async () => expect((await said(object))?.status).not.toBe('False'));
    return { ...installs[name], object };
  }

  test.concurrent('basic: silent, then drift is named, and nothing but the annotation is written', async () => {
    const cluster = await operate('basic');
    const { object, redpanda, writes } = cluster;
    await expectRest(site, cluster);
    const before = await site.api.get(object);
    expect(reportOf(before)).toEqual({});

    redpanda.set({ kafka_connection_rate_limit: 5 });
    await eventually(async () =>
      expect(await site.messages(object, 'DriftDetected')).toEqual([
        'kafka_connection_rate_limit: desired 1000, observed 5',
      ]),
    );
    await expectRest(site, cluster);
    const after = await site.api.get(object);
    expect(reportOf(after).drift).toEqual([
      { path: 'kafka_connection_rate_limit', desired: '1000', observed: '5' },
    ]);
    expect([after.spec, after.status, after.metadata.generation]).toEqual([before.spec, before.status, 1]);
    expect([after.metadata.finalizers, writes()]).toEqual([undefined, []]);
    expect(await site.output(object)).toMatch(/^hawser_drift_total\{.*kind="Redpanda".*\} 1$/m);

    redpanda.set({ kafka_connection_rate_limit: 1000 });
    await eventually(async () => expect(reportOf(await site.api.get(object))).toEqual({}));
  });

  test.concurrent('sasl: the bootstrap user signs in, and no password is shown', async () => {
    const cluster = await operate('sasl');
    const { object } = cluster;
    expect((await said(object, 'Unverifiable')).message).toMatch(/: superusers$/);
    expect((await said(object, 'Undeclared')).message).toMatch(/: admin_api_require_auth$/);
    expect((await said(object, 'Drifted')).status).toBe('False');
    await expectRest(site, cluster);
    expect(await site.output(object)).not.toMatch(
      /bootstrap-password|superpassword|from-a-secret|PRIVATE KEY/,
    );
  });

  test.concurrent('tuned: over mutual TLS, the three values that the chart dropped are named once', async () => {
    const cluster = await operate('tuned');
    const { object, redpanda } = cluster;
    await expectRest(site, cluster);
    expect(await site.messages(object, 'NotRendered')).toEqual([
      expect.stringMatching(
        /: enable_metrics_reporter, group_initial_rebalance_delay, kafka_connection_rate_limit$/,
      ),
    ]);
    expect([(await said(object, 'Drifted')).status, await said(object, 'Undeclared')]).toEqual([
      'False',
      undefined,
    ]);

    redpanda.set({ cloud_storage_region: 'left-behind' });
    await eventually(async () =>
      expect(await site.messages(object, 'Undeclared')).toEqual([
        expect.stringMatching(/: cloud_storage_region$/),
      ]),
    );
    expect(await site.output(object)).not.toMatch(/left-behind|catalog-password|PRIVATE KEY/);
  });

  test.concurrent('the example of a chart install reports, and never writes', async () => {
    const cluster = installs.chart;
    const metadata = { name: 'redpanda', namespace: 'streaming' };
    const spec = { clusterIP: 'None', selector: { app: 'redpanda' } };
    await site.api.apply({ apiVersion: 'v1', kind: 'Service', metadata, spec });
    const object = await site.api.apply(example('chart-install'));
    cluster.redpanda.set({ kafka_connection_rate_limit: 5 });
    await eventually(async () =>
      expect(reportOf(await site.api.get(object))).toMatchObject({
        drift: [{ path: 'kafka_connection_rate_limit', desired: '1000', observed: '5' }],
        undeclaredProperties: ['admin_api_require_auth'],
      }),
    );
    await moreChecks(cluster);
    expect([(await said(object)).status, cluster.writes()]).toEqual(['True', []]);

    for (const added of [{ properties: {} }, { secretProperties: { a: { name: 'b', key: 'c' } } }])
      await expect(site.api.patch(object, { spec: added })).rejects.toThrow('chartConfigMapRef excludes');
  });

  test.concurrent("Hawser's own example of a Redpanda is accepted whole", async () => {
    const object = await site.api.apply(example('redpanda'));
    expect(object.spec).toMatchObject(example('redpanda').spec);
    await eventually(async () => expect((await said(object)).reason).toBe('AwaitingOperator'));
  });

  test('an audit names what Undeclared does, and the commands show no password', async () => {
    await site.api.delete(example('redpanda'));
    const flags = [
      '--providers=redpanda',
      ...site.argsWith().filter((one) => one.startsWith('--connect-to')),
    ];
    // On a busy machine a broker may miss its two seconds, which a command reports and does not retry.
    const run = (args, code) =>
      eventually(async () => {
        const result = await site.stack.cli(args);
        expect(result).toMatchObject({ code });
        return result;
      });
    const audit = await run(['audit', '-o', 'json', ...flags], 2);
    const { undeclared, errors } = JSON.parse(audit.stdout);
    expect([new Set(undeclared.map(({ name }) => name)), errors]).toEqual([
      new Set(['admin_api_require_auth', 'cloud_storage_region']),
      [],
    ]);
    const plan = await run(['plan', ...flags], 2);
    const doctor = await run(['doctor', ...flags], 0);
    const handBack = await run(['hand-back', 'redpanda', '--dry-run'], 0);
    expect(JSON.stringify([audit, plan, doctor, handBack])).not.toMatch(
      /-password|superpassword|left-behind/,
    );
  });
});
