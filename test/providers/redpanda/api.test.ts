import { describe, expect, test } from 'vitest';
import { NoAnswer, TIMED_OUT } from '../../../src/io/http/transport.ts';
import { secretManifest } from './fixtures.ts';
import { ADMIN_URLS, configBed } from './setup.ts';

const ON = { enable_sasl: true };

describe('reading', () => {
  test('a broker that is down is passed over', async () => {
    const { redpanda, apply, condition } = configBed();
    redpanda.broker(0).down = true;
    await apply(ON);
    expect([redpanda.value('enable_sasl'), condition().status]).toEqual([true, 'True']);
  });

  test('brokers that hang leave time for the one that answers', async () => {
    const { bed, redpanda, manifest } = configBed();
    bed.intercept = async (request, deliver) => {
      if (!ADMIN_URLS.slice(0, 2).includes(request.origin)) return deliver();
      bed.clock.advance(request.timeout);
      throw new NoAnswer(TIMED_OUT, { timedOut: true });
    };
    const started = bed.clock.now();
    await bed.sync(bed.cluster.apply(manifest(ON)));
    expect(redpanda.value('enable_sasl')).toBe(true);
    // Each costs 2 s in the read before the write, in the one that confirms it, and in the engine's.
    expect(bed.clock.now() - started).toBeLessThanOrEqual(2 * 2000 * 3);
  });

  test('an outage is neither drift nor in sync, and is said once', async () => {
    const { bed, redpanda, apply, condition, events } = configBed({ values: ON });
    await apply(ON);
    for (const broker of redpanda.brokers) broker.down = true;
    await bed.advance(300_000);
    expect(condition()).toMatchObject({ status: 'False', reason: 'Unreachable' });
    expect(events()).toMatchObject([{ reason: 'Unreachable' }]);
  });

  test.each([
    [503, '{"message": "starting", "code": 503}', 'TryLater'],
    [200, '{"hello": "world"}', 'UnexpectedReply'],
    [404, '<html>', 'UnexpectedReply'],
  ])('a %s of %s is %s', async (status, body, reason) => {
    const { bed, apply, condition } = configBed();
    for (const url of ADMIN_URLS) bed.upstreams[url] = { handle: () => ({ status, body }) };
    await apply(ON);
    expect([condition().reason, condition('Drifted')]).toEqual([reason, undefined]);
  });

  test.each([
    ['the leader', 2],
    ['a broker with the highest version, when there is no leader', -1],
  ])('a lagging follower is not believed: values come from %s', async (_, leaderId) => {
    const { redpanda, apply, writes, condition } = configBed();
    redpanda.leaderId = leaderId;
    redpanda.broker(0).lag = redpanda.broker(1).lag = 600_000;
    redpanda.set(ON);
    await apply(ON);
    expect([writes(), condition().status]).toEqual([[], 'True']);
  });

  test('nothing is concluded while the only broker within reach is known to be behind', async () => {
    const { bed, redpanda, apply, writes, condition } = configBed();
    const rows = [1, 2].map((version, id) => ({
      node_id: id,
      config_version: version,
      invalid: [],
      unknown: [],
    }));
    redpanda.leaderId = 1;
    bed.intercept = async (request, deliver) =>
      request.path.endsWith('/v1/cluster_config/status')
        ? { status: 200, headers: {}, body: JSON.stringify(rows) }
        : deliver();
    await apply(ON, { adminUrls: [ADMIN_URLS[0]] });
    expect([writes(), condition().reason]).toEqual([[], 'BrokersBehind']);
  });
});

