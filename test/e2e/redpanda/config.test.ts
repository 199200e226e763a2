import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { RedpandaSimulator } from '../../../src/sandbox/redpanda/cluster.ts';
import { serveSimulator } from '../../../src/sandbox/simulator.ts';
import { readMemory } from '../../../src/sdk/memory.ts';
import {
  annotationBaseline,
  conditionOf,
  configManifest,
  record,
  secretManifest,
} from '../../providers/redpanda/fixtures.ts';
import { createAuthority } from '../../support/certificates.ts';
import { readManifests } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, ROOT } from '../../support/needs.ts';
import { temporaryFolder } from '../../support/process.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import { CRD_2022, everySpelling, expectRest, moreChecks, operatorCrd, startSite } from './site.ts';

const WAREHOUSE = 'warehouse-0.warehouse.streaming';
const example = (name) => readManifests(`${ROOT}/examples/redpanda/${name}.yaml`);

describe.skipIf(lacks(...STACK_NEEDS, 'openssl'))("RedpandaConfig, without the operator's CRD", () => {
  const warehouse = new RedpandaSimulator({
    users: { hawser: 'replace-this-password' },
    values: { admin_api_require_auth: true, superusers: ['hawser'] },
  });
  let site, server, authority;

  beforeAll(async () => {
    authority = await createAuthority();
    const { cert, key } = await authority.server([WAREHOUSE]);
    server = await serveSimulator(warehouse, { tls: { cert, key, ca: authority.cert, requestCert: true } });
    site = await startSite({ connectTo: [`${WAREHOUSE}:9644:127.0.0.1:${server.port}`] });
  });
  afterAll(() => Promise.all([site?.stop(), server?.close()]));

  const reaches = (object, reason) =>
    eventually(async () => {
      const stored = await site.api.get(object);
      expect(conditionOf(stored)).toMatchObject({ reason, observedGeneration: stored.metadata.generation });
      return stored;
    });

  test('the example is applied, rests, is repaired past a dead broker, and outlives its deletion', async () => {
    const simulated = site.redpanda([0, 1, 2].map((index) => `redpanda-${index}.redpanda.streaming`));
    const { redpanda, writes } = simulated;
    const [manifest] = example('redpandaconfig');
    const namespace = 'streaming';
    await site.api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const object = await site.api.apply(mergePatch(manifest, { metadata: { namespace } }));
    await reaches(object, 'HostNotAllowed');
    const spec = { clusterIP: 'None', selector: { app: 'redpanda' } };
    await site.api.apply({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'redpanda', namespace },
      spec,
    });
    await reaches(object, 'InSync');
    await moreChecks(simulated, 1);
    const kubernetesWrites = () => site.api.writeCount({ resource: 'redpandaconfigs' });
    const [before, events] = [await kubernetesWrites(), await site.api.events(object)];
    await moreChecks(simulated);
    expect([await kubernetesWrites(), await site.api.events(object), writes().length]).toEqual([
      before,
      events,
      1,
    ]);

    redpanda.broker(0).down = true;
    redpanda.leaderId = 1;
    redpanda.writeFaults.push({ leaderMovesTo: 2 });
    redpanda.set({ log_retention_ms: 1000, enable_sasl: true });
    await eventually(async () => {
      expect(await site.messages(object, 'DriftCorrected')).toEqual([
        'Corrected spec.properties.log_retention_ms: desired 2592000000, observed 1000',
      ]);
    });

    await site.stack.hawser.kill();
    await site.api.patch(object, { spec: { properties: { default_topic_replications: null } } });
    await site.stack.hawser.start();
    await reaches(object, 'InSync');
    expect(writes().at(-1)).toEqual({ upsert: {}, remove: ['default_topic_replications'] });

    await site.api.delete(object);
    expect(await site.api.get(object)).toBeUndefined();
    expect([redpanda.value('log_retention_ms'), redpanda.value('enable_sasl')]).toEqual([2592000000, true]);
  });

  test('a null or a misspelling in an applied manifest resets nothing that matters, and a duplicate stalls', async () => {
    const { redpanda, writes } = site.redpanda(['kept-0.test', 'kept-1.test']);
    const config = (name, broker, properties) =>
      configManifest('default', name, { adminUrls: [`http://kept-${broker}.test:9644`], properties });
    const object = config('kept', 0, {});
    async function apply(properties) {
      await site.api.kubectl(['apply', '-f', '-'], JSON.stringify(config('kept', 0, properties)));
      return reaches(object, 'InSync');
    }
    await apply({ log_retention_ms: -1, enable_sasl: true });

    // Within one second, the name tells which is older.
    const duplicate = await site.api.apply(config('later', 1, { delete_retention_ms: 3600000 }));
    await reaches(duplicate, 'NamedTwice');
    await site.api.delete(duplicate);

    await apply({ log_retention_ms: null, enable_sasl: true });
    const warnings = () => site.messages(object, 'LeftInPlace');
    await eventually(async () =>
      expect(await warnings()).toEqual([expect.stringContaining('log_retention_ms')]),
    );

    const misspelt = await apply({ enable_sals: true });
    expect(conditionOf(misspelt, 'UnknownProperties').message).toMatch(/not reset: enable_sasl$/);
    expect([redpanda.value('log_retention_ms'), writes().length, (await warnings()).length]).toEqual([
      -1, 1, 1,
    ]);
    expect(site.stack.log()).toMatch(/"object":"RedpandaConfig default\/kept","outcome":"InSync"/);
    await site.api.delete(object);
  });

  test('the tiered storage example: mutual TLS, a rotated secret, a refusal and the lock-out guard', async () => {
    const client = await authority.client();
    const stored = await site.api.apply([
      secretManifest('default', 'warehouse-ca', { 'ca.crt': authority.cert }),
      secretManifest('default', 'warehouse-client', { 'tls.crt': client.cert, 'tls.key': client.key }),
      ...example('tiered-storage'),
    ]);
    const object = stored.at(-1);
    await reaches(object, 'InSync');
    expect([warehouse.value('cloud_storage_secret_key'), warehouse.version]).toEqual(['replace-this-key', 2]);

    await site.api.patch(secretManifest('default', 'warehouse-bucket', {}), {
      stringData: { key: 'rotated-key' },
    });
    await eventually(() => expect(warehouse.value('cloud_storage_secret_key')).toBe('rotated-key'));

    await site.api.patch(object, { spec: { properties: { cloud_storage_bucket: null } } });
    const { status } = await reaches(object, 'Rejected');
    expect(status.rejected).toMatchObject([{ property: 'cloud_storage_enabled' }]);

    await site.api.patch(object, {
      spec: { properties: { cloud_storage_bucket: 'b', superusers: ['other'] } },
    });
    await reaches(object, 'WouldLockOut');
    expect([warehouse.value('superusers'), warehouse.version]).toEqual([['hawser'], 3]);
    expect(await site.output(object)).not.toMatch(/replace-this|rotated-key|PRIVATE KEY/);
  });

  test.each([
    [{ adminUrls: [] }, /at least 1 items/],
    [{ adminUrls: ['http://user:password@redpanda.test:9644'] }, /should match/],
    [{ adminUrls: ['http://redpanda.test:9644'], tls: {} }, /every URL must be https/],
  ])('the API server refuses %j', async (spec, message) => {
    await expect(site.api.apply(configManifest('default', 'refused', spec))).rejects.toThrow(message);
  });

  test('an integer that Kubernetes has rounded is not sent', async () => {
    const spec = {
      adminUrls: ['http://redpanda.test:9644'],
      properties: { retention_bytes: 12345678901234567891n },
    };
    const stored = await reaches(
      await site.api.apply(configManifest('default', 'rounded', spec)),
      'InvalidSpec',
    );
    expect(conditionOf(stored).message).toContain('must be quoted');
  });

  test('all 577 properties, in a sample of spellings, are in sync with no write', async () => {
    for (const { round, properties, values, set } of everySpelling().filter((each) => each.round % 5 === 0)) {
      const simulated = site.redpanda([`spelt-${round}.test`], { properties });
      set(simulated.redpanda);
      simulated.requests.length = 0;
      const quoted = Object.entries(values).map(([name, value]) => [
        name,
        value >= 2n ** 63n ? `${value}` : value,
      ]);
      const spec = { adminUrls: [`http://spelt-${round}.test:9644`], properties: Object.fromEntries(quoted) };
      const object = await site.api.apply(configManifest('default', `spelt-${round}`, spec));
      await reaches(object, 'InSync');

      // A secret cannot be compared, so a new object sends it once whatever it is.
      const written = simulated.writes().flatMap(({ upsert, remove }) => [...Object.keys(upsert), ...remove]);
      expect(written.filter((name) => !simulated.redpanda.byName.get(name).secret)).toEqual([]);
      // The check after a write takes note of it.
      await eventually(async () =>
        expect(readMemory(await site.api.get(object)).facts.attempted).toBeUndefined(),
      );
      await expectRest(site, { ...simulated, object });
      await site.api.delete(object);
    }
  });

  test('a client certificate is a login only where the listener requires one', async () => {
    const [{ cert, key }, client] = [await authority.server(), await authority.client()];
    const keys = { 'ca.crt': authority.cert, 'tls.crt': client.cert, 'tls.key': client.key };
    await site.api.apply(secretManifest('default', 'keys', keys));
    const tls = { caSecretRef: { name: 'keys' }, clientCertSecretRef: { name: 'keys' } };
    const listen = async (requestCert) => {
      const redpanda = new RedpandaSimulator();
      const served = await serveSimulator(redpanda, { tls: { cert, key, ca: authority.cert, requestCert } });
      onTestFinished(() => served.close());
      return { redpanda, ...served };
    };
    const [strict, open] = [await listen(true), await listen(false)];
    await site.stack.hawser.restart({
      args: site.argsWith(...[strict, open].map(({ port }) => `127.0.0.1:${port}::`)),
    });
    const configure = (name, { url }) =>
      site.api.apply(
        configManifest('default', name, { adminUrls: [url], tls, properties: { enable_sasl: true } }),
      );
    await reaches(await configure('strict', strict), 'InSync');
    await reaches(await configure('open', open), 'HostNotAllowed');
    expect([strict, open].map(({ redpanda }) => redpanda.value('enable_sasl'))).toEqual([true, false]);
  });

  test('a host that requires a login of the first request alone is not sent one', async () => {
    const [users, values] = [{ root: 'root-password' }, { admin_api_require_auth: true }];
    const { redpanda } = site.redpanda(['moving.example'], { users, values });
    const signedIn = [];
    let count = 0;
    redpanda.onRequest = ({ headers }) => {
      if (headers.authorization) signedIn.push(headers);
      if (++count === 2) redpanda.set({ admin_api_require_auth: false });
    };
    await site.api.apply(secretManifest('default', 'moving', { username: 'root', password: users.root }));
    const spec = {
      adminUrls: ['http://moving.example:9644'],
      credentialsSecretRef: { name: 'moving' },
      properties: { enable_sasl: true },
    };
    await reaches(await site.api.apply(configManifest('default', 'moving', spec)), 'HostNotAllowed');
    expect([signedIn, redpanda.value('enable_sasl')]).toEqual([[], false]);
  });

  test('an import of all 577 properties has an empty plan, and applying it writes nothing', async () => {
    const { properties, values } = everySpelling()[10];
    const redpanda = new RedpandaSimulator({ properties, values, users: { root: 'root-password' } });
    redpanda.set({ admin_api_require_auth: true, superusers: ['root'], retention_bytes: 2n ** 64n - 1n });
    const { writes } = record(redpanda);
    const { cert, key } = await authority.server();
    const client = await authority.client();
    const served = await serveSimulator(redpanda, {
      tls: { cert, key, ca: authority.cert, requestCert: true },
    });
    onTestFinished(() => served.close());
    const passwordFile = join(temporaryFolder(), 'password');
    writeFileSync(passwordFile, 'root-password\n');

    const flags = {
      '--url': served.url,
      '--name': 'imported',
      '--username': 'root',
      '--password-file': passwordFile,
      '--client-cert-file': client.certFile,
      '--client-key-file': client.keyFile,
      '--ca-file': authority.certFile,
    };
    const imported = await site.stack.cli([
      'import',
      'redpanda',
      '--include-secrets',
      ...Object.entries(flags).flat(),
    ]);
    expect(imported.code, imported.stderr).toBe(0);
    const plan = await site.stack.cli(['plan', '-f', '-', '--ca-file', authority.certFile], {
      input: imported.stdout,
    });
    expect(plan.code, plan.stdout + plan.stderr).toBe(0);

    await site.stack.hawser.restart({
      args: ['--ca-file', authority.certFile, ...site.argsWith(`127.0.0.1:${served.port}::`)],
    });
    await site.api.kubectl(['apply', '-f', '-'], imported.stdout);
    const object = configManifest('default', 'imported', {});
    const { spec } = await reaches(object, 'InSync');
    expect(Object.keys(spec.properties).length).toBeGreaterThan(400);
    expect(writes()).toEqual([]);
    await site.api.delete(object);
  });

  test("Clusters are checked once the operator's CRD is there and Metacontroller has tried again", async () => {
    await site.api.apply(operatorCrd(CRD_2022));
    await site.stack.metacontroller.restart();
    const cluster = await site.operated('late', (object) =>
      annotationBaseline(object, { enable_sasl: true }),
    );
    await cluster.markConfigured();
    await eventually(async () => expect((await cluster.configured()).reason).toBe('Drift'));
  });
});
