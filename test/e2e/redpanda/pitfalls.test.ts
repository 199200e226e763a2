import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  annotationBaseline,
  conditionOf,
  configManifest,
  CONFIGURED,
  reportOf,
} from '../../providers/redpanda/fixtures.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import {
  CRD_2022,
  expectSignalOnDrift,
  expectSilenceInEverySpelling,
  moreChecks,
  startSite,
} from './site.ts';

const SIZE = { log_segment_size: 536870912 };
const CORRECT = { 'hawser.dev/drift-policy': 'correct' };
const SECRET = 'clear-text-in-an-annotation';

describe.skipIf(lacks(...STACK_NEEDS))('under the CRD of 2022', () => {
  let site;
  beforeAll(async () => {
    site = await startSite({ crd: CRD_2022 });
  });
  afterAll(() => site?.stop());

  async function running(name, baseline, options = {}) {
    const cluster = await site.operated(name, (object) => annotationBaseline(object, baseline), options);
    await cluster.markConfigured();
    return cluster;
  }

  async function standalone(name, properties, options = {}) {
    const hosts = [0, 1, 2].map((index) => `${name}-${index}.test`);
    const simulated = site.redpanda(hosts, options);
    const adminUrls = hosts.map((host) => `http://${host}:9644`);
    const object = await site.api.apply(configManifest('default', name, { adminUrls, properties }));
    return { ...simulated, object };
  }

  describe.concurrent("where the operator's own detector lets users down", () => {
    test('masked secrets, "null", list text and order, aliases and -1 durations are not drift', async () => {
      const baseline = {
        cloud_storage_secret_key: SECRET,
        retention_bytes: 'null',
        kafka_nodelete_topics: '[b, a]',
        delete_retention_ms: '5000',
        segment_appender_flush_timeout_ms: '-1',
      };
      const values = { ...baseline, retention_bytes: null, kafka_nodelete_topics: ['a', 'b'] };
      const cluster = await running('respelt', baseline, { values });
      await moreChecks(cluster);
      expect([await cluster.configured(), cluster.writes()]).toEqual([CONFIGURED, []]);
    });

    test('each property is named with both values, secrets masked, beside what could not be verified', async () => {
      const baseline = {
        ...SIZE,
        enable_sasl: true,
        cloud_storage_secret_key: SECRET,
        cloud_storage_azure_shared_key: SECRET,
      };
      const { object } = await running('named', baseline, {
        values: { cloud_storage_azure_shared_key: SECRET },
      });
      await eventually(async () => {
        expect(reportOf(await site.api.get(object)).drift).toEqual([
          { path: 'cloud_storage_secret_key' },
          { path: 'enable_sasl', desired: 'true', observed: 'false' },
          { path: 'log_segment_size', desired: '536870912', observed: '134217728' },
        ]);
      });
      expect(conditionOf(await site.api.get(object), 'Unverifiable').message).toMatch(
        /: cloud_storage_azure_shared_key$/,
      );
    });

    test('the tag latest is checked, and a skipped check says why, once', async () => {
      const old = await running('old', SIZE, { spec: { version: 'v21.11.19' } });
      const latest = await running('latest', SIZE, { spec: { version: 'latest' }, values: SIZE });
      await moreChecks(latest);
      await eventually(async () =>
        expect(await site.api.events(old.object)).toMatchObject([{ reason: 'VersionTooOld' }]),
      );
      expect(old.requests).toEqual([]);
    });

    test('integers stay exact from manifest to wire', async () => {
      const properties = {
        log_retention_ms: 25920000000,
        log_segment_size: 9007199254740993n,
        retention_bytes: '18446744073709551615',
      };
      const config = await standalone('exact', properties);
      await moreChecks(config);
      expect(config.requests.filter(({ method }) => method === 'PUT').map(({ body }) => body)).toEqual([
        '{"upsert":{"log_retention_ms":25920000000,"log_segment_size":9007199254740993,"retention_bytes":18446744073709551615},"remove":[]}',
      ]);
      config.redpanda.set({ log_segment_size: 9007199254740992n });
      await eventually(() => expect(config.redpanda.value('log_segment_size')).toBe(9007199254740993n));
    });

    test('superusers that something else added survive a repair', async () => {
      const { redpanda } = await running('owned', SIZE, {
        annotations: CORRECT,
        values: { superusers: ['theirs'] },
      });
      await eventually(() => expect(redpanda.value('log_segment_size')).toBe(536870912));
      expect(redpanda.value('superusers')).toEqual(['theirs']);
    });

    test('applying the same values again, or dropping a default, raises no version and asks for no restart', async () => {
      const config = await standalone('same', { disable_metrics: false, enable_idempotence: true });
      await moreChecks(config, 1);
      await site.api.patch(config.object, {
        spec: { properties: { disable_metrics: 'no', enable_idempotence: null } },
      });
      await eventually(async () =>
        expect((await site.api.get(config.object)).status.observedGeneration).toBe(2),
      );
      await moreChecks(config, 1);
      expect([config.writes(), config.redpanda.version]).toEqual([[], 1]);
    });

    test('nodes that await a restart are reported, apart from drift', async () => {
      const { object, redpanda } = await standalone('restart', { disable_metrics: true });
      const awaiting = async () => (await site.api.get(object)).status?.nodesAwaitingRestart;
      await eventually(async () => expect(await awaiting()).toEqual([0, 1, 2]));
      const seen = await site.api.get(object);
      expect([conditionOf(seen).status, conditionOf(seen, 'Drifted').status]).toEqual(['True', 'False']);
      expect(await site.messages(object, 'RestartRequired')).toContain(
        'A change awaits a restart of these nodes: 0, 1, 2',
      );
      for (const id of [0, 1, 2]) redpanda.restart(id);
      await eventually(async () => expect(await awaiting()).toBeUndefined());
    });

    test('a property that an upgrade took away is set aside and reported, and the rest repaired', async () => {
      const cluster = await running(
        'upgraded',
        { ...SIZE, retired: '1' },
        { annotations: CORRECT, values: { retired: 1 } },
      );
      await eventually(async () =>
        expect(await site.messages(cluster.object, 'UnknownProperties')).not.toEqual([]),
      );
      await moreChecks(cluster);
      expect(cluster.writes()).toEqual([{ upsert: SIZE, remove: [] }]);
      expect(await site.messages(cluster.object, 'UnknownProperties')).toEqual([
        expect.stringMatching(/: retired$/),
      ]);
    });

    test("a decommissioned node's stale row neither blocks a check nor counts as drift", async () => {
      const cluster = await site.operated('shrunk', (object) => annotationBaseline(object, SIZE));
      cluster.redpanda.set({ disable_metrics: true });
      cluster.redpanda.decommission(2);
      cluster.redpanda.set(SIZE);
      for (const id of [0, 1]) cluster.redpanda.restart(id);
      await cluster.markConfigured();
      await moreChecks(cluster);
      expect([await cluster.configured(), reportOf(await site.api.get(cluster.object))]).toEqual([
        CONFIGURED,
        {},
      ]);
      cluster.redpanda.set({}, ['log_segment_size']);
      await eventually(async () => expect((await cluster.configured()).reason).toBe('Drift'));
    });

    test('a secret in the annotation is copied nowhere, whether signalled, written, refused or malformed', async () => {
      const baseline = { cloud_storage_secret_key: SECRET };
      const signalled = await running('secret-signal', baseline);
      const written = await running('secret-written', baseline, { annotations: CORRECT });
      const refused = await running(
        'secret-refused',
        { ...baseline, cloud_storage_enabled: true },
        { annotations: CORRECT },
      );
      const malformed = await running('secret-malformed', `{"cloud_storage_secret_key": ${SECRET}}`);
      const reasons = ['DriftDetected', 'DriftCorrected', 'Rejected', 'InvalidBaseline'];
      for (const [index, { object }] of [signalled, written, refused, malformed].entries()) {
        await eventually(async () => expect(await site.messages(object, reasons[index])).toHaveLength(1));
        expect(await site.output(object)).not.toContain(SECRET.slice(0, 10));
      }
      expect(written.redpanda.value('cloud_storage_secret_key')).toBe(SECRET);
    });

    test('a changed property is signalled and named, and the rest of the status stays', async () => {
      const status = { replicas: 1, nodes: { internal: ['drifting-0'] }, conditions: [CONFIGURED] };
      await expectSignalOnDrift(site, (object) => annotationBaseline(object, SIZE), status);
    });
  });

  test('an annotation of all 577 properties, in each spelling, gives no signal and no write', async () => {
    await expectSilenceInEverySpelling(site, annotationBaseline);
  });
});