describe('writing', () => {
  test('a redirect is followed with the same body and credentials', async () => {
    const values = { admin_api_require_auth: true, superusers: ['root'] };
    const { bed, redpanda, apply, requests } = configBed({ values, users: { root: 'root-password' } });
    bed.cluster.apply(secretManifest('shop', 'root', { username: 'root', password: 'root-password' }));
    redpanda.writeFaults.push({ leaderMovesTo: 2 });
    await apply(ON, { credentialsSecretRef: { name: 'root' } });
    expect(requests.filter(({ method }) => method === 'PUT')).toMatchObject([{ node: 0 }, { node: 2 }]);
    expect(redpanda.value('enable_sasl')).toBe(true);
  });

  test('a redirect to a host that is not listed is not followed', async () => {
    const { bed, redpanda, manifest, requests } = configBed();
    redpanda.writeFaults.push({ leaderMovesTo: 2 });
    await bed.sync(bed.cluster.apply(manifest(ON, { adminUrls: [ADMIN_URLS[0]] })));
    expect(requests.filter(({ node }) => node !== 0)).toEqual([]);
    expect(redpanda.value('enable_sasl')).toBe(false);
  });

  test.each([
    [{}, 4],
    [{ 'retry-after': '1' }, 1],
  ])('endless redirects with %o end after %i writes', async (headers, count) => {
    const { bed, manifest } = configBed();
    let writes = 0;
    const redirect = {
      status: 307,
      headers: { location: `${ADMIN_URLS[1]}/?force=true`, ...headers },
      body: '',
    };
    bed.intercept = async ({ method, path }, deliver) => {
      if (method !== 'PUT') return deliver();
      writes++;
      expect(path).toMatch(/^\/v1\/cluster_config(\?redirect=\d)?$/);
      return redirect;
    };
    const { status } = await bed.sync(bed.cluster.apply(manifest(ON)));
    expect([writes, status.conditions[0].reason]).toEqual([count, 'TryLater']);
  });

  test.each(['throttled', 'timeout-before-commit', 'timeout-after-commit'])(
    'a write that is %s is tried later, and commits once',
    async (fault) => {
      const { bed, redpanda, manifest, condition } = configBed();
      redpanda.writeFaults.push(fault);
      const { status } = await bed.sync(bed.cluster.apply(manifest(ON)));
      expect(status.conditions[0]).toMatchObject({ status: 'False', reason: 'TryLater' });
      await bed.advance();
      expect([condition().status, redpanda.version]).toEqual(['True', 2]);
    },
  );

  test('a write is no success until a read shows it', async () => {
    const { bed, redpanda, apply, condition, events } = configBed({ values: ON });
    await apply(ON);
    redpanda.set({ enable_sasl: false });
    bed.intercept = async ({ method }, deliver) =>
      method === 'PUT' ? { status: 200, headers: {}, body: '{"config_version": 9}' } : deliver();
    await bed.advance();
    expect([condition().reason, events('DriftCorrected')]).toEqual(['Confirming', []]);
    expect(events('ConfigurationWritten')).toEqual([]);
    expect(events('ConfigurationSent')[0].message).toContain('+enable_sasl');
  });

  test.each([
    ['a version that the cluster never reaches', '{"config_version": 9}', 'Confirming'],
    ['no version', '{"status": "ok"}', 'UnexpectedReply'],
  ])('a rotated secret that is answered with %s is sent again', async (_, body, reason) => {
    const { bed, redpanda, apply, condition } = configBed();
    await bed.apply(secretManifest('shop', 'bucket', { key: 'first-secret' }));
    await apply({}, { secretProperties: { cloud_storage_secret_key: { name: 'bucket', key: 'key' } } });
    bed.intercept = async ({ method }, deliver) =>
      method === 'PUT' ? { status: 200, headers: {}, body } : deliver();
    await bed.apply(secretManifest('shop', 'bucket', { key: 'second-secret' }));
    await bed.advance();
    expect(condition().reason).toBe(reason);
    bed.intercept = (_request, deliver) => deliver();
    await bed.advance();
    expect([redpanda.value('cloud_storage_secret_key'), condition().status]).toEqual([
      'second-secret',
      'True',
    ]);
  });
});
